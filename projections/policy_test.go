package projections

import (
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/expr"
)

func TestTheHubForeseesASitesPolicyAndLeavesTheRefusalToIt(t *testing.T) {
	withRules := func(rules ...events.Rule) events.Policy {
		return events.Policy{SiteRoles: []events.SiteRole{{Name: "Operator", Writes: true, Rules: rules}}}
	}
	small := withRules(ruleFor("write", "args.n < 5", "allow"), ruleFor("*", "", "deny"))
	for _, c := range []struct {
		name                      string
		policy                    events.Policy
		arguments, reason, ruling string
	}{
		{"an older connector", events.Policy{}, "", "", ""},
		{"disabled by id", events.Policy{SiteRoles: small.SiteRoles[:1], DisabledUsers: []string{ana.ID}}, `{"n":1}`, "disabled", "rule 1: allow"},
		{"read-only", events.Policy{SiteRoles: []events.SiteRole{{Name: "operator"}}}, "", "only reads", ""},
		{"nothing allowed", events.Policy{SiteRoles: []events.SiteRole{{Name: "operator", Writes: true, Allow: []string{}}}}, "", "may not run", ""},
		{"allowed", small, `{"n":1}`, "", "rule 1: allow"},
		{"denied", small, `{"n":9}`, "rule 2 of the site role 'Operator' denies it", "rule 2: deny"},
		{"a missing argument", small, `{}`, "could not judge", "rule 1 could not judge it"},
		{"any arguments", small, "", "", "the arguments decide"},
		{"by person", withRules(ruleFor("*", `person.name == "ana"`, "deny")), "", "rule 1", "rule 1: deny"},
		{"a later connector", withRules(ruleFor("*", "laterFunction()", "deny")), "", "", "this release cannot read the rules"},
	} {
		h := workingHub(t)
		h.report(east, func(r *events.Report) { r.Policy = c.policy })
		arguments, err := ReadArguments("write", c.arguments)
		if err != nil {
			t.Fatal(err)
		}
		request := h.RequestFor(h.Person("ana"), h.Site("east"), "write", arguments, noon)
		review := h.PolicyOf(h.Site("east")).Review(request, "Operators")
		if (review.Reason() == "") != (c.reason == "") || !strings.Contains(review.Reason(), c.reason) || review.Ruling.Describe() != c.ruling {
			t.Errorf("%s: got %+v", c.name, review)
		}
		if _, refusal := h.Authorize(request); refusal != nil {
			t.Errorf("%s: the hub itself refuses: %+v", c.name, refusal)
		}
	}
}

func TestTypedArgumentsAreOneObject(t *testing.T) {
	for _, text := range []string{`[]`, `null`, `{"a":`, `{} {}`, `{path: 1}`, `{"a":1,"a":2}`} {
		if arguments, err := ReadArguments("read", text); err == nil {
			t.Errorf("%s is read as %v", text, arguments)
		}
	}
	if _, err := ReadArguments("", `{}`); err == nil {
		t.Error("arguments are taken without a tool")
	}
}

func TestAToolThatIsAlwaysDeniedCannotBeFound(t *testing.T) {
	h := workingHub(t)
	h.setRules(ruleFor("read", "", "deny"))
	call := callOf(t, "read", `{}`)
	for _, label := range []string{"", "east"} {
		if held, _ := h.HeldTools(call.Caller, label); len(held) != 1 || held[0].Name() != "write" {
			t.Errorf("at %q, a search has %+v", label, held)
		}
	}
	if count, _ := h.SitesWith(call.Caller, "read"); count != 0 {
		t.Errorf("%d sites are said to have it", count)
	}

	program, err := expr.Sites.Condition(`"read" in site.tools`)
	if err != nil {
		t.Fatal(err)
	}
	for scope, want := range map[Scope][]string{h.ScopeOf(ana.ID): {"write"}, WholeHub: {"read", "write"}} {
		if got := h.ExprSites(Selector{Scope: scope}, noon, program)[0].Tools; !slices.Equal(got, want) {
			t.Errorf("site.tools is %q, not %q", got, want)
		}
	}

	_, refusal := h.PlanJob(call, "East", h.Tools(h.Role("Operators")), noon)
	if refusal == nil || refusal.Code != events.PermissionDenied || !strings.Contains(refusal.Message, "rule 1 of the role 'Operators'") {
		t.Errorf("a job gets %+v", refusal)
	}
}
