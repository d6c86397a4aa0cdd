package calllog

import (
	"errors"
	"os"

	"sitehub/events"
)

// Undelivered logs that writing a call's answer to its assistant failed with err.
// The event goes on the call's own stream, where its id finds it however late it comes.
func (r *Recorder) Undelivered(by events.Cause, call events.Call, err error) {
	undelivered := events.AnswerUndelivered{Call: call, Failure: events.ReaderLeft}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		undelivered.Failure = events.ReaderStalled
	}
	if err := r.log.Append(events.CallStream(call.ID), events.AnyRevision, events.Encode(by, undelivered)); err != nil {
		r.logger.Error("an undelivered answer could not be logged", "call", call.ID, "error", err)
	}
}
