package connector

import (
	"cmp"
	"strings"
	"testing"
)

func TestARolloutStandsInForTheConnectorsQuestionAlone(t *testing.T) {
	const accepts, waives = "acceptRollouts: true", "acceptRollouts: true\n  requireClientConfirmation: false"
	for _, test := range []struct {
		rule, signIn, role, tool string
		unconfirmed              bool
		refusal, confirmation    string
	}{
		{rule: "absent means no", tool: "set", refusal: "'Accept rollouts' is off"},
		{rule: "for its checks too", tool: "status", refusal: "'Accept rollouts' is off"},
		{rule: "a plain write needs no confirmation", signIn: accepts, tool: "set"},
		{rule: "the plan confirms", signIn: accepts, tool: "wipe", confirmation: "given"},
		{rule: "someone must have confirmed it", signIn: accepts, tool: "set", unconfirmed: true, refusal: "who confirmed"},
		{rule: "it gives no more access", signIn: accepts, role: "Viewers", tool: "wipe", refusal: "only reads"},
		{rule: "it answers no server", signIn: accepts, tool: "interview", refusal: "a question of its own"},
		{rule: "even where forms are waived", signIn: waives, tool: "interview", refusal: "a question of its own"},
		{rule: "a server is not told to skip its question", signIn: waives, tool: "set"},
		{rule: "a report stays refused", signIn: accepts, tool: sendReport, refusal: "'Require client confirmation' is on"},
	} {
		t.Run(test.rule, func(t *testing.T) {
			o := offerWith(t, test.signIn)
			s := statementFor(o, cmp.Or(test.role, "Operators"), test.tool)
			s.CanAsk = false
			s.Rollout = "ROLLOUT"
			if !test.unconfirmed {
				s.ConfirmedBy = "ana"
			}
			c := &call{link: &link{joined: &membership{}, Connector: &Connector{}}, statement: s}
			c.link.offer.Store(o)

			_, refused := c.admit()
			switch {
			case refused != nil:
				if test.refusal == "" || !strings.Contains(refused.Message, test.refusal) {
					t.Errorf("the refusal is %q", refused.Message)
				}
			case test.refusal != "":
				t.Error("it was admitted")
			case c.caller.Confirmation != test.confirmation || c.caller.Rollout != "ROLLOUT" || c.caller.ConfirmedBy != "ana":
				t.Errorf("the server is told %+v", c.caller)
			}
		})
	}
}
