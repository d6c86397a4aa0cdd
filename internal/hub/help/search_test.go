package help

import (
	"slices"
	"strings"
	"testing"
)

func TestTheManualAnswersWhatPeopleAsk(t *testing.T) {
	for query, title := range map[string]string{
		"Site 'east-lab' does not take this call from the Hub: it has not yet told the Hub its Hub settings. Nothing was sent.": "Why a site does not take calls",
		"The Hub role 'Operators' matches no 'Role Map' entry at this site":                                                     "Why a site does not take calls",
		"The call may still have run at the site, so check before trying it again":                                              "The call may still have run",
		"Your role holds the MCP grant at no site at this Hub":                                                                  "Give a role the MCP grant",
		"why is my answer cut off?":         "An answer was cut: the Read Cap",
		"how do I revoke a token":           "Create and revoke tokens",
		"the assistant does not see a tool": "Why a tool is missing from the list",
		"nextSiteCursor":                    "Not every site was reached: siteCursor",
		"confirmation_cancelled":            "Confirmations",
		"hub is in a lockdown":              "Licenses and lockdown",
		"licence":                           "Licenses and lockdown",
		"change the request timeout":        "Settings",
		"run a tool at all sites of a tag":  "Run a tool across a tag",
	} {
		var titles []string
		for _, passage := range Search(query, nil) {
			titles = append(titles, passage.Title)
		}
		if !slices.Contains(titles[:min(3, len(titles))], title) {
			t.Errorf("%q finds %q, want %q among the first three", query, titles, title)
		}
	}
}

func TestPassagesKeepCodeWholeAndTablesHeaded(t *testing.T) {
	const heading, row = "| Code | Cause |\n|---|---|\n", "| refused | A reason that takes some words to give. |\n"
	code := "```sh\n# not a heading\n" + strings.Repeat("echo\n", maxPassage/4) + "```"
	got := passages("page.md", "# Page\n\n## Code\n\n"+code+"\n\n## Table\n\n"+heading+strings.Repeat(row, 50))
	if len(got) != 3 || got[0] != (Passage{"docs/page.md", "Code", code}) {
		t.Fatalf("got %+v", got)
	}
	rows := 0
	for _, passage := range got[1:] {
		if rows += strings.Count(passage.Text, "refused"); passage.Title != "Table" || !strings.HasPrefix(passage.Text, heading) || len(passage.Text) > maxPassage {
			t.Errorf("got %+v", passage)
		}
	}
	if rows != 50 {
		t.Errorf("%d rows", rows)
	}
}
