package endpoint

import (
	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// A routedCall is a call once it is known whose tool it names.
type routedCall struct {
	projections.Call
	own *ownTool // nil for a site tool
}

// route takes off a call whatever it came by: a hub_ prefix, an alias, run_read_tool or run_write_tool.
// What is left is judged and logged. With a refusal, that is the call as it was sent.
func route(s *projections.State, sent projections.Call) (routedCall, *projections.Refusal) {
	personID := sent.Caller.Person.ID
	tool, isOwn := ownToolNamed(s, personID, sent.Tool)
	if !isOwn {
		return routedCall{Call: s.Resolve(sent)}, nil
	}
	if tool.carries == "" {
		return routedCall{Call: sent, own: &tool}, nil
	}
	call, refusal := carriedCall(sent, tool.carries)
	if refusal != nil {
		return routedCall{Call: sent}, refusal
	}
	if _, isOwn := ownToolNamed(s, personID, call.Tool); isOwn {
		const message = "%s is one of the Hub's own tools; call it directly."
		return routedCall{Call: sent}, projections.Unsent(events.ValidationFailed, message, projections.Clip(call.Tool))
	}
	return routedCall{Call: s.Resolve(call)}, nil
}

// resolve replaces the aliases in the call that one of the hub's tools is asked to make.
func (e *Endpoint) resolve(call projections.Call) projections.Call {
	return ledger.Get(e.Ledger, func(s *projections.State) projections.Call { return s.Resolve(call) })
}

// label is that of the one site that the call is for, or "".
func (c routedCall) label() string {
	if c.own != nil {
		return ""
	}
	return projections.Clip(projections.Key(c.Arguments.Text("site")))
}
