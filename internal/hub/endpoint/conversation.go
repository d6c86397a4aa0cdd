package endpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync/atomic"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

const (
	// parkedFor outlasts the longest Request Timeout, so that a late reply is told how its call ended.
	parkedFor = 15 * time.Minute
	// inputName is the key in inputRequests of a question that its server did not name.
	inputName = "confirmation"
)

// A conversation is a 2026-07-28 call that may ask. In that revision a question
// ends the HTTP request and the reply starts another, so the call runs on its own.
type conversation struct {
	callID   string
	cancel   context.CancelFunc
	turns    chan turn
	replies  chan rawjson.Object
	progress atomic.Pointer[func(rawjson.Object)] // to the request that is waiting now
}

// A turn is a question or, without one, the call's result.
type turn struct {
	form   rawjson.Object
	result turnResult
}

// converse starts a call, and returns its result or its first question.
func (e *Endpoint) converse(r *request, call projections.Call, callID string, assistant actors.Assistant, run runner) turnResult {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.ctx))
	c := &conversation{callID: callID, cancel: cancel, turns: make(chan turn, 2), replies: make(chan rawjson.Object, 1)}
	c.progress.Store(&assistant.Progress)
	onward := actors.Assistant{Meta: assistant.Meta}
	if assistant.Progress != nil {
		onward.Progress = func(params rawjson.Object) {
			if progress := *c.progress.Load(); progress != nil {
				progress(params)
			}
		}
	}
	onward.Ask = func(ctx context.Context, form rawjson.Object) (rawjson.Object, error) {
		c.turns <- turn{form: form}
		select {
		case reply := <-c.replies:
			return reply, nil
		case <-ctx.Done():
		case <-e.stopping.Done():
		}
		return nil, errNoReply
	}
	e.detached.Go(func() {
		defer cancel()
		c.turns <- turn{result: run(ctx, onward)}
	})
	return e.nextTurn(r.ctx, c, e.statePurpose(call))
}

// A turnResult is what one HTTP request of a call gets.
type turnResult struct {
	Result  rawjson.Value  `json:"result,omitzero"`
	Asks    bool           `json:"asks,omitzero"` // Result is input_required
	Failure *mcpwire.Error `json:"failure,omitzero"`
	// Answered is the call whose answer Result is. A refusal or a question has none.
	Answered events.Call `json:"answered,omitzero"`
}

func (e *Endpoint) nextTurn(ctx context.Context, c *conversation, purpose string) turnResult {
	defer context.AfterFunc(ctx, c.cancel)() // in this revision, closing the request cancels it
	next := <-c.turns
	if next.form == nil {
		return next.result
	}
	ticket, name := rand.Text(), cmp.Or(next.form.Object("_meta").Text(mcpwire.MetaInputName), inputName)
	request := rawjson.Object{
		{Name: "method", Value: rawjson.String(mcpwire.MethodElicit)},
		{Name: "params", Value: next.form.Without("_meta").With("mode", rawjson.String("form")).JSON()},
	}
	question := rawjson.Object{
		{Name: "resultType", Value: rawjson.String("input_required")},
		{Name: "inputRequests", Value: rawjson.Object{{Name: name, Value: request.JSON()}}.JSON()},
		{Name: "requestState", Value: rawjson.String(e.Keys.Wrap(purpose, e.Run+" "+ticket+" "+c.callID+" "+name))},
	}.JSON()
	e.parked.put(ticket, parking{c, question})
	time.AfterFunc(parkedFor, func() { e.parked.take(ticket) })
	return turnResult{Result: question, Asks: true}
}

// A parking is a conversation waiting at a question, given as an input_required result.
type parking struct {
	*conversation
	question rawjson.Value
}

// statePurpose binds a requestState to the token, the tool and the arguments.
func (e *Endpoint) statePurpose(call projections.Call) string {
	arguments := rawjson.Canonical(call.Arguments.JSON()) // a client may write them out afresh
	return strings.Join([]string{"requestState", call.Caller.Token, call.Tool, e.Keys.MAC("arguments", arguments)}, "\n")
}

// A resumption is a client's return to a conversation, once its requestState has been checked.
type resumption struct {
	Ticket  string        `json:"ticket"`
	CallID  string        `json:"callId"`
	Purpose string        `json:"purpose"`
	Reply   rawjson.Value `json:"reply,omitzero"`
}

// resume takes a call that comes with a requestState.
func (e *Endpoint) resume(r *request, call projections.Call, progress func(rawjson.Object)) turnResult {
	purpose := e.statePurpose(call)
	state, ok := e.Keys.Unwrap(purpose, r.params.Text("requestState"))
	if !ok {
		return turnResult{Failure: mcpwire.Errorf(mcpwire.CodeInvalidParams, "the requestState is not one that the Hub gave for this token, tool and arguments")}
	}
	parts := strings.SplitN(state, " ", 4) // the node's run, the ticket, the call and the question's name
	back := resumption{parts[1], parts[2], purpose, r.params.Object("inputResponses").Get(parts[3])}
	if err := rawjson.CheckUnicode(back.Reply); err != nil {
		return turnResult{Failure: mcpwire.Errorf(mcpwire.CodeInvalidParams, "inputResponses cannot be passed on: %v", err)}
	}
	if parts[0] != e.Run {
		return e.resumeThere(r.ctx, parts[0], back, progress)
	}
	return e.resumeHere(r.ctx, back, progress)
}

func (e *Endpoint) resumeHere(ctx context.Context, back resumption, progress func(rawjson.Object)) turnResult {
	if open, ok := e.parked.get(back.Ticket); ok && back.Reply == nil {
		return turnResult{Result: open.question, Asks: true}
	}
	reply, err := rawjson.ParseObject(back.Reply)
	if back.Reply != nil && (err != nil || reply.Text("action") == "") {
		return turnResult{Failure: mcpwire.Errorf(mcpwire.CodeInvalidParams, "each of inputResponses must be an object with an action")}
	}
	open, ok := e.parked.take(back.Ticket)
	if !ok {
		return questionGone(back.CallID)
	}
	open.progress.Store(&progress)
	open.replies <- reply
	return e.nextTurn(ctx, open.conversation, back.Purpose)
}

func questionGone(callID string) turnResult {
	return turnResult{Failure: mcpwire.Errorf(mcpwire.CodeInvalidParams,
		"that question is no longer open: it has been answered, or the Hub has restarted. get_call with callId %s tells whether the tool ran", callID)}
}
