package field

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/wire/tooldef"
	"sitehub/test/rig"
)

const ruledRole = `
roles:
  - name: Operators
    mcpTags: [East]
    rules:
      - {tools: [shred], effect: deny}
      - {tools: [file.read], when: 'under(args["$path"], "/data")', effect: allow}
      - {tools: [file.read], effect: deny, message: Ask the platform team.}
`

const ruledSite = `
servers: {files: {%s, prefix: fs_}}
hubSignIn: {roleMap: [{hubRole: Operators, siteRole: clerk}], disabledUsers: [%s]}
siteRoles:
  clerk:
    access: read-write
    rules:
      - {tools: [file.read], when: 'under(args["$path"], "/data/payroll")', effect: deny}
      - {tools: [shread], effect: deny}
`

func TestEveryPathToASiteGetsTheSameDecision(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	serve := func(*rig.ScriptedCall) string {
		served.Add(1)
		return rig.Text("the contents")
	}
	server := rig.NewScripted(t, rig.Older)
	server.Define(`{"name":"file.read","inputSchema":{"type":"object","properties":{"$path":{}}},"annotations":{"readOnlyHint":true}}`, serve)
	server.Tool("shred", rig.Reads, serve)
	hub := rig.NewHub(t)
	site := hub.NewSite("lab", fmt.Sprintf(ruledSite, server.Entry(), ""))
	beforeRules := time.Now().UTC().Format(time.RFC3339Nano)
	hub.Apply(ruledRole)
	ana := hub.Assistant("ana")

	const name = "fs_file.read"
	alias := tooldef.ListedName(name)
	reference := ana.Call("get_code_wizard_reference", fmt.Sprintf(`{"tool":%q}`, alias))
	argumentAlias := regexp.MustCompile(`path--\w+`).FindString(reference.Text())
	carried := func(tool, where string) func(string) string {
		return func(path string) string {
			return ana.Call(tool, fmt.Sprintf(`{"tool":%q,%s,"arguments":{"$path":%q}}`, alias, where, path)).Text()
		}
	}
	direct := func(tool, where, argument string) func(string) string {
		return func(path string) string {
			return ana.Call(tool, fmt.Sprintf(`{%s,%q:%q}`, where, argument, path)).Text()
		}
	}
	paths := map[string]func(path string) string{
		"a call":         direct(name, `"site":"lab"`, "$path"),
		"aliases":        direct(alias, `"site":"lab"`, argumentAlias),
		"a tag call":     direct(alias, `"tag":"East"`, argumentAlias),
		"run_read_tool":  carried("run_read_tool", `"site":"lab"`),
		"run_write_tool": carried("run_write_tool", `"site":"lab"`),
		"a job":          carried("start_job", `"tag":"East","waitSeconds":20`),
	}

	for _, c := range []struct {
		path, answer      string
		hubRule, siteRule int
	}{
		{"/data/a.txt", "the contents", 2, 0},
		{"/data/../etc/passwd", "rule 3 of the role 'Operators' denies it", 3, 0},
		{"/data/payroll/ana.csv", "rule 1 of the site role 'clerk' denies it", 2, 1},
	} {
		for way, call := range paths {
			if got := call(c.path); !strings.Contains(got, c.answer) {
				t.Errorf("%s by %s: got %s", c.path, way, got)
			}
		}
		asked := hub.Do("explain", "ana", "lab", "--tool", alias, "--arguments", fmt.Sprintf(`{%q:%q}`, argumentAlias, c.path), "--json")
		explained := rig.Decode[admin.Explanation](t, []byte(asked))
		if explained.CanCall != (c.answer == "the contents") || explained.Ruling.Rule != c.hubRule || explained.SiteRuling.Rule != c.siteRule {
			t.Errorf("%s: hub explain says %s", c.path, asked)
		}
	}
	if got := served.Load(); got != int64(len(paths)) {
		t.Errorf("the server got %d calls", got)
	}

	t.Run("the log and hub explain name the rule", func(t *testing.T) {
		denied := ana.Call(name, `{"site":"lab","$path":"/etc"}`)
		rig.Contains(t, rig.Must(t, hub.Replay("call", denied.CallID)), "Ruling      rule 3: deny", string(events.PermissionDenied))
		explained := hub.Do("explain", "ana", "lab", "--tool", name, "--arguments", `{"$path":"/data/a"}`)
		rig.Contains(t, explained, "rule 2: allow", `allow file.read when under(args["$path"], "/data")`, "ana can call fs_file.read at lab.")
	})
	t.Run("replay who answers for a tool, then and now", func(t *testing.T) {
		who := []string{"who", "--site", "lab", "--tool", "fs_shred"}
		rig.Contains(t, rig.Must(t, hub.Replay(who...)), "rule 1 of the role 'Operators' denies it")
		rig.Contains(t, rig.Must(t, hub.Replay(append(who, "--at", beforeRules, "--json")...)), `"canCall": true`)
	})
	t.Run("a tool that is always denied is not offered", func(t *testing.T) {
		for _, tool := range []string{"find_site_tools", "search_help"} {
			if got := ana.Call(tool, `{"query":"shred"}`).Text(); strings.Contains(got, "fs_shred") {
				t.Errorf("%s gives %s", tool, got)
			}
		}
		if got := ana.Call("get_code_wizard_reference", `{"tool":"fs_shred"}`); got.Code != events.NotFound {
			t.Errorf("the code reference gives %s", got.Text())
		}
		if got := ana.Call("start_job", `{"tool":"fs_shred","tag":"East"}`); got.Code != events.PermissionDenied {
			t.Errorf("a job gives %s", got.Text())
		}
	})
	t.Run("site check warns of a rule that matches no tool", func(t *testing.T) {
		rig.Contains(t, rig.Must(t, site.Command("check")), `Rule 2 has the pattern "shread"`)
	})
	t.Run("disabling a user at the site is an event", func(t *testing.T) {
		site.Edit(fmt.Sprintf(ruledSite, server.Entry(), "ana"))
		rig.Eventually(t, "the hub is told", func() bool { return len(site.View().Report.Policy.DisabledUsers) == 1 })
		reports := rig.Must(t, hub.Replay("events", "--type", "SettingsReported"))
		rig.Contains(t, reports, "site role clerk (read-write, rules: 1. deny file.read when", "disabled users [ana]")
		rig.Contains(t, hub.Do("explain", "ana", "lab"), "they are disabled at the site", "ana cannot call lab.")
		if got := ana.Call(name, `{"site":"lab","$path":"/data/a"}`); got.Code != events.PermissionDenied {
			t.Errorf("a call gets %s", got.Text())
		}
	})
}
