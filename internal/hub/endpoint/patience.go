package endpoint

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A session-based client's clock runs on while its person reads a question, so the waits of one call add up.
const (
	lastReply  = projections.AnswerBy - 3*time.Second
	lastAnswer = projections.AnswerBy - time.Second
)

var errAnsweredEarly = errors.New("the assistant had been told that the call was still running")

// runWithQuestions runs the call of a session-based client that can show forms. On a hub whose settings have every other
// answer come in time, this one does too. A tool that the person has confirmed is not stopped for that: it goes on unheard.
func (e *Endpoint) runWithQuestions(r *request, call routedCall, callID string, assistant actors.Assistant, run runner) turnResult {
	var asked atomic.Bool
	assistant.Ask = func(ctx context.Context, form rawjson.Object) (rawjson.Object, error) {
		asked.Store(true)
		return e.askOnStream(ctx, r, form)
	}
	var timeUp <-chan time.Time
	settings := ledger.Get(e.Ledger, func(s *projections.State) events.Settings { return s.Settings })
	if projections.LongestWait(settings) <= projections.AnswerBy {
		assistant.ReplyBy = time.Now().Add(lastReply)
		timeUp = time.After(lastAnswer)
	}

	ctx, done := e.callContext(r)
	ended := make(chan turnResult, 1)
	e.detached.Go(func() {
		defer done()
		ended <- run(ctx, assistant)
	})
	turn, inTime := awaitAnswer(ended, timeUp, asked.Load)
	if inTime {
		return turn
	}

	e.detached.Go(func() {
		if late := <-ended; late.Answered.ID != "" {
			e.Calls.Undelivered(r.caller.Cause(), late.Answered, errAnsweredEarly)
		}
	})
	const message = "Site '%s' has not answered since its question, and assistants give up at 60 seconds, so the call goes on unheard."
	stillRunning := projections.Refuse(events.OperationRefused, message, call.label())
	stillRunning.MayHaveRun = true
	return turnResult{Result: e.render(call, calllog.Result{CallID: callID, Refusal: stillRunning})}
}

// awaitAnswer gives up only on a call that has asked. Any other is about to end by its own deadline.
func awaitAnswer(ended <-chan turnResult, timeUp <-chan time.Time, asked func() bool) (_ turnResult, inTime bool) {
	select {
	case turn := <-ended:
		return turn, true
	case <-timeUp:
	}
	if asked() {
		return turnResult{}, false
	}
	return <-ended, true
}
