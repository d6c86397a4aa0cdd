package field

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestSiteRules(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	for name, annotations := range map[string]string{"get_stock": rig.Reads, "set_stock": rig.Writes, "reboot": rig.Writes, "listUsers": rig.Reads} {
		server.Tool(name, annotations, rig.Says("ran"))
	}
	site, ana := lab(t, server.Settings())
	as := func(role string) string {
		return "hubSignIn: {roleMap: [{hubRole: Operators, siteRole: " + role + "}]}\n"
	}
	const stocktaker = "siteRoles: {stocktaker: {access: read-write, allow: ['*_stock'], deny: ['get_*']}}"
	const ran, denied, refusedCode = events.Code(""), events.PermissionDenied, events.OperationRefused
	type outcomes map[string]events.Code // by tool

	for _, c := range []struct {
		name, settings string
		want           outcomes
		says           string
	}{
		{"Use Hub is off", strings.Replace(as("admin"), "{", "{useHub: false, ", 1), outcomes{"get_stock": refusedCode}, "'Use Hub' is off at this site"},
		{"Accept MCP calls is off", strings.Replace(as("admin"), "{", "{acceptMcpCalls: no, ", 1), outcomes{"get_stock": refusedCode}, "'Accept MCP calls through the Hub' is off"},
		{"no Role Map entry matches", "hubSignIn: {roleMap: [{hubRole: Operator, siteRole: admin}]}", outcomes{"get_stock": refusedCode}, "The Hub role 'Operators' matches no 'Role Map' entry"},
		{"the first match wins, by glob and in any case", "hubSignIn: {roleMap: [{hubRole: ' OPER*', siteRole: Viewer}, {hubRole: Operators, siteRole: admin}]}",
			outcomes{"get_stock": ran, "set_stock": denied}, "the site role 'viewer' only reads"},
		{"the user is disabled", strings.Replace(as("admin"), "{", "{disabledUsers: [bob, ANA], ", 1), outcomes{"get_stock": denied}, "the Hub user 'ana' is disabled at this site"},
		{"a role of the site's own", as("stocktaker") + stocktaker, outcomes{"set_stock": ran, "get_stock": denied, "reboot": denied}, "the site role 'stocktaker' may not run"},
		{"adminOnly refuses an operator", as("operator") + "tools: {adminOnly: [reboot]}", outcomes{"set_stock": ran, "reboot": denied}, "'reboot' needs an administrator"},
		{"adminOnly admits an admin", as("admin") + "tools: {adminOnly: [reboot]}", outcomes{"reboot": ran}, ""},
		{"user tools are localOnly", as("admin"), outcomes{"listUsers": events.NotFound}, "tools.localOnly"},
		{"localOnly adds and takes away", as("admin") + "tools: {localOnly: [reboot, '!list*']}", outcomes{"listUsers": ran, "reboot": events.NotFound}, "tools.localOnly"},
		{"readOnly overrides the hints", as("viewer") + "tools: {readOnly: [set_stock, '!get_stock']}", outcomes{"set_stock": ran, "get_stock": denied}, "only reads"},
		{"confirm needs an assistant with forms", as("admin") + "tools: {confirm: [get_stock]}", outcomes{"get_stock": refusedCode}, "'Require client confirmation' is on"},
	} {
		edit(t, site, "servers: {main: {"+server.Entry()+"}}\n"+c.settings)
		for tool, code := range c.want {
			rig.Eventually(t, c.name+": "+tool+" gets "+string(code)+" "+c.says, func() bool { // once the hub has the report
				result := ana.Call(tool, atLab)
				return result.Code == code && (code == ran && result.Text() == "ran" || code != ran && strings.Contains(result.Text(), c.says))
			})
		}
	}
}

// How soon it is reported is tested in the connector's package, on a fake clock.
func TestEditOfSiteYAMLIsReported(t *testing.T) {
	t.Parallel()
	site, _ := lab(t, rig.SampleServer+rig.MapOperators)
	site.Edit(rig.SampleServer + "hubSignIn: {acceptMcpCalls: false}")
	rig.Eventually(t, "the hub knows that the site takes no calls", func() bool { return !site.View().Report.AcceptMCPCalls })
	site.Edit(rig.SampleServer + rig.MapOperators)
	rig.Eventually(t, "the hub knows that it takes them again", func() bool { return site.View().Report.AcceptMCPCalls })
}

func TestBrokenEditIsLoggedAndTheLastGoodSettingsStay(t *testing.T) {
	t.Parallel()
	site, ana := lab(t, rig.SampleServer+rig.MapOperators)
	stillWorks := func() { rig.Contains(t, ana.Call("get_zone_status", atLab).Text(), "lobby") }
	for settings, logged := range map[string]string{
		rig.SampleServer + "hubSignIn: {useHub: false\n":                            "did not find expected",
		rig.SampleServer + "hubSignIn:\n  useHub: false\n  useHubb: false":          "line 4: unknown key",
		rig.SampleServer + "hubSignIn: {roleMap: [{hubRole: '*', siteRole: root}]}": "there is no site role",
		"": "the file is empty",
	} {
		site.Edit(settings)
		site.Await(logged)
		stillWorks()
	}
	rig.Contains(t, site.Log(), "the last good settings stay")
	if err := os.Remove(filepath.Join(site.Dir, "site.yaml")); err != nil {
		t.Fatal(err)
	}
	site.Await("no such file")
	stillWorks()

	other := rig.NewScripted(t, rig.Older)
	other.Tool("status", rig.Reads, rig.Says("ok"))
	edit(t, site, other.Settings())
	rig.Eventually(t, "the new server takes calls", func() bool { return ana.Call("status", atLab).Text() == "ok" })
}
