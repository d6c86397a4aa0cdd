package manage

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestAttributeDecisions(t *testing.T) {
	type pairs = map[string]string
	east := given(SetAttributes("0042", pairs{"region": "East"}))
	full := pairs{}
	for i := range MaxAttributes {
		full[fmt.Sprint("key", i)] = "x"
	}
	row := ImportedSite{Row: 4, Label: "S1", Tags: []string{"north", "NORTH", "east"}, Attributes: pairs{"pos": "4.10"}}
	importing := func(sites ...ImportedSite) rule { return rule{when: Import(sites), kind: Invalid} }
	refused := func(r rule, cause string) rule {
		r.then = cause
		return r
	}
	check(t, map[string]rule{
		"the same value is no change": {given: east, when: SetAttributes("0042", pairs{" Region": "East "})},
		"an empty value removes":      {given: east, when: SetAttributes("0042", pairs{"region": ""}), then: "SiteAttributesChanged"},
		"a key is an identifier":      {when: SetAttributes("0042", pairs{"a b": "x"}), kind: Invalid, then: "not a valid attribute key"},
		"a value has a limit":         {when: SetAttributes("0042", pairs{"a": strings.Repeat("é", 257)}), kind: Invalid, then: "limit of 256"},
		"a site has a limit":          {given: east, when: SetAttributes("0042", full), kind: Invalid, then: "33 attributes"},

		"an import creates what is missing": {
			when: Import([]ImportedSite{row}), then: "TagCreated SiteRegistered SiteTagged SiteTagged SiteAttributesChanged",
		},
		"a repeat changes nothing":      {given: given(Import([]ImportedSite{row})), when: Import([]ImportedSite{row})},
		"an empty cell sets nothing":    {given: east, when: Import([]ImportedSite{{Label: "0042"}})},
		"a wrong row stops the rest":    refused(importing(row, ImportedSite{Row: 5, Label: "a b"}), `row 5: "a b" is not a valid label`),
		"a label is in one row":         refused(importing(row, ImportedSite{Row: 9, Label: "s1"}), `row 9: site "s1" is also in row 4`),
		"a list of tags is not guessed": refused(importing(ImportedSite{Label: "a", Tags: []string{"x, y"}}), "one tag or several"),
	})
}

func TestAFleetFileKeepsAttributesAsTypedAndLeavesThemIfSilent(t *testing.T) {
	s := withFleet(t)
	want := map[string]string{"pos": "4.10", "centre": "007", "open": "no"}
	for _, step := range []struct {
		text  string
		prune bool
	}{
		{"sites: [{label: '0042', attributes: {gone: soon}}]", false},
		{"sites: [{label: '0042', attributes: {POS: 4.10, centre: 007, open: no}}]", false},
		{fleetFile, false},
		{fleetFile, true},
	} {
		if _, err := applied(t, s, step.text, step.prune); err != nil {
			t.Fatal(err)
		}
	}
	if got := s.Site("0042").Attributes; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if _, err := applied(t, s, "sites: [{label: '0042', attributes: }]", false); err != nil || len(s.Site("0042").Attributes) > 0 {
		t.Errorf("a key with nothing after it left %v, %v", s.Site("0042").Attributes, err)
	}
}
