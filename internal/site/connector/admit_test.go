package connector

import (
	"fmt"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

const admitSettings = `
servers:
  main: {command: [server]}
hubSignIn:
  roleMap:
    - {hubRole: Viewers, siteRole: viewer}
    - {hubRole: Operators, siteRole: operator}
    - {hubRole: Admins, siteRole: admin}
    - {hubRole: "Shop *", siteRole: stocktaker}
    - {hubRole: Shop Managers, siteRole: admin}
  disabledUsers: [bob, id-of-eve]
  %s
siteRoles:
  stocktaker: {access: read-write, allow: ["stock_*"], deny: ["*delete*"]}
tools:
  adminOnly: [reboot]
  asks: [interview]
`

// offerWith returns the offer of a site with admitSettings and one more line under hubSignIn.
func offerWith(t *testing.T, signIn string) *offer {
	t.Helper()
	config, err := siteconfig.Parse(fmt.Appendf(nil, admitSettings, signIn))
	if err != nil {
		t.Fatal(err)
	}
	const reads, writes, destroys = `{"readOnlyHint":true}`, `{"destructiveHint":false}`, `{"destructiveHint":true}`
	main := &server{name: "main"}
	for name, annotations := range map[string]string{
		"status": reads, "list_users": reads, "interview": reads,
		"set": writes, "reboot": writes, "stock_count": writes, "stock_delete": writes, "wipe": destroys,
	} {
		definition := fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":%s}`, name, annotations)
		main.state.tools = append(main.state.tools, rawjson.Value(definition))
	}
	return newOffer(config, []*server{main})
}

// statementFor is what an honest hub signs for ana, with read-write access and an assistant that shows forms.
func statementFor(o *offer, role, name string) *statement.Statement {
	s := &statement.Statement{Subject: statement.Subject{
		Person: "id-of-ana", PersonName: "ana", Role: role, Access: statement.ReadWrite, Tool: name, Class: statement.Write, CanAsk: true,
	}}
	for _, t := range o.all {
		if t.name == name {
			s.Definition = t.hash
			if t.ReadOnly {
				s.Class = statement.Read
			}
		}
	}
	return s
}

func TestTheSiteHasTheLastWordOnAStatement(t *testing.T) {
	type change = func(*statement.Statement)
	const (
		refused, denied, mustAsk = tunnel.CauseRefused, tunnel.CauseDenied, tunnel.CauseMustAsk
		waived                   = "requireClientConfirmation: false"
	)
	readOnly := func(s *statement.Statement) { s.Access = "read-only" }
	noForms := func(s *statement.Statement) { s.CanAsk = false }
	named := func(name string) change { return func(s *statement.Statement) { s.PersonName = name } }
	class := func(class statement.Class) change { return func(s *statement.Statement) { s.Class = class } }

	for _, test := range []struct {
		rule, signIn, role, tool string
		change                   change
		cause                    tunnel.Cause // none if it is admitted
		says                     string       // in the refusal, or else the site role
	}{
		{"a viewer reads", "", "Viewers", "status", readOnly, "", "viewer"},
		{"an operator writes", "", "Operators", "set", nil, "", "operator"},
		{"a Hub role is matched ignoring case", "", "OPERATORS", "set", nil, "", "operator"},
		{"the connector's own tools are offered", "", "Viewers", getInstanceInfo, nil, "", "viewer"},

		{"Use Hub is off", "useHub: false", "Admins", "status", nil, refused, "'Use Hub' is off"},
		{"calls are not accepted", "acceptMcpCalls: false", "Admins", "status", nil, refused, "'Accept MCP calls through the Hub' is off"},
		{"a switch comes before who is calling", "useHub: false", "Visitors", "status", nil, refused, "'Use Hub' is off"},

		{"the role is not mapped", "", "Visitors", "status", nil, denied, "matches no 'Role Map' entry"},
		{"there is no role", "", "", "status", nil, denied, "matches no 'Role Map' entry"},
		{"the first entry that matches decides", "", "Shop Managers", "reboot", nil, denied, "'stocktaker' is not one"},
		{"disabled by name", "", "Admins", "status", named("BOB"), denied, "'BOB' is disabled"},
		{"disabled by id", "", "Admins", "status", func(s *statement.Statement) { s.Person = "id-of-eve" }, denied, "is disabled"},
		{"a stranger learns nothing of the tools", "", "Visitors", "missing", nil, denied, "matches no 'Role Map' entry"},

		{"there is no such tool", "", "Admins", "missing", nil, refused, "does not offer 'missing'"},
		{"the tool is local only", "", "Admins", "list_users", nil, refused, "does not offer 'list_users'"},
		{"another definition was judged", "", "Admins", "status", func(s *statement.Statement) { s.Definition = "0" }, refused, "has changed"},
		{"a write was judged as a read", "", "Admins", "set", class(statement.Read), refused, "has changed"},
		{"a read was judged as a write", "", "Admins", "status", class(statement.Write), refused, "has changed"},

		{"a read-only token cannot write", "", "Admins", "set", readOnly, denied, "access is read-only"},
		{"unknown access is read-only", "", "Admins", "set", func(s *statement.Statement) { s.Access = "all" }, denied, "access is read-only"},
		{"a viewer cannot write", "", "Viewers", "set", nil, denied, "'viewer' only reads"},
		{"adminOnly refuses an operator", "", "Operators", "reboot", nil, denied, "needs an administrator"},
		{"adminOnly admits an administrator", "", "Admins", "reboot", nil, "", "admin"},
		{"allow admits what it names", "", "Shop 12", "stock_count", nil, "", "stocktaker"},
		{"allow refuses the rest", "", "Shop 12", "status", nil, denied, "may not run 'status'"},
		{"deny comes before allow", "", "Shop 12", "stock_delete", nil, denied, "may not run 'stock_delete'"},

		{"a confirmation can be asked for", "", "Operators", "wipe", nil, "", "operator"},
		{"a confirmation needs a form", "", "Operators", "wipe", noForms, mustAsk, "cannot show a form"},
		{"so does a server's question", "", "Operators", "interview", noForms, mustAsk, "cannot show a form"},
		{"a plain write needs none", "", "Operators", "set", noForms, "", "operator"},
		{"the site may waive it", waived, "Operators", "wipe", noForms, "", "operator"},
		{"waiving it gives no more access", waived, "Viewers", "wipe", noForms, denied, "only reads"},
		{"a report needs it waived", "", "Operators", sendReport, nil, refused, "'Require client confirmation' is on"},
		{"a report is then taken", waived, "Operators", sendReport, nil, "", "operator"},
	} {
		t.Run(test.rule, func(t *testing.T) {
			o := offerWith(t, test.signIn)
			s := statementFor(o, test.role, test.tool)
			if test.change != nil {
				test.change(s)
			}
			admitted, role, refusal := o.admit(s)
			switch {
			case refusal == nil && (test.cause != "" || admitted.name != test.tool || role.Name != test.says):
				t.Errorf("%s was admitted for the site role %s", admitted.name, role.Name)
			case refusal != nil && (refusal.Cause != test.cause || !strings.Contains(refusal.Message, test.says) || refusal.MayHaveRun):
				t.Errorf("the refusal is %+v", *refusal)
			}
		})
	}
}
