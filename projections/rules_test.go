package projections

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
)

func (h *history) setRules(rules ...events.Rule) {
	h.given(events.Directory, events.RulesSet{Role: "Operators", Rules: rules})
}

func ruleFor(tools, when, effect string) events.Rule {
	rule := events.Rule{Tools: strings.Fields(tools), When: when, Effect: effect}
	if effect == "approve" {
		rule.Approvers = "Leads"
	}
	return rule
}

func TestARuleSeesTheArgumentsThatTheServerWillGet(t *testing.T) {
	h := workingHub(t)
	h.setRules(ruleFor("write", `args == {"n": 1.1} && person.name == "ana" && "East" in site.tags && now.getHours() == 12`, "allow"), ruleFor("*", "", "deny"))
	permit, refusal := h.Authorize(writeAtEast(t))
	if refusal != nil || permit.Ruling.Ruling != (events.Ruling{Rule: 1, Effect: "allow"}) {
		t.Errorf("got %+v and %+v", permit.Ruling, refusal)
	}
}

func TestARuleThatFailsRefusesAndKeepsTheArgumentOutOfTheLog(t *testing.T) {
	h := workingHub(t)
	h.setRules(ruleFor("*", `under(args.path, "/data")`, "allow"))
	request := Request{Call: callOf(t, "read", `{"path":"secret"}`), Site: "east", Time: noon}
	permit, refusal := h.Authorize(request)
	if refusal == nil || refusal.Code != events.PermissionDenied || !permit.Ruling.Failed {
		t.Fatalf("got %+v and %+v", permit.Ruling, refusal)
	}
	if strings.Contains(refusal.Message, "secret") || !strings.Contains(refusal.Text(""), `"secret" is not a full path`) {
		t.Errorf("the log gets %q, and the assistant %q", refusal.Message, refusal.Text(""))
	}
}

func TestOnlyTheRoleThatARuleNamesApproves(t *testing.T) {
	h := workingHub(t)
	h.setRules(ruleFor("write", "", "approve"))
	for approvedAs, lets := range map[string]bool{"": false, "Operators": false, "Leads": true} {
		request := writeAtEast(t)
		request.ApprovedAs = approvedAs
		permit, refusal := h.Authorize(request)
		if (refusal == nil) != lets || !lets && refusal.Cause != CauseNeedsApproval || permit.Ruling.Approvers != "Leads" {
			t.Errorf("approved as %q: got %+v", approvedAs, refusal)
		}
	}
}

func TestAPrefixHidesNoToolFromARule(t *testing.T) {
	for _, c := range []struct {
		tells        bool
		prefix, rule string
		want         int // the rule that decides
	}{
		{true, "fs_", "deny", 1},
		{true, "fs_", "allow", 1},
		{true, "", "deny", 2},
		{false, "", "deny", 1},
		{false, "", "allow", 2},
	} {
		h := workingHub(t)
		entry := h.define("fs_delete", false)
		prefixes := map[string]string{entry.Definition: c.prefix}
		h.given(events.Catalog, events.ToolsetDefined{Hash: "prefixed", Tools: []events.ToolsetEntry{entry}, Prefixes: prefixes})
		h.report(east, func(r *events.Report) {
			r.Toolset = "prefixed"
			r.TellsPrefixes = c.tells
		})
		h.setRules(ruleFor("delete", "", c.rule), ruleFor("*", "", "approve"))
		permit, _ := h.Authorize(Request{Call: callOf(t, "fs_delete", `{}`), Site: "east", Time: noon})
		if permit.Ruling.Rule != c.want {
			t.Errorf("%+v: rule %d decides", c, permit.Ruling.Rule)
		}
	}
}

func TestAToolThatIsAlwaysDeniedIsNotListed(t *testing.T) {
	h := workingHub(t)
	role := h.Role("Operators")
	before := role.ToolsVersion()
	h.setRules(ruleFor("*", `tool.readOnly && !("Pilot" in site.tags)`, "allow"), ruleFor("*", "", "deny"))
	if got := slices.Collect(maps.Keys(h.Tools(role))); !slices.Equal(got, []string{"read"}) || role.ToolsVersion() == before {
		t.Errorf("the list has %q", got)
	}
	if _, refusal := h.TargetOf(callOf(t, "write", `{"tag":"East"}`)); refusal == nil || !strings.Contains(refusal.Message, "rule 2 of the role") {
		t.Errorf("across a tag: got %+v", refusal)
	}
}

func TestStoredRulesThatCannotBeReadDenyEverything(t *testing.T) {
	h := workingHub(t)
	h.setRules(ruleFor("read", "laterFunction()", "allow"))
	if _, refusal := h.Authorize(writeAtEast(t)); refusal == nil || refusal.Cause != CauseRule {
		t.Errorf("got %+v", refusal)
	}
}

func TestRulesOnlyNarrowAndEveryPathAgrees(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 16))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		h := workingHub(t)
		request := Request{Call: callOf(t, pick("read", "write"), pick(`{}`, `{"n":1}`, `{"n":2}`, `{"N":2}`)), Site: "east", Time: noon}
		request.ApprovedAs = pick("", "", "Leads")
		if random.IntN(2) == 0 {
			obstacles[random.IntN(len(obstacles))].raise(h, &request)
			h.setRules()
		}
		_, without := h.Authorize(request)

		var rules []events.Rule
		for range 1 + random.IntN(4) {
			when := pick("", "", "tool.readOnly", "args.n > 1", `"East" in site.tags`, "has(args.n)")
			rules = append(rules, ruleFor(pick("*", "read", "w*"), when, pick("allow", "allow", "deny", "approve")))
		}
		h.setRules(rules...)
		_, with := h.Authorize(request)
		situation := fmt.Sprintf("%+v under %+v", request, rules)
		if without != nil && with == nil {
			t.Fatalf("%s is allowed, and with no rules is not", situation)
		}
		if without != nil {
			continue
		}

		unmet := slices.ContainsFunc(h.Review(request), func(c Condition) bool { return !c.Met })
		_, listed := h.Tools(h.Role("Operators"))[request.Tool]
		request.AmongMany = request.Tool == "read"
		_, amongMany := h.Authorize(request)
		if unmet != (with != nil) || (amongMany == nil) != (with == nil) || with == nil && !listed {
			t.Fatalf("%s: a call gets %+v, one of many %+v; unmet: %t; listed: %t", situation, with, amongMany, unmet, listed)
		}
	}
}
