// Package schedule decides what a job does next: which sites to call, which to
// wait for, what to store and when to end. It has no I/O, clock or goroutines,
// so the same events in the same World always give the same steps.
package schedule

import (
	"slices"
	"time"

	"sitehub/events"
)

// ReturnGrace is how long a job waits for a site whose tunnel ended with a node.
const ReturnGrace = 90 * time.Second

// A Schedule is the state of one job on one node. Only Next changes it.
type Schedule struct {
	state       State
	concurrency int
	share       int
	sites       []site
	waitUntil   time.Time // for sites that are offline
	deadline    time.Time // the earliest end of a wait

	// These hold the indexes of the sites in a state, in the order that they entered it.
	queued, awaited, answered, storing []int
	calling, finished                  int
}

type site struct {
	state   siteState
	mayWait bool      // ReturnGrace is given once at most
	tunnel  string    // the nonce of the one that it was last seen on
	until   time.Time // the end of the wait for it
}

// New returns the Schedule of a job that calls up to concurrency sites at once. It is Opening.
func New(concurrency int) *Schedule {
	return &Schedule{state: Opening, concurrency: concurrency}
}

// State returns where the job stands.
func (s *Schedule) State() State { return s.state }

// Outcomes returns how many sites have an outcome, stored or not.
func (s *Schedule) Outcomes() int { return len(s.answered) + len(s.storing) + s.finished }

// Deadline returns when the Schedule needs Changed even if nothing else happens, or zero.
func (s *Schedule) Deadline() time.Time { return s.deadline }

// Next takes in an event and returns the steps that follow from it. It panics
// at an event that cannot have happened, such as an answer to no call.
func (s *Schedule) Next(event Event, world World) []Step {
	if s.state == Stopped {
		return nil
	}
	if _, leaves := event.(Leave); leaves {
		s.enter(Stopped)
		return []Step{Stop{}}
	}
	if s.state == Ending {
		return nil // whatever was under way comes too late to count
	}
	switch e := event.(type) {
	case End:
		s.enter(Ending)
		return []Step{CancelCalls{}, LogEnd(e)}
	case Opened:
		s.waitUntil = e.WaitUntil
		s.open(e.Sites)
	case Shared:
		s.share = e.Calls
	case Answered:
		s.endCall(e, world)
	case Stored:
		s.endStore()
	case Changed:
		s.endWaits(world)
	}
	if s.state == Opening {
		return nil
	}
	return s.advance(world)
}

func (s *Schedule) enter(state State) { transition(jobTransitions, &s.state, state) }

func (s *Schedule) move(index int, state siteState) {
	transition(siteTransitions, &s.sites[index].state, state)
}

func (s *Schedule) open(sites []Site) {
	if s.state != Opening {
		panic("schedule: the job is already open")
	}
	s.enter(Running)
	s.sites = make([]site, len(sites))
	for index, found := range sites {
		if found.Finished {
			s.sites[index] = site{state: finished}
			s.finished++
		} else {
			s.sites[index] = site{state: queued, mayWait: found.WasConnected}
			s.queued = append(s.queued, index)
		}
	}
}

// advance starts all that may start.
func (s *Schedule) advance(world World) []Step {
	if s.finished == len(s.sites) {
		s.enter(Ending)
		return []Step{LogEnd{State: events.JobDone}}
	}
	steps := append(s.startStore(), s.startCalls(world)...)
	state := Running
	if s.finished+len(s.awaited) == len(s.sites) {
		state = Waiting
	}
	if state != s.state {
		s.enter(state)
	}
	return steps
}

// startStore stores together all that was answered during the last Store.
func (s *Schedule) startStore() []Step {
	if len(s.storing) > 0 || len(s.answered) == 0 {
		return nil
	}
	s.storing = s.answered
	s.answered = nil
	for _, index := range s.storing {
		s.move(index, storing)
	}
	return []Step{Store{Sites: s.storing}}
}

func (s *Schedule) endStore() {
	if len(s.storing) == 0 {
		panic("schedule: nothing is being stored")
	}
	for _, index := range s.storing {
		s.move(index, finished)
	}
	s.finished += len(s.storing)
	s.storing = nil
}

func (s *Schedule) startCalls(world World) (steps []Step) {
	for len(s.queued) > 0 && s.hasRoomForCall() {
		index := s.queued[0]
		s.queued = s.queued[1:]
		presence := world.Presence(index)
		s.sites[index].tunnel = presence.Tunnel
		if presence.Tunnel == "" && s.waitsForOffline(presence, world.Now) {
			s.startWait(index, s.waitUntil)
			continue
		}
		// Without the wait, the end of a node would have a job refuse all that node's sites in an instant.
		if presence.Returning && s.sites[index].mayWait {
			s.startGrace(index, world.Now)
			continue
		}
		s.move(index, calling)
		s.calling++
		steps = append(steps, Call{Site: index})
	}
	return steps
}

// hasRoomForCall also holds calls back while the store is behind, which bounds the answers in memory.
func (s *Schedule) hasRoomForCall() bool {
	return s.calling < min(s.concurrency, s.share) && s.calling+len(s.answered) < 2*s.concurrency
}

func (s *Schedule) endCall(e Answered, world World) {
	if s.sites[e.Site].state != calling {
		panic("schedule: the site is not being called")
	}
	s.calling--
	if e.NotConnected && s.awaitAgain(e.Site, world) {
		return
	}
	s.move(e.Site, answered)
	s.answered = append(s.answered, e.Site)
}

// awaitAgain starts a wait for a site that was sent nothing, and reports whether there is one.
func (s *Schedule) awaitAgain(index int, world World) bool {
	presence := world.Presence(index)
	// The log takes some seconds to say that a node is lost, and shows its tunnels as open until then.
	seemsNear := presence.Tunnel != "" || presence.Returning
	switch {
	case s.waitsForOffline(presence, world.Now):
		// The wait is short, in case the same tunnel works again. If the site is offline after it, the long one follows.
		s.startWait(index, slices.MinFunc([]time.Time{world.Now.Add(ReturnGrace), s.waitUntil}, time.Time.Compare))
	case seemsNear && s.sites[index].mayWait:
		s.startGrace(index, world.Now)
	default:
		return false
	}
	if s.sites[index].isBack(presence) {
		s.wakeBy(world.Now) // the change that brought it back has gone by
	}
	return true
}

func (s *Schedule) waitsForOffline(presence Presence, now time.Time) bool {
	return now.Before(s.waitUntil) && !presence.Removed && !presence.Disabled
}

func (s *Schedule) startGrace(index int, now time.Time) {
	s.sites[index].mayWait = false
	s.startWait(index, now.Add(ReturnGrace))
}

func (s *Schedule) startWait(index int, until time.Time) {
	s.move(index, awaited)
	s.awaited = append(s.awaited, index)
	s.sites[index].until = until
	s.wakeBy(until)
}

// endWaits queues the sites that have a new tunnel, and those that are not worth waiting for any longer.
func (s *Schedule) endWaits(world World) {
	s.deadline = time.Time{}
	s.awaited = slices.DeleteFunc(s.awaited, func(index int) bool {
		if s.sites[index].isWorthWaitingFor(world.Presence(index), world.Now) {
			s.wakeBy(s.sites[index].until)
			return false
		}
		s.move(index, queued)
		s.queued = append(s.queued, index)
		return true
	})
}

func (s *site) isWorthWaitingFor(presence Presence, now time.Time) bool {
	return !s.isBack(presence) && !presence.Removed && !presence.Disabled && now.Before(s.until)
}

func (s *site) isBack(presence Presence) bool {
	return presence.Tunnel != "" && presence.Tunnel != s.tunnel
}

func (s *Schedule) wakeBy(deadline time.Time) {
	if s.deadline.IsZero() || deadline.Before(s.deadline) {
		s.deadline = deadline
	}
}
