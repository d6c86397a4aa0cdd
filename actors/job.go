package actors

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/internal/hub/calllog"
	"sitehub/projections"
)

// jobActor leads a crew through the unfinished sites of one job. It keeps no
// answer: jobRun stores them, and starts a new actor from the store if this one fails.
type jobActor struct {
	job      projections.Job
	sites    []projections.JobSite
	visit    visitor
	share    *atomic.Int64 // how many sites it may be at, at once
	crew     crew
	outcomes chan<- outcome // closed when the actor stops

	queue  []int // of places in sites
	absent absentees
	bytes  int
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
		if a.bytes += len(result.Answer); !a.absent.afterCall(shift.index, result) {
			a.outcomes <- outcome{shift.index, result} // dispatch keeps a place free for it
		}
		a.dispatch(ctx)
	}
	switch ctx.Message().(type) {
	case *actor.Started:
		if a.crew.lanes != nil {
			a.queue, a.absent.waiting = nil, nil
			ctx.Stop(ctx.Self()) // restarted: its workers are gone
			return
		}
		a.crew.start(ctx, min(a.job.Concurrency, len(a.queue)))
		a.dispatch(ctx)
	case nudge:
		a.queue = append(a.queue, a.absent.recall()...)
		a.dispatch(ctx)
	case *actor.Stopped:
		close(a.outcomes)
	}
}

func (a *jobActor) dispatch(ctx actor.Context) {
	for len(a.queue) > 0 && a.crew.hasIdle() && a.crew.busy < int(a.share.Load()) && a.crew.busy+len(a.outcomes) < cap(a.outcomes) {
		place := a.queue[0]
		var allowed time.Duration
		var halted bool
		a.crew.system.config.Ledger.View(func(s *projections.State) {
			job, _ := s.Job(a.job.ID)
			allowed = seconds(s.Settings.SiteAnswerSeconds)
			halted = job.End != nil || s.CheckCaller(job.Caller(), time.Now()) != nil
		})
		if halted {
			return // the keeper is about to stop it
		}
		if a.queue = a.queue[1:]; a.absent.beforeCall(place) {
			continue
		}
		site, visit := projections.TagSite{ID: a.sites[place].ID, Label: a.sites[place].Label}, a.visit
		a.crew.assign(ctx, place, site.Label, allowed+silenceGrace+watchdogMargin, func(ctx context.Context) calllog.Result {
			return visit(ctx, site, time.Now().Add(allowed))
		})
	}
}

func (a *jobActor) describe() Description {
	queued := len(a.queue) + len(a.absent.waiting)
	d := a.crew.describe(CrewDetail{Call: a.job.ID, Queued: queued, Finished: len(a.sites) - queued - a.crew.busy, Bytes: a.bytes})
	if a.crew.busy == 0 && len(a.absent.waiting) > 0 {
		d.State = "waiting for sites to reconnect"
	}
	return d
}
