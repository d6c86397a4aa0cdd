package actors

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Calls runs calls at one site, and across tags.
type Calls struct {
	*host
	sites  *Sites
	doubts *Doubts
}

// Assistant is the way back to whoever made a call.
type Assistant struct {
	// Meta is the part of the request's _meta that goes on to the server.
	Meta rawjson.Value
	// Progress, if set, is given the params of each progress notice.
	Progress func(params rawjson.Object)
	// Ask, if set, shows the person a form and returns their reply.
	Ask func(ctx context.Context, form rawjson.Object) (rawjson.Object, error)
	// ReplyBy, if set, ends a question sooner than the Request Timeout would.
	ReplyBy time.Time
}

// count tells the assistant how many of several sites have answered.
func (a Assistant) count(finished, total int) {
	if a.Progress != nil {
		a.Progress(rawjson.Object{{Name: "progress", Value: rawjson.Encode(finished)}, {Name: "total", Value: rawjson.Encode(total)}})
	}
}

// A siteCall is one call to one site. It runs in its caller's goroutine.
type siteCall struct {
	calls     *Calls
	request   projections.Request
	entry     *calllog.Entry
	assistant Assistant
	// notAfter, if set, gives one site of many less time. The call waits a
	// grace past it, to tell a slow tool from a silent site.
	notAfter time.Time

	permit  projections.Permit
	subject statement.Subject
	line    line
	sentAt  time.Time
	salt    string // of a write, for the digest in its receipt
	// heldBack says that the log may have the start of a write which was then not sent.
	heldBack bool
	// ownsApproval says that the request's approval is for this call alone, which spends it.
	ownsApproval, spentApproval bool
}

// silenceGrace is how long past its deadline a site of a tag call may take to answer.
const silenceGrace = projections.SilenceGrace

// Call runs a tool at one site. The outcome is durable when it returns.
func (cs *Calls) Call(ctx context.Context, entry *calllog.Entry, call projections.Call, label string, assistant Assistant) calllog.Result {
	c := &siteCall{calls: cs, request: projections.Request{Call: call, Site: label}, entry: entry, assistant: assistant}
	return c.finish(c.run(ctx))
}

func (c *siteCall) run(ctx context.Context) calllog.Result {
	refusal := c.authorize()
	if refusal != nil && refusal.Cause == projections.CauseNeedsApproval {
		refusal = c.seekApproval(refusal)
	}
	c.entry.Judged(&c.permit)
	if refusal != nil {
		return c.refused(refusal)
	}

	arguments := c.permit.Arguments(c.request.Call)
	line, err := c.calls.sites.dial(ctx, c.permit.Tunnel, c.entry.Call, len(arguments))
	if err != nil {
		return c.unsent(err)
	}
	c.line = line
	defer c.line.close()
	ctx, done := c.calls.cancellable(ctx, c.entry.Call)
	defer done()

	if refusal := c.spendApproval(); refusal != nil {
		return c.refused(refusal)
	}
	c.sentAt = time.Now()
	if !c.permit.Tool.ReadOnly || c.request.Rollout != nil { // whatever its tool, a rollout's call is known by its stream
		if refusal := c.logWrite(arguments); refusal != nil {
			c.heldBack = true
			return c.refused(refusal)
		}
	}
	c.subject = c.subjectFor(arguments)
	first := statement.Statement{
		Kind:     statement.KindCall,
		Meta:     c.entry.Span.Onward(c.assistant.Meta),
		Progress: c.assistant.Progress != nil,
		Salt:     c.salt,
	}
	deadline := c.send(first, c.sentAt, arguments)
	result := c.await(ctx, deadline)

	if refusal := c.calls.judgeAfresh(c.revoked); refusal != nil {
		return c.withheld(refusal, result)
	}
	return result
}

func (c *siteCall) authorize() (refusal *projections.Refusal) {
	if c.calls.config.Ledger.Ready() != nil {
		return logUnreadable()
	}
	c.request.Time = time.Now()
	c.permit, refusal = c.calls.config.Ledger.Authorize(c.request)
	return refusal
}

func (c *siteCall) reauthorize() *projections.Refusal {
	if c.calls.config.Ledger.Ready() != nil {
		return logUnreadable()
	}
	c.request.Time = time.Now()
	permit, refusal := c.calls.config.Ledger.Authorize(c.request)
	if refusal != nil {
		return refusal
	}
	return permit.Renews(c.permit)
}

func logUnreadable() *projections.Refusal {
	refusal := projections.Unsent(events.InternalError, "This Hub node cannot read its event log, so it takes no calls.")
	refusal.Reason = "this Hub node cannot read its event log"
	return refusal
}

// logWrite makes a write durable before it is sent. A revoke may return meanwhile, so it then judges again.
func (c *siteCall) logWrite(arguments rawjson.Value) *projections.Refusal {
	c.salt = rand.Text()
	sent := projections.SentOf(c.entry.Request, arguments, c.salt)
	if refusal := c.entry.Start(c.permit.Tunnel, c.sentAt, sent); refusal != nil {
		return refusal
	}
	return c.reauthorize()
}

func (c *siteCall) subjectFor(arguments []byte) statement.Subject {
	caller := c.request.Caller
	subject := statement.Subject{
		Hub: c.calls.config.Keys.HubID, Site: c.permit.Site.ID, Nonce: c.permit.Tunnel.Nonce, Call: c.entry.ID,
		Person: caller.Person.ID, PersonName: caller.Person.Name, Role: c.permit.Role, Access: string(caller.Access),
		Tool: c.request.Tool, Definition: c.permit.Tool.Definition, Class: calllog.Class(c.permit.Tool),
		Arguments: statement.Digest(arguments), CanAsk: c.assistant.Ask != nil, ReadCap: c.permit.Settings.ReadCapBytes,
		Approval: c.permit.Approval.ID, Approver: c.permit.Approval.Approver.ID, ApproverName: c.permit.Approval.Approver.Name,
	}
	if rollout := c.request.Rollout; rollout != nil {
		subject.Rollout = rollout.ID
		subject.ConfirmedBy = rollout.ConfirmedBy.Name
	}
	return subject
}

func (c *siteCall) revoked(s *projections.State) *projections.Refusal {
	return s.Revoked(c.request.Caller, c.entry.Site.ID, time.Now())
}

// refused is the result of a call that was not sent. Among many sites, one that has lost its grant is only "not permitted".
func (c *siteCall) refused(refusal *projections.Refusal) calllog.Result {
	c.returnApproval()
	if c.request.AmongMany && refusal.Cause == projections.CauseNoGrant {
		return calllog.Result{Outcome: events.NotPermitted}
	}
	return calllog.Refused(refusal)
}

// withheld takes the place of a result that the caller may no longer hear. It keeps what is known of whether the call ran.
func (c *siteCall) withheld(revoked *projections.Refusal, result calllog.Result) calllog.Result {
	refusal := revoked.Stopping("site '" + c.permit.Site.Name + "'")
	refusal.MayHaveRun = result.Refusal == nil || result.Refusal.MayHaveRun
	if !refusal.MayHaveRun {
		refusal.Message += nothingChanged
	}
	if c.request.AmongMany {
		return calllog.Result{Outcome: events.NotPermitted, Refusal: refusal}
	}
	return calllog.Refused(refusal)
}

// allowedSeconds is how long the site has to answer each step.
func (c *siteCall) allowedSeconds() int {
	return cmp.Or(c.request.TimeoutSeconds, c.permit.Settings.SiteAnswerSeconds)
}

// send hands one step to the site's actor. It returns the step's deadline.
func (c *siteCall) send(s statement.Statement, now time.Time, payload []byte) time.Time {
	deadline := now.Add(seconds(c.allowedSeconds()))
	if s.Kind == statement.KindCall && !c.notAfter.IsZero() && c.notAfter.Before(deadline) {
		deadline = c.notAfter
	}
	s.Subject = c.subject
	s.Allow(now, deadline)
	c.line.send(c.stepFor(&s, payload))
	return deadline
}

// stepFor signs a statement, unless the tunnel's key will do. A tunnel has
// the capability for that only if the node that holds it can sign with one.
func (c *siteCall) stepFor(s *statement.Statement, payload []byte) step {
	next := step{First: s.Kind == statement.KindCall, Payload: payload, Deadline: s.Deadline.Time()}
	if s.IsPlainRead() && slices.Contains(c.permit.Tunnel.Capabilities, tunnel.CapabilityTunnelKey) {
		next.Read = s
		return next
	}
	keys := c.calls.config.Keys.Current()
	signed, err := s.Sign(keys.Number, keys.Statement)
	if err != nil {
		panic(err) // the key ring has checked the key
	}
	next.Statement = signed
	next.KeyNumber = keys.Number
	next.Certificate = keys.Certificate
	return next
}

func (c *siteCall) cancel() { c.send(statement.Statement{Kind: statement.KindCancel}, time.Now(), nil) }

// await follows the call from its first statement to its end.
func (c *siteCall) await(ctx context.Context, deadline time.Time) calllog.Result {
	if c.request.AmongMany {
		deadline = deadline.Add(silenceGrace)
	}
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	reviews := time.Tick(reviewInterval)
	questions := 0
	for {
		select {
		case <-reviews:
			if refusal := ledger.Get(c.calls.config.Ledger, c.revoked); refusal != nil {
				c.cancel()
				return c.withheld(refusal, calllog.Result{})
			}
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
			if c.request.AmongMany {
				return c.inDoubt(events.Failed, "Site '%s' gave no answer in time.", c.permit.Site.Name)
			}
			return c.inDoubt(events.Refused, "Site '%s' gave no answer within %d seconds.", c.permit.Site.Name, c.allowedSeconds())
		case <-ctx.Done():
			c.cancel()
			return c.inDoubt(events.Refused, "The call to site '%s' was cancelled before the answer came.", c.permit.Site.Name)
		}
	}
}

func (c *siteCall) progress(payload []byte) {
	params, err := rawjson.ParseObject(payload)
	if err != nil || c.assistant.Progress == nil || !utf8.Valid(payload) {
		return
	}
	if ledger.Get(c.calls.config.Ledger, c.revoked) == nil {
		params, _ = mcpwire.WithoutOwnMeta(params)
		c.assistant.Progress(params)
	}
}

func (c *siteCall) unsent(cause error) calllog.Result {
	c.returnApproval()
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
	if c.heldBack {
		c.calls.doubts.closeUnsent(c.entry.ID)
	}
	if c.subject.Class != statement.Write {
		return result
	}
	if logged && c.entry.Finished.Receipt != "" {
		c.calls.sites.post(c.permit.Site, c.permit.Tunnel, tunnel.Logged{Call: c.entry.ID})
	} else if !logged || result.Refusal != nil && result.Refusal.MayHaveRun {
		c.calls.doubts.raiseDoubt(c.permit.Site, events.Doubt{
			Call: c.entry.ID, Nonce: c.permit.Tunnel.Nonce, Journal: c.permit.Tunnel.Journal, SentAt: c.sentAt.UnixMilli(),
		})
	}
	return result
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
