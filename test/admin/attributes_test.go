package admin

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestAttributesFromASpreadsheetToAQuestion(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	file := func(text string) string { return rig.WriteFile(t, filepath.Join(t.TempDir(), "file"), text) }
	rows := "Store;Area;POS version\nA1;East;4.10\nA2;east;4.2\nA3;East;n/a\nW1;West;3.0\n"
	importing := "site import " + file(rows) + " --label-column store --tag-column area"
	play(t, h, []step{
		{importing + " --dry-run", 0, "add site a1"},
		{"site import " + file(rows+"A 4;East;1\n") + " --label-column store", 1, `row 6: "a 4" is not a valid label`},
		{"site list --json", 0, "[]"},
		{importing, 0, `set pos_version="4.10" at site a1`},
		{importing + " --json", 0, `{ "changes": [] }`},
		{"site set a1 centre=007", 0, `set centre="007" at site a1`},
		{"site set a1 centre", 2, "not KEY=VALUE"},
		{`site list --where version(site.attributes.pos_version)>version("4.2")`, 0, "a1 a1 East not joined - - centre=007, pos_version=4.10"},
		{`site list --where site.attributes.pos=="4"`, 1, "none of your sites has an attribute 'pos'"},
	})

	exported := h.Do("export")
	rig.Contains(t, exported, "\n"+`  - {label: a1, displayName: a1, tags: [East], enabled: true, attributes: {centre: "007", pos_version: "4.10"}}`+"\n")
	h.Do("apply", "--check", "--prune", file(exported))
	h.Do("site", "set", "a2", "centre=1")
	differs := rig.Try(t, h.Command("apply", "--check", file(exported)))
	rig.Contains(t, fmt.Sprint(differs.Status, " ", differs.Stdout), "1 remove centre at site a2")
	rig.Contains(t, rig.Must(t, h.Replay("sites", "--person", "ana")), "centre=1, pos_version=4.2")

	ana := h.Assistant("ana")
	for arguments, want := range map[string]string{
		`{"countOnly":true}`:                            `{"total":3}`,
		`{"where":"!site.connected","labelsOnly":true}`: `{"total":3,"labels":["a1","a2","a3"]}`,
		`{"where":"site.label == 'w1'"}`:                `{"total":0,"sites":[]}`,
		`{"query":"a1"}`:                                `"attributes":{"centre":"007","pos_version":"4.10"}`,
		`{"countBy":"site.attributes.centre == '007'"}`: `{"total":3,"groups":[{"value":false,"count":1},{"value":null,"count":1},{"value":true,"count":1}]}`,
		`{"where":"site.attributes.pos_version > 4"}`:   "A correct example",
		`{"where":"true","tag":"Nowhere"}`:              "No tag has the name",
		`{"where":"version(site.attributes.pos_version) < version('4.10')","countOnly":true}`: `{"total":1,"skipped":{"count":1,"sites":["a3"]`,
	} {
		rig.Contains(t, ana.Call("list_sites", arguments).Text(), want)
	}

	var many strings.Builder
	for i := range 400 {
		fmt.Fprintf(&many, "shop-%05d,East\n", i)
	}
	h.Do("site", "import", file("id,tag\n"+many.String()), "--label-column", "id", "--tag-column", "tag")
	type page struct {
		Labels     []string `json:"labels"`
		Total      int      `json:"total"`
		NextCursor string   `json:"nextCursor"`
	}
	const offline = `{"where":"!site.connected","labelsOnly":true,"cursor":%q}`
	text := ana.Call("list_sites", fmt.Sprintf(offline, "")).Text()
	first := rig.Decode[page](t, []byte(text))
	rest := rig.Structured[page](ana, "list_sites", fmt.Sprintf(offline, first.NextCursor))
	if len(text) > 4000 || first.Total != 403 || rest.Total != 403 || len(first.Labels)+len(rest.Labels) != 403 {
		t.Errorf("%d bytes, with %d and then %d labels of %d", len(text), len(first.Labels), len(rest.Labels), first.Total)
	}
}
