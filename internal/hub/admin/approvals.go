package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/legible"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// anyConsoleRole includes having none, since it is a Hub role that makes an approver.
var anyConsoleRole = []events.ConsoleRole{events.Operator, events.Auditor, ""}

// Reason is the body of a request that approves or denies.
type Reason struct {
	Reason string `json:"reason,omitzero"`
}

// ApprovalRoutes returns the handlers for requests for approval by their ServeMux pattern.
// They take an admin token, so that no token which an assistant holds can decide.
func (a *Admin) ApprovalRoutes() map[string]http.Handler {
	list := func(r Request) ([]ApprovalView, error) { return a.ApprovalsFor(r.Caller.Person), nil }
	show := func(r Request) (ApprovalDetail, error) {
		return a.ShowApproval(r.Context(), r.Caller.Person, r.PathValue("id"))
	}
	decide := func(approved bool) http.Handler {
		return Handle(a, func(r Request) (Changes, error) {
			body, err := Body[Reason](r.Request)
			if err != nil {
				return Changes{}, err
			}
			verdict := manage.Verdict{Request: r.PathValue("id"), Approver: r.Caller.Person, Approved: approved, Reason: body.Reason}
			return a.DecideApproval(r.Context(), r.Caller.Cause(), verdict)
		}, anyConsoleRole...)
	}
	return map[string]http.Handler{
		"GET /api/v1/approvals":               Handle(a, list, anyConsoleRole...),
		"GET /api/v1/approvals/{id}":          Handle(a, show, anyConsoleRole...),
		"POST /api/v1/approvals/{id}/approve": decide(true),
		"POST /api/v1/approvals/{id}/deny":    decide(false),
	}
}

// ApprovalView is a request for approval as one person sees it.
type ApprovalView struct {
	ID        string                    `json:"id"`
	Kind      events.ApprovalKind       `json:"kind"`
	State     projections.ApprovalState `json:"state"`
	Person    string                    `json:"person"`
	Role      string                    `json:"role"`
	Rule      int                       `json:"rule"`
	Tool      string                    `json:"tool"`
	Class     string                    `json:"class,omitzero"`
	Site      string                    `json:"site,omitzero"` // of a call
	SiteCount int                       `json:"siteCount"`
	Approvers string                    `json:"approvers"`
	Asked     time.Time                 `json:"asked"`
	Expires   time.Time                 `json:"expires"`
	DecidedBy string                    `json:"decidedBy,omitzero"`
	Reason    string                    `json:"reason,omitzero"`
	UsedBy    string                    `json:"usedBy,omitzero"` // the id of a call
	// MayDecide says that it waits for this person. WhyNot is set if it waits for someone else.
	MayDecide bool   `json:"mayDecide"`
	WhyNot    string `json:"whyNot,omitzero"`
}

// ApprovalDetail adds what is to run, and where.
type ApprovalDetail struct {
	ApprovalView
	approval.Text
	// Whole is false if the arguments are only what the log has of them, and there is no plan.
	Whole bool     `json:"whole"`
	Sites []string `json:"sites"` // the labels of those where a rule asks
}

func viewApproval(s *projections.State, viewer events.Ref, r projections.ApprovalRequest, now time.Time) ApprovalView {
	view := ApprovalView{
		ID: r.ID, Kind: r.Kind, State: s.ApprovalState(r, now), Person: r.Person.Name, Role: r.Request.Role, Rule: r.Request.Ruling.Rule,
		Tool: r.Tool, Class: r.Request.Class, Site: r.Site.Name, SiteCount: len(r.Sites), Approvers: r.Approvers,
		Asked: r.Asked, Expires: r.Expires, UsedBy: r.UsedBy,
	}
	if r.Decision != nil {
		view.DecidedBy = r.Decision.Approver.Name
		view.Reason = r.Decision.Reason
	} else if err := s.CheckApprover(viewer, r.ApprovalAsked, now); err != nil {
		view.WhyNot = err.Error()
	} else {
		view.MayDecide = true
	}
	return view
}

// ApprovalsFor lists the requests that a person may see, newest first.
func (a *Admin) ApprovalsFor(viewer events.Ref) (views []ApprovalView) {
	now := time.Now()
	a.Ledger.View(func(s *projections.State) {
		for _, request := range s.ApprovalRequests(now) {
			if s.SightOf(viewer, request, now) != projections.SeesNothing {
				views = append(views, viewApproval(s, viewer, request, now))
			}
		}
	})
	return views
}

// ShowApproval returns as much of a request as a person may see.
func (a *Admin) ShowApproval(ctx context.Context, viewer events.Ref, id string) (ApprovalDetail, error) {
	if a.Ledger.Refresh() != nil { // another node may have only just opened it
		return ApprovalDetail{}, errBehind
	}
	now := time.Now()
	detail, err := ledger.Get2(a.Ledger, func(s *projections.State) (ApprovalDetail, error) {
		request, err := manage.FindApproval(s, viewer, id, now)
		if err != nil {
			return ApprovalDetail{}, err
		}
		return ApprovalDetail{
			ApprovalView: viewApproval(s, viewer, request, now),
			Text:         approval.Text{Arguments: request.Request.Arguments},
			Whole:        s.SightOf(viewer, request, now) == projections.SeesAll,
			Sites:        labelsSeenBy(s, viewer, request.Sites),
		}, nil
	})
	if err != nil {
		return detail, err
	}
	if detail.Whole {
		text, err := a.Approvals.Text(ctx, detail.ID)
		if !errors.Is(err, approval.ErrGone) {
			detail.Text = text
			return detail, err
		}
	}
	detail.Whole = false
	detail.Arguments = legible.JSON(rawjson.Value(detail.Arguments))
	return detail, nil
}

// labelsSeenBy leaves out the sites that have been removed. To a person with no console role, so is one where they have lost the grant.
func labelsSeenBy(s *projections.State, viewer events.Ref, siteIDs []string) (labels []string) {
	seesEverySite := s.PersonByID(viewer.ID).Console != ""
	scope := s.ScopeOf(viewer.ID)
	for _, id := range siteIDs {
		site := s.SiteByID(id)
		if site != nil && (seesEverySite || scope.Has(site)) {
			labels = append(labels, site.Name)
		}
	}
	slices.Sort(labels)
	return labels
}

// DecideApproval approves or denies a request. Nobody approves what they could not have read.
func (a *Admin) DecideApproval(ctx context.Context, by events.Cause, verdict manage.Verdict) (Changes, error) {
	detail, err := a.ShowApproval(ctx, verdict.Approver, verdict.Request)
	if err != nil {
		return Changes{}, err
	}
	if verdict.Approved && detail.MayDecide && !detail.Whole {
		return Changes{}, problem(http.StatusConflict, "%v, so it can only be denied or left to expire", approval.ErrGone)
	}
	return a.Change(events.Approvals, by, manage.DecideApproval(verdict, time.Now()))
}
