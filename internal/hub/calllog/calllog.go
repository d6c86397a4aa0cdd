// Package calllog writes the events of calls, so that each is durable before
// the thing that it records is allowed to happen.
package calllog

import (
	"log/slog"
	"time"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// Recorder records the calls of one run of a node.
type Recorder struct {
	log    *events.Log
	keys   *keyring.Ring
	run    string
	logger *slog.Logger
	floods floods
	// Observers are told of each call as it finishes, logged or only counted.
	// Add them before the first call. They must be quick.
	Observers []func(*events.CallFinished)
	// KeepsArgumentsOut says which calls are logged without their arguments. Set it before the first call.
	KeepsArgumentsOut func(projections.Call) bool
}

// New returns a Recorder. Call Flush now and then, and at the end.
func New(log *events.Log, keys *keyring.Ring, run string, logger *slog.Logger) *Recorder {
	return &Recorder{log: log, keys: keys, run: run, logger: logger, KeepsArgumentsOut: func(projections.Call) bool { return false }}
}

// Result is how a call ended: with an Answer or with a Refusal.
type Result struct {
	CallID  string
	Outcome events.Outcome
	Answer  rawjson.Value
	Refusal *projections.Refusal
}

// Refused is the Result of a refusal.
func Refused(refusal *projections.Refusal) Result {
	return Result{Outcome: events.Refused, Refusal: refusal}
}

// Entry is the record of one call in progress. It belongs to one goroutine.
type Entry struct {
	events.Call
	// Finished may be given details before Finish logs it.
	Finished events.CallFinished
	Request  events.Request
	// Span, if set, ends when the call does.
	Span Span

	recorder *Recorder
	by       events.Cause
	began    time.Time
	started  bool
}

// Begin gives a call its id. Nothing is logged yet.
func (r *Recorder) Begin(call projections.Call) *Entry {
	arguments := call.Arguments.JSON()
	shown, cut := Mask(arguments)
	entry := &Entry{
		Call: events.Call{ID: NewID(), Person: call.Caller.Person, Tool: projections.Clip(call.Tool)},
		Request: events.Request{
			Access: call.Caller.Access, Arguments: shown, ArgumentsCut: cut,
			ArgumentsBytes: len(arguments), ArgumentsMAC: r.keys.MAC("arguments", arguments),
			TimeoutSeconds: call.TimeoutSeconds,
		},
		recorder: r, by: call.Caller.Cause(), began: time.Now(),
	}
	if r.KeepsArgumentsOut(call) {
		entry.KeepArgumentsOut()
	}
	return entry
}

// KeepArgumentsOut has the log hold nothing of the call's arguments but their size.
func (e *Entry) KeepArgumentsOut() {
	e.Request.Arguments = events.UnloggedArguments
	e.Request.ArgumentsCut = false
	e.Request.ArgumentsMAC = ""
}

// NewID returns an id for a call. It grows with time, which keeps the store's index of call streams compact.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// Part begins the call to one site of a tag call or job. It only reads e.
func (e *Entry) Part() *Entry {
	part := &Entry{Call: e.Call, Request: e.Request, recorder: e.recorder, by: e.by, began: time.Now()}
	part.ID, part.Parent, part.Span = NewID(), e.ID, e.Span.part()
	return part
}

// Judged notes what the call was judged by.
func (e *Entry) Judged(permit *projections.Permit) {
	e.Site = permit.Site
	e.Request.Ruling = permit.Ruling.Ruling
	e.Request.Approval = permit.Approval
	e.Request.Role, e.Request.DirectoryRevision = permit.Role, permit.Revision
	if e.Request.Definition = permit.Tool.Definition; e.Request.Definition != "" {
		e.Request.Class = string(Class(permit.Tool))
	}
}

// Class returns a tool's class.
func Class(tool projections.Tool) statement.Class {
	if tool.ReadOnly {
		return statement.Read
	}
	return statement.Write
}

// Start logs a call that may change something. It must not be sent if this fails.
func (e *Entry) Start(tunnel events.Tunnel, sentAt time.Time, sent events.Sent) *projections.Refusal {
	err := e.append(events.CallStream(e.ID), events.NoStream, events.CallStarted{
		Call: e.Call, Request: e.Request, Run: e.recorder.run, Nonce: tunnel.Nonce, Journal: tunnel.Journal, SentAt: sentAt.UnixMilli(),
		Sent: sent,
	})
	if err != nil {
		return projections.Unsent(events.InternalError, unwritable)
	}
	e.started = true
	return nil
}

const unwritable = "The Hub cannot write its event log, so it takes no calls."

// Confirm logs the person's reply to a question. It must not be sent if this fails.
func (e *Entry) Confirm(question int, action string) *projections.Refusal {
	if e.append(e.stream(false), events.AnyRevision, events.CallConfirmed{Call: e.Call, Question: question, Action: action}) != nil {
		return projections.Refuse(events.InternalError, unwritable)
	}
	return nil
}

// Finish logs the outcome and returns what to tell the assistant: result, or a
// refusal if it could not be logged.
func (e *Entry) Finish(result Result) (_ Result, logged bool) {
	result.CallID = e.ID
	finished := e.Finished
	finished.Call, finished.Outcome, finished.Microseconds = e.Call, result.Outcome, time.Since(e.began).Microseconds()
	if refusal := result.Refusal; refusal != nil && refusal.Approval != nil {
		e.Request.Approval.ID = refusal.Approval.ID // by which an erasure finds each call that had these arguments
	}
	if !e.started {
		finished.Request = e.Request
	}
	if refusal := result.Refusal; refusal != nil {
		finished.Code, finished.Reason, finished.MayHaveRun = refusal.Code, refusal.Message, refusal.MayHaveRun
	} else {
		finished.AnswerBytes, finished.AnswerMAC = len(result.Answer), e.recorder.keys.MAC("answer", result.Answer)
	}
	defer e.observe(&finished) // after the write, which may change the outcome
	if finished.Code != "" && !e.started && e.Parent == "" && !finished.MayHaveRun && e.recorder.floods.absorbs(e.by, finished.Code) {
		return result, true
	}

	if e.append(e.stream(finished.MayHaveRun), events.AnyRevision, finished) == nil {
		return result, true
	}
	if result.Refusal == nil {
		result.Outcome, result.Answer = events.Refused, nil
		result.Refusal = &projections.Refusal{
			Code: events.InternalError, Message: "The Hub cannot write its event log, so it withholds the answer.", MayHaveRun: e.started,
		}
		finished.Outcome, finished.Code, finished.MayHaveRun, finished.AnswerBytes = result.Outcome, result.Refusal.Code, e.started, 0
	}
	return result, false
}

func (e *Entry) observe(finished *events.CallFinished) {
	for _, observe := range e.recorder.Observers {
		observe(finished)
	}
	e.Span.end(finished)
}

// stream gives a call in doubt a stream of its own, where get_call can find it.
func (e *Entry) stream(inDoubt bool) string {
	if e.started || inDoubt {
		return events.CallStream(e.ID)
	}
	return events.CallsStream(e.recorder.run, e.began)
}

func (e *Entry) append(stream string, expected int64, body events.Body) error {
	err := e.recorder.log.Append(stream, expected, events.Encode(e.by, body))
	if err != nil {
		e.recorder.logger.Error("a call's event could not be logged", "call", e.ID, "error", err)
	}
	return err
}
