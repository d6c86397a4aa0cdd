package projections

import (
	"fmt"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// Refusal is why a call has no answer from its tool.
type Refusal struct {
	Code       events.Code
	Message    string
	MayHaveRun bool
	// Detail is what a site's server said. It may repeat the arguments, so it
	// goes to the assistant and not into the log.
	Detail string
	// ServerError is the JSON-RPC error that Detail comes from, if any. It stays out of the log too.
	ServerError *ServerError
	// Cause is what a program goes by, so that the words can change. It is
	// empty for a refusal that no program needs to tell from another.
	Cause Cause
	// Reason is the cause as a phrase, for a listing or another sentence.
	Reason string
	// Approval is the request for approval that the call waits for, or that was denied.
	Approval *ApprovalNotice
}

// ServerError is a JSON-RPC error as a site's server sent it.
type ServerError struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Data    rawjson.Value `json:"data,omitzero"`
}

// Cause tells refusals apart.
type Cause string

// The causes of the hub's own refusals.
const (
	CauseUnknownEvent    Cause = "unknown event"
	CauseToken           Cause = "token"
	CausePersonDisabled  Cause = "person disabled"
	CauseLockdown        Cause = "lockdown"
	CauseNoGrant         Cause = "no grant"
	CauseSiteDisabled    Cause = "site disabled"
	CauseNoReport        Cause = "no report"
	CauseUseHubOff       Cause = "use hub off"
	CauseOldVersion      Cause = "old version"
	CauseCallsOff        Cause = "calls off"
	CauseNoRole          Cause = "no role"
	CauseRoleNotMapped   Cause = "role not mapped"
	CauseCloned          Cause = "cloned"
	CauseServersDown     Cause = "servers down"
	CauseNoTool          Cause = "no tool"
	CauseToolNotApproved Cause = "tool not approved"
	CauseReadOnlyAccess  Cause = "read-only access"
	CauseNotARead        Cause = "not a read"
	CauseOneSiteOnly     Cause = "one site only"
	CauseGivenTwice      Cause = "argument given twice"
	CauseRule            Cause = "rule"
	CauseNeedsApproval   Cause = "needs approval"
	CausePaused          Cause = "paused"
	CauseNotConnected    Cause = "not connected"
	CauseRoleChanged     Cause = "role changed"
)

func (r *Refusal) reason(reason string) *Refusal {
	r.Reason = reason
	return r
}

func (r *Refusal) because(cause Cause, reason string) *Refusal {
	r.Cause = cause
	return r.reason(reason)
}

// Stopping rewords a refusal of Authorize for a call that is under way, of
// which it can no longer be said that nothing was sent. what names the call's sites.
func (r *Refusal) Stopping(what string) *Refusal {
	reason := r.Reason
	if r.Cause == CauseNoGrant {
		reason = "your role does not hold the MCP grant there"
	}
	return Refuse(r.Code, "The call to %s was stopped: %s.", what, reason).because(r.Cause, r.Reason)
}

// Refuse returns a refusal of a call that did not run.
func Refuse(code events.Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// NothingSent ends the message of a call that certainly never left the hub.
const NothingSent = " Nothing was sent."

// Unsent is Refuse for a call that certainly never left the hub, and says so.
func Unsent(code events.Code, format string, args ...any) *Refusal {
	return Refuse(code, format+NothingSent, args...)
}

// NotConnected refuses a call to a site that has no tunnel.
func NotConnected(label string) *Refusal {
	refusal := Unsent(events.OperationRefused, "Site '%s' is not connected to the Hub.", label)
	return refusal.because(CauseNotConnected, "it is not connected")
}

// noSuchSite is the same whether the site is missing or only not granted.
func noSuchSite(label string) *Refusal {
	return Unsent(events.NotFound, "No site has the label '%s', or your role does not hold the MCP grant there; list_sites gives your sites.", Clip(label))
}

func noSuchTag(name string) *Refusal {
	return Unsent(events.NotFound, "No tag has the name '%s'; list_sites gives the tags of your sites.", Clip(name))
}

// Clip shortens a name that a caller sent, for a message or an event.
func Clip(name string) string { return rawjson.Prefix(name, 128) }

// Text is the whole message for the assistant that made the call with an id.
func (r *Refusal) Text(callID string) string {
	text := r.Message
	if r.Detail != "" {
		text += " (" + r.Detail + ")"
	}
	if r.MayHaveRun {
		text += " The call may still have run at the site, so check before trying it again: get_call with callId " + callID + " tells what the Hub knows."
	}
	return text
}
