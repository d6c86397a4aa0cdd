package endpoint

import (
	"cmp"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/help"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
	"sitehub/projections"
)

func init() {
	own("search_help", ownTool{
		title:       "Search help",
		description: "Searches the Hub's manual and the descriptions of your tools, and returns the best passages first.",
		properties:  `{"query":{"type":"string","description":"A few words, or the text of a refusal."}}`,
		required:    []string{"query"},
	}, searchHelp)
	own("get_code_wizard_reference", ownTool{
		title:       "Get code for a tool",
		description: "Returns a tool's schemas, and code that calls it through this Hub.",
		properties: `{"tool":{"type":"string","description":"The tool's name."},
			"language":{"type":"string","enum":["curl","typescript","go"],"description":"All three, if left out."}}`,
		required: []string{"tool"},
	}, codeReference)
}

type helpArguments struct {
	Query string `json:"query"`
}

type helpAnswer struct {
	Results []help.Passage `json:"results"`
	Note    string         `json:"note,omitzero"`
}

func searchHelp(c ownCall, arguments helpArguments) (helpAnswer, *projections.Refusal) {
	answer := helpAnswer{Results: help.Search(arguments.Query, c.toolsOf(c.Caller).all())}
	if len(answer.Results) == 0 {
		answer.Note = "Nothing matches; try other words."
	}
	return answer, nil
}

type referenceArguments struct {
	Tool     string `json:"tool"`
	Language string `json:"language"`
}

type referenceAnswer struct {
	Tool         string            `json:"tool"`
	Description  string            `json:"description"`
	InputSchema  rawjson.Value     `json:"inputSchema"`
	OutputSchema rawjson.Value     `json:"outputSchema,omitzero"` // of an uncut answer from one site
	Code         map[string]string `json:"code"`
	Note         string            `json:"note"`
}

func codeReference(c ownCall, arguments referenceArguments) (referenceAnswer, *projections.Refusal) {
	realName := ledger.Get(c.Ledger, func(s *projections.State) string { return s.RealName(c.Caller.Person.ID, arguments.Tool) })
	arguments.Tool = tooldef.ListedName(realName)
	var listed rawjson.Object
	for _, definition := range c.toolsOf(c.Caller).all() {
		if members, _ := rawjson.ParseObject(definition); members.Text("name") == arguments.Tool {
			listed = members
		}
	}
	if listed == nil {
		return referenceAnswer{}, projections.Refuse(events.NotFound, "None of your tools is named '%s'.", projections.Clip(arguments.Tool))
	}
	answer := referenceAnswer{
		Tool: arguments.Tool, Description: listed.Text("description"), InputSchema: listed.Get("inputSchema"), Code: map[string]string{},
		Note: "The code reads a token from HUB_TOKEN. Its arguments are examples; put in your own.",
	}
	label := ledger.Get(c.Ledger, func(s *projections.State) string {
		if tool, atSites := c.Ledger.Tools(s, c.Caller.Person.ID).List[realName]; atSites {
			answer.OutputSchema = rawjson.Value(tool.OutputSchema())
			return cmp.Or(s.SiteWith(c.Caller.Person.ID, realName), "LABEL")
		}
		return ""
	})
	languages := help.Languages
	if language := projections.Key(arguments.Language); language != "" {
		if !slices.Contains(languages, language) {
			return answer, projections.Refuse(events.ValidationFailed, "language must be curl, typescript or go.")
		}
		languages = []string{language}
	}
	for _, language := range languages {
		answer.Code[language] = help.Snippet(language, c.URL, arguments.Tool, help.ExampleArguments(listed.Object("inputSchema"), label))
	}
	return answer, nil
}
