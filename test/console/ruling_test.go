package console

import (
	"net/url"
	"testing"

	"sitehub/test/rig"
)

func TestCheckAccessAndACallsPageShowTheRuleThatDecides(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	server := rig.NewScripted(t, rig.Newest)
	server.Tool("status", rig.Reads, rig.Says("ok"))
	hub.NewSite("lab", server.Settings())
	hub.Apply(`roles: [{name: Operators, mcpTags: [East], rules: [{tools: [status], when: 'args.depth > 2', effect: deny}]}]`)
	denied := hub.Assistant("ana").Call("status", `{"site":"lab","depth":3}`)

	b := newTab(t, hub)
	b.do(hub.ClickSignInLink("admin")...)
	const question = "explain?person=ana&site=lab&tool=status"
	b.open(question)
	b.sees("#question-form", "ana can call status at lab", "The arguments decide")
	b.open(question + "&arguments=" + url.QueryEscape(`{"depth":3}`))
	b.sees("#question-form", "ana cannot call status at lab", "deny status when args.depth > 2")
	b.fitsAPhone("explain-rule")
	b.open(question + "&arguments=depth")
	b.sees("#question-form", "must be one JSON object")
	b.open("audit/calls/" + denied.CallID)
	b.sees(".facts", "Rule 1: deny")
}
