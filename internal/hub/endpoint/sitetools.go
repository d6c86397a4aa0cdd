package endpoint

import (
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

func init() {
	own("get_call", ownTool{
		title: "Check a call",
		description: "Says whether one of your calls ran: ran, did not run, unknown, or pending while the site has yet to say. " +
			"Use it when a refusal says that a call may still have run.",
		properties: `{"callId":{"type":"string","description":"From the refusal's message."}}`,
		required:   []string{"callId"},
	}, getCall)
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
	if story.StartPruned || story.Call.Person.ID != c.Caller.Person.ID {
		return callAnswer{}, c.noSuchCall()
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

// noSuchCall must not let an assistant conclude that a pruned call never ran.
func (c ownCall) noSuchCall() *projections.Refusal {
	const unknown = "None of your calls that may have changed something has this id. Reads, and calls refused before they were sent, are not tracked."
	pruning, err := c.Ledger.Store.Last(c.ctx, events.Prunings)
	if err != nil {
		return projections.Refuse(events.InternalError, "The Hub cannot read its event log.")
	}
	if pruning.Revision == 0 {
		return projections.Refuse(events.NotFound, unknown)
	}
	return projections.Refuse(events.NotFound, unknown+" The Hub also prunes old calls from its log, so one made before %s may have run.",
		pruning.Time.Format(time.RFC3339))
}
