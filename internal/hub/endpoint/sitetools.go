package endpoint

import (
	"math"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

func init() {
	own("list_sites", ownTool{
		title: "List sites",
		description: "Lists the sites where your role holds the MCP grant, in label order, with their tags, whether each is connected " +
			"and whether it takes your calls. `site` is the label that every site tool takes.",
		properties: `{"limit":{"type":"integer","minimum":1,"description":"Sites to a page: 100 by default, at most the Hub's Max Page Size."},
			"cursor":{"type":"string","description":"The nextCursor of the previous page."},
			"tag":{"type":"string","description":"Only sites that carry this tag."},
			"query":{"type":"string","description":"Only sites with this in their label or display name."}}`,
	}, listSites)
	own("get_call", ownTool{
		title: "Check a call",
		description: "Says whether one of your calls ran: ran, did not run, unknown, or pending while the site has yet to say. " +
			"Use it when a refusal says that a call may still have run.",
		properties: `{"callId":{"type":"string","description":"From the refusal's message."}}`,
		required:   []string{"callId"},
	}, getCall)
}

type sitesArguments struct {
	Limit  *float64 `json:"limit"`
	Cursor string   `json:"cursor"`
	Tag    string   `json:"tag"`
	Query  string   `json:"query"`
}

type sitesAnswer struct {
	Sites      []projections.ListedSite `json:"sites"`
	NextCursor string                   `json:"nextCursor,omitzero"`
	Note       string                   `json:"note,omitzero"`
}

func listSites(c ownCall, arguments sitesArguments) (sitesAnswer, *projections.Refusal) {
	query := projections.SiteQuery{Tag: strings.TrimSpace(arguments.Tag), Query: arguments.Query}
	if limit := arguments.Limit; limit != nil { // to JSON Schema, 2.0 is an integer too
		if *limit < 1 || *limit != math.Trunc(*limit) {
			return sitesAnswer{}, projections.Refuse(events.ValidationFailed, "limit must be a whole number, 1 or more.")
		}
		query.Limit = int(min(*limit, math.MaxInt32))
	}
	listing := newListing(c.Keys, c.Caller.Person.ID, c.Tool, projections.Key(query.Tag), projections.Key(query.Query))
	var ok bool
	if query.From, ok = listing.from(strings.TrimSpace(arguments.Cursor)); !ok {
		return sitesAnswer{}, projections.Refuse(events.ValidationFailed, "cursor is not a nextCursor that list_sites gave you for this tag and query; leave it out to start from the first site.")
	}
	page, refusal := ledger.Get2(c.Ledger, func(s *projections.State) (projections.SitePage, *projections.Refusal) {
		return s.ListSites(c.Caller.Person.ID, query)
	})
	answer := sitesAnswer{Sites: page.Sites, Note: page.Note}
	if page.Next != "" {
		answer.NextCursor = listing.cursor(page.Next)
	}
	return answer, refusal
}

type callArguments struct {
	CallID string `json:"callId"`
}

type callAnswer struct {
	CallID  string         `json:"callId"`
	State   string         `json:"state"`
	Outcome events.Outcome `json:"outcome,omitzero"`
	Site    string         `json:"site"`
	Tool    string         `json:"tool"`
	Note    string         `json:"note,omitzero"`
}

func getCall(c ownCall, arguments callArguments) (callAnswer, *projections.Refusal) {
	id := projections.Key(arguments.CallID)
	var story projections.Story
	if projections.IsCallID(id) {
		var err error
		if story, err = c.Ledger.Story(c.ctx, id); err != nil {
			return callAnswer{}, projections.Refuse(events.InternalError, "The Hub cannot read its event log.")
		}
	}
	if story.Call.Person.ID != c.Caller.Person.ID {
		return callAnswer{}, projections.Refuse(events.NotFound,
			"None of your calls that may have changed something has this id. Reads, and calls refused before they were sent, are not tracked.")
	}
	answer := callAnswer{CallID: id, Site: story.Call.Site.Name, Tool: story.Call.Tool}
	answer.State, answer.Outcome = story.Fate()
	removed := ledger.Get(c.Ledger, func(s *projections.State) bool { return s.SiteByID(story.Call.Site.ID) == nil })
	switch {
	case story.Started == nil:
		answer.Note = "The tool only reads, so it is safe to call again."
	case answer.State == projections.Pending && removed:
		answer.State, answer.Note = string(statement.Unknown), "The site was removed from the Hub before it accounted for the call."
	case answer.State == projections.Pending:
		answer.Note = "The call is running, or the site has not been connected since. Ask again later."
	case answer.State == string(statement.Unknown):
		answer.Note = "The site cannot tell. Look at what the tool would have changed before calling it again."
	}
	return answer, nil
}
