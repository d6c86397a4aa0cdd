package webhook

import (
	"errors"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// maxChangedSites bounds the changes of tools that are held in memory for one notice.
const maxChangedSites = 20_000

// A tail turns the events of the log into a webhook's notices, in the log's order. It has no I/O or clock.
type tail struct {
	webhook projections.Webhook
	// read is the position of the last event taken.
	read events.Position

	changed       []Site // whose tools have, and that wait for others to do the same
	beforeChanged events.Position
	gathering     *gathering
}

func newTail(webhook projections.Webhook, after events.Position) *tail {
	return &tail{webhook: webhook, read: after, gathering: newGathering()}
}

// categories are those that the webhook's notices can come from.
func (t *tail) categories() (categories []string) {
	if t.webhook.Wants(events.OnApprovalRequested) {
		categories = append(categories, events.Approvals)
	}
	if t.webhook.Wants(events.OnRolloutHalted) || t.webhook.Wants(events.OnRolloutEnded) {
		categories = append(categories, events.Rollouts)
	}
	if t.webhook.Wants(events.OnToolChanged) {
		categories = append(categories, events.SiteCategory)
	}
	return categories
}

// position is that up to which every event is in a notice that the tail has returned, or needs none.
func (t *tail) position() events.Position {
	if len(t.changed) > 0 {
		return t.beforeChanged
	}
	return t.read
}

// take returns the notices that the next event brings.
func (t *tail) take(event *events.Event) (due []Notice, _ error) {
	var body events.Body
	if event.Body != nil {
		var err error
		body, err = event.Decode()
		if err != nil && !errors.Is(err, events.ErrUnknownType) {
			return nil, err
		}
	}
	before := t.position()
	t.read = event.Position
	if change, ok := body.(events.ToolsChanged); ok {
		t.beforeChanged = before
		t.changed = append(t.changed, siteOfChange(change, event.Time))
	}
	if notice := noticeOf(body, event.Time); t.webhook.Wants(notice.Type) {
		return append(t.release(), notice), nil
	}
	if len(t.changed) >= maxChangedSites {
		return t.release(), nil
	}
	return nil, nil
}

// due returns the notice of the changes of tools, once they have stopped coming.
func (t *tail) due(now time.Time) []Notice {
	if !t.gathering.due(len(t.changed), now) {
		return nil
	}
	return t.release()
}

func (t *tail) release() []Notice {
	if len(t.changed) == 0 {
		return nil
	}
	notices := aboutSites(events.OnToolChanged, t.changed[len(t.changed)-1].Since, t.changed)
	t.changed = nil
	return notices
}

func siteOfChange(e events.ToolsChanged, at time.Time) Site {
	site := Site{Label: e.Site.Name, ID: e.Site.ID, Since: at, MoreTools: e.More}
	for _, change := range e.Changes {
		switch {
		case change.From.Definition == "":
			site.Added = append(site.Added, change.Tool)
		case change.To.Definition == "":
			site.Removed = append(site.Removed, change.Tool)
		default:
			site.Changed = append(site.Changed, change.Tool)
		}
	}
	return site
}

// noticeOf returns a notice with no type for an event that is not one by itself.
func noticeOf(body events.Body, at time.Time) Notice {
	notice := Notice{Timestamp: at}
	switch e := body.(type) {
	case events.ApprovalAsked:
		notice.Type = events.OnApprovalRequested
		notice.Data.Approval = &Approval{
			ID: e.ID, Kind: e.Kind, Person: e.Person.Name, Tool: e.Tool, Site: e.Site.Name, Sites: len(e.Sites),
			Approvers: e.Approvers, Expires: e.Expires,
		}
	case events.RolloutHeld:
		if e.State == events.JobHalted {
			notice.Type = events.OnRolloutHalted
			notice.Data.Rollout = &Rollout{ID: e.ID, Person: e.Person.Name, Tool: e.Tool, State: e.State, Reason: e.Reason}
		}
	case events.RolloutEnded:
		notice.Type = events.OnRolloutEnded
		notice.Data.Rollout = &Rollout{
			ID: e.ID, Person: e.Person.Name, Tool: e.Tool, State: e.State, Fates: e.Fates, Failures: e.Failures,
		}
	}
	return notice
}
