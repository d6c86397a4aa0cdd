package rules

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
)

func rule(tools, when string, effect Effect) Rule {
	r := Rule{Tools: strings.Fields(tools), When: when, Effect: effect}
	if effect == Approve {
		r.Approvers = "Leads"
	}
	return r
}

func must(t testing.TB, rules ...Rule) *Set {
	t.Helper()
	set, err := AtHub(rules)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func toolNamed(name string) Tool {
	return Tool{Tool: expr.Tool{Name: name, ReadOnly: !strings.Contains(name, "delete") && !strings.Contains(name, "write")}}
}

func callOf(tool, arguments string, tags ...string) Call {
	return Call{
		Tool: toolNamed(tool),
		Site: &expr.Site{Label: "east", Tags: tags},
		Call: expr.Call{Arguments: rawjson.Value(arguments), Person: "ana", Time: time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)},
	}
}

func support(t testing.TB) *Set {
	return must(t,
		rule("delete_*", "", Approve),
		rule("read_text_file", `under(args.path, "/data")`, Allow),
		rule("*", `tool.readOnly && !("Pilot" in site.tags)`, Allow),
		rule("*", "", Deny),
	)
}

func describe(v Verdict) string {
	if v.Failure != nil {
		return fmt.Sprintf("%d %s: %v", v.Number, v.Effect, v.Failure)
	}
	return fmt.Sprintf("%d %s", v.Number, v.Effect)
}

func TestTheFirstRuleThatMatchesDecides(t *testing.T) {
	for _, c := range []struct {
		call Call
		want string
	}{
		{callOf("delete_file", `{}`), "1 approve"},
		{callOf("read_text_file", `{"path":"/data/a"}`, "Pilot"), "2 allow"},
		{callOf("read_text_file", `{"path":"/etc/passwd"}`), "3 allow"},
		{callOf("read_text_file", `{"path":"/data/../etc"}`, "Pilot"), "4 deny"},
		{callOf("write_file", `{}`), "4 deny"},
		{callOf("read_text_file", `{}`), "2 deny: no such key: path"},
		{callOf("read_text_file", `{"path":7}`), "2 deny: no such overload"},
		{callOf("read_text_file", `{"path":"a"}`), `2 deny: under() cannot be sure: "a" is not a full path`},
		{callOf("list", `{"path":"/data","PATH":"/etc"}`), `0 deny: the names "path" and "PATH" differ only in case`},
	} {
		if got := describe(support(t).Judge(c.call)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s %s: got %s, want %s", c.call.Tool.Name, c.call.Arguments, got, c.want)
		}
	}
	if verdict := must(t, rule("delete_*", "", Deny)).Judge(callOf("read", `{}`)); !verdict.Lets() || verdict.Number != 0 {
		t.Errorf("with no match: %+v", verdict)
	}
	if verdict := must(t).Judge(callOf("read", `{"a":1,"A":2}`)); !verdict.Lets() {
		t.Errorf("with no rules: %+v", verdict)
	}
}

func TestAnArgumentInAnotherCaseDoesNotSlipPastARule(t *testing.T) {
	for _, when := range []string{
		`has(args.force) && args.force`, `has(args.force)`, `!(!has(args.force))`, `"force" in args`, `args.?force.orValue(false)`,
		`args[?"force"].hasValue()`, `has(args.items) && args.items.exists(item, has(item.force))`,
	} {
		set := must(t, rule("*", when, Deny))
		if verdict := set.Judge(callOf("write", `{"items":[{}]}`)); !verdict.Lets() {
			t.Errorf("%s without it: %s", when, describe(verdict))
		}
		if set.Judge(callOf("write", `{"FORCE":true,"items":[{"Force":true}]}`)).Lets() {
			t.Errorf("%s lets FORCE through", when)
		}
	}
	allowing := must(t, rule("*", `has(args.dryRun)`, Allow), rule("*", "", Deny))
	if allowing.Judge(callOf("write", `{"DRYRUN":true}`)).Lets() {
		t.Error("DRYRUN passes for dryRun")
	}
	nested := must(t, rule("*", `args.to.host == "a"`, Allow))
	if nested.Judge(callOf("write", `{"to":{"host":"a","Host":"b"}}`)).Lets() {
		t.Error("a nested name may be given in two cases")
	}
}

func TestAPossibleNameOnlyEverHoldsACallBack(t *testing.T) {
	call := callOf("fs_delete_file", `{}`)
	call.Tool.PossibleNames = []string{"delete_file", "file"}
	if got := describe(must(t, rule("delete_*", "", Approve)).Judge(call)); got != "1 approve" {
		t.Errorf("where the call would go on: got %s", got)
	}
	if got := describe(support(t).Judge(call)); got != "4 deny" {
		t.Errorf("where the call would be denied: got %s", got)
	}
	if foreseen, certain := support(t).Foresee(call.Tool, call.Site); describe(foreseen) != "4 deny" || !certain {
		t.Errorf("foreseen: got %s, certain %v", describe(foreseen), certain)
	}
	if must(t, rule("file", "", Allow), rule("*", "", Deny)).Judge(call).Lets() {
		t.Error("a possible name allowed a call")
	}
}

func TestAWrongRuleIsNamed(t *testing.T) {
	for want, wrong := range map[string]Rule{
		"tools is missing":   {Effect: Deny},
		"effect must be":     rule("*", "", "Allow"),
		"needs approvers":    {Tools: []string{"*"}, Effect: Approve},
		"only with effect":   {Tools: []string{"*"}, Effect: Deny, Approvers: "Leads"},
		"not a valid":        rule("[", "", Deny),
		"cannot be negated":  rule("!read", "", Deny),
		"by itself":          {Tools: []string{"read, write"}, Effect: Deny},
		"when: write ==":     rule("*", `args.a = 1`, Deny),
		"is not a full path": rule("*", `under(args.path, "data")`, Deny),
	} {
		_, err := AtHub([]Rule{rule("*", "", Allow), wrong})
		if err == nil || !strings.HasPrefix(err.Error(), "rule 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, hubOnly := range []Rule{rule("*", "", Approve), rule("*", `"East" in site.tags`, Deny)} {
		if _, err := AtSite([]Rule{hubOnly}); err == nil {
			t.Errorf("a site takes %+v", hubOnly)
		}
	}
}

func TestWhichToolsAreNeverLetThrough(t *testing.T) {
	for name, want := range map[string]bool{"write_file": true, "delete_file": false, "read_text_file": false, "list": false} {
		if got := support(t).NeverLets(toolNamed(name)); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWarnings(t *testing.T) {
	set := must(t,
		rule("read_* a?", "", Allow),
		rule("read_file READ_t*", "tool.readOnly", Deny),
		rule("a*", "", Deny),
		rule("write", "false && args.x", Deny),
		rule("*", "tool.readOnly", Allow),
		rule("list", "tool.readOnly", Deny),
		rule("list", "", Deny),
	)
	var got []int
	for _, warning := range set.Warnings() {
		got = append(got, warning.Number)
	}
	if fmt.Sprint(got) != "[2 4 6]" {
		t.Errorf("got warnings of rules %v", got)
	}
}

func TestWhatIsForeseenOrWarnedOfHoldsForEveryCall(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 15))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 150 {
		var rules []Rule
		for range 1 + random.IntN(4) {
			when := pick("", "", "false", "tool.readOnly", `args.n > 1`, `!has(args.n) || !tool.readOnly`, `tool.readOnly && "Pilot" in site.tags`)
			rules = append(rules, rule(pick("*", "read", "write", "re*", "?ead"), when, Effect(pick("allow", "deny", "deny", "approve"))))
		}
		set := must(t, rules...)
		for range 20 {
			call := callOf(pick("read", "write"), pick(`{}`, `{"n":1}`, `{"n":2}`), pick("Pilot", "East"))
			verdict := set.Judge(call)
			if foreseen, certain := set.Foresee(call.Tool, nil); certain && foreseen.Lets() != verdict.Lets() {
				t.Fatalf("%+v: foresaw %s, and %s got %s", rules, describe(foreseen), call.Arguments, describe(verdict))
			}
			for _, warning := range set.Warnings() {
				if warning.Number == verdict.Number {
					t.Fatalf("%+v: %s But it did.", rules, warning.Text)
				}
			}
		}
	}
}

// BenchmarkTenRules has every rule name the tool and evaluate a condition, which is the worst case.
func BenchmarkTenRules(b *testing.B) {
	var rules []Rule
	for i := range 9 {
		rules = append(rules, rule("*", fmt.Sprintf(`args.zone == "zone-%d" && tool.readOnly`, i), Deny))
	}
	set := must(b, append(rules, rule("*", `under(args.path, "/data")`, Allow))...)
	for b.Loop() {
		if verdict := set.Judge(callOf("read", `{"zone":"lobby","path":"/data/notes/today.txt"}`)); verdict.Number != 10 {
			b.Fatal(describe(verdict))
		}
	}
}
