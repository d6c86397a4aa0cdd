package connector

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

func settingsWithRules(rules string) (*siteconfig.Config, error) {
	return siteconfig.Parse([]byte(`
servers: {files: {command: [server], prefix: fs_}}
hubSignIn: {roleMap: [{hubRole: Clerks, siteRole: Clerk}, {hubRole: "*", siteRole: viewer}], disabledUsers: [bob]}
tools: {adminOnly: [format]}
siteRoles:
  clerk: {access: read-write, rules: ` + rules + `}`))
}

func offerWithRules(t *testing.T, rules string) *offer {
	t.Helper()
	config, err := settingsWithRules(rules)
	if err != nil {
		t.Fatal(err)
	}
	o := newOffer(config, nil)
	for name, readOnly := range map[string]bool{"read": true, "delete": false, "format": false} {
		definition := fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":%t}}`, name, readOnly)
		o.add(newTool(config, "files", "fs_", rawjson.Value(definition)))
	}
	return o
}

func TestASiteRolesRulesJudgeWhatTheServerGets(t *testing.T) {
	o := offerWithRules(t, `[
    {tools: [read], when: 'under(args.path, "/data") && person.name == "ana" && site.label == "lab"', effect: Allow},
    {tools: [format], effect: allow},
    {tools: ["*"], effect: deny, message: Ask Facilities.}]`)
	for _, c := range []struct{ role, tool, arguments, want, detail string }{
		{"Clerks", "fs_read", `{"path":"/data/a"}`, "", ""},
		{"Clerks", "fs_read", `{"path":"/data/../etc"}`, "rule 3 of the site role 'clerk' denies it. Ask Facilities", ""},
		{"Clerks", "fs_read", `{"path":"secret"}`, "rule 1 of the site role 'clerk' could not judge it", "not a full path"},
		{"Clerks", "fs_read", `{"path":"/data/a","PATH":"/etc"}`, "the rules of the site role 'clerk' could not judge it", "only in case"},
		{"Clerks", "fs_delete", `{}`, "rule 3 of the site role 'clerk' denies it. Ask Facilities", ""},
		{"Clerks", "fs_format", `{}`, "'fs_format' needs an administrator, and the site role 'clerk' is not one", ""},
		{"Others", "fs_read", `{"path":"/etc"}`, "", ""},
	} {
		s := &statement.Statement{Subject: statement.Subject{
			PersonName: "ana", Role: c.role, Access: statement.ReadWrite, Tool: c.tool, Definition: o.tools[c.tool].hash, Class: statement.Write,
		}}
		if o.tools[c.tool].ReadOnly {
			s.Class = statement.Read
		}
		_, _, refused := o.admitCall(s, rawjson.Value(c.arguments), "lab")
		if refused == nil {
			refused = &tunnel.Refusal{Cause: tunnel.CauseDenied}
		}
		if refused.Cause != tunnel.CauseDenied || refused.Message != c.want || !strings.Contains(refused.Detail, c.detail) {
			t.Errorf("%+v: got %+v", c, refused)
		}
	}
}

func TestARuleAddedDuringALongReadWithholdsItsAnswer(t *testing.T) {
	o := offerWithRules(t, `[{tools: [read], when: 'under(args.path, "/payroll") || now.getFullYear() > 2001', effect: deny}]`)
	admitted := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC) // the hours that count are those in which it began
	s := &statement.Statement{
		Subject:  statement.Subject{PersonName: "ana", Role: "Clerks", Tool: "fs_read", Class: statement.Read},
		RunUntil: statement.DateOf(admitted.Add(time.Hour)),
	}
	for arguments, want := range map[string]bool{`{"path":"/payroll/a"}`: true, `{"path":"/data/a"}`: false} {
		if refused := o.withholds(s, rawjson.Value(arguments), "lab", admitted); (refused != nil) != want {
			t.Errorf("%s: got %+v", arguments, refused)
		}
	}
}

func TestAWrongSiteRuleIsNamed(t *testing.T) {
	for rules, want := range map[string]string{
		`[{tools: [a], effect: approve, approvers: Leads}]`:         `site role "clerk": rule 1: effect must be one of [allow deny]`,
		`[{tools: [a], effect: deny}, {effect: deny}]`:              `site role "clerk": rule 2: tools is missing`,
		`[{tools: [a], when: '"East" in site.tags', effect: deny}]`: `site role "clerk": rule 1: when:`,
		`[{tools: [a], if: 'false', effect: allow}]`:                `unknown key "if"`,
	} {
		if _, err := settingsWithRules(rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", rules, err)
		}
	}
}

func TestASiteRuleThatCanNeverMatchIsWarnedOf(t *testing.T) {
	o := offerWithRules(t, `[{tools: [fs_read, delte], effect: deny}, {tools: ["*"], effect: allow}, {tools: [delete], effect: deny}]`)
	want := []string{
		`site role "clerk": Rule 3 can never match: earlier rules decide all its calls.`,
		`site role "clerk": Rule 1 has the pattern "delte", which matches no tool.`,
	}
	if got := o.ruleWarnings(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAHubThatTakesThemIsToldOfPrefixesAndPolicy(t *testing.T) {
	o := offerWithRules(t, `[{tools: [delete], effect: deny}]`)
	told := func(capabilities []string) string {
		tools, _ := o.toolsFor(capabilities)
		return string(rawjson.Encode(o.reportFor(capabilities))) + string(rawjson.Encode(tools))
	}
	for _, fact := range []string{
		`"prefix":"fs_","adminOnly":true`,
		`"siteRoles":[{"name":"viewer"},{"name":"clerk","writes":true,"rules":[{"tools":["delete"],"effect":"deny"}]}]`,
		`"disabledUsers":["bob"]`,
	} {
		if !strings.Contains(told(tunnel.Capabilities), fact) || strings.Contains(told(nil), fact) {
			t.Errorf("%s: with the capability %s, and without %s", fact, told(tunnel.Capabilities), told(nil))
		}
	}
	if _, older := o.toolsFor(nil); older == tunnel.ToolsetHash(o.listed) {
		t.Error("the toolset's hash does not cover its prefixes")
	}
}

func TestAPolicyTooLargeToReportStillShowsAChange(t *testing.T) {
	config := siteconfig.Default()
	config.HubSignIn.DisabledUsers = slices.Repeat([]string{"someone"}, tunnel.MaxPolicy/8)
	before := policyOf(&config, nil)
	config.HubSignIn.DisabledUsers[0] = "another"
	if after := policyOf(&config, nil); after.DisabledUsers != nil || after.Digest == before.Digest {
		t.Errorf("the digest goes from %q to %q, with %d users", before.Digest, after.Digest, len(after.DisabledUsers))
	}
}
