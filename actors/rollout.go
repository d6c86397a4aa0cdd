package actors

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/schedule"
	"sitehub/internal/hub/stages"
	"sitehub/projections"
)

// A rolloutActor runs one rollout on this node, in turns. A turn gives stages.Next what the workers
// have found, logs the events that it returns, and only then hands out its tasks. The actor holds
// nothing that the log needs, so whatever goes wrong it just stops, and Rollouts starts another.
type rolloutActor struct {
	*Rollouts
	planned events.RolloutPlanned
	began   time.Time
	workers workerPool

	self    *actor.PID
	ctx     context.Context // ends when the actor is to stop
	stop    context.CancelFunc
	stopped chan struct{}
	alarm   *time.Timer

	working   map[int]*rolloutTask // by site
	findings  []finding            // that are not yet logged
	crashed   map[int]bool         // the sites at which a worker has been lost
	cancelled bool                 // by an operator
	inTurn    bool
	isStale   bool // something has happened since the turn began
	shown     WorkersDetail
	state     events.JobState

	// Only the turn under way uses these.
	sender *rolloutSender
	writer *jobstore.Writer
}

// A rolloutTask is one that a worker has.
type rolloutTask struct {
	stages.Task
	found *finding
}

// The messages of a rolloutActor, besides its workers' and ledgerApplied.
type (
	taskFound struct {
		task  *rolloutTask
		found finding
	}
	turnEnded struct {
		moves    stages.Moves
		rollout  *projections.Rollout // nil if it is not this node's
		sender   *rolloutSender
		allowed  time.Duration // for each call
		findings int           // how many it has logged
		err      error
	}
	alarmRang         struct{}
	operatorCancelled struct{}
)

func newRolloutActor(rollouts *Rollouts, planned events.RolloutPlanned) *rolloutActor {
	a := &rolloutActor{
		Rollouts: rollouts, planned: planned, began: time.Now(), workers: workerPool{host: rollouts.calls.host},
		stopped: make(chan struct{}), working: map[int]*rolloutTask{}, crashed: map[int]bool{},
	}
	a.ctx, a.stop = context.WithCancel(rollouts.calls.ctx)
	return a
}

func (a *rolloutActor) Receive(ctx actor.Context) {
	if site, _, ended := a.workers.receive(ctx); ended {
		a.endTask(site)
		a.takeTurn()
	}
	switch m := ctx.Message().(type) {
	case *actor.Started:
		a.start(ctx)
	case ledgerApplied:
		a.watchLedger()
		a.takeTurn()
	case alarmRang:
		a.takeTurn()
	case operatorCancelled:
		a.cancelled = true
		a.takeTurn()
	case taskFound:
		m.task.found = &m.found
	case turnEnded:
		a.endTurn(ctx, m)
	case *actor.Restarting:
		a.stop() // its workers are gone
	case *actor.Stopped:
		a.stop()
		a.alarm.Stop()
		close(a.stopped)
	}
}

func (a *rolloutActor) start(ctx actor.Context) {
	if a.self != nil {
		return // it has been restarted, and is about to be stopped
	}
	a.self = ctx.Self()
	a.alarm = time.AfterFunc(0, func() { a.tell(alarmRang{}) })
	a.watchLedger()
}

// endTask keeps what a worker has found. If it was lost instead, the next turn has the site followed up, but only once.
func (a *rolloutActor) endTask(site int) {
	task := a.working[site]
	delete(a.working, site)
	switch {
	case task.found != nil:
		a.findings = append(a.findings, *task.found)
	case a.draining.Err() != nil:
	case a.crashed[site]:
		a.findings = append(a.findings, lostWith(task.Task))
	default:
		a.crashed[site] = true
	}
}

// takeTurn begins a turn, unless one is under way. All that happens meanwhile goes into the next, so appends are batched.
func (a *rolloutActor) takeTurn() {
	a.isStale = a.inTurn
	if a.inTurn || a.ctx.Err() != nil {
		return
	}
	world := stages.World{Began: a.began, Working: map[int]bool{}, NewCallID: calllog.NewID, Leaving: a.draining.Err() != nil}
	for site := range a.working {
		world.Working[site] = true
	}
	if a.cancelled {
		world.Stop = events.RolloutStopped{State: events.JobCancelled, Reason: jobstore.CancelledByOperator}
	}
	findings := slices.Clone(a.findings)
	a.inTurn = a.calls.background(func() { a.tell(a.turn(world, findings)) })
}

// turn waits on the store, so it runs beside the actor.
func (a *rolloutActor) turn(world stages.World, findings []finding) (ended turnEnded) {
	config := a.calls.config
	err := a.open()
	isGone := errors.Is(err, jobstore.ErrGone)
	if err != nil && !isGone {
		return turnEnded{err: err}
	}
	a.keepAnswers(findings)
	for _, found := range findings {
		world.Results = append(world.Results, found.RolloutResult)
	}
	ended = turnEnded{sender: a.sender, findings: len(findings)}
	_, ended.err = config.Ledger.Change(events.Rollouts, events.ByHub(config.Run), func(state *projections.State) ([]events.Body, error) {
		ended.rollout = state.Rollouts.Find(a.planned.ID)
		if ended.rollout == nil || ended.rollout.Run != config.Run || !state.RunIsOpen(config.Run) {
			ended.rollout = nil
			return nil, nil
		}
		ended.allowed = seconds(cmp.Or(a.planned.Plan.Request.TimeoutSeconds, state.Settings.SiteAnswerSeconds))
		ended.moves = stages.Next(ended.rollout, seeWorld(world, state, ended.rollout, isGone))
		return ended.moves.Events, nil
	})
	return ended
}

// seeWorld adds what the state says. Every turn passes here, so no call begins once the state has a revocation.
func seeWorld(world stages.World, state *projections.State, rollout *projections.Rollout, isGone bool) stages.World {
	world.Now = time.Now()
	world.Presence = func(site int) schedule.Presence { return presenceOf(state.SiteByID(rollout.Sites[site].ID)) }
	world.Taken = func(site int) bool { return state.Rollouts.AreWritingAt(rollout.Sites[site].ID) }
	if lockdown := state.Lockdown(); lockdown != "" {
		world.Halt = "the Hub went into a lockdown: " + lockdown
	}
	// The lost events may be calls of this rollout, which it would then make again.
	if loss := state.History.Loss; loss != nil && rollout.Started.Before(loss.Made) {
		world.Halt = "the Hub's log has lost events, which a Hub administrator must see to"
	}
	switch barred := state.Barred(rollout.Caller(), world.Now); {
	case world.Stop.State != "", rollout.Restored:
	case barred != nil:
		world.Stop = events.RolloutStopped{State: events.JobStopped, Reason: barred.Reason}
	case isGone:
		world.Stop = events.RolloutStopped{State: events.JobStopped, Reason: "its arguments are no longer in the store"}
	}
	return world
}

// open reads the rollout's inputs. Without them, calls can still be settled.
func (a *rolloutActor) open() error {
	if a.writer != nil {
		return nil
	}
	rollout := ledger.Get(a.calls.config.Ledger, func(state *projections.State) *projections.Rollout {
		return state.Rollouts.Find(a.planned.ID)
	})
	if rollout == nil {
		return jobstore.ErrGone
	}
	inputs, writer, err := a.store.OpenRollout(a.ctx, rollout)
	a.writer = writer
	a.sender = newRolloutSender(a.calls, rollout, inputs)
	return err
}

// keepAnswers does its best: a site's fate matters more than its answer, and must not wait for it.
func (a *rolloutActor) keepAnswers(findings []finding) {
	var answers []jobstore.SiteResult
	for _, found := range findings {
		if found.answer != nil {
			answers = append(answers, jobstore.SiteResult{Site: found.Site, Result: *found.answer})
		}
	}
	if a.writer == nil {
		return
	}
	if err := a.writer.Write(a.ctx, answers...); err != nil && !errors.Is(err, jobstore.ErrFull) {
		a.calls.config.Logger.Warn("some answers of a rollout could not be kept", "rollout", a.planned.ID, "error", err)
		a.writer = nil
	}
}

func (a *rolloutActor) endTurn(ctx actor.Context, ended turnEnded) {
	a.inTurn = false
	switch {
	case a.ctx.Err() != nil:
		return
	case ended.err != nil:
		// The events may have been stored all the same. Their calls are then settled as not sent.
		a.calls.config.Logger.Warn("a rollout is waiting for the event log", "rollout", a.planned.ID, "error", ended.err)
		a.alarm.Reset(jobRetry)
		return
	case ended.rollout == nil || ended.rollout.End != nil:
		a.stop()
		return
	}
	a.findings = a.findings[ended.findings:]
	for _, task := range ended.moves.Tasks {
		a.assign(ctx, &rolloutTask{Task: task}, ended)
	}
	a.state = ended.rollout.State()
	queued := len(ended.rollout.Sites) - ended.rollout.Finished - len(ended.rollout.UnderWay())
	a.shown = WorkersDetail{Call: a.planned.ID, Queued: queued, Finished: ended.rollout.Finished}
	if wake := ended.moves.Wake; !wake.IsZero() {
		a.alarm.Reset(time.Until(wake))
	}
	if a.isStale {
		a.takeTurn()
	}
}

func (a *rolloutActor) assign(ctx actor.Context, task *rolloutTask, ended turnEnded) {
	if len(a.workers.pids) == 0 {
		a.workers.start(ctx, min(a.planned.Plan.Concurrency, a.planned.Plan.Total))
	}
	a.working[task.Site.Site] = task
	work := task.Task
	a.workers.assign(ctx, work.Site.Site, work.Site.Label, longestTask(ended.allowed), func(ctx context.Context) calllog.Result {
		found := ended.sender.do(ctx, work, ended.allowed)
		// A failure while the node stops may be the node's doing. The next one looks for itself.
		isTrusted := ctx.Err() == nil && (a.draining.Err() == nil || !found.Failed())
		if isTrusted {
			a.tell(taskFound{task, found})
		}
		return calllog.Result{Outcome: found.shown()}
	})
}

func (a *rolloutActor) watchLedger() { a.calls.tellWhenApplied(a.ctx, a.self) }

func (a *rolloutActor) tell(message any) { a.calls.proto.Root.Send(a.self, message) }

func (a *rolloutActor) describe() Description {
	return Description{State: cmp.Or(string(a.state), string(schedule.Opening)), Crew: a.workers.describe(a.shown)}
}
