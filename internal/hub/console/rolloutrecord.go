package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/projections"
)

// rolloutRecord is a rollout in the audit view.
type rolloutRecord struct {
	rolloutView
	Events []*audit.Record
	Trail  trail
}

var (
	callPage          = parse("call")
	rolloutRecordPage = parse("rolloutrecord")
)

// callOrRollout shows what the log has under an id, which a rollout shares with the call that started it.
func (c *Console) callOrRollout(w http.ResponseWriter, v visit) {
	call, callErr := c.call(v)
	id := projections.Key(v.PathValue("id"))
	isPlanned := slices.ContainsFunc(call.Events, func(r *audit.Record) bool { return r.Stream == events.Rollouts })
	mayBeRollout := isPlanned || call.Call.Tool == "" || call.Call.Tool == "start_rollout"
	if projections.IsCallID(id) && mayBeRollout {
		rollout, milestones, err := c.readRollout(v.Context(), id)
		if err != nil {
			c.fail(w, v, err)
			return
		}
		if rollout != nil {
			from, _ := url.ParseQuery(v.field("from")) // what is damaged is left out
			render(c, w, v, http.StatusOK, rolloutRecordPage(), rolloutRecord{viewRollout(v, rollout, nil), milestones, trailOf(from)})
			return
		}
	}
	if callErr != nil {
		c.fail(w, v, callErr)
		return
	}
	render(c, w, v, http.StatusOK, callPage(), call)
}

// bulkEvents are a rollout's events about single sites, which its table of sites stands for.
var bulkEvents = []string{"RolloutSitesListed", "RolloutCallsBegun", "RolloutResultsKnown"}

// readRollout folds a rollout from the log, which has it long after the live state has let it go. It returns nil for another id.
func (c *Console) readRollout(ctx context.Context, id string) (_ *projections.Rollout, milestones []*audit.Record, _ error) {
	account := audit.RolloutAccount{ID: id}
	for event, err := range c.ledger.Store.Read(ctx, events.Query{Categories: []string{events.Rollouts, events.Directory}}) {
		if err != nil {
			return nil, nil, err
		}
		own, err := account.Take(&event)
		if err != nil {
			return nil, nil, err
		}
		if own && !slices.Contains(bulkEvents, event.Type) {
			milestones = append(milestones, new(audit.NewRecord(event)))
		}
	}
	return account.Rollout(), milestones, nil
}
