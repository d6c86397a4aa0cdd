package actors

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/schedule"
	"sitehub/projections"
)

const (
	// jobRetry is the pause after the store or an actor has failed a job.
	jobRetry = time.Second
	// takeOverPause leaves other nodes time to take over some of a lost node's jobs.
	takeOverPause = 50 * time.Millisecond
)

// Jobs keeps an actor for each job that the log gives this node, and takes over
// the jobs of nodes that have gone. To start or end a job is to log it in the jobstore.Store.
type Jobs struct {
	calls *Calls
	store *jobstore.Store
	ctx   context.Context // ends at Drain
	drain context.CancelFunc

	running  map[string]*runningJob // by the job's id; only follow touches it
	failures map[string]*failures   // likewise; they outlast each actor of a job
	stopped  chan string            // the ids of jobs whose actors have stopped
}

type runningJob struct {
	pid   *actor.PID
	share int // as its actor was last told
}

// StartJobs runs jobs until Drain, or until the System closes. The node's run must be in the log.
func StartJobs(calls *Calls, store *jobstore.Store) *Jobs {
	j := &Jobs{calls: calls, store: store, running: map[string]*runningJob{}, stopped: make(chan string)}
	j.failures = map[string]*failures{}
	j.ctx, j.drain = context.WithCancel(calls.ctx)
	calls.background(j.follow)
	return j
}

// Drain leaves the jobs to the next run. Call it before closing any tunnel, so
// that no call which this node cuts short is kept as its site's outcome.
func (j *Jobs) Drain() { j.drain() }

// follow acts on each change of the state.
func (j *Jobs) follow() {
	var pause <-chan time.Time // set while no job may be taken over
	for j.ctx.Err() == nil {
		applied := j.calls.config.Ledger.Applied()
		own, orphans := j.find()
		j.runAll(own)
		if len(orphans) > 0 && pause == nil {
			pause = j.takeOver(orphans[0])
		}
		select {
		case <-applied:
		case id := <-j.stopped:
			delete(j.running, id)
		case <-pause:
			pause = nil
		case <-j.ctx.Done():
		}
	}
}

// find returns the running jobs of this node, and those whose node has gone.
func (j *Jobs) find() (own, orphans []projections.Job) {
	run := j.calls.config.Run
	j.calls.config.Ledger.View(func(state *projections.State) {
		if !state.RunIsOpen(run) {
			return
		}
		for _, job := range state.RunningJobs() {
			if job.Run == run {
				own = append(own, job)
			} else if !state.RunIsOpen(job.Run) {
				orphans = append(orphans, job)
			}
		}
	})
	return own, orphans
}

// takeOver tries to give a job to this node, and returns the pause before the next try.
func (j *Jobs) takeOver(job projections.Job) <-chan time.Time {
	if err := j.store.TakeOver(job.ID, j.calls.config.Run); err != nil {
		j.calls.config.Logger.Error("a job could not be taken over", "job", job.ID, "error", err)
		return time.After(jobRetry)
	}
	return time.After(takeOverPause)
}

// runAll sees that each job has an actor, and that the actor knows its share of the node's calls.
// An actor whose job has ended or moved stops by itself.
func (j *Jobs) runAll(jobs []projections.Job) {
	maps.DeleteFunc(j.failures, func(id string, _ *failures) bool {
		return !slices.ContainsFunc(jobs, func(job projections.Job) bool { return job.ID == id })
	})
	for index, share := range shares(jobs, maxJobCalls) {
		job := jobs[index]
		if j.running[job.ID] == nil {
			j.running[job.ID] = &runningJob{pid: j.spawn(job)}
		}
		if running := j.running[job.ID]; running.share != share {
			running.share = share
			j.calls.proto.Root.Send(running.pid, schedule.Shared{Calls: share})
		}
	}
}

func (j *Jobs) spawn(job projections.Job) *actor.PID {
	calls := j.calls
	stopped := make(chan error, 1)
	a := newJobActor(j.ctx, calls, j.store, job, stopped)
	if j.failures[job.ID] == nil {
		j.failures[job.ID] = &failures{}
	}
	name := job.Tool + " across " + job.Selected().String()
	who := identity{kind: kindJob, name: name, call: job.Call, failures: j.failures[job.ID]}
	pid := calls.registry.spawn(calls.proto.Root, who, func() describer { return a }, stopOnFailure)
	watched := calls.background(func() { j.supervise(who, pid, stopped) })
	if !watched {
		calls.proto.Root.Stop(pid)
	}
	return pid
}

// supervise waits for a job's actor to stop, and then lets follow start another if the job has not ended.
func (j *Jobs) supervise(who identity, pid *actor.PID, stopped <-chan error) {
	id := who.call.ID
	err := j.awaitStop(who.call, pid, stopped)
	if err != nil && !errors.Is(err, errJobActorFailed) { // the registry has counted that kind
		who.failures.restarts.Add(1)
		who.failures.last.Store(new(err.Error()))
	}
	if err != nil && j.ctx.Err() == nil {
		j.calls.config.Logger.Warn("a job was interrupted, and will go on from its stored answers", "job", id, "error", err)
		select {
		case <-time.After(jobRetry):
		case <-j.ctx.Done():
		}
	}
	select {
	case j.stopped <- id:
	case <-j.ctx.Done():
	}
}

// awaitStop passes an operator's cancel and the node's drain on to a job's actor, until that stops.
func (j *Jobs) awaitStop(job events.Call, pid *actor.PID, stopped <-chan error) error {
	cancelled, done := j.calls.cancellable(j.ctx, job)
	defer done()
	select {
	case err := <-stopped:
		return err
	case <-cancelled.Done():
	}
	var event schedule.Event = schedule.End{State: events.JobCancelled, Reason: jobstore.CancelledByOperator}
	if j.ctx.Err() != nil {
		event = schedule.Leave{}
	}
	j.calls.proto.Root.Send(pid, event)
	return <-stopped
}
