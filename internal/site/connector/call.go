package connector

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/journal"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// A call is one accepted statement, on its way to a tool and back.
type call struct {
	link      *link
	statement *statement.Statement
	arguments rawjson.Value

	ctx      context.Context
	stop     context.CancelCauseFunc
	deadline *time.Timer // stopped while the person is asked

	admitted  time.Time
	caller    Caller
	journaled bool
	fate      statement.Fate

	mu       sync.Mutex
	asked    int
	awaiting chan confirmation // while a question is open
}

// Caller is who the site takes the caller to be. Servers get it in _meta.
type Caller struct {
	Person        string `json:"person"`
	PersonID      string `json:"personId"`
	HubRole       string `json:"hubRole"`
	SiteRole      string `json:"siteRole"`
	Administrator bool   `json:"administrator"`
	Access        string `json:"access"`
	Site          string `json:"site"`
	CallID        string `json:"callId"`
	// Confirmation is "given" if the person agreed, to the connector's question or to the
	// plan of a rollout, and "waived" if they cannot be asked and the site does not require it.
	Confirmation string `json:"confirmation,omitzero"`
	// Rollout is the id of the rollout that the call is part of, whose plan ConfirmedBy confirmed.
	Rollout     string `json:"rollout,omitzero"`
	ConfirmedBy string `json:"confirmedBy,omitzero"`
	// Approval is the id of the approval that ApprovedBy gave the call.
	Approval   string `json:"approval,omitzero"`
	ApprovedBy string `json:"approvedBy,omitzero"`
}

// A refusal ends a call from the side, as the cause of its context.
type refusal struct{ *tunnel.Refusal }

func (r refusal) Error() string { return r.Message }

// invalid ends a call whose arguments the connector itself rejects.
func invalid(format string, args ...any) error {
	return refusal{refuse(tunnel.CauseInvalid, format, args...)}
}

func newCall(ctx context.Context, l *link, s *statement.Statement, arguments []byte) *call {
	c := &call{link: l, statement: s, arguments: arguments, fate: statement.DidNotRun}
	if s.Class == statement.Read {
		ctx = l.conn.Context() // nobody is left to read its answer; a write goes on, and leaves a receipt
	}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	c.deadline = time.AfterFunc(c.timeLeft(s), func() {
		c.stop(refusal{refuse(tunnel.CauseOverran, "the tool was still running at the call's deadline")})
	})
	return c
}

func (c *call) timeLeft(s *statement.Statement) time.Duration {
	return s.End().Sub(c.link.clock.now())
}

func (c *call) run() (rawjson.Value, *tunnel.Refusal) {
	t, refused := c.admit()
	if refused == nil && t.Confirm && c.statement.CanAsk && c.statement.Rollout == "" {
		if refused = c.askToConfirm(t); refused == nil {
			t, refused = c.admit() // the caller's site role may be another by now
			c.caller.Confirmation = "given"
		}
	}
	if refused != nil {
		return nil, refused
	}
	if !t.ReadOnly {
		if refused := c.begin(); refused != nil {
			return nil, refused
		}
	}
	result, err := c.invoke(t)
	if result != nil {
		c.fate = statement.Ran
	}
	if refused := c.link.offer.Load().withholds(c.statement, c.arguments, c.link.joined.Label, c.admitted); refused != nil {
		return nil, refused
	}
	if err != nil {
		return result, c.explain(t, err)
	}
	if result.Kind() != '{' {
		return nil, &tunnel.Refusal{Cause: tunnel.CauseFailed, Message: "its server's answer is not a tool result", MayHaveRun: true}
	}
	members, _ := rawjson.ParseObject(result) // the hub refuses one that cannot be read
	if cleaned, changed := mcpwire.WithoutOwnMeta(members); changed {
		result = cleaned.JSON()
	}
	if !t.Whole {
		result = readcap.Cut(result, c.statement.ReadCap)
	}
	return result, nil
}

func (c *call) admit() (*tool, *tunnel.Refusal) {
	offer, s := c.link.offer.Load(), c.statement
	c.admitted = time.Now()
	t, role, refused := offer.admitCallAt(s, c.arguments, c.link.joined.Label, c.admitted)
	c.caller = newCaller(s, role, c.link.joined.Label)
	switch {
	case refused != nil:
	case s.Rollout != "":
		// The plan stands in for the connector's question alone. Nothing is waived, so a server that would ask still does.
		if t.Confirm {
			c.caller.Confirmation = "given"
		}
	case !s.CanAsk && !offer.config.HubSignIn.RequireClientConfirmation:
		c.caller.Confirmation = "waived"
	}
	return t, refused
}

func newCaller(s *statement.Statement, role siteconfig.SiteRole, label string) Caller {
	caller := Caller{
		Person: s.PersonName, PersonID: s.Person, HubRole: s.Role, SiteRole: role.Name,
		Administrator: role.Administrator, Access: "read-only", Site: label, CallID: s.Call,
		Approval: s.Approval, ApprovedBy: s.ApproverName,
	}
	if role.Writes() {
		caller.Access = s.Access
	}
	if s.Rollout != "" {
		caller.Rollout = s.Rollout
		caller.ConfirmedBy = s.ConfirmedBy
	}
	return caller
}

// begin journals a call that may change something, before it can.
func (c *call) begin() *tunnel.Refusal {
	s := c.statement
	err := c.link.journal.Begin(s.Call, s.Nonce, s.IssuedAt.Time().UnixMilli(), s.Deed())
	switch {
	case err == nil:
		c.journaled = true
		return nil
	case errors.Is(err, journal.ErrFull), errors.Is(err, journal.ErrRetired):
		return refuse(tunnel.CauseRefused, "%v", err)
	}
	c.link.Logger.Error("the journal cannot be written", "error", err)
	signal(c.link.diskDue)
	return refuse(tunnel.CauseFailed, "its journal cannot be written, so it runs nothing that may change something")
}

func (c *call) invoke(t *tool) (rawjson.Value, error) {
	if t.sources != nil {
		return c.invokeOffering(t)
	}
	if t.server == nil {
		return c.ownTool(t.name)
	}
	session, err := t.server.session(c.ctx)
	if err != nil {
		return nil, err
	}
	if !t.server.lists(t.asListed) { // the call has waited for a restart, and was judged by what the tool was before
		return nil, fmt.Errorf("%w: the tool has changed at its server; list the tools and try again", mcpclient.ErrUnsent)
	}
	return session.CallTool(c.ctx, c.request(t))
}

// request is the call as a server is to get it.
func (c *call) request(t *tool) mcpclient.Call {
	meta, _ := rawjson.ParseObject(c.statement.Meta) // absent means none
	request := mcpclient.Call{
		Name: t.ownName, Arguments: c.arguments, Definition: t.definition, Asks: t.Asks,
		Meta: meta.With(mcpwire.MetaCaller, rawjson.Encode(c.caller)),
	}
	if c.statement.Progress {
		request.Progress = func(params rawjson.Object) { c.link.send(tunnel.Progress{Call: c.statement.Call}, params.JSON()) }
	}
	if c.statement.CanAsk {
		request.Ask = func(ctx context.Context, form rawjson.Value) (rawjson.Value, error) { return c.ask(ctx, form, true) }
	}
	return request
}

// explain turns the failure of a tool into a refusal, and notes whether the tool can have run.
func (c *call) explain(t *tool, err error) *tunnel.Refusal {
	refused := refuse(tunnel.CauseFailed, "%v", err)
	notRun := errors.Is(err, mcpclient.ErrUnsent)
	if stopped, ok := errors.AsType[refusal](err); ok {
		refused = new(*stopped.Refusal)
		if refused.Cause == tunnel.CauseOverran && errors.Is(err, mcpclient.ErrNoTurn) {
			refused.Message = "the call waited for its turn until its deadline, because a tool under tools.asks runs alone at its server"
		}
	} else if errors.Is(err, mcpclient.ErrCannotAsk) {
		refused = refuse(tunnel.CauseMustAsk, "'%s' asks the person a question, and this assistant cannot show a form", t.name)
	} else if failure, ok := errors.AsType[*mcpwire.Error](err); ok {
		if refused = refuse(tunnel.CauseFailed, "its server answered with MCP error %d", failure.Code); failure.Code == mcpwire.CodeInvalidParams {
			refused = refuse(tunnel.CauseInvalid, "its server rejected the arguments with MCP error %d", failure.Code)
		}
		refused.Detail = failure.Message
		refused.ServerError = tunnel.ServerError(*failure).Bounded()
	} else if status, ok := errors.AsType[*mcpclient.StatusError](err); ok {
		notRun = status.Status == http.StatusUnauthorized || status.Status == http.StatusForbidden || status.Status == http.StatusNotFound
	}
	// The hub's cancel at the deadline can come just before the site's own clock gets there.
	if t.server != nil && (c.ctx.Err() != nil || refused.Cause == tunnel.CauseFailed) {
		t.server.recheck()
	}
	if !notRun && c.fate != statement.Ran {
		c.fate = statement.Unknown
	}
	// A read that ended on a plain no leaves nothing to wonder about.
	refused.MayHaveRun = !notRun && (!t.ReadOnly || refused.Cause == tunnel.CauseOverran)
	return refused
}

// end answers the call, with a receipt if it may change something.
func (c *call) end(result rawjson.Value, refused *tunnel.Refusal) {
	c.deadline.Stop()
	c.stop(nil)
	l, answer := c.link, tunnel.Answer{Call: c.statement.Call, Refusal: refused}
	entry := journal.Entry{Call: answer.Call, Fate: c.fate, Ended: time.Now().UTC(), Deed: c.statement.Deed()}
	if c.journaled {
		entry = l.journal.End(answer.Call, c.fate, outcomeOf(result))
	} else if c.statement.Class == statement.Write && c.fate == statement.DidNotRun {
		l.journal.Decline(entry)
	}
	if c.statement.Class == statement.Write {
		answer.Receipt = l.receipt(entry)
	}
	if refused != nil {
		refused.Message, refused.Detail, result = rawjson.Prefix(refused.Message, 1000), rawjson.Prefix(refused.Detail, 2000), nil
	}
	err := l.conn.Send(answer, result)
	if errors.Is(err, tunnel.ErrBacklog) || errors.Is(err, tunnel.ErrTooLarge) {
		answer.Refusal = &tunnel.Refusal{Cause: tunnel.CauseRefused, Message: "the tool ran, but its answer cannot be sent: " + err.Error(), MayHaveRun: true}
		err = l.conn.Send(answer, nil)
	}
	// A tunnel that opens later than this finds the receipt in the journal.
	if newer := l.link.Load(); err != nil && c.journaled && newer != nil {
		newer.sendReceipt(entry)
	}
}

func outcomeOf(result rawjson.Value) string {
	members, err := rawjson.ParseObject(result)
	switch {
	case err != nil:
		return ""
	case members.IsTrue("isError"):
		return "error"
	}
	return "done"
}
