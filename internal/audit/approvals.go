package audit

import (
	"bytes"
	"context"
	"slices"

	"sitehub/events"
)

// approvalID returns the request for approval that an event names or is of, or "".
func (r *Record) approvalID() string {
	switch {
	case r.Approval.ID != "":
		return r.Approval.ID
	case r.Stream == events.Approvals:
		return r.Call // a request has the id of the call that made it
	case r.Request != nil:
		return r.Request.Approval.ID
	}
	return ""
}

// ApprovalsBehind returns what a call's records leave out of the requests for approval that they name. A call
// that asks and the repeat that runs are two calls, and the story of each has all of asked, decided and used.
func ApprovalsBehind(ctx context.Context, log Source, records []*Record) (more []*Record, _ error) {
	var ids []string
	told := map[events.Position]bool{}
	for _, r := range records {
		if id := r.approvalID(); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
		if r.Stream == events.Approvals {
			told[r.Position] = true
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	for event, err := range log.Read(ctx, events.Query{Categories: []string{events.Approvals}}) {
		if err != nil {
			return nil, err
		}
		mentions := func(id string) bool { return bytes.Contains(event.Body, []byte(id)) }
		if told[event.Position] || !slices.ContainsFunc(ids, mentions) {
			continue
		}
		if r := NewRecord(event); slices.Contains(ids, r.approvalID()) {
			more = append(more, &r)
		}
	}
	return more, nil
}
