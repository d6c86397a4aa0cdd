package actors

import (
	"context"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// Rollouts keeps an actor for each unfinished rollout that the log gives this
// node, and takes over those of nodes that have gone.
type Rollouts struct {
	calls    *Calls
	store    *jobstore.Store
	draining context.Context // ends at Drain
	drain    context.CancelFunc

	running map[string]bool // by the rollout's id; only follow touches it
	stopped chan string     // the ids of rollouts whose actors have stopped
}

// StartRollouts runs rollouts until the System closes. The node's run must be in the log.
func StartRollouts(calls *Calls, store *jobstore.Store) *Rollouts {
	r := &Rollouts{calls: calls, store: store, running: map[string]bool{}, stopped: make(chan string)}
	r.draining, r.drain = context.WithCancel(calls.ctx)
	calls.background(r.follow)
	return r
}

// Drain begins no more calls. Those under way are not cut short, since that would put them in doubt.
func (r *Rollouts) Drain() { r.drain() }

func (r *Rollouts) follow() {
	var pause <-chan time.Time // set while no rollout may be taken over
	for r.draining.Err() == nil {
		applied := r.calls.config.Ledger.Applied()
		own, orphans := ledger.Get2(r.calls.config.Ledger, r.find)
		for _, rollout := range own {
			if !r.running[rollout.ID] {
				r.running[rollout.ID] = true
				r.calls.background(func() { r.supervise(rollout) })
			}
		}
		if len(orphans) > 0 && pause == nil {
			pause = r.takeOver()
		}
		select {
		case <-applied:
		case id := <-r.stopped:
			delete(r.running, id)
		case <-pause:
			pause = nil
		case <-r.draining.Done():
		}
	}
}

// find returns the unfinished rollouts of this node, and those whose node has gone.
func (r *Rollouts) find(state *projections.State) (own, orphans []events.RolloutPlanned) {
	run := r.calls.config.Run
	if !state.RunIsOpen(run) {
		return nil, nil
	}
	for _, rollout := range state.Rollouts.Open() {
		if rollout.Run == run {
			own = append(own, rollout)
		} else if !state.RunIsOpen(rollout.Run) {
			orphans = append(orphans, rollout)
		}
	}
	return own, orphans
}

// takeOver tries to give one rollout to this node, and returns the pause before the next try.
func (r *Rollouts) takeOver() <-chan time.Time {
	config := r.calls.config
	_, err := config.Ledger.Change(events.Rollouts, events.ByHub(config.Run), func(state *projections.State) ([]events.Body, error) {
		_, orphans := r.find(state)
		if len(orphans) == 0 {
			return nil, nil
		}
		return []events.Body{events.RolloutTakenOver{OfRollout: orphans[0].OfRollout, Run: config.Run}}, nil
	})
	if err != nil {
		config.Logger.Error("a rollout could not be taken over", "error", err)
		return time.After(jobRetry)
	}
	return time.After(takeOverPause)
}

// supervise runs a rollout's actor, and passes an operator's cancel on to it.
// Once it has stopped, follow starts another if the rollout is still this node's.
func (r *Rollouts) supervise(rollout events.RolloutPlanned) {
	root := r.calls.proto.Root
	cancelled, done := r.calls.cancellable(r.calls.ctx, rollout.Call)
	defer done()
	a := newRolloutActor(r, rollout)
	name := rollout.Tool + " across " + rollout.Plan.Selection.String()
	who := identity{kind: kindRollout, name: name, call: rollout.Call, failures: &failures{}}
	pid := r.calls.registry.spawn(root, who, func() describer { return a }, stopOnFailure)

	select {
	case <-a.ctx.Done():
	case <-cancelled.Done():
		root.Send(pid, operatorCancelled{})
		<-a.ctx.Done()
	}
	root.Stop(pid)
	<-a.stopped
	select {
	case <-time.After(jobRetry): // so that an actor which fails at once does not spin
		select {
		case r.stopped <- rollout.ID:
		case <-r.draining.Done():
		}
	case <-r.draining.Done():
	}
}
