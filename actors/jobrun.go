package actors

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A jobRun is one stretch of a job on this node. It does the waiting that the
// job's actor must not: reading the sheet, storing outcomes and logging the end.
// Whatever goes wrong, it just returns, and the keeper starts another from the store.
type jobRun struct {
	system   *System
	job      projections.Job
	draining func() bool
	share    atomic.Int64
	stop     context.CancelFunc
	ended    atomic.Bool

	visits sync.RWMutex // held to read by each visit, so that they can be waited for
}

var (
	errActorStopped = errors.New("its actor stopped")
	errOperator     = errors.New("an operator cancelled it")
)

// nudgeInterval is how often a job looks at its share and its absent sites when nothing else happens.
const nudgeInterval = 250 * time.Millisecond

// run returns nil once it has logged the job's end.
func (r *jobRun) run(ctx context.Context) error {
	jobs, by := r.system.Jobs(), events.ByHub(r.system.config.Run)
	sheet, writer, err := jobs.Open(ctx, r.job)
	if err == nil {
		err = r.visitAll(ctx, sheet, writer)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		return jobs.End(ctx, r.job, by, events.JobDone, "")
	case errors.Is(err, errOperator):
		return jobs.End(ctx, r.job, by, events.JobCancelled, err.Error())
	case errors.Is(err, jobstore.ErrFull), errors.Is(err, jobstore.ErrGone):
		return jobs.End(ctx, r.job, by, events.JobStopped, err.Error())
	}
	return err
}

func (r *jobRun) visitAll(ctx context.Context, sheet *projections.Sheet, writer *jobstore.Writer) error {
	s, outcomes := r.system, make(chan outcome, 2*r.job.Concurrency)
	ctx, halt := context.WithCancelCause(ctx)
	leader := &jobActor{
		job: r.job, sites: sheet.Sites, visit: r.visitor(ctx, halt, sheet), share: &r.share,
		crew: crew{system: s}, outcomes: outcomes, queue: sheet.Unfinished(), absent: newAbsentees(s.config.Ledger, sheet.Sites),
	}
	operator, done := s.cancellable(context.Background(), r.job.ID)
	pid := s.roster.spawn(s.proto.Root, kindJob, r.job.Tool+" across "+r.job.Request.Tag, func() describer { return leader }, stopOnFailure)
	defer func() {
		done()
		halt(nil)
		s.proto.Root.Stop(pid)
	}()

	for ticks := time.Tick(nudgeInterval); writer.Finished() < r.job.Total; s.proto.Root.Send(pid, nudge{}) {
		select {
		case first, open := <-outcomes:
			if !open {
				return errActorStopped
			}
			if err := r.store(ctx, writer, first, outcomes); err != nil {
				return err
			}
		case <-ticks:
		case <-operator.Done():
			return errOperator
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// store makes an outcome durable, with all that came while the last were being stored.
func (r *jobRun) store(ctx context.Context, writer *jobstore.Writer, first outcome, more <-chan outcome) error {
	batch := []outcome{first}
	for range len(more) {
		batch = append(batch, <-more)
	}
	// A call that this node cut short says nothing about its site.
	if r.draining() {
		r.stop()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, o := range batch {
		if err := writer.Add(o.site, o.Result); err != nil {
			return err
		}
	}
	return writer.Flush()
}

// visitor is a tag call's, which halts the run rather than judge a call by a state that may be stale.
func (r *jobRun) visitor(run context.Context, halt context.CancelCauseFunc, sheet *projections.Sheet) visitor {
	arguments, _ := rawjson.ParseObject(sheet.Arguments) // start_job has checked them
	call := projections.Call{Caller: r.job.Caller(), Tool: r.job.Tool, Arguments: arguments}
	entry := r.system.config.Calls.Begin(call)
	entry.Call, entry.Request = r.job.Call, r.job.Request
	visit := r.system.visitor(entry, call, Assistant{Meta: sheet.Meta})
	return func(ctx context.Context, site projections.TagSite, notAfter time.Time) calllog.Result {
		r.visits.RLock()
		defer r.visits.RUnlock()
		if err := r.system.config.Ledger.Ready(); err != nil {
			halt(err)
		}
		if run.Err() != nil {
			return calllog.Result{Outcome: events.Failed}
		}
		return visit(ctx, site, notAfter)
	}
}

// awaitVisits returns once the calls that were cut short have logged their outcomes.
func (r *jobRun) awaitVisits() {
	r.visits.Lock()
	defer r.visits.Unlock()
	r.ended.Store(true)
}
