package prune

import (
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// monthOver is how long after its last event a stream of calls can no longer be the current month's.
const monthOver = 62 * 24 * time.Hour

// workNeeds works out which calls, jobs and rollouts are not over. Its memory follows those alone.
type workNeeds struct {
	settled time.Time // a job or rollout that has ended and expired before this is over
	reached time.Time // of the last event taken

	calls    map[string]*projections.Story // by stream
	jobs     map[string]time.Time          // when each expires, by stream
	rollouts map[string]*rolloutTrail      // by id
	// heads are the last events of the streams of reads, and of the rollouts stream. The next append follows them.
	heads   map[string]events.Event
	stopped map[string]bool // the runs that have shut down, and so will append no more
}

type rolloutTrail struct {
	events  []int64
	calls   []string // streams, which whoever takes the rollout over reads
	planned bool
	expires time.Time // or, until it is planned, the time of its last event
}

func newWorkNeeds(settled time.Time) *workNeeds {
	return &workNeeds{
		settled: settled, calls: map[string]*projections.Story{}, jobs: map[string]time.Time{},
		rollouts: map[string]*rolloutTrail{}, heads: map[string]events.Event{}, stopped: map[string]bool{},
	}
}

func (n *workNeeds) take(event *events.Event) error {
	n.reached = event.Time
	category := events.Category(event.Stream)
	if category == events.CallsCategory || category == events.Rollouts {
		n.heads[event.Stream] = *event
	}
	switch category {
	case events.CallCategory:
		return n.takeCall(event)
	case events.JobCategory, events.Rollouts, events.Nodes:
		body, err := event.Decode()
		n.takeCourse(event, body)
		return err
	}
	return nil
}

func (n *workNeeds) takeCall(event *events.Event) error {
	if event.Type == "CallStarted" {
		n.calls[event.Stream] = &projections.Story{}
	}
	story := n.calls[event.Stream]
	if story == nil {
		return nil
	}
	if err := story.Apply(event); err != nil {
		return err
	}
	if rollout := n.rollouts[story.Call.Parent]; rollout != nil && event.Revision == 1 {
		rollout.calls = append(rollout.calls, event.Stream)
	}
	if fate, _ := story.Fate(); fate != projections.Pending {
		delete(n.calls, event.Stream)
	}
	return nil
}

func (n *workNeeds) takeCourse(event *events.Event, body events.Body) {
	switch e := body.(type) {
	case events.RunStopped:
		n.stopped[e.Run] = true
	case events.JobStarted:
		n.jobs[event.Stream] = event.Time.Add(time.Duration(e.LifeSeconds) * time.Second)
	case events.JobEnded:
		if n.isOver(event.Time, n.jobs[event.Stream]) {
			delete(n.jobs, event.Stream)
		}
	case events.RolloutEvent:
		n.takeRollout(event, e)
	}
}

func (n *workNeeds) takeRollout(event *events.Event, body events.RolloutEvent) {
	trail := n.rollouts[body.RolloutID()]
	if trail == nil {
		trail = &rolloutTrail{}
		n.rollouts[body.RolloutID()] = trail
	}
	trail.events = append(trail.events, int64(event.Position))
	if !trail.planned {
		trail.expires = event.Time
	}
	switch e := body.(type) {
	case events.RolloutPlanned:
		trail.planned = true
		trail.expires = event.Time.Add(time.Duration(e.LifeSeconds) * time.Second)
	case events.RolloutEnded:
		if n.isOver(event.Time, trail.expires) {
			delete(n.rollouts, body.RolloutID())
		}
	}
}

func (n *workNeeds) isOver(ended, expires time.Time) bool {
	return ended.Before(n.settled) && expires.Before(n.settled)
}

func (n *workNeeds) addTo(p *plan) {
	for stream := range n.calls {
		p.keptStreams[stream] = true
	}
	for stream := range n.jobs {
		p.keptStreams[stream] = true
	}
	for _, trail := range n.rollouts {
		// A plan is logged in several appends, and the survey may have ended between them.
		if !trail.planned && n.reached.Sub(trail.expires) > settleTime {
			continue // the rest never came, or a pruning that was cut short has taken its start
		}
		for _, number := range trail.events {
			p.keptEvents[number] = true
		}
		for _, stream := range trail.calls {
			p.keptStreams[stream] = true
		}
	}
	for stream, head := range n.heads {
		if stream == events.Rollouts || !n.stopped[runOf(stream)] && n.settled.Sub(head.Time) < monthOver {
			p.keptEvents[int64(head.Position)] = true
		}
	}
}

// runOf returns the run in the name of a stream of reads.
func runOf(stream string) string {
	start, end := len(events.CallsCategory+"-"), len(stream)-len("-200601")
	if end < start {
		return ""
	}
	return stream[start:end]
}
