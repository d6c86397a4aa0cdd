package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
)

const signInTab = "(System Configuration, Remote Management Hub, Hub Sign-In tab)"

func refuse(cause tunnel.Cause, format string, args ...any) *tunnel.Refusal {
	return &tunnel.Refusal{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

// step verifies a statement and acts on it. It runs in the tunnel's reader, so
// statements are looked at in the order in which they arrive.
func (l *link) step(ctx context.Context, step tunnel.Step, payload []byte) {
	s, err := l.verifier.Accept(step.Statement, payload)
	if err == nil && s.Call != step.Call {
		err = errors.New("it is for another call")
	}
	l.mu.Lock()
	running := l.calls[step.Call]
	l.mu.Unlock()
	switch {
	case err != nil:
		l.reject(step, s, err, running)
	case s.Kind == statement.KindCall:
		l.start(ctx, s, payload)
	case running == nil: // it has just ended, or a cancel has overtaken it
	case s.Subject != running.statement.Subject:
		running.stop(refusal{refuse(tunnel.CauseRefused, "the Hub's second statement is not for the same person, tool and arguments as its first")})
	case s.Kind == statement.KindCancel:
		running.cancel()
	default:
		running.confirm(s, payload)
	}
}

// reject answers a statement that the site does not accept.
func (l *link) reject(step tunnel.Step, s *statement.Statement, cause error, running *call) {
	l.Logger.Warn("refused a statement", "call", rawjson.Prefix(step.Call, 64), "reason", cause)
	answer := tunnel.Answer{Call: step.Call, Refusal: refuse(tunnel.CauseRefused, "the Hub's statement was not accepted: %v", cause)}
	switch {
	case running != nil:
		return // the call that was accepted goes on, and gives the answer
	case errors.Is(cause, statement.ErrReplayed):
		answer.Refusal.MayHaveRun = true // the first time
	case errors.Is(cause, statement.ErrExpired) && s.Kind == statement.KindCall && s.Class == statement.Write:
		// The hub has stopped waiting by now, and needs a receipt to settle the call.
		entry := l.inquire(tunnel.Inquiry{Call: s.Call, Nonce: s.Nonce, SentAt: s.IssuedAt.Time().UnixMilli()})
		if entry.Fate == "" {
			entry.Fate = statement.DidNotRun
		}
		answer.Receipt, answer.Refusal.MayHaveRun = l.receipt(entry), entry.Fate != statement.DidNotRun
	}
	l.send(answer, nil)
}

// start takes a call on, within the site's limits.
func (l *link) start(ctx context.Context, s *statement.Statement, arguments []byte) {
	c := newCall(ctx, l, s, arguments)
	limits := l.offer.Load().config.Limits
	l.admitted.Lock()
	defer l.admitted.Unlock()
	switch {
	case l.verifier.Cancelled(s.Call):
		c.end(nil, refuse(tunnel.CauseCancelled, "the Hub cancelled the call before it had arrived"))
	case l.draining.Err() != nil:
		c.end(nil, refuse(tunnel.CauseRefused, "its connector is stopping"))
	case l.inFlight.Load() >= int64(limits.CallsInFlight):
		c.end(nil, refuse(tunnel.CauseRefused, "it is at its limit of %d calls in flight (limits.callsInFlight in site.yaml)", limits.CallsInFlight))
	case !l.pace.Load().Allow():
		c.end(nil, refuse(tunnel.CauseRefused, "it is at its limit of %d calls a minute (limits.callsPerMinute in site.yaml)", limits.CallsPerMinute))
	default:
		l.inFlight.Add(1)
		l.track(s.Call, c)
		l.Connector.calls.Go(func() {
			result, refused := c.run()
			l.track(s.Call, nil)
			l.inFlight.Add(-1)
			c.end(result, refused)
			l.idle.Reset(idleAfter)
		})
	}
}

func (l *link) track(id string, c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c != nil {
		l.calls[id] = c
	} else {
		delete(l.calls, id)
	}
}

// admit is the site's last word on a statement: its switches, its people, and its own view of the tool.
func (o *offer) admit(s *statement.Statement) (*tool, siteconfig.SiteRole, *tunnel.Refusal) {
	signIn, t := o.config.HubSignIn, o.tools[s.Tool]
	role, mapped := o.config.RoleFor(s.Role)
	var refused *tunnel.Refusal
	switch {
	case !signIn.UseHub:
		refused = refuse(tunnel.CauseRefused, "'Use Hub' is off at this site %s", signInTab)
	case !signIn.AcceptMCPCalls:
		refused = refuse(tunnel.CauseRefused, "'Accept MCP calls through the Hub' is off at this site %s", signInTab)
	case s.ByTunnelKey && o.config.RequireSignatures:
		refused = refuse(tunnel.CauseRefused, "it has just begun to require signatures (requireSignatures in site.yaml); try again")
	case s.Rollout != "" && !signIn.AcceptRollouts:
		refused = refuse(tunnel.CauseRefused, "'Accept rollouts' is off at this site %s", signInTab)
	case s.Rollout != "" && s.ConfirmedBy == "":
		refused = refuse(tunnel.CauseRefused, "the Hub's statement does not say who confirmed the rollout")
	case !mapped:
		refused = refuse(tunnel.CauseDenied, "The Hub role '%s' matches no 'Role Map' entry at this site %s", s.Role, signInTab)
	case o.config.IsDisabled(s.PersonName, s.Person):
		refused = refuse(tunnel.CauseDenied, "the Hub user '%s' is disabled at this site %s", s.PersonName, signInTab)
	case t == nil:
		refused = refuse(tunnel.CauseRefused, "it does not offer '%s' through the Hub", s.Tool)
	// A tunnel key signs only the class read, so this also keeps it from any tool that the site takes to write.
	case t.hash != s.Definition || t.ReadOnly != (s.Class == statement.Read):
		refused = refuse(tunnel.CauseRefused, "'%s' has changed at the site since the Hub judged this call; list the tools and try again", s.Tool)
	case !t.ReadOnly && s.Access != statement.ReadWrite:
		refused = refuse(tunnel.CauseDenied, "'%s' may change something, and the caller's access is read-only", s.Tool)
		t.advise(refused)
	case role.Forbids(t.Class) != "":
		refused = refuse(tunnel.CauseDenied, "%s", role.Forbids(t.Class))
		if !role.Writes() {
			t.advise(refused)
		}
	case o.checkApproval(s, t) != nil:
		refused = o.checkApproval(s, t)
	case slices.Contains(t.Names, sendReport) && signIn.RequireClientConfirmation:
		refused = refuse(tunnel.CauseRefused, "'Require client confirmation' is on at this site %s, and a report through the Hub comes from the assistant, not from a form that the site showed the person", signInTab)
	case s.Rollout != "" && t.Asks:
		refused = refuse(tunnel.CauseMustAsk, "'%s' asks the person a question of its own, which a rollout's confirmation does not answer", s.Tool)
	case (t.Confirm || t.Asks) && !s.CanAsk && s.Rollout == "" && signIn.RequireClientConfirmation:
		refused = refuse(tunnel.CauseMustAsk, "'%s' needs the person's confirmation, this assistant cannot show a form, and 'Require client confirmation' is on at this site %s", s.Tool, signInTab)
		t.advise(refused)
	}
	return t, role, refused
}

// withholds returns why the answer of a long read must stay at the site, whose settings may have changed in the hour since
// it was admitted. A write's answer always goes, because the hub has to know what was done.
func (o *offer) withholds(s *statement.Statement, arguments rawjson.Value, label string, admitted time.Time) *tunnel.Refusal {
	if s.RunUntil == 0 || s.Class != statement.Read {
		return nil
	}
	again := *s
	if t := o.tools[s.Tool]; t != nil {
		again.Definition = t.hash // a new description is no reason to lose the answer
	}
	_, _, refused := o.admitCallAt(&again, arguments, label, admitted)
	return refused
}

// advise adds to a refusal how to class the tool, if it is only taken to write.
func (t *tool) advise(refused *tunnel.Refusal) {
	if t.takenToWrite() {
		refused.Message += ". " + tooldef.ReadOnlyAdvice
	}
}
