package audit

import (
	"sitehub/events"
)

// An account says why a record leaves events out. The seals vouch only for the
// hashes in their place, so without one anybody could drop any event.
type account interface {
	// omit is told of each omission, in order.
	omit(omission *events.Omission) error
	// take is told of each event that has passed every other check. The body is nil unless the verifier had to read it.
	take(number int64, e *events.Event, body events.Body) error
	// mayLack reports whether events of a stream can be among those left out.
	mayLack(stream string) bool
	// finish is called once all is read. It returns a Finding unless every omission is accounted for.
	finish() error
}

// omit checks a run of events that the record leaves out, and gives its hashes to the seals.
func (v *verifier) omit(omission *events.Omission) error {
	if err := omission.Check(); err != nil {
		return findingf("after event %d: %v", v.Events, err)
	}
	if omission.First != v.Events+1 {
		return findingf("the events left out after event %d start at %d: events were removed or moved", v.Events, omission.First)
	}
	if v.Events == 0 && v.Part == nil {
		return Finding("the log does not start with the hub's creation: events were removed or moved")
	}
	v.Events += omission.Count
	v.Omitted += omission.Count
	v.chains.omitted += omission.Count
	v.seals.omit(omission)
	return v.account.omit(omission)
}
