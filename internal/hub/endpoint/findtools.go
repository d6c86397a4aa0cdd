package endpoint

import (
	"cmp"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/help"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const (
	toolsPerPage = 20
	// toolPageBytes is a page's usual size. One large definition may pass it.
	toolPageBytes = 16 << 10
)

func init() {
	own(projections.FindTools, ownTool{
		title:       "Find site tools",
		description: "Finds tools at your sites, best match first: each distinct definition, its class, its sites and its server's instructions.",
		properties: `{"query":{"type":"string","description":"A tool's name, or a few words."},
			"site":{"type":"string","description":"Only this site's tools."},
			"cursor":{"type":"string","description":"The previous nextCursor."}}`,
	}, findTools)
}

type findArguments struct {
	Query  string `json:"query"`
	Site   string `json:"site"`
	Cursor string `json:"cursor"`
}

type findAnswer struct {
	Total        int                 `json:"total"`
	Note         string              `json:"note,omitzero"`
	NextCursor   string              `json:"nextCursor,omitzero"`
	Tools        []foundTool         `json:"tools"`
	Instructions []foundInstructions `json:"instructions,omitempty"`
}

type foundTool struct {
	Name        string        `json:"name"`
	Class       string        `json:"class"`
	SiteCount   int           `json:"siteCount"`
	Sites       []string      `json:"sites"`
	Description string        `json:"description"`
	InputSchema rawjson.Value `json:"inputSchema,omitzero"`
	Cut         bool          `json:"cut,omitzero"`
}

type foundInstructions struct {
	Tools []string `json:"tools"` // of this page
	Text  string   `json:"text"`
}

func findTools(c ownCall, arguments findArguments) (findAnswer, *projections.Refusal) {
	label := projections.Key(arguments.Site)
	query := strings.TrimSpace(arguments.Query)
	var settings events.Settings
	var granted bool
	var realName string
	tools, refusal := ledger.Get2(c.Ledger, func(s *projections.State) ([]projections.HeldTool, *projections.Refusal) {
		settings = s.Settings
		granted = s.Any(projections.Selector{Scope: s.ScopeOf(c.Caller.Person.ID)})
		realName = s.RealName(c.Caller.Person.ID, query)
		return s.HeldTools(c.Caller, label)
	})
	if refusal != nil {
		return findAnswer{}, refusal
	}
	if query != "" {
		tools = bestFirst(tools, realName)
	}

	listing := newListing(c.Keys, c.Caller.Person.ID, projections.FindTools, label, projections.Key(query))
	start, refusal := startOfPage(tools, listing, strings.TrimSpace(arguments.Cursor))
	if refusal != nil {
		return findAnswer{}, refusal
	}
	answer := pageOfTools(tools[start:], settings.ReadCapBytes)
	answer.Total = len(tools)
	if next := start + len(answer.Tools); next < len(tools) {
		answer.NextCursor = listing.cursor(tools[next].ID())
	}
	switch {
	case !granted:
		answer.Note = projections.NoGrantNote
	case len(tools) == 0 && query != "":
		answer.Note = "Nothing matches; try other words, or leave query out."
	case len(tools) == 0:
		answer.Note = "No tool that your access covers has been reported there."
	}
	return answer, nil
}

// bestFirst keeps the tools that match. The definitions of one name stay together, so that none hides another.
func bestFirst(tools []projections.HeldTool, query string) []projections.HeldTool {
	passages := make([]help.Passage, len(tools))
	for i, tool := range tools {
		passages[i] = help.Passage{Title: tool.Name(), Text: tool.Description()}
	}
	best := map[string]float64{}
	for i, score := range help.ScoreTools(query, passages) {
		best[tools[i].Name()] = max(best[tools[i].Name()], score)
	}
	tools = slices.DeleteFunc(tools, func(tool projections.HeldTool) bool { return best[tool.Name()] == 0 })
	slices.SortStableFunc(tools, func(a, b projections.HeldTool) int { return cmp.Compare(best[b.Name()], best[a.Name()]) })
	return tools
}

func startOfPage(tools []projections.HeldTool, listing listing, cursor string) (int, *projections.Refusal) {
	if cursor == "" {
		return 0, nil
	}
	id, ok := listing.from(cursor)
	if !ok {
		const message = "cursor is not a nextCursor that find_site_tools gave you for this query and site; leave it out to start again."
		return 0, projections.Refuse(events.ValidationFailed, message)
	}
	start := slices.IndexFunc(tools, func(tool projections.HeldTool) bool { return tool.ID() == id })
	if start < 0 {
		return 0, projections.Refuse(events.ValidationFailed, "Your sites' tools have changed since that page; leave cursor out to start again.")
	}
	return start, nil
}

// pageOfTools takes as many of the first tools as fit, and never none.
func pageOfTools(tools []projections.HeldTool, readCap int) findAnswer {
	room := readCap / 3 // The answer is given twice, once as escaped text.
	page := findAnswer{Tools: []foundTool{}}
	size := 0
	for _, tool := range tools[:min(len(tools), toolsPerPage)] {
		found := describeTool(tool)
		instructions := rawjson.Prefix(tool.Instructions, room/4)
		if len(rawjson.Encode(found))+len(instructions) > room {
			found.InputSchema = nil
			found.Description = rawjson.Prefix(found.Description, min(room/4, toolPageBytes/8))
			found.Cut = true
		}
		place := slices.IndexFunc(page.Instructions, func(given foundInstructions) bool { return given.Text == instructions })
		size += len(rawjson.Encode(found))
		if place < 0 {
			size += len(instructions)
		}
		if len(page.Tools) > 0 && size > min(room, toolPageBytes) {
			break
		}

		page.Tools = append(page.Tools, found)
		if found.Cut {
			page.Note = "A definition marked cut is too large for the Hub's Read Cap, and lacks its inputSchema."
		}
		if place >= 0 {
			page.Instructions[place].Tools = append(page.Instructions[place].Tools, found.Name)
		} else if instructions != "" {
			page.Instructions = append(page.Instructions, foundInstructions{Tools: []string{found.Name}, Text: instructions})
		}
	}
	return page
}

func describeTool(tool projections.HeldTool) foundTool {
	listed, _ := rawjson.ParseObject(tool.Listing()) // the hub wrote it
	return foundTool{
		Name: tool.ListedName(), Class: tool.Class(), SiteCount: tool.SiteCount, Sites: tool.Labels,
		Description: listed.Text("description"), InputSchema: listed.Get("inputSchema"),
	}
}
