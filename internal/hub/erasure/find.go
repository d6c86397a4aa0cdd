package erasure

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
)

// A survey is what the log holds of an order's calls.
type survey struct {
	person events.Ref // zero if it has none of them
	// kin are the ids of the calls, jobs and approvals that share the arguments of the call. It is nil for all of a person's.
	kin map[string]bool

	calls    map[string]bool // that have something to erase
	events   int
	outcomes map[string]events.Outcome
	jobs     []string // and rollouts
}

// A callEvent is an event that can hold a call's arguments.
type callEvent struct {
	events.Event
	about aboutCall
}

type aboutCall struct {
	events.Call
	Outcome events.Outcome `json:"outcome"`
	Request struct {
		Approval events.Ref `json:"approval"`
	} `json:"request"`
	Approval events.Ref `json:"approval"` // of a rollout
}

// ties are the ids through which an event's arguments reach other calls.
func (e *callEvent) ties() []string {
	ids := []string{cmp.Or(e.about.Parent, e.about.ID), e.about.Request.Approval.ID, e.about.Approval.ID}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// callEvents yields those that a filter selects.
func (r *reach) callEvents(ctx context.Context, filter audit.Filter) iter.Seq2[*callEvent, error] {
	return func(yield func(*callEvent, error) bool) {
		for event, err := range r.search(ctx, filter) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !event.IsErasable() {
				continue
			}
			if _, matches := filter.Select(event); !matches {
				continue
			}
			about, err := rawjson.Decode[aboutCall](event.Body)
			if !yield(&callEvent{event, about}, err) {
				return
			}
		}
	}
}

func find(ctx context.Context, log *reach, order Order) (*survey, error) {
	s := &survey{calls: map[string]bool{}, outcomes: map[string]events.Outcome{}}
	filter := audit.Filter{Person: order.Person}
	if order.Call != "" {
		if err := s.findKin(ctx, log, order.Call); err != nil || s.person.ID == "" {
			return s, err
		}
		filter.Person = s.person.ID
	}
	for e, err := range log.callEvents(ctx, filter) {
		if err != nil {
			return nil, err
		}
		// The filter also takes what the person did to another's call.
		person := e.about.Person
		if !strings.EqualFold(filter.Person, person.ID) && !strings.EqualFold(filter.Person, person.Name) {
			continue
		}
		if s.person.ID != "" && s.person.ID != person.ID {
			return nil, refuse(manage.Conflict, "more than one person has had the name %s; give the id, %s or a later one such as %s",
				person.Name, s.person.ID, person.ID)
		}
		s.person = person
		if s.has(e) {
			s.count(e)
		}
	}
	return s, nil
}

// findKin follows a call to the whole that it is part of, to the approval that it used, and from there to the other calls of both.
func (s *survey) findKin(ctx context.Context, log *reach, call string) error {
	s.kin = map[string]bool{}
	for e, err := range log.callEvents(ctx, audit.Filter{Call: call}) {
		if err != nil {
			return err
		}
		s.person = e.about.Person
		s.adopt(e)
	}
	for known := 0; known < len(s.kin); {
		known = len(s.kin)
		for e, err := range log.callEvents(ctx, audit.Filter{Person: s.person.ID}) {
			if err != nil {
				return err
			}
			if s.has(e) {
				s.adopt(e)
			}
		}
	}
	return nil
}

func (s *survey) adopt(e *callEvent) {
	for _, id := range e.ties() {
		s.kin[id] = true
	}
}

// has reports whether an event is of one of the order's calls.
func (s *survey) has(e *callEvent) bool {
	if e.about.Person.ID != s.person.ID {
		return false
	}
	return s.kin == nil || slices.ContainsFunc(e.ties(), func(id string) bool { return s.kin[id] })
}

func (s *survey) count(e *callEvent) {
	if _, differs := e.Remainder(); differs {
		s.calls[e.about.ID] = true
		s.events++
	}
	switch e.Type {
	case "CallFinished":
		s.outcomes[e.about.ID] = e.about.Outcome
	case "JobStarted", "RolloutPlanned":
		s.jobs = append(s.jobs, e.about.ID)
	}
}
