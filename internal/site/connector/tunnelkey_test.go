package connector

import (
	"strings"
	"testing"

	"sitehub/internal/wire/statement"
)

func TestTheTunnelKeyOpensOnlyWhatTheSiteTakesToRead(t *testing.T) {
	for name, c := range map[string]struct {
		tool              string
		requireSignatures bool
		says              string
	}{
		"a read":                            {tool: "status"},
		"a write that the hub calls a read": {tool: "set", says: "'set' has changed at the site"},
		"a read where signatures are due":   {tool: "status", requireSignatures: true, says: "requireSignatures"},
	} {
		o := offerWith(t, "")
		o.config.RequireSignatures = c.requireSignatures
		s := statementFor(o, "Admins", c.tool)
		s.Class = statement.Read
		s.ByTunnelKey = true
		_, _, refused := o.admit(s)
		if (refused == nil) != (c.says == "") || refused != nil && (refused.MayHaveRun || !strings.Contains(refused.Message, c.says)) {
			t.Errorf("%s: got %+v", name, refused)
		}
	}
}
