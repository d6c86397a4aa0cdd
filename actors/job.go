package actors

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/internal/calllog"
	"sitehub/internal/ledger"
	"sitehub/projections"
)

// returnGrace is how long a resumed job waits for sites whose tunnels ended with its last run.
const returnGrace = 90 * time.Second

// jobActor leads a crew through the unfinished sites of one job. It keeps no
// answer: jobRun stores them, and starts a new actor from the store if this one fails.
type jobActor struct {
	job      projections.Job
	sites    []projections.JobSite
	visit    visitor
	share    *atomic.Int64 // how many sites it may be at, at once
	crew     crew
	outcomes chan<- outcome // closed when the actor stops

	queue     []int // of places in sites
	absent    []int // sites that are expected back
	waitUntil time.Time
	bytes     int
}

// An outcome is what a job came to at the site with a place in its sheet.
type outcome struct {
	site int
	calllog.Result
}

// nudge has a jobActor look again for something to start.
type nudge struct{}

func (a *jobActor) Receive(ctx actor.Context) {
	if shift, result := a.crew.receive(ctx); shift != nil {
		a.bytes += len(result.Answer)
		a.outcomes <- outcome{shift.index, result} // dispatch keeps a place free for it
		a.dispatch(ctx)
	}
	switch ctx.Message().(type) {
	case *actor.Started:
		if a.crew.lanes != nil {
			a.queue, a.absent = nil, nil
			ctx.Stop(ctx.Self()) // restarted: its workers are gone
			return
		}
		a.crew.start(ctx, min(a.job.Concurrency, len(a.queue)))
		a.dispatch(ctx)
	case nudge:
		a.recall()
		a.dispatch(ctx)
	case *actor.Stopped:
		close(a.outcomes)
	}
}

func (a *jobActor) dispatch(ctx actor.Context) {
	for len(a.queue) > 0 && a.crew.hasIdle() && a.crew.busy < int(a.share.Load()) && a.crew.busy+len(a.outcomes) < cap(a.outcomes) {
		place := a.queue[0]
		var allowed time.Duration
		var absent, halted bool
		a.crew.system.config.Ledger.View(func(s *projections.State) {
			job, _ := s.Job(a.job.ID)
			allowed, absent = seconds(s.Settings.SiteAnswerSeconds), a.expectsBack(s, place)
			halted = job.End != nil || s.CheckCaller(job.Caller(), time.Now()) != nil
		})
		if halted {
			return // the keeper is about to stop it
		}
		if a.queue = a.queue[1:]; absent {
			a.absent = append(a.absent, place)
			continue
		}
		site, visit := projections.TagSite{ID: a.sites[place].ID, Label: a.sites[place].Label}, a.visit
		a.crew.assign(ctx, place, site.Label, allowed+silenceGrace+watchdogMargin, func(ctx context.Context) calllog.Result {
			return visit(ctx, site, time.Now().Add(allowed))
		})
	}
}

// expectsBack reports whether a site is only missing because a node has ended.
func (a *jobActor) expectsBack(s *projections.State, place int) bool {
	site := s.SiteByID(a.sites[place].ID)
	return time.Now().Before(a.waitUntil) && a.sites[place].Connected && site != nil && !site.Connected()
}

// recall queues the absent sites that are back, or no longer waited for.
func (a *jobActor) recall() {
	a.absent = ledger.Get(a.crew.system.config.Ledger, func(s *projections.State) []int {
		return slices.DeleteFunc(a.absent, func(place int) bool {
			if a.expectsBack(s, place) {
				return false
			}
			a.queue = append(a.queue, place)
			return true
		})
	})
}

func (a *jobActor) describe() Description {
	queued := len(a.queue) + len(a.absent)
	d := a.crew.describe(CrewDetail{Call: a.job.ID, Queued: queued, Finished: len(a.sites) - queued - a.crew.busy, Bytes: a.bytes})
	if a.crew.busy == 0 && len(a.absent) > 0 {
		d.State = "waiting for sites to reconnect"
	}
	return d
}
