// Package admin uses the hub's commands as an administrator would.
package admin

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// A step is a command line, with words joined by "|" where one holds a space, and how it should end.
type step struct {
	line   string
	status int
	says   string // on standard output for a success, and on standard error otherwise
}

func words(line string) (args []string) {
	for word := range strings.FieldsSeq(line) {
		args = append(args, strings.ReplaceAll(word, "|", " "))
	}
	return args
}

func play(t *testing.T, h *rig.Hub, steps []step) {
	t.Helper()
	for _, s := range steps {
		out := rig.Try(t, h.Command(words(s.line)...))
		said, other := out.Stdout, out.Stderr
		if s.status != 0 {
			said, other = other, said
		}
		// Tables are compared without their padding.
		if out.Status != s.status || !strings.Contains(strings.Join(strings.Fields(said), " "), s.says) || s.status != 0 && other != "" {
			t.Errorf("hub %s: want status %d and %q, got %+v", s.line, s.status, s.says, out)
		}
	}
}

func directoryEvents(h *rig.Hub) int { return len(h.Events("--stream", "directory")) }

const fleet = `
settings: {readCapBytes: 524288}
tags: [East, Labs]
sites:
  - {label: east-lab, displayName: East Lab, tags: [East, Labs], enabled: false}
roles:
  - {name: Operators, mcpTags: [Labs]}
people:
  - {name: ana, role: Operators, email: ana@example.com}
`

func TestTheFleetFile(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	file := func(text string) string { return rig.WriteFile(t, filepath.Join(t.TempDir(), "fleet.yaml"), text) }
	path, before, logged := file(fleet), h.Do("export"), directoryEvents(h)
	unchanged := func(after string) {
		t.Helper()
		if now := h.Do("export"); now != before || directoryEvents(h) != logged {
			t.Errorf("after %s the hub has changed:\n%s", after, now)
		}
	}

	planned := h.Do("apply", path, "--dry-run")
	rig.Contains(t, planned, "readCapBytes 524288", "add site east-lab (East Lab)", "revoke MCP for tag East from role Operators")
	unchanged("a dry run")

	bad := rig.Try(t, h.Command("apply", file(fleet+"  - {name: zed, role: Pilots}\n  - {name: ana}\n")))
	rig.Contains(t, fmt.Sprint(bad.Status, " ", bad.Stderr), "1 hub: nothing was changed", `no role "Pilots"`, `"ana" is listed twice`)
	play(t, h, []step{
		{"apply " + file(fleet+"rolls: []"), 1, `line 10: unknown key "rolls"`},
		{"apply missing.yaml", 1, "missing.yaml: no such file"},
	})
	unchanged("files with mistakes")

	if made := h.Do("apply", path); made != planned {
		t.Errorf("apply made\n%s\nand its dry run said\n%s", made, planned)
	}
	before, logged = h.Do("export"), directoryEvents(h)
	rig.Contains(t, before, "name: bob", "West") // which the file does not mention
	play(t, h, []step{
		{"apply --json " + path, 0, `{ "changes": [] }`},
		{"apply --json --prune " + file(before), 0, `{ "changes": [] }`},
		{"apply --json --prune " + file(h.Do("export", "--json")), 0, `{ "changes": [] }`},
		{"apply --prune --dry-run " + path, 0, "remove person bob"},
	})
	unchanged("applying what it has")

	other := rig.NewHub(t)
	other.Do("apply", "--prune", file(before))
	if copied := other.Do("export"); copied != before {
		t.Errorf("another hub took the export as\n%s", copied)
	}

	if pruned := h.Do("apply", "--prune", path); pruned != "remove person bob\nremove role Visitors\nremove tag West" {
		t.Errorf("prune made\n%s", pruned)
	}
}

func TestAFleetFileTooLargeForOneAppendTakesEffectWhole(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	var text strings.Builder
	text.WriteString("sites:\n")
	for i := range 1500 {
		fmt.Fprintf(&text, "  - {label: site-%d, displayName: %s, tags: [East]}\n", i, strings.Repeat("é", 100))
	}
	h.Apply(text.String())
	h.Kill()
	h.Start()
	play(t, h, []step{{"tag list", 0, "All sites 1500 East 1500"}})
	if commits := h.Events("--type", "ChangeCommitted"); len(commits) != 1 {
		t.Errorf("%d commit events", len(commits))
	}
}

func TestChangesOneAtATime(t *testing.T) {
	t.Parallel()
	play(t, rig.NewHub(t), []step{
		{"tag add R&D/50%?#", 0, "add tag R&D/50%?#"},
		{"tag add EAST", 1, `there is already a tag "EAST"`},
		{"site add East-Lab --name East|Lab --tag east --tag r&d/50%?#", 0, "add site east-lab (East Lab) tag site east-lab with East tag site east-lab with R&D/50%?#"},
		{"site add east-lab", 1, "already a site"},
		{"site add half --tag East --tag North", 1, `no tag "North"`},
		{"site show half", 1, `there is no site "half"`},
		{"site show ..", 1, `there is no site ".."`},
		{"site add east|lab", 1, "not a valid label"},
		{"site rename EAST-LAB The|Lab", 0, `name site east-lab "The Lab"`},
		{"site tag east-lab West", 0, "tag site east-lab with West"},
		{"site untag east-lab East", 0, "take tag East from site east-lab"},
		{"site untag east-lab all|sites", 1, "every site carries"},
		{"site disable east-lab", 0, "disable site east-lab"},
		{"site list", 0, "LABEL NAME TAGS STATE CONNECTOR OFFLINE SINCE ATTRIBUTES east-lab The Lab R&D/50%?#, West not joined, disabled -"},
		{"site enable east-lab", 0, "enable site east-lab"},
		{"site show east-lab --json", 0, `"enabled": true, "joined": false`},

		{"role add Night|Shift --grant West", 0, "add role Night Shift grant role Night Shift MCP for tag West"},
		{"grant night|shift R&D/50%?#", 0, "grant role Night Shift MCP for tag R&D/50%?#"},
		{"grant Pilots East", 1, `no role "Pilots"`},
		{"revoke Night|Shift west", 0, "revoke MCP for tag West from role Night Shift"},
		{"revoke Night|Shift Wset", 1, `no tag "Wset"`},
		{"role list", 0, "Night Shift R&D/50%?# full Operators East full Visitors - full"},

		{"person add cy --role night|shift --email cy@example.com", 0, "add person cy (role Night Shift, cy@example.com)"},
		{"explain cy east-lab", 0, "yes The person's role holds the MCP grant at the site"},
		{"explain ana east-lab", 0, "no The person's role holds the MCP grant at the site their role holds it for none of the site's tags Run `hub grant"},
		{"role remove Night|Shift", 1, "cy still has the role"},
		{"person set cy", 2, "give --role"},
		{"person set cy --role= --console auditor", 0, "change person cy (no role, auditor, cy@example.com)"},
		{"person disable cy", 0, "disabled"},
		{"person list", 0, "cy - auditor cy@example.com no"},
		{"person enable cy", 0, "change person cy (no role, auditor, cy@example.com)"},
		{"person remove cy", 0, "remove person cy"},
		{"person remove admin", 1, "last administrator"},

		{"tag remove R&D/50%?#", 0, "revoke MCP for tag R&D/50%?# from role Night Shift take tag R&D/50%?# from site east-lab remove tag"},
		{"tag remove All|sites", 1, "built in"},
		{"tag list --json", 0, `{ "name": "West", "sites": 1 }`},
		{"role remove night|shift", 0, "remove role Night Shift"},
		{"site remove east-lab", 0, "remove site east-lab"},
		{"site list --json", 0, "[]"},

		{"settings", 0, "requestTimeoutSeconds: 52 readCapBytes: 262144 maxPageSize: 500 siteAnswerSeconds: 55 callsPerMinute: 6000"},
		{"settings set maxPageSize=20 callsperminute=0", 0, "maxPageSize 20"},
		{"settings set readCapBytes 1MB", 2, `readCapBytes must be a whole number, not "1MB"`},
		{"settings set pageSize=20", 2, `unknown key "pageSize"`},
		{"settings set maxPageSize=30 readCapBytes=1", 1, "readCapBytes must be 1024 to"},
		{"settings show --json", 0, `"maxPageSize": 20, "siteAnswerSeconds": 55, "callsPerMinute": 0`},
	})
}
