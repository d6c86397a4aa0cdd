package console

import (
	"net/http"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestRulesAreEditedOnManageRoles(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`roles: [{name: Operators, rules: [{tools: ["*"], effect: deny}]}]`)
	b := newTab(t, hub)
	b.signIn("admin")
	b.open("roles?role=Operators")

	b.press("#rules", "Add rule")
	b.fill("#edit-rule-0 [name=tools]", "read_*, status")
	b.fill("#edit-rule-0 [name=when]", "args.path ==")
	b.press("#edit-rule-0", "Save rule")
	b.sees("#edit-rule-0 .complaint", "rule 2: when")
	b.photograph("rule-mistake.png")
	b.fill("#edit-rule-0 [name=when]", " 'x'")
	b.press("#edit-rule-0", "Save rule")
	b.sees("#question", "Rule 2 can never match")
	b.press("#question", "Save rule")
	b.sees("#rule-list", "read_*, status", "args.path == 'x'", "Rule 2 can never match")

	b.press("#rule-list", "↑")
	b.sees("#rule-list li:first-child", "read_*")

	// What is typed outlives the removal of its rule.
	b.press("#rule-list li:last-child", "Edit")
	b.fill("#edit-rule-2 [name=message]", "Ask first")
	hub.Apply(`roles: [{name: Operators, rules: [{tools: [other], effect: allow}]}]`)
	b.sees("#rule-list", "other")
	b.press("#edit-rule-2", "Save rule")
	b.sees("#question", "changed or removed while you were editing")
	b.press("#question", "Save rule")
	b.sees("#rule-list li:last-child", "Ask first")

	b.press("#rule-list li:first-child", "Remove")
	b.press("#question", "Remove")
	b.sees("#rule-list li:first-child", "Ask first")
}

func TestAStaleFormMovesAndRemovesNoOtherRule(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`roles: [{name: Operators, rules: [{tools: [a], effect: deny}, {tools: [b], effect: deny}]}]`)
	v := visit(t, hub, "admin")
	page := v.get("roles?role=Operators")
	first := []string{"number", "1", "of", "2", "rule", between(page, `name="rule" value="`, `"`)[0], "list", between(page, `name="list" value="`, `"`)[0]}
	hub.Apply(`roles: [{name: Operators, rules: [{tools: [c], effect: deny}, {tools: [b], effect: deny}]}]`)

	v.post(http.StatusConflict, "roles/Operators/rules/move", append(first, "do", "down")...)
	v.post(http.StatusConflict, "roles/Operators/rules/drop", first...)
	rig.Contains(t, v.agree("roles/Operators/rules/edit", append(first, "tools", "d", "effect", "allow")...), "Rule 1 was changed to “deny c”")
}

func TestEndsAreSetAndLiftedInTheConsole(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	v := visit(t, hub, "admin")
	v.post(http.StatusOK, "people/ana", "until", "4h", "shownUntil", "")
	v.post(http.StatusOK, "people/ana", "email", "ana@example.com", "until", "", "shownUntil", "") // from a page older than the end
	v.post(http.StatusBadRequest, "people/ana", "until", "2001-01-01")
	v.post(http.StatusBadRequest, "people/admin", "until", "4h")
	v.post(http.StatusOK, "roles/Operators/grants/end", "tag", "West", "until", "4h")
	rig.Contains(t, v.get("people"), "Ends <time")
	rig.Contains(t, v.get("roles?role=Operators"), "Ends <time")

	v.post(http.StatusOK, "people/ana", "until", "")
	v.post(http.StatusOK, "roles/Operators/grants", "tag", "West", "do", "lift")
	if fleet := hub.Do("export"); strings.Contains(strings.ToLower(fleet), "until") {
		t.Errorf("an end is left:\n%s", fleet)
	}

	own := visit(t, hub, "ana")
	rig.Contains(t, own.get("account"), "In 90 days, the most allowed")
	rig.Contains(t, own.post(http.StatusBadRequest, "tokens", "expires", "never"), "at most 90 days")
}
