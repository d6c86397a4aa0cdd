package actors

import (
	"testing"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

func TestTheHolderSignsOnlyPlainReadsForATunnelWithAKey(t *testing.T) {
	keyed := []string{tunnel.CapabilityCalls, tunnel.CapabilityTunnelKey}
	for name, c := range map[string]struct {
		capabilities []string
		class        statement.Class
		nonce        string
		signs        bool
	}{
		"a read":                          {keyed, statement.Read, "ours", true},
		"a write":                         {keyed, statement.Write, "ours", false},
		"a read for another tunnel":       {keyed, statement.Read, "theirs", false},
		"a read where signatures are due": {[]string{tunnel.CapabilityCalls}, statement.Read, "ours", false},
	} {
		l := &link{Tunnel: events.Tunnel{Nonce: "ours", Capabilities: c.capabilities}}
		s := &statement.Statement{Kind: statement.KindCall, Subject: statement.Subject{Class: c.class, Nonce: c.nonce}}
		if signs := l.maySign(s); signs != c.signs {
			t.Errorf("%s: got %v", name, signs)
		}
	}
}
