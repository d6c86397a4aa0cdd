package manage

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/yamlfile"
	"sitehub/projections"
)

const fleetFile = `settings:
  requestTimeoutSeconds: 90
tags: [East, Labs]
sites:
  - label: 0042
    displayName: Café Zürich
    tags: [East, Labs]
    enabled: false
roles:
  - name: Operators
    mcpTags:
      - East
people:
  - {name: ana, role: Operators, email: ana@example.com}
  - {name: root, console: administrator}
`

var fleetChanges = []string{
	"add tag East", "add tag Labs", "add role Operators", "grant role Operators MCP for tag East",
	"add site 0042 (Café Zürich)", "tag site 0042 with East", "tag site 0042 with Labs", "disable site 0042",
	"add person ana (role Operators, ana@example.com)", "add person root (no role, administrator)",
}

// decided puts a decision into effect, and returns its changes.
func decided(t *testing.T, s *projections.State, decide ledger.Decision) ([]string, error) {
	t.Helper()
	facts, err := decide(s)
	for _, fact := range facts {
		event := events.Encode(events.ByHub("test"), fact)
		event.Stream = streamOf(fact)
		event.Time = noon
		if err := s.Apply(&event); err != nil {
			t.Fatal(err)
		}
	}
	return changesOf(facts).Changes, err
}

func applied(t *testing.T, s *projections.State, text string, prune bool) ([]string, error) {
	t.Helper()
	var fleet Fleet
	if err := yamlfile.Decode([]byte(text), &fleet); err != nil {
		return nil, err
	} else if prune {
		return decided(t, s, Prune(fleet, s.Person("root").ID))
	}
	return decided(t, s, Apply(fleet))
}

func withFleet(t *testing.T) *projections.State {
	s := projections.NewState()
	if _, err := applied(t, s, fleetFile, false); err != nil {
		t.Fatal(err)
	}
	return s
}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(fleetFile) }

func TestAFleetFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+fleetFile)))
	for name, text := range map[string]string{
		"as it is":            fleetFile,
		"byte order mark":     "\ufeff" + fleetFile,
		"UTF-16":              string(wide),
		"CRLF":                edited("\n", "\r\n"),
		"trailing spaces":     edited("\n", "  \n"),
		"document markers":    "# The fleet\n---\n" + fleetFile + "---\n",
		"keys in other cases": edited("displayName", "DisplayName", "mcpTags", "mcptags", "sites", "SITES"),
		"names in other case": edited("    tags: [East, Labs]", "    tags: [EAST, ' labs ', east]", "role: Operators", "role: operators", "administrator", "Administrator"),
		"quoted values":       edited("90", `"90"`, "false", `'false'`, "0042", `" 0042 "`),
		"other spellings":     edited("90", "090", "false", "No"),
		"an anchor":           edited("\ntags: [", "\ntags: &both [", "    tags: [East, Labs]", "    tags: *both"),
	} {
		s := projections.NewState()
		changes, err := applied(t, s, text, false)
		if err != nil || !slices.Equal(changes[1:], fleetChanges) || s.Settings.RequestTimeoutSeconds != 90 {
			t.Errorf("%s: got %q, %v", name, changes, err)
		}
	}
}

func TestAMistakeInAFleetFileIsNamedAndChangesNothing(t *testing.T) {
	for text, cause := range map[string]string{
		"# nothing\n":                                       "the file is empty",
		"```yaml\n" + fleetFile + "```\n":                   "line 1 is a Markdown code fence",
		edited("  request", "\trequest"):                    "line 2 is indented with a tab",
		edited("Seconds: ", "Seconds:\u00a0"):               "no-break space",
		edited("é", "\xe9"):                                 "UTF-8",
		fleetFile + "---\ntags: [West]\n":                   "line 16: a second document",
		fleetFile + "Tags: [West]\n":                        `line 16: mapping key "tags" already defined at line 3`,
		edited("displayName", "name"):                       `line 6: unknown key "name"; the keys here are attributes, displayName, enabled, label, tags`,
		edited("90", "1.5"):                                 `line 2: requestTimeoutSeconds must be a whole number, not "1.5"`,
		edited("90", "1,000"):                               "must be a whole number",
		edited("90", "0"):                                   "requestTimeoutSeconds must be 1 to 600, not 0",
		edited("false", "maybe"):                            "line 8: enabled must be true or false",
		edited(" false", ""):                                "line 8: enabled has no value",
		edited("    tags: [East, Labs]", "    tags: East"):  "line 7: tags must be a list",
		edited("      - East", "      -"):                   "line 12: mcpTags has an empty entry",
		edited("      - East", "      - West"):              `role Operators: there is no tag "West"`,
		edited("0042", "east_lab"):                          `"east_lab" is not a valid label`,
		edited("label: 0042\n    ", ""):                     "a site has no label",
		edited("Café Zürich", `"Caf\e[2J"`):                 "control character",
		edited("name: root", "name: ' ANA'"):                `person "ANA" is listed twice`,
		edited("role: Operators", "role: Operator"):         `person ana: there is no role "Operator"`,
		edited("ana@example.com", "ana"):                    "not an email address",
		edited("console: administrator", "console: master"): "console must be administrator, operator or auditor",
	} {
		changes, err := applied(t, projections.NewState(), text, false)
		if err == nil || !strings.Contains(err.Error(), cause) || changes != nil {
			t.Errorf("want %q, got %v and the changes %q", cause, err, changes)
		}
	}
}

func TestApplyChangesOnlyWhatTheFileMentions(t *testing.T) {
	for text, want := range map[string][]string{
		fleetFile: nil,
		"{}":      nil,
		"{sites: [{label: '0042'}], roles: [{name: OPERATORS}], people: [{name: ana}]}": nil,
		"sites: [{label: '0042', tags: [Labs, All sites], enabled: true}]":              {"take tag East from site 0042", "enable site 0042"},
		"roles: [{name: Operators, mcpTags: [all sites]}]":                              {"revoke MCP for tag East from role Operators", "grant role Operators MCP for tag All sites"},
		edited("      - East\n", ""):                                                    {"revoke MCP for tag East from role Operators"},
		edited("role: Operators", "role: "):                                             {"change person ana (no role, ana@example.com)"},
	} {
		if changes, err := applied(t, withFleet(t), text, false); err != nil || !slices.Equal(changes, want) {
			t.Errorf("%s: got %q, %v; want %q", text, changes, err, want)
		}
	}
}

func TestPruneRemovesTheRestButNotWhoeverAppliesIt(t *testing.T) {
	s := withFleet(t)
	changes, err := applied(t, s, "{tags: [Labs], sites: [{label: '0042'}]}", true)
	want := []string{
		`name site 0042 "0042"`, "take tag East from site 0042", "take tag Labs from site 0042", "enable site 0042",
		"remove person ana", "revoke MCP for tag East from role Operators", "remove role Operators", "remove tag East",
	}
	if err != nil || !slices.Equal(changes[1:], want) || s.Settings != projections.DefaultSettings || s.Person("root") == nil {
		t.Errorf("got %q, %v", changes, err)
	}
}

func TestTheLastAdministratorStays(t *testing.T) {
	for name, decide := range map[string]ledger.Decision{
		"removed":  RemovePerson("root"),
		"disabled": ChangePerson(PersonEntry{Name: "root", Enabled: new(false)}),
		"demoted":  ChangePerson(PersonEntry{Name: "root", Console: new("auditor")}),
	} {
		if _, err := decided(t, withFleet(t), decide); err == nil || !strings.Contains(err.Error(), "last administrator") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Whatever file is accepted, applying it again changes nothing, and nor does applying its export with prune.
func FuzzFleetFile(f *testing.F) {
	f.Add(fleetFile)
	f.Add(`{tags: ["null", "1e3", "a, b", "~", "#x", "- y", "on"], roles: [{name: "*", mcpTags: ["~", "a, b"]}], sites: [{label: "true", displayName: "a: b", tags: ["null"]}]}`)
	f.Add("sites:\n- &a {label: a, tags: [East]}\n- {<<: *a, label: b}\npeople: [{name: ana, role: , enabled: off}]")
	f.Add(`sites: [{label: a, attributes: {"null": "null", on: "~", a: 4.10, b: 007, c: "a, b: {c}", d: "12:30", e: 2026-01-02, f: "?x"}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		s := withFleet(t)
		if _, err := applied(t, s, text, false); err != nil || s.Person("root") == nil {
			return
		}
		exported, err := yamlfile.EncodeByLine(Export(s))
		if err != nil {
			t.Fatal(err)
		}
		for again, prune := range map[string]bool{text: false, string(exported): true} {
			if changes, err := applied(t, s, again, prune); err != nil || changes != nil {
				t.Errorf("got %q, %v from\n%s", changes, err, again)
			}
		}
	})
}
