package endpoint

import (
	"context"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/query"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// rolloutJSON is what get_job adds for a rollout.
type rolloutJSON struct {
	Fates       map[events.Fate]int         `json:"fates"`
	Failures    int                         `json:"failures"`
	MaxFailures int                         `json:"maxFailures"`
	Stages      []projections.StageProgress `json:"stages"`
}

func (e *Endpoint) hubURL() string { return strings.TrimSuffix(e.URL, "/mcp") }

// ownRollout returns one of the caller's rollouts, or nil. The request has brought the state up to date.
func (c ownCall) ownRollout(id string) *projections.Rollout {
	rollout := ledger.Get(c.Ledger, func(s *projections.State) *projections.Rollout { return s.Rollouts.Find(projections.Key(id)) })
	if rollout == nil || rollout.Person.ID != c.Caller.Person.ID {
		return nil
	}
	return rollout
}

func (c ownCall) pageOfRollout(rollout *projections.Rollout, q *query.Query, reading jobReading) (jobJSON, *projections.Refusal) {
	page, refusal := c.pageAt(rollout.ID, q, reading)
	if refusal != nil {
		return jobJSON{}, refusal
	}
	pinned := reading.cursor != ""
	if !pinned {
		rollout = c.awaitRollout(rollout, reading.waitSeconds)
	} else if page.at.finished != rollout.Finished {
		return jobJSON{}, projections.Refuse(events.ValidationFailed, "The rollout has moved on since this cursor was given; leave it out.")
	}
	answers, err := c.Jobs.ReadRollout(c.ctx, rollout)
	if err != nil {
		return jobJSON{}, c.storeFailed(err)
	}
	page.job = rollout.Job()
	page.rollout = &rolloutPage{
		state: rollout.State(), finished: rollout.Finished, note: c.noteOf(rollout),
		added: rolloutJSON{
			Fates: rollout.Fates(), Failures: rollout.Failures, MaxFailures: rollout.MaxFailures, Stages: rollout.Progress(),
		},
	}
	return c.readPage(page, q, answers, pinned)
}

// noteOf says why a rollout is in its state, for its person, and on a second line what their assistant can do.
func (c ownCall) noteOf(r *projections.Rollout) string {
	why := sentences(r.Why(), c.Rollouts.LastFailure(c.ctx, r))
	return strings.TrimSpace(why + "\n" + r.Advice(c.hubURL()))
}

// A rolloutPage is what every page of a rollout says.
type rolloutPage struct {
	state    events.JobState
	finished int
	note     string
	added    rolloutJSON
}

// awaitRollout returns a rollout once it has ended, is paused or halted with no call under way, or the time is up.
func (c ownCall) awaitRollout(rollout *projections.Rollout, waitSeconds float64) *projections.Rollout {
	if waitSeconds == 0 {
		return rollout
	}
	limit := ledger.Get(c.Ledger, func(s *projections.State) int { return s.Settings.RequestTimeoutSeconds })
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(min(waitSeconds, float64(limit))*float64(time.Second)))
	defer cancel()
	defer context.AfterFunc(c.stopping, cancel)()
	var told time.Time
	return c.Rollouts.Await(ctx, rollout, func(latest *projections.Rollout) bool {
		isOver := latest.AtRest() && latest.State() != events.JobWaiting
		if c.assistant.Progress != nil && latest.Finished > rollout.Finished && (isOver || time.Since(told) > progressInterval) {
			rollout = latest
			told = time.Now()
			c.assistant.Progress(rawjson.Object{
				{Name: "progress", Value: rawjson.Encode(latest.Finished)},
				{Name: "total", Value: rawjson.Encode(latest.Plan.Total)},
			})
		}
		return isOver
	})
}

func listedRollout(rollout *projections.Rollout) listedJob {
	listed := listedAs(rollout.Job(), rollout.State(), rollout.Finished)
	listed.Rollout = true
	return listed
}
