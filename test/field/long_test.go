package field

import (
	"testing"
	"time"

	"sitehub/internal/wire/statement"
	"sitehub/test/rig"
)

func TestALongCallRunsPastItsStatementAndUntilItsOwnEnd(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	newGate(server, "backup", rig.Writes)
	h := newStandIn(t, server.Settings())
	h.connect()

	s := h.statement("backup")
	s.Deadline = statement.DateOf(h.now().Add(time.Second))
	s.RunUntil = statement.DateOf(h.now().Add(2 * time.Second))
	rig.Contains(t, h.call(s), "overran")
	if early := time.Until(s.RunUntil.Time()); early > 100*time.Millisecond {
		t.Errorf("it was stopped %v early", early)
	}
}
