package audit

import "sitehub/events"

// prunings is the account of a log, as against a part of one.
type prunings struct{}

func newPrunings(*verifier) *prunings { return &prunings{} }

func (*prunings) omit(omission *events.Omission) error {
	return findingf("events %d to %d are left out, and nothing declares that", omission.First, omission.Last())
}

func (*prunings) take(int64, *events.Event, events.Body) error { return nil }

func (*prunings) mayLack(string) bool { return false }

func (*prunings) finish() error { return nil }
