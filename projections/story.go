package projections

import (
	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

// Pending is the fate of a call that is running, or that its site has yet to account for.
const Pending = "pending"

// IsCallID reports whether id has the form of a call's.
func IsCallID(id string) bool { return len(id) == 36 && uuid.Validate(id) == nil }

// A Story is the fold of one call's own stream.
type Story struct {
	Call     events.Call
	Started  *events.CallStarted
	Finished *events.CallFinished
	Settled  *events.CallSettled
	Revision int64

	Undelivered *events.AnswerUndelivered
	// StartPruned says that the stream's first events are gone, so a write may look like a read.
	StartPruned bool
}

// Apply folds in the stream's next event.
func (s *Story) Apply(e *events.Event) error {
	body, err := e.Decode()
	if err != nil {
		return err
	}
	if s.Revision == 0 && e.Revision > 1 {
		s.StartPruned = true
	}
	s.Revision = e.Revision
	switch e := body.(type) {
	case events.CallStarted:
		s.Call, s.Started = e.Call, &e
	case events.CallFinished:
		s.Call, s.Finished = e.Call, &e
		// Only a write's end leaves its request out. After a pruning of the whole stream it is the first revision.
		if s.Started == nil && e.Request == (events.Request{}) {
			s.StartPruned = true
		}
	case events.CallSettled:
		s.Settled = &e
	case events.AnswerUndelivered:
		s.Undelivered = &e
	}
	return nil
}

// Fate returns ran, did not run, unknown or Pending, and the outcome of a call that ran.
func (s *Story) Fate() (fate string, outcome events.Outcome) {
	finished := s.Finished
	switch {
	case finished != nil && (finished.Outcome == events.Done || finished.Outcome == events.ToolError):
		return string(statement.Ran), finished.Outcome
	case s.HasLogged(statement.Ran) && s.Settled == nil:
		return string(statement.Ran), "" // and its answer could not be used
	case finished != nil && !finished.MayHaveRun && !s.HasLogged(statement.Ran):
		return string(statement.DidNotRun), ""
	case s.Settled != nil:
		return s.Settled.Fate, s.Settled.Outcome
	case finished != nil && finished.Fate != "":
		return finished.Fate, ""
	case finished != nil && s.Started == nil:
		return string(statement.Unknown), "" // a read, for which sites keep no receipt
	}
	return Pending, ""
}

// HasLogged reports whether the stream already has a receipt that says fate.
func (s *Story) HasLogged(fate statement.Fate) bool {
	return s.Settled != nil && s.Settled.Fate == string(fate) || s.Finished != nil && s.Finished.Fate == string(fate)
}

// Request returns what was asked, as far as the story has come.
func (s *Story) Request() events.Request {
	switch {
	case s.Started != nil:
		return s.Started.Request
	case s.Finished != nil:
		return s.Finished.Request
	}
	return events.Request{}
}
