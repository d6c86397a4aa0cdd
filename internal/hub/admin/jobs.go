package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	jobquery "sitehub/internal/hub/query"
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
			request, err := QueryOf(r.URL.Query())
			if err != nil {
				return JobDetail{}, err
			}
			detail, err := a.Job(r.Context(), r.PathValue("id"), "", request) // answers are for tokens that open /mcp
			if request.Limit > 0 {
				detail.Rows = detail.Rows[:min(request.Limit, len(detail.Rows))]
			}
			return detail, err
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
	ID          string           `json:"id"`
	Person      string           `json:"person"`
	Tool        string           `json:"tool"`
	Arguments   string           `json:"arguments"` // masked, as in the log
	Tag         string           `json:"tag"`
	Selection   events.Selection `json:"selection"`
	State       events.JobState  `json:"state"`
	Reason      string           `json:"reason,omitzero"`
	Total       int              `json:"total"`
	Concurrency int              `json:"concurrency"`
	events.JobTally
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Expires time.Time `json:"expires"`
	// WaitsUntil is set for a job that waits for offline sites.
	WaitsUntil time.Time `json:"waitsUntil,omitzero"`
	// TimeoutSeconds is set for a job that gives each site its own time, in place of siteAnswerSeconds.
	TimeoutSeconds int `json:"timeoutSeconds,omitzero"`
}

// JobDetail adds what a query makes of a job's answers: by default its groups, largest first.
type JobDetail struct {
	JobView
	Own    bool        `json:"own"` // the viewer started it, and so sees its results
	Groups []GroupView `json:"groups"`

	Matched int             `json:"matched"`
	Skipped choose.Skipped  `json:"skipped,omitzero"`
	Rows    []jobquery.Row  `json:"rows,omitzero"`
	Stats   *jobquery.Stats `json:"stats,omitzero"`
	By      []jobquery.Set  `json:"by,omitzero"`
	// Result is all of it, for the console. It is nil if the answers have expired.
	Result *jobquery.Result `json:"-"`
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
		Selection: job.Selected(), TimeoutSeconds: job.Request.TimeoutSeconds,
	}
	if job.WaitForSitesSeconds > 0 {
		view.WaitsUntil = job.WaitsUntil()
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

// QueryOf reads a query from a URL's parameters, which have the names of get_job's arguments.
func QueryOf(parameters url.Values) (jobquery.Request, error) {
	get := func(name string) string { return strings.TrimSpace(parameters.Get(name)) }
	request := jobquery.Request{
		Filter: get("filter"), Value: get("value"), By: get("by"),
		GroupBy: jsontext.Pointer(get("groupBy")), Order: jobquery.Order(get("order")),
	}
	for _, pointer := range parameters["ignore"] {
		if pointer != "" {
			request.Ignore = append(request.Ignore, jsontext.Pointer(pointer))
		}
	}
	var badLimit, badStats, badDiff error
	request.Limit, badLimit = strconv.Atoi(cmp.Or(get("limit"), "0"))
	request.Stats, badStats = strconv.ParseBool(cmp.Or(get("stats"), "false"))
	request.Diff, badDiff = strconv.ParseBool(cmp.Or(get("diff"), "false"))
	if errors.Join(badLimit, badStats, badDiff) != nil {
		return jobquery.Request{}, invalid("limit must be a whole number, and stats and diff true or false")
	}
	return request, nil
}

// Refused gives a refusal of the job tools the status of its code.
func Refused(refusal *projections.Refusal) error {
	status := map[events.Code]int{
		events.ValidationFailed: http.StatusBadRequest,
		events.PermissionDenied: http.StatusForbidden,
		events.NotFound:         http.StatusNotFound,
		events.OperationRefused: http.StatusConflict,
	}[refusal.Code]
	return problem(cmp.Or(status, http.StatusServiceUnavailable), "%s", refusal.Text(""))
}

// Job returns a job's progress and the answer to a query. A console role gives no MCP
// grant, so only the person who started the job sees results and may compute over them.
func (a *Admin) Job(ctx context.Context, id, viewerID string, request jobquery.Request) (detail JobDetail, _ error) {
	q, refusal := jobquery.Compile(request)
	if refusal != nil {
		return detail, Refused(refusal)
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
	result, refusal := answers.Query(ctx, q, jobquery.Reader{PersonID: viewerID, Oversees: !detail.Own})
	if refusal != nil {
		return detail, Refused(refusal)
	}
	detail.Result = result
	detail.Matched = result.Matched
	detail.Skipped = result.Skipped
	detail.Rows = result.Rows
	detail.Stats = result.Stats
	detail.By = result.Sets
	for _, group := range result.Groups {
		view := GroupView{Outcome: group.Outcome, Count: group.Count, Sites: group.Sites, Result: group.Result, Message: group.Text()}
		detail.Groups = append(detail.Groups, view)
	}
	return detail, nil
}

// CancelJob cancels anyone's job, unless it has ended.
func (a *Admin) CancelJob(ctx context.Context, by events.Cause, id string) (JobView, error) {
	job, err := a.findJob(id)
	if err == nil {
		a.Actors.NoteJobCancel(ctx, by, job.ID)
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
