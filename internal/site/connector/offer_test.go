package connector

import (
	"fmt"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/statement"
)

const everyRole = "hubSignIn: {roleMap: [{hubRole: Viewers, siteRole: viewer}, {hubRole: '*', siteRole: operator}]"

// offerOf returns the offer of a site whose servers each list the tools, given by their name and annotations.
func offerOf(t *testing.T, settings string, tools map[string]string) *offer {
	t.Helper()
	config, err := siteconfig.Parse([]byte(settings))
	mustSucceed(t, err)
	var servers []*server
	for _, name := range config.ServerNames() {
		s := &server{name: name, settings: config.Servers[name]}
		for tool, annotations := range tools {
			definition := fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":%s}`, tool, annotations)
			s.state.tools = append(s.state.tools, rawjson.Value(definition))
		}
		servers = append(servers, s)
	}
	return newOffer(config, servers)
}

// refusalOf returns why the site refuses a statement, or "".
func refusalOf(o *offer, s *statement.Statement) string {
	if _, _, refused := o.admit(s); refused != nil {
		return refused.Message
	}
	return ""
}

var namedLikeTheConnectors = map[string]string{
	getInstanceInfo: `{"readOnlyHint":true}`, identifySession: `{"readOnlyHint":true}`, sendReport: `{"readOnlyHint":true}`,
}

func TestAServersToolTakesThePlaceOfTheConnectorsUnlessItIsWithheld(t *testing.T) {
	o := offerOf(t, "servers: {main: {command: [x], tools: {localOnly: [identify_session]}}}", namedLikeTheConnectors)
	for name, isServers := range map[string]bool{getInstanceInfo: true, sendReport: true, identifySession: false} {
		if (o.tools[name].server != nil) != isServers {
			t.Errorf("%s is the server's: want %t", name, isServers)
		}
	}
	if len(o.listed) != 3 {
		t.Errorf("%d tools are listed", len(o.listed))
	}
}

func TestAnUpgradedSiteKeepsTheConnectorsToolsUntilItSaysOtherwise(t *testing.T) {
	o := offerOf(t, "servers: {main: {command: [x]}}\nrepairTools: false", namedLikeTheConnectors)
	for _, name := range ownNames {
		if o.tools[name].server != nil {
			t.Errorf("%s is the server's", name)
		}
	}
	if why := o.all[len(o.all)-1].withheld; !strings.Contains(why, "repairTools: true") {
		t.Errorf("the server's is withheld because %q", why)
	}
}

func TestEverySendReportIsUnderTheConfirmationRule(t *testing.T) {
	const servers = "servers: {a: {command: [x]}, b: {command: [x], prefix: b_}}\n"
	required := offerOf(t, servers+everyRole+"}", namedLikeTheConnectors)
	waived := offerOf(t, servers+everyRole+", requireClientConfirmation: false}", namedLikeTheConnectors)
	for _, name := range []string{sendReport, "b_" + sendReport} {
		if why := refusalOf(required, statementFor(required, "Operators", name)); !strings.Contains(why, "'Require client confirmation' is on") {
			t.Errorf("%s where it is required: %q", name, why)
		}
		if why := refusalOf(waived, statementFor(waived, "Operators", name)); why != "" {
			t.Errorf("%s where it is waived: %q", name, why)
		}
	}
	if why := refusalOf(waived, statementFor(waived, "Viewers", sendReport)); !strings.Contains(why, "only reads") {
		t.Errorf("a server's hint opened it to a viewer: %q", why)
	}
}

func TestOnlyAnUnannotatedToolsRefusalMentionsToolsReadOnly(t *testing.T) {
	o := offerOf(t, "servers: {main: {command: [x]}}\n"+everyRole+"}", map[string]string{"query": `{}`, "wipe": `{"readOnlyHint":false}`})
	for rule, change := range map[string]func(*statement.Statement){
		"a viewer":          func(s *statement.Statement) { s.Role = "Viewers" },
		"a read-only token": func(s *statement.Statement) { s.Access = "read-only" },
		"no forms":          func(s *statement.Statement) { s.CanAsk = false },
	} {
		for name, advised := range map[string]bool{"query": true, "wipe": false} {
			s := statementFor(o, "Operators", name)
			change(s)
			if why := refusalOf(o, s); why == "" || strings.Contains(why, "tools.readOnly") != advised {
				t.Errorf("%s, %s: %q", rule, name, why)
			}
		}
	}
}

func TestAToolWithheldByDefaultSaysHowToOfferIt(t *testing.T) {
	reasonWith := func(patterns string) string {
		o := offerOf(t, "servers: {main: {command: [x], prefix: db_}}\ntools: {localOnly: ["+patterns+"]}", map[string]string{"list_users": `{}`})
		return o.all[len(o.all)-1].withheld
	}
	if why := reasonWith(""); !strings.Contains(why, "by default") || !strings.Contains(why, `add "!db_list_users" to tools.localOnly`) {
		t.Errorf("by default: %q", why)
	}
	if why := reasonWith(`"!db_list_users"`); why != "" {
		t.Errorf("after that advice: %q", why)
	}
	if why := reasonWith("list_*"); why == "" || strings.Contains(why, "default") {
		t.Errorf("by a pattern: %q", why)
	}
}

func TestResourceToolsKeepToTheRulesOfEachOfTheirServers(t *testing.T) {
	o := offerOf(t, `servers:
  a: {command: [x], resources: true}
  b: {command: [x], resources: true, prefix: b_, tools: {adminOnly: [read_resource]}}
  c: {command: [x], resources: true, tools: {localOnly: ["*"]}}
  d: {command: [x]}`, nil)
	read, list := o.tools[readResource], o.tools[listResources]
	if len(read.sources) != 2 || read.sources[1].name != "b" || !read.AdminOnly || list.AdminOnly || !list.ReadOnly || o.tools[listPrompts] != nil {
		t.Errorf("got %+v and %+v", read, list)
	}
}
