package audit_test

import (
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestTheManualListsEveryEventType(t *testing.T) {
	page := read(t, rig.Root(), "docs", "event-log.md")
	for _, name := range events.Types() {
		rig.Contains(t, page, "`"+name+"`")
	}
}
