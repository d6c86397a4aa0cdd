// Package approval has a second person approve one exact call, job or rollout.
//
// Whoever is about to send something that meets a rule with effect: approve goes through these steps:
//
//  1. Needed finds the sites where a rule asks, and whose approval it asks for. A Permit says the same of one site.
//  2. Obtain returns the approval, or a refusal that opens a request, joins one or tells of a denial.
//  3. Use spends it, just before anything is sent. Return gives it back if nothing was.
//  4. Each call carries it as projections.Call.Approved, and Authorize judges it again at each site.
//
// An approver decides through manage.DecideApproval.
package approval

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Desk is the requests for approval of one hub, as one node reaches them.
type Desk struct {
	ledger *ledger.Ledger
	keys   *keyring.Ring
	hubURL string
	logger *slog.Logger
	// opening has new requests take turns, so that racing repeats store their arguments once.
	opening sync.Mutex
}

// New returns the Desk of a ledger. People reach the hub at hubURL.
func New(l *ledger.Ledger, keys *keyring.Ring, hubURL string, logger *slog.Logger) *Desk {
	return &Desk{ledger: l, keys: keys, hubURL: hubURL, logger: logger}
}

// A Need is what rules ask for.
type Need struct {
	Approvers string // a Hub role, or "" if no rule asks
	// Ruling is that of the first site where one does.
	Ruling events.Ruling
	// Definitions has the sites where a rule asks, by identifier, and the tool's definition at each.
	Definitions map[string]string
}

// NeedOf returns the Need of a call that Authorize refused with CauseNeedsApproval.
func NeedOf(permit projections.Permit) Need {
	definitions := map[string]string{permit.Site.ID: permit.Tool.Definition}
	return Need{Approvers: permit.Ruling.Approvers, Ruling: permit.Ruling.Ruling, Definitions: definitions}
}

// Needed judges a request at each of some sites, and returns what their rules ask for.
func (d *Desk) Needed(ctx context.Context, request projections.Request, labels []string) (Need, *projections.Refusal) {
	if !ledger.Get(d.ledger, func(s *projections.State) bool { return s.RoleOf(request.Caller.Person.ID).AsksForApproval() }) {
		return Need{}, nil
	}
	var need Need
	request.Time = time.Now()
	var first string
	for _, label := range labels {
		if ctx.Err() != nil {
			return Need{}, projections.Unsent(events.OperationRefused, "The call was cancelled.")
		}
		request.Site = label
		permit, refusal := d.ledger.Authorize(request)
		if refusal == nil || refusal.Cause != projections.CauseNeedsApproval {
			continue
		}
		if need.Approvers == "" {
			need = NeedOf(permit)
			first = label
		}
		if projections.Key(need.Approvers) != projections.Key(permit.Ruling.Approvers) {
			const message = "Site '%s' needs the approval of the role '%s', and site '%s' that of '%s'. Ask for each role's sites separately."
			return Need{}, projections.Unsent(events.PermissionDenied, message, first, need.Approvers, label, permit.Ruling.Approvers)
		}
		need.Definitions[permit.Site.ID] = permit.Tool.Definition
	}
	return need, nil
}

// A Subject is what is to be approved. An approval holds only for a subject with
// the same kind, person, tool, approvers, definitions, Arguments, Plan and Sites.
type Subject struct {
	Need
	Kind   events.ApprovalKind
	Caller projections.Caller
	// Call and Request are as the log shows them. A new request takes the Call's id.
	Call    events.Call
	Request events.Request
	// Arguments are the tool's own, whole.
	Arguments rawjson.Value
	// Plan is whatever else the approver is shown and agrees to, as JSON. It may be nil.
	Plan rawjson.Value
	// Sites are the identifiers of all the sites of a job or rollout, in order, whether or not a rule asks there.
	Sites []string
}

// binding is keyed, because the log holds it and the arguments may hold a secret that could be guessed.
func (s Subject) binding(keys *keyring.Ring) string {
	bound := rawjson.Object{
		{Name: "kind", Value: rawjson.String(string(s.Kind))},
		{Name: "person", Value: rawjson.String(s.Caller.Person.ID)},
		{Name: "tool", Value: rawjson.String(s.Call.Tool)},
		{Name: "approvers", Value: rawjson.String(projections.Key(s.Approvers))},
		{Name: "definitions", Value: rawjson.Encode(s.Definitions)},
		{Name: "sites", Value: rawjson.Encode(s.Sites)},
		{Name: "arguments", Value: rawjson.Canonical(s.Arguments)},
	}
	if s.Plan != nil {
		bound = bound.With("plan", rawjson.Canonical(s.Plan))
	}
	return keys.MAC("approval", bound.JSON())
}

func (s Subject) check() *projections.Refusal {
	if len(s.Definitions) > projections.MaxApprovalSites {
		const message = "This needs a second person's approval at %d sites, past the limit of %d for one request; choose fewer."
		return projections.Unsent(events.ValidationFailed, message, len(s.Definitions), projections.MaxApprovalSites)
	}
	// The approver could not know how a server reads these, and two that differ could have one binding.
	if !s.Arguments.IsValid() || s.Plan != nil && !s.Plan.IsValid() {
		const message = "This needs a second person's approval, so its arguments must name each member once, and be valid Unicode."
		return projections.Unsent(events.ValidationFailed, message)
	}
	return nil
}

// Obtain returns the approval of a subject, which it does not spend. Without one it opens
// a request, unless the subject has one, and returns a refusal that says what to do.
func (d *Desk) Obtain(subject Subject) (*projections.Approved, *projections.Refusal) {
	if refusal := subject.check(); refusal != nil {
		return nil, refusal
	}
	if err := d.ledger.Refresh(); err != nil { // another node may have only just taken the decision
		return nil, d.unwritable(err)
	}
	binding := subject.binding(d.keys)
	request, found, refusal := d.find(subject, binding)
	if !found && refusal == nil {
		request, refusal = d.open(subject, binding)
	}
	if refusal != nil {
		return nil, refusal
	}
	if request.Decision != nil && request.Decision.Approved {
		return &projections.Approved{Approval: request.Approval(), Definitions: subject.Definitions}, nil
	}
	return nil, d.refusalOf(request, subject.Ruling.Rule)
}

// lookUp returns the request that a subject joins or, if there is none, why it may not open one.
func lookUp(s *projections.State, subject Subject, binding string) (projections.ApprovalRequest, bool, *projections.Refusal) {
	now := time.Now()
	if request, found := s.ApprovalFor(binding, now); found {
		return request, true, nil
	}
	return projections.ApprovalRequest{}, false, s.RoomForApproval(subject.Caller.Person.ID, now)
}

func (d *Desk) find(subject Subject, binding string) (request projections.ApprovalRequest, found bool, refusal *projections.Refusal) {
	d.ledger.View(func(s *projections.State) { request, found, refusal = lookUp(s, subject, binding) })
	return request, found, refusal
}

// open stores what the approver will read, and then logs the request unless another node just has.
func (d *Desk) open(subject Subject, binding string) (projections.ApprovalRequest, *projections.Refusal) {
	d.opening.Lock()
	defer d.opening.Unlock()
	request, found, refusal := d.find(subject, binding)
	if found || refusal != nil {
		return request, refusal
	}
	if err := d.storeText(subject); err != nil {
		return request, d.unwritable(err)
	}

	asked := events.ApprovalAsked{
		Call: subject.Call, Kind: subject.Kind, Request: subject.Request, Approvers: subject.Approvers,
		Sites: slices.Sorted(maps.Keys(subject.Definitions)), Binding: binding,
		Expires: projections.ApprovalEnd(time.Now()),
	}
	asked.Request.Ruling = subject.Ruling
	_, err := d.ledger.Change(events.Approvals, subject.Caller.Cause(), func(s *projections.State) ([]events.Body, error) {
		request, found, refusal = lookUp(s, subject, binding)
		if found || refusal != nil {
			return nil, nil
		}
		request = projections.ApprovalRequest{ApprovalAsked: asked}
		return []events.Body{asked}, nil
	})
	if err != nil {
		return request, d.unwritable(err)
	}
	return request, refusal
}

// refusalOf tells of a request that waits or was denied. rule is the number of the one that asks for it now.
func (d *Desk) refusalOf(request projections.ApprovalRequest, rule int) *projections.Refusal {
	notice := projections.ApprovalNotice{
		ID: request.ID, URL: d.hubURL + "/console/approvals/" + request.ID, Expires: request.Expires, State: projections.ApprovalWaiting,
	}
	what := fmt.Sprintf("'%s' at site '%s'", request.Tool, request.Site.Name)
	if request.Kind != events.ApprovalOfCall {
		what = fmt.Sprintf("this %s of '%s'", request.Kind, request.Tool)
	}
	until := request.Expires.UTC().Format(time.RFC3339)

	var message string
	if denial := request.Decision; denial != nil {
		notice.State = projections.ApprovalDenied
		notice.Reason = denial.Reason
		const denied = "%s denied the request to run %s, with the reason %q. Tell the person, and do not repeat it: the denial holds until %s."
		message = fmt.Sprintf(denied, denial.Approver.Name, what, denial.Reason, until)
	} else {
		const waiting = "You may not run %s yet: rule %d of the role '%s' needs it approved by someone else, of the role '%s'. " +
			"Give the person this link to pass to an approver: %s (open until %s). " +
			"Once it is approved, repeat the same call with the same arguments. An assistant cannot approve it."
		message = fmt.Sprintf(waiting, what, rule, request.Request.Role, request.Approvers, notice.URL, until)
		message += ledger.Get(d.ledger, func(s *projections.State) string { return adviceOf(s.RoleOf(request.Person.ID), rule) })
		if !ledger.Get(d.ledger, func(s *projections.State) bool { return s.HasApprover(request.ApprovalAsked, time.Now()) }) {
			message += " At present nobody else has that role with the MCP grant there, so ask a Hub administrator."
		}
	}
	refusal := projections.Unsent(events.PermissionDenied, "%s", message)
	refusal.Cause = projections.CauseNeedsApproval
	refusal.Reason = "its request for approval is " + string(notice.State)
	refusal.Approval = &notice
	return refusal
}

// adviceOf returns a rule's own message as one more sentence. The role may have changed since the rule was judged.
func adviceOf(role *projections.Role, rule int) string {
	if role == nil || rule < 1 || rule > len(role.Rules) {
		return ""
	}
	advice := strings.TrimSpace(role.Rules[rule-1].Message)
	if advice == "" {
		return ""
	}
	return " " + strings.TrimSuffix(advice, ".") + "."
}

// Use spends an approval on a call, durably. Of any that try, on any nodes, one succeeds.
func (d *Desk) Use(approval events.Approval, caller projections.Caller, call events.Call) *projections.Refusal {
	var refusal *projections.Refusal
	_, err := d.ledger.Change(events.Approvals, caller.Cause(), func(s *projections.State) ([]events.Body, error) {
		refusal = usable(s, approval.ID, time.Now())
		if refusal != nil {
			return nil, nil
		}
		return []events.Body{events.ApprovalUsed{Call: call, Approval: approval}}, nil
	})
	if errors.Is(err, ledger.ErrLog) {
		d.Return(approval, caller, call) // the event may have been stored all the same
	}
	if err != nil {
		return d.unwritable(err)
	}
	return refusal
}

func usable(s *projections.State, id string, now time.Time) *projections.Refusal {
	request, _ := s.ApprovalRequest(id, now)
	switch state := s.ApprovalState(request, now); state {
	case projections.ApprovalApproved:
		return nil
	case projections.ApprovalUsed:
		const message = "An approval works once, and the call %s has just used this one. Repeat this call only to ask for another."
		return projections.Unsent(events.PermissionDenied, message, request.UsedBy)
	default:
		return projections.Unsent(events.PermissionDenied, "The approval has just %s. Repeat the call to ask again.", state)
	}
}

// Return gives back an approval that a call has used, if it is certain that nothing was sent.
// If that cannot be logged, the approval stays spent.
func (d *Desk) Return(approval events.Approval, caller projections.Caller, call events.Call) {
	_, err := d.ledger.Change(events.Approvals, caller.Cause(), func(s *projections.State) ([]events.Body, error) {
		if request, _ := s.ApprovalRequest(approval.ID, time.Now()); request.UsedBy != call.ID {
			return nil, nil
		}
		return []events.Body{events.ApprovalReturned{Call: call, Approval: approval}}, nil
	})
	if err != nil {
		d.logger.Error("an approval could not be given back", "approval", approval.ID, "error", err)
	}
}

func (d *Desk) unwritable(err error) *projections.Refusal {
	d.logger.Error("an approval could not be logged", "error", err)
	return projections.Unsent(events.InternalError, "The Hub cannot write its event log, so it takes no calls.")
}
