package actors

import (
	"context"
	"errors"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Assistant is the way back to whoever made a call.
type Assistant struct {
	// Meta is the part of the request's _meta that goes on to the server.
	Meta rawjson.Value
	// Progress, if set, is given the params of each progress notice.
	Progress func(params rawjson.Object)
	// Ask, if set, shows the person a form and returns their reply.
	Ask func(ctx context.Context, form rawjson.Object) (rawjson.Object, error)
}

// count tells the assistant how many of several sites have answered.
func (a Assistant) count(finished, total int) {
	if a.Progress != nil {
		a.Progress(rawjson.Object{{Name: "progress", Value: rawjson.Encode(finished)}, {Name: "total", Value: rawjson.Encode(total)}})
	}
}

// A siteCall is one call to one site. It runs in its caller's goroutine.
type siteCall struct {
	system    *System
	call      projections.Call
	label     string
	entry     *calllog.Entry
	assistant Assistant

	// As one site of many, a call may get less time, and waits a grace past
	// it to tell a slow tool from a silent site.
	amongMany bool
	notAfter  time.Time

	permit  projections.Permit
	subject statement.Subject
	line    line
	sentAt  time.Time
}

// silenceGrace is how long past its deadline a site of a tag call may take to answer.
const silenceGrace = 5 * time.Second

// Call runs a tool at one site. The outcome is durable when it returns.
func (s *System) Call(ctx context.Context, entry *calllog.Entry, call projections.Call, label string, assistant Assistant) calllog.Result {
	c := &siteCall{system: s, call: call, label: label, entry: entry, assistant: assistant}
	return c.finish(c.run(ctx))
}

func (c *siteCall) run(ctx context.Context) calllog.Result {
	var refusal *projections.Refusal
	c.permit, refusal = c.judge()
	if c.entry.Judged(&c.permit); refusal != nil {
		return calllog.Refused(refusal)
	}
	arguments := c.permit.Arguments(c.call)
	var err error
	if c.line, err = c.system.dial(ctx, c.permit.Tunnel, c.entry.Call, len(arguments)); err != nil {
		return c.unsent(err)
	}
	defer c.line.close()
	ctx, done := c.system.cancellable(ctx, c.entry.ID)
	defer done()

	c.sentAt = time.Now()
	if !c.permit.Tool.ReadOnly {
		if refusal = c.entry.Start(c.permit.Tunnel, c.sentAt); refusal == nil {
			_, refusal = c.judge() // a revoke may have returned while that was being written
		}
		if refusal != nil {
			return calllog.Refused(refusal)
		}
	}
	c.subject = statement.Subject{
		Hub: c.system.config.Keys.HubID, Site: c.permit.Site.ID, Nonce: c.permit.Tunnel.Nonce, Call: c.entry.ID,
		Person: c.call.Caller.Person.ID, PersonName: c.call.Caller.Person.Name, Role: c.permit.Role, Access: string(c.call.Caller.Access),
		Tool: c.call.Tool, Definition: c.permit.Tool.Definition, Class: calllog.Class(c.permit.Tool),
		Arguments: statement.Digest(arguments), CanAsk: c.assistant.Ask != nil, ReadCap: c.permit.Settings.ReadCapBytes,
	}
	first := statement.Statement{Kind: statement.KindCall, Meta: c.entry.Span.Onward(c.assistant.Meta), Progress: c.assistant.Progress != nil}
	return c.await(ctx, c.send(first, c.sentAt, arguments))
}

func (c *siteCall) judge() (projections.Permit, *projections.Refusal) {
	if c.system.config.Ledger.Ready() != nil {
		return projections.Permit{}, projections.Unsent(events.InternalError, "This Hub node cannot read its event log, so it takes no calls.")
	}
	return ledger.Get2(c.system.config.Ledger, func(s *projections.State) (projections.Permit, *projections.Refusal) {
		return s.MayCall(c.call, c.label, c.amongMany, time.Now())
	})
}

// send signs one step and hands it to the site's actor. It returns the step's deadline.
func (c *siteCall) send(s statement.Statement, now time.Time, payload []byte) time.Time {
	deadline := now.Add(seconds(c.permit.Settings.SiteAnswerSeconds))
	if s.Kind == statement.KindCall && !c.notAfter.IsZero() && c.notAfter.Before(deadline) {
		deadline = c.notAfter
	}
	s.Subject, s.IssuedAt, s.Deadline = c.subject, statement.DateOf(now), statement.DateOf(deadline)
	keys := c.system.config.Keys.Current()
	signed, err := s.Sign(keys.Number, keys.Statement)
	if err != nil {
		panic(err) // the key ring has checked the key
	}
	c.line.send(step{
		First: s.Kind == statement.KindCall, Statement: signed, Payload: payload, Deadline: deadline,
		KeyNumber: keys.Number, Certificate: keys.Certificate,
	})
	return deadline
}

func (c *siteCall) cancel() { c.send(statement.Statement{Kind: statement.KindCancel}, time.Now(), nil) }

// await follows the call from its first statement to its end.
func (c *siteCall) await(ctx context.Context, deadline time.Time) calllog.Result {
	if c.amongMany {
		deadline = deadline.Add(silenceGrace)
	}
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	questions := 0
	for {
		select {
		case r := <-c.line.heard():
			switch m := r.message.(type) {
			case tunnel.Answer:
				return c.answered(m, r.payload)
			case tunnel.Progress:
				c.progress(r.payload)
			case tunnel.Question:
				questions++
				deadline, ended := c.ask(ctx, m, r.payload, questions)
				if ended != nil {
					return *ended
				}
				timeout.Reset(time.Until(deadline))
			default:
				if r.unsent && questions == 0 {
					return c.unsent(r.err)
				}
				return c.inDoubt(events.Refused, "The Hub lost its connection to site '%s' before the answer came (%v).", c.permit.Site.Name, r.err)
			}
		case <-timeout.C:
			c.cancel()
			if c.amongMany {
				return c.inDoubt(events.Failed, "Site '%s' gave no answer in time.", c.permit.Site.Name)
			}
			return c.inDoubt(events.Refused, "Site '%s' gave no answer within %d seconds.", c.permit.Site.Name, c.permit.Settings.SiteAnswerSeconds)
		case <-ctx.Done():
			c.cancel()
			return c.inDoubt(events.Refused, "The call to site '%s' was cancelled before the answer came.", c.permit.Site.Name)
		}
	}
}

func (c *siteCall) progress(payload []byte) {
	if params, err := rawjson.ParseObject(payload); err == nil && c.assistant.Progress != nil {
		c.assistant.Progress(params)
	}
}

func (c *siteCall) unsent(cause error) calllog.Result {
	if errors.Is(cause, errNotConnected) {
		return calllog.Refused(projections.NotConnected(c.permit.Site.Name))
	}
	return calllog.Refused(projections.Unsent(events.OperationRefused, "Site '%s' cannot take this call now: %v.", c.permit.Site.Name, cause))
}

func (c *siteCall) inDoubt(outcome events.Outcome, format string, args ...any) calllog.Result {
	refusal := projections.Refuse(events.OperationRefused, format, args...)
	refusal.MayHaveRun = true
	return calllog.Result{Outcome: outcome, Refusal: refusal}
}

// finish logs the outcome, and sees to it that a doubt about a write is settled.
func (c *siteCall) finish(result calllog.Result) calllog.Result {
	result, logged := c.entry.Finish(result)
	if c.subject.Class != statement.Write {
		return result
	}
	if logged && c.entry.Finished.Receipt != "" {
		c.system.post(c.permit.Site, c.permit.Tunnel, tunnel.Logged{Call: c.entry.ID})
	} else if !logged || result.Refusal != nil && result.Refusal.MayHaveRun {
		c.system.raiseDoubt(c.permit.Site, events.Doubt{
			Call: c.entry.ID, Nonce: c.permit.Tunnel.Nonce, Journal: c.permit.Tunnel.Journal, SentAt: c.sentAt.UnixMilli(),
		})
	}
	return result
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
