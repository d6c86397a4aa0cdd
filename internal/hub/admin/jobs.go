package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// JobAndToolRoutes returns the handlers for jobs and the catalog by their ServeMux pattern.
func (a *Admin) JobAndToolRoutes() map[string]http.Handler {
	approval := Handle(a, func(r Request) (Changes, error) {
		return a.Change(events.Catalog, r.Caller.Cause(), manage.SetApproval(r.PathValue("id"), r.Method == http.MethodPut))
	})
	return map[string]http.Handler{
		"GET /api/v1/jobs": Handle(a, func(r Request) ([]JobView, error) { return a.Jobs(r.Context()) }, events.Operator, events.Auditor),
		"GET /api/v1/jobs/{id}": Handle(a, func(r Request) (JobDetail, error) {
			return a.Job(r.Context(), r.PathValue("id"), "", "") // answers are for tokens that open /mcp
		}, events.Operator, events.Auditor),
		"DELETE /api/v1/jobs/{id}": Handle(a, func(r Request) (JobView, error) {
			return a.CancelJob(r.Context(), r.Caller.Cause(), r.PathValue("id"))
		}, events.Operator),

		"GET /api/v1/tools":       Handle(a, func(Request) ([]ToolView, error) { return a.Tools(), nil }, events.Operator, events.Auditor),
		"GET /api/v1/tools/lists": Handle(a, func(Request) ([]ToolListView, error) { return a.ToolLists(), nil }, events.Operator, events.Auditor),
		// The name is not in the path, because ".." is a valid one.
		"GET /api/v1/tools/definitions":       Handle(a, func(r Request) (ToolDetail, error) { return a.Tool(r.FormValue("tool")) }, events.Operator, events.Auditor),
		"PUT /api/v1/tools/approvals/{id}":    approval,
		"DELETE /api/v1/tools/approvals/{id}": approval,
	}
}

// JobView is a job as the console and administrators see it.
type JobView struct {
	ID          string          `json:"id"`
	Person      string          `json:"person"`
	Tool        string          `json:"tool"`
	Arguments   string          `json:"arguments"` // masked, as in the log
	Tag         string          `json:"tag"`
	State       events.JobState `json:"state"`
	Reason      string          `json:"reason,omitzero"`
	Total       int             `json:"total"`
	Concurrency int             `json:"concurrency"`
	events.JobTally
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Expires time.Time `json:"expires"`
}

// JobDetail adds a job's groups, largest first.
type JobDetail struct {
	JobView
	Own    bool        `json:"own"` // the viewer started it, and so sees its results
	Groups []GroupView `json:"groups"`
}

// GroupView is the sites of a job that came to the same thing.
type GroupView struct {
	Outcome events.Outcome `json:"outcome"`
	Count   int            `json:"count"`
	Sites   []string       `json:"sites"`
	Result  rawjson.Value  `json:"result,omitzero"`
	Message string         `json:"message,omitzero"`
}

func (a *Admin) viewJob(ctx context.Context, job projections.Job) (JobView, error) {
	tally, err := a.JobStore.Tally(ctx, job)
	view := JobView{
		ID: job.ID, Person: job.Person.Name, Tool: job.Tool, Arguments: job.Request.Arguments, Tag: job.Request.Tag, State: job.State(time.Now()),
		Total: job.Total, Concurrency: job.Concurrency, JobTally: tally, Started: job.Started, Ended: job.Ended, Expires: job.Expires,
	}
	if job.End != nil {
		view.Reason = job.End.Reason
	}
	return view, err
}

// Jobs lists everyone's jobs that have not expired, newest first.
func (a *Admin) Jobs(ctx context.Context) (views []JobView, _ error) {
	for _, job := range ledger.Get(a.Ledger, func(s *projections.State) []projections.Job { return s.Jobs("", time.Now()) }) {
		view, err := a.viewJob(ctx, job)
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

func (a *Admin) findJob(id string) (projections.Job, error) {
	job, found, err := a.JobStore.Find(projections.Key(id))
	if err == nil && !found {
		err = missing("job", id)
	}
	return job, err
}

// Job returns a job's progress and groups. A console role gives no MCP grant,
// so only the person who started the job sees results and may group by one.
func (a *Admin) Job(ctx context.Context, id, viewerID, groupBy string) (detail JobDetail, _ error) {
	if !jsontext.Pointer(groupBy).IsValid() {
		return detail, invalid("%.100q is not a JSON Pointer, such as /content/0/text/version", groupBy)
	}
	job, err := a.findJob(id)
	if err != nil {
		return detail, err
	}
	detail.Own = job.Person.ID == viewerID
	if detail.JobView, err = a.viewJob(ctx, job); err != nil || detail.State == events.JobExpired {
		return detail, err
	}
	answers, err := a.JobStore.Read(ctx, job)
	if errors.Is(err, jobstore.ErrGone) {
		detail.State = events.JobExpired
		return detail, nil
	} else if err != nil {
		return detail, err
	}
	held := slices.Repeat([]bool{true}, len(answers.Sites))
	if detail.Own {
		held = ledger.Get(a.Ledger, func(s *projections.State) []bool { return s.Held(viewerID, &answers.JobRecord) })
	} else {
		groupBy = ""
	}
	for _, group := range answers.Grouped(held, jsontext.Pointer(groupBy)).Groups {
		view := GroupView{Outcome: group.Outcome, Count: group.Count, Sites: group.Sites, Message: group.Message}
		if detail.Own {
			view.Result, view.Message = group.Result, group.Text()
		}
		detail.Groups = append(detail.Groups, view)
	}
	return detail, nil
}

// CancelJob cancels anyone's job, unless it has ended.
func (a *Admin) CancelJob(ctx context.Context, by events.Cause, id string) (JobView, error) {
	job, err := a.findJob(id)
	if err == nil {
		err = a.JobStore.End(ctx, job, by, events.JobCancelled, jobstore.CancelledByOperator)
	}
	if err == nil {
		job, err = a.findJob(id)
	}
	if err != nil {
		return JobView{}, err
	}
	return a.viewJob(ctx, job)
}
