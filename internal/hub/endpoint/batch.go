package endpoint

import (
	"cmp"
	"net/http"
	"slices"
	"sync"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

const (
	// batchRevision is the one revision of MCP that has batches. A request that names none is taken to be of it.
	batchRevision = "2025-03-26"
	maxBatch      = 50
)

// postBatch answers the messages of a batch side by side, so that it takes no longer than its slowest call.
func (e *Endpoint) postBatch(blank request, body rawjson.Value) {
	out := blank.out
	messages, status, failure := e.readBatch(&blank, body)
	if failure != nil {
		out.fail(status, failure)
		return
	}
	out.keepOpen()
	requests := make([]*request, len(messages))
	replies := make([]rawjson.Value, len(messages))
	granted := e.grantedSites(blank.caller)
	var answering sync.WaitGroup
	for i, message := range messages {
		requests[i] = new(blank)
		answering.Go(func() { replies[i] = e.answerInBatch(requests[i], message) })
	}
	answering.Wait()

	_ = e.Ledger.Refresh() // for a revoke on another node; failing that, the state at hand decides
	for i, r := range requests {
		if refusal := e.withhold(r, granted); refusal != nil {
			replies[i] = inBatch(mcpwire.Message{ID: r.ID, Result: refusal})
		}
	}
	replies = slices.DeleteFunc(replies, func(reply rawjson.Value) bool { return reply == nil })
	if len(replies) == 0 {
		out.accept()
		return
	}
	e.Actors.Hold(rawjson.Array(replies), func() {
		e.write(func() error { return out.finishBatch(replies) }, requests...)
	})
}

func (e *Endpoint) readBatch(r *request, body rawjson.Value) ([]rawjson.Value, int, *mcpwire.Error) {
	session, failure := e.session(r.header, r.caller)
	if failure != nil {
		return nil, http.StatusNotFound, failure
	}
	revision := cmp.Or(r.header.Get(mcpwire.HeaderVersion), session.Version, batchRevision)
	messages, err := rawjson.Decode[[]rawjson.Value](body)
	switch {
	case revision != batchRevision:
		failure = mcpwire.Errorf(mcpwire.CodeInvalidRequest, "MCP revision %.40q has no batches; send one message to a request", revision)
	case err != nil:
		failure = mcpwire.Errorf(mcpwire.CodeParse, "the batch cannot be read: %v", err)
	case len(messages) == 0 || len(messages) > maxBatch:
		failure = mcpwire.Errorf(mcpwire.CodeInvalidRequest, "a batch must hold 1 to %d messages", maxBatch)
	}
	return messages, http.StatusBadRequest, failure
}

// answerInBatch returns the response to one message, or nil if it has none.
func (e *Endpoint) answerInBatch(r *request, message rawjson.Value) rawjson.Value {
	unreadable := r.read(message)
	reply := mcpwire.Message{ID: r.ID}
	switch {
	case unreadable != nil:
		reply.Error = mcpwire.Errorf(mcpwire.CodeInvalidRequest, "%s", unreadable.Message)
	case r.Method == mcpwire.MethodInitialize:
		reply.Error = mcpwire.Errorf(mcpwire.CodeInvalidRequest, "initialize cannot be part of a batch")
	default:
		reply.Result, _, reply.Error = e.answer(r)
		if !r.IsRequest() {
			return nil
		}
	}
	return inBatch(reply)
}

func inBatch(reply mcpwire.Message) rawjson.Value {
	line := reply.Line()
	return line[:len(line)-1]
}
