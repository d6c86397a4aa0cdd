package audit

import (
	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

// readFinished reads a CallFinished, as most events are, once for both its About and its summary.
// It returns nil for any other event, and for one that is damaged.
func readFinished(event *events.Event) (About, *events.CallFinished) {
	if event.Type != "CallFinished" || event.Version != 1 {
		return About{}, nil
	}
	var body struct {
		By events.Cause `json:"by"`
		events.CallFinished
	}
	if rawjson.DecodeInto(event.Body, &body) != nil {
		return About{}, nil
	}
	about := About{By: body.By, Site: body.Site, Person: body.Person, Tool: body.Tool, Call: body.ID, Parent: body.Parent}
	if request := &body.Request; *request != (events.Request{}) {
		about.Request = &asked{Class: statement.Class(request.Class), Tag: request.Tag, Approval: request.Approval}
	}
	return about, &body.CallFinished
}
