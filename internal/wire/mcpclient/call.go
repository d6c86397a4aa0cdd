package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// Call is one call of a tool, or one request for a resource or prompt.
type Call struct {
	Name       string
	Arguments  rawjson.Value
	Meta       rawjson.Object
	Definition rawjson.Value // for the arguments that the server wants repeated in headers

	// Progress, if set, is given each notice. It must not block.
	Progress func(params rawjson.Object)
	// Ask, if set, returns the person's reply to a form. Its error ends the call.
	Ask func(ctx context.Context, form rawjson.Value) (rawjson.Value, error)
	// Asks says that the tool is known to ask.
	Asks bool
}

// ErrCannotAsk ends a call whose server asked when Call.Ask was nil.
var ErrCannotAsk = errors.New("the server asks the person a question")

// ErrNoTurn ends a call that was still waiting for a tool that asks, or as one for the other calls.
var ErrNoTurn = fmt.Errorf("%w: its turn did not come", ErrUnsent)

const (
	maxRounds = 20
	// windDown is how long a tool gets to return after its question is cancelled.
	windDown = 2 * time.Second
)

type runningCall struct {
	Call
	ctx  context.Context
	stop context.CancelCauseFunc

	questions sync.WaitGroup
	asking    sync.Mutex // one question at a time; guards the rest
	failure   error      // of a question
	held      int64      // of the session's floor
}

// CallTool runs a tool. When a question fails and the tool returns all the
// same, there is both a result and an error.
func (s *Session) CallTool(ctx context.Context, call Call) (rawjson.Value, error) {
	params := rawjson.Object{{Name: "name", Value: rawjson.String(call.Name)}, {Name: "arguments", Value: call.Arguments}}
	return s.run(ctx, mcpwire.MethodCallTool, params, call)
}

// ReadResource reads the resource whose URI is the call's Name.
func (s *Session) ReadResource(ctx context.Context, call Call) (rawjson.Value, error) {
	return s.run(ctx, "resources/read", rawjson.Object{{Name: "uri", Value: rawjson.String(call.Name)}}, call)
}

// GetPrompt fills in the prompt that the call names.
func (s *Session) GetPrompt(ctx context.Context, call Call) (rawjson.Value, error) {
	params := rawjson.Object{{Name: "name", Value: rawjson.String(call.Name)}, {Name: "arguments", Value: call.Arguments}}
	return s.run(ctx, "prompts/get", params, call)
}

func (s *Session) run(ctx context.Context, method string, params rawjson.Object, call Call) (rawjson.Value, error) {
	c := &runningCall{Call: call}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	defer c.stop(nil)
	if s.stateless() {
		return s.callInRounds(c, method, params)
	}

	leave, err := s.takeTurn(c)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoTurn, context.Cause(c.ctx))
	}
	defer leave()
	result, err := s.request(c.ctx, method, params, &exchange{call: c, meta: c.Meta})
	c.stop(errReturned)
	c.questions.Wait()
	if c.failure != nil && !errors.Is(c.failure, errReturned) {
		err = c.failure
	}
	return result, err
}

var errReturned = errors.New("the tool returned while its question was open")

// callInRounds repeats the call with the replies to each input_required result.
func (s *Session) callInRounds(c *runningCall, method string, first rawjson.Object) (rawjson.Value, error) {
	params, headers := first, parameterHeaders(c.Definition, c.Arguments)
	headers.Set(mcpwire.HeaderName, mcpwire.EncodeHeader(c.Name))
	for round := range maxRounds {
		result, err := s.request(c.ctx, method, params, &exchange{call: c, meta: c.Meta, headers: headers})
		if failure, ok := errors.AsType[*mcpwire.Error](err); ok && failure.Code == mcpwire.CodeMissingCapability && c.Ask == nil {
			return nil, ErrCannotAsk
		} else if round > 0 && errors.Is(err, ErrUnsent) {
			return nil, errors.New("the server went away after its question") // the first round was sent
		}
		members, _ := rawjson.ParseObject(result)
		if err != nil || members.Text("resultType") != "input_required" {
			return result, err
		}
		var replies rawjson.Object
		for _, input := range members.Object("inputRequests") {
			request, _ := rawjson.ParseObject(input.Value)
			if method := request.Text("method"); method != mcpwire.MethodElicit {
				return nil, fmt.Errorf("the server wants %.100q from its client, which Sitehub does not relay", method)
			}
			form := request.Object("params")
			named := form.Object("_meta").With(mcpwire.MetaInputName, rawjson.String(input.Name))
			reply, err := c.ask(form.With("_meta", named.JSON()).JSON())
			if err != nil {
				return nil, err
			}
			replies = replies.With(input.Name, reply)
		}
		params = first.With("inputResponses", replies.JSON())
		if state := members.Get("requestState"); !rawjson.IsAbsent(state) {
			params = params.With("requestState", state)
		}
	}
	return nil, fmt.Errorf("the server asked for more input %d times", maxRounds)
}

func (c *runningCall) ask(form rawjson.Value) (rawjson.Value, error) {
	if c.Ask == nil {
		return nil, ErrCannotAsk
	}
	return c.Ask(c.ctx, form)
}

// wholeFloor is more than the calls that can be in flight.
const wholeFloor = 1 << 20

// takeTurn keeps a tool that asks alone at the server while it runs, because
// an older server need not say which call a question belongs to: even over HTTP,
// many ask on the session's own stream. Other calls go on while it waits for the person.
func (s *Session) takeTurn(c *runningCall) (leave func(), err error) {
	share, asker := int64(1), int64(0)
	if c.Asks {
		share, asker = wholeFloor, 1
		if err := s.asker.Acquire(c.ctx, asker); err != nil {
			return nil, err
		}
	}
	if err := s.floor.Acquire(c.ctx, share); err != nil {
		s.asker.Release(asker)
		return nil, err
	}
	c.held = share
	return func() {
		s.floor.Release(c.held)
		s.asker.Release(asker)
	}, nil
}

const cancelReply = `{"action":"cancel"}`

// receiveQuestion passes an older server's question to its call, if that is certain.
func (s *Session) receiveQuestion(m mcpwire.Message, via *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if via == nil {
		via = s.onlyCall()
	}
	if via == nil || via.call == nil || s.exchanges[via.id] != via {
		s.options.Logger.Warn("a question was cancelled because its call is not certain; list the tool under tools.asks in site.yaml")
		go s.tell(&mcpwire.Message{ID: m.ID, Result: rawjson.Value(cancelReply)})
		return
	}
	via.call.questions.Go(func() { s.tell(&mcpwire.Message{ID: m.ID, Result: s.replyTo(via.call, m.Params)}) })
}

func (s *Session) onlyCall() (only *exchange) {
	if time.Now().Before(s.ghostUntil) {
		return nil
	}
	for _, x := range s.exchanges {
		if x.call != nil && only != nil {
			return nil
		} else if x.call != nil {
			only = x
		}
	}
	return only
}

func (s *Session) replyTo(c *runningCall, form rawjson.Value) rawjson.Value {
	c.asking.Lock()
	defer c.asking.Unlock()
	if c.failure != nil {
		return rawjson.Value(cancelReply)
	}
	yields := c.held == wholeFloor
	if yields {
		s.floor.Release(c.held)
		c.held = 0
	}
	reply, err := c.ask(form)
	if err == nil && yields {
		if err = s.floor.Acquire(c.ctx, wholeFloor); err == nil {
			c.held = wholeFloor
		}
	}
	if c.failure = err; err != nil {
		time.AfterFunc(windDown, func() { c.stop(err) })
		return rawjson.Value(cancelReply)
	}
	return reply
}
