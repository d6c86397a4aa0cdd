package actors

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/schedule"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A jobActor runs one job on this node. It decides nothing: it turns messages
// into events for its schedule, and carries out the steps that come back.
// Whatever goes wrong, it just stops, and Jobs starts another from the store.
type jobActor struct {
	calls    *Calls
	store    *jobstore.Store
	job      projections.Job
	schedule *schedule.Schedule
	workers  workerPool

	self    *actor.PID
	ctx     context.Context // ends when the actor stops or the node drains
	cancel  context.CancelFunc
	alarm   *time.Timer  // rings when the passing of time alone changes something
	failure error        // why it stops, if the job is to go on
	stopped chan<- error // takes the failure, or nil, without waiting

	// These are set once the job is open.
	sites    []projections.JobSite
	callSite siteCaller
	writer   *jobstore.Writer       // used by one Store step at a time
	results  map[int]calllog.Result // by site, from its answer until its Store step
	bytes    int
}

// The messages of a jobActor, besides its workers' and the events of its schedule.
type (
	jobOpened struct {
		record *projections.JobRecord
		writer *jobstore.Writer
	}
	jobFailed     struct{ err error }
	ledgerApplied struct{}
)

var errJobActorFailed = errors.New("its actor failed")

func newJobActor(ctx context.Context, calls *Calls, store *jobstore.Store, job projections.Job, stopped chan<- error) *jobActor {
	a := &jobActor{
		calls: calls, store: store, job: job, stopped: stopped,
		schedule: schedule.New(job.Concurrency), workers: workerPool{host: calls.host}, results: map[int]calllog.Result{},
	}
	a.ctx, a.cancel = context.WithCancel(ctx)
	return a
}

func (a *jobActor) Receive(ctx actor.Context) {
	if site, result, ended := a.workers.receive(ctx); ended {
		a.results[site] = result
		a.bytes += len(result.Answer)
		notConnected := result.Refusal != nil && result.Refusal.Cause == projections.CauseNotConnected
		a.handle(ctx, schedule.Answered{Site: site, NotConnected: notConnected})
	}
	switch m := ctx.Message().(type) {
	case *actor.Started:
		a.start(ctx)
	case jobOpened:
		a.open(ctx, m)
	case ledgerApplied:
		a.watchLedger()
		a.handle(ctx, schedule.Changed{})
	case jobFailed:
		a.fail(ctx, m.err)
	case schedule.Event:
		a.handle(ctx, m)
	case *actor.Restarting:
		a.failure = errJobActorFailed
	case *actor.Stopped:
		a.cancel()
		a.alarm.Stop()
		a.stopped <- a.failure
	}
}

func (a *jobActor) start(ctx actor.Context) {
	if a.failure != nil {
		ctx.Stop(a.self) // it has been restarted, and its workers are gone
		return
	}
	a.self = ctx.Self()
	a.alarm = time.AfterFunc(time.Until(a.job.Expires), func() { a.tell(schedule.Changed{}) })
	a.watchLedger()
	a.inBackground(func() (any, error) {
		record, writer, err := a.store.Open(a.ctx, a.job)
		return jobOpened{record, writer}, err
	})
}

func (a *jobActor) open(ctx actor.Context, m jobOpened) {
	a.sites = m.record.Sites
	a.writer = m.writer

	arguments, _ := rawjson.ParseObject(m.record.Arguments) // start_job has checked them
	call := projections.Call{Caller: a.job.Caller(), Tool: a.job.Tool, Arguments: arguments, TimeoutSeconds: a.job.Request.TimeoutSeconds}
	if approval := a.job.Request.Approval; approval.ID != "" {
		call.Approved = &projections.Approved{Approval: approval, Definitions: m.record.Approved}
	}
	entry := a.calls.config.Calls.Begin(call)
	entry.Call = a.job.Call
	entry.Request = a.job.Request
	a.callSite = a.calls.siteCaller(entry, call, Assistant{Meta: m.record.Meta})

	sites := make([]schedule.Site, len(a.sites))
	for index, site := range a.sites {
		sites[index] = schedule.Site{WasConnected: site.Connected, Finished: true}
	}
	unfinished := m.record.Unfinished()
	for _, index := range unfinished {
		sites[index].Finished = false
	}
	a.workers.start(ctx, min(a.job.Concurrency, len(unfinished)))
	a.handle(ctx, schedule.Opened{Sites: sites, WaitUntil: a.job.WaitsUntil()})
}

// fail ends the job if trying again cannot help, and otherwise leaves it to the next actor.
func (a *jobActor) fail(ctx actor.Context, err error) {
	if errors.Is(err, jobstore.ErrFull) || errors.Is(err, jobstore.ErrGone) {
		a.handle(ctx, schedule.End{State: events.JobStopped, Reason: err.Error()})
		return
	}
	a.failure = err
	a.handle(ctx, schedule.Leave{})
}

// handle gives the schedule one event, and carries out the steps that follow.
func (a *jobActor) handle(ctx actor.Context, event schedule.Event) {
	if a.ctx.Err() != nil {
		event = schedule.Leave{} // the node drains, and a call that it cuts short says nothing about its site
	}
	var steps []schedule.Step
	var allowed time.Duration
	var lapses time.Time
	a.calls.config.Ledger.View(func(state *projections.State) {
		world := schedule.World{Now: time.Now(), Presence: func(site int) schedule.Presence {
			return presenceOf(state.SiteByID(a.sites[site].ID))
		}}
		steps = a.schedule.Next(overrule(event, state, a.job.ID, a.calls.config.Run, world.Now), world)
		allowed = seconds(cmp.Or(a.job.Request.TimeoutSeconds, state.Settings.SiteAnswerSeconds))
		lapses = state.JobLapses(a.job)
	})
	for _, step := range steps {
		switch step := step.(type) {
		case schedule.Call:
			a.call(ctx, step.Site, allowed)
		case schedule.Store:
			a.storeResults(step.Sites)
		case schedule.CancelCalls:
			a.workers.stop(ctx)
		case schedule.LogEnd:
			a.logEnd(step)
		case schedule.Stop:
			ctx.Stop(a.self)
		}
	}
	a.setAlarm(lapses)
}

// overrule returns the event that a schedule should get: the given one, unless
// the job may not go on in this run. Every event passes here, so no site is
// called and no outcome is kept once the state has a cancel or a revocation.
func overrule(event schedule.Event, state *projections.State, jobID, run string, now time.Time) schedule.Event {
	job, _ := state.Job(jobID)
	_, leaves := event.(schedule.Leave)
	barred := state.Barred(job.Caller(), now)
	switch {
	case leaves, job.End != nil, job.Run != run, !state.RunIsOpen(run):
		return schedule.Leave{}
	case barred != nil:
		return schedule.End{State: events.JobStopped, Reason: barred.Reason}
	case job.State(now) == events.JobExpired:
		return schedule.End{State: events.JobExpired}
	}
	return event
}

func presenceOf(site *projections.Site) schedule.Presence {
	if site == nil {
		return schedule.Presence{Removed: true}
	}
	if tunnel, connected := site.Tunnel(); connected {
		return schedule.Presence{Tunnel: tunnel.Nonce}
	}
	return schedule.Presence{Returning: site.Returning(), Disabled: !site.Enabled, Since: site.OfflineSince}
}

func (a *jobActor) call(ctx actor.Context, index int, allowed time.Duration) {
	site := projections.TagSite{ID: a.sites[index].ID, Label: a.sites[index].Label}
	a.workers.assign(ctx, index, site.Label, allowed, func(ctx context.Context) calllog.Result {
		// A log that cannot be read interrupts the job, rather than have it refuse every site that is left.
		if err := a.calls.config.Ledger.Ready(); err != nil {
			a.tell(jobFailed{err})
			return calllog.Result{Outcome: events.Failed}
		}
		return a.callSite(ctx, site, time.Now().Add(allowed))
	})
}

func (a *jobActor) storeResults(sites []int) {
	results := make([]jobstore.SiteResult, len(sites))
	for i, site := range sites {
		results[i] = jobstore.SiteResult{Site: site, Result: a.results[site]}
		delete(a.results, site)
	}
	a.inBackground(func() (any, error) {
		return schedule.Stored{}, a.writer.Write(a.ctx, results...)
	})
}

func (a *jobActor) logEnd(end schedule.LogEnd) {
	a.inBackground(func() (any, error) {
		return schedule.Leave{}, a.store.End(a.ctx, a.job, events.ByHub(a.calls.config.Run), end.State, end.Reason)
	})
}

// setAlarm wakes the actor when a wait for a site ends or the job lapses, whichever is first.
func (a *jobActor) setAlarm(lapses time.Time) {
	if state := a.schedule.State(); state == schedule.Ending || state == schedule.Stopped {
		return
	}
	wake := lapses
	if deadline := a.schedule.Deadline(); !deadline.IsZero() && deadline.Before(wake) {
		wake = deadline
	}
	a.alarm.Reset(time.Until(wake))
}

func (a *jobActor) watchLedger() { a.calls.tellWhenApplied(a.ctx, a.self) }

// tellWhenApplied sends an actor one message at the next change of the state, so a burst of changes cannot fill its mailbox.
func (h *host) tellWhenApplied(ctx context.Context, pid *actor.PID) {
	applied := h.config.Ledger.Applied()
	go func() {
		select {
		case <-applied:
			h.proto.Root.Send(pid, ledgerApplied{})
		case <-ctx.Done():
		}
	}()
}

// inBackground does what Receive must not wait for, and sends the actor the task's message or its failure.
func (a *jobActor) inBackground(task func() (message any, err error)) {
	started := a.calls.background(func() {
		message, err := task()
		if err != nil {
			message = jobFailed{err}
		}
		a.tell(message)
	})
	if !started {
		a.tell(schedule.Leave{})
	}
}

func (a *jobActor) tell(message any) { a.calls.proto.Root.Send(a.self, message) }

func (a *jobActor) describe() Description {
	finished := a.schedule.Outcomes()
	detail := WorkersDetail{Call: a.job.ID, Queued: a.job.Total - finished - a.workers.busy, Finished: finished, Bytes: a.bytes}
	return Description{State: string(a.schedule.State()), Crew: a.workers.describe(detail)}
}
