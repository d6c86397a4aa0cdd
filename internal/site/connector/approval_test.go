package connector

import (
	"slices"
	"strings"
	"testing"

	"sitehub/internal/wire/tunnel"
)

func TestASiteDemandsAnApprover(t *testing.T) {
	plain := offerWith(t, "")
	config := *plain.config
	config.Tools.NeedsApproval = []string{"s*", "!st*"}
	o := newOffer(&config, []*server{plain.tools["set"].server})
	if reported := o.report.Policy.NeedsApproval; !slices.Equal(reported, []string{sendReport, "set"}) {
		t.Errorf("it reports %q", reported)
	}

	for _, c := range []struct{ role, tool, approver, refusal string }{
		{"Operators", "status", "", ""},
		{"Operators", "set", "lea", ""},
		{"Admins", "set", "", "the call has none"},
		{"Operators", "set", "ana", "its approver is the caller"},
		{"Operators", "set", "bob", "'bob' is disabled"},
		{"Viewers", "set", "lea", "only reads"},
	} {
		s := statementFor(o, c.role, c.tool)
		if c.approver != "" {
			s.Approver = "id-of-" + c.approver
			s.ApproverName = c.approver
		}
		_, _, refused := o.admit(s)
		if (refused == nil) != (c.refusal == "") || refused != nil && (refused.Cause != tunnel.CauseDenied || !strings.Contains(refused.Message, c.refusal)) {
			t.Errorf("%+v: got %+v", c, refused)
		}
	}
}
