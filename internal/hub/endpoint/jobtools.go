package endpoint

import (
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

const jobIDProperty = `"jobId":{"type":"string","description":"From start_job or list_jobs."}`

func init() {
	own("start_job", ownTool{
		title: "Start a job",
		description: "Runs a tool that takes `tag` at every site that carries the tag, many at a time and in the background. " +
			"Use it in place of a tag call for more than a few dozen sites: get_job gives equal answers once, with a count.",
		properties: `{"tool":{"type":"string","description":"A site tool that takes tag."},
			"arguments":{"type":"object","description":"The tool's own arguments, without site or tag."},
			"tag":{"type":"string","description":"Run at every site that carries this tag. \"All sites\" reaches every site."},
			"concurrency":{"type":"integer","minimum":1,"maximum":256,"description":"Sites at a time: 64 by default."},
			"timeoutSeconds":{"type":"integer","minimum":1,"maximum":3600,"description":"How long each site may take, for a tool that needs more than a minute."},
			"expiresInSeconds":{"type":"integer","minimum":1,"maximum":86400,"description":"When the job and its answers expire: a day after its start by default."}}`,
		required: []string{"tool", "tag"},
	}, startJob)
	own("list_jobs", ownTool{
		title:       "List jobs",
		description: "Lists your jobs that have not expired, newest first, and how far each has come.",
		properties:  `{"cursor":{"type":"string","description":"The nextCursor of the previous page."}}`,
	}, listJobs)
	own("cancel_job", ownTool{
		title:       "Cancel a job",
		description: "Stops one of your jobs. get_job still gives the answers that it has gathered.",
		properties:  `{` + jobIDProperty + `}`,
		required:    []string{"jobId"},
		changes:     true,
	}, cancelJob)
}

type startArguments struct {
	Tool             string        `json:"tool"`
	Arguments        rawjson.Value `json:"arguments"`
	Tag              string        `json:"tag"`
	Concurrency      *int          `json:"concurrency"`
	ExpiresInSeconds *int          `json:"expiresInSeconds"`
	TimeoutSeconds   *int          `json:"timeoutSeconds"`
}

type startAnswer struct {
	JobID string `json:"jobId"`
	Total int    `json:"total"`
	Note  string `json:"note,omitzero"`
}

func startJob(c ownCall, arguments startArguments) (startAnswer, *projections.Refusal) {
	call := projections.Call{Caller: c.Caller, Tool: arguments.Tool}
	if !rawjson.IsAbsent(arguments.Arguments) {
		var err error
		if call.Arguments, err = rawjson.ParseObject(arguments.Arguments); err != nil {
			return startAnswer{}, projections.Unsent(events.ValidationFailed, "arguments must be a JSON object.")
		}
	}
	call = c.resolve(call)
	if _, isOwn := ownTools[call.Tool]; isOwn {
		return startAnswer{}, projections.Unsent(events.ValidationFailed, "%s is answered by the Hub itself; a job runs a site tool that takes tag.", call.Tool)
	}
	workers, refusal := within("concurrency", arguments.Concurrency, projections.DefaultJobWorkers, projections.MaxJobWorkers)
	if refusal != nil {
		return startAnswer{}, refusal
	}
	const day = int(projections.JobLife / time.Second)
	life, refusal := within("expiresInSeconds", arguments.ExpiresInSeconds, day, day)
	if refusal != nil {
		return startAnswer{}, refusal
	}
	call.TimeoutSeconds, refusal = within("timeoutSeconds", arguments.TimeoutSeconds, 0, int(statement.LongestCall/time.Second))
	if refusal != nil {
		return startAnswer{}, refusal
	}
	plan, refusal := ledger.Get2(c.Ledger, func(s *projections.State) (projections.JobPlan, *projections.Refusal) {
		return s.PlanJob(call, arguments.Tag, c.Ledger.Tools(s, c.Caller.Person.ID).List, time.Now())
	})
	if refusal != nil {
		return startAnswer{}, refusal
	}

	asked := c.Calls.Begin(call) // as the log shows the tool's own arguments
	asked.ID, asked.Request.Tag = c.entry.ID, plan.Tag
	asked.Request.Role, asked.Request.DirectoryRevision = c.entry.Request.Role, c.entry.Request.DirectoryRevision
	refusal, err := c.Jobs.Start(events.JobStarted{
		Call: asked.Call, Request: asked.Request, Token: c.Caller.Token, Total: len(plan.Sites), Concurrency: workers, LifeSeconds: life, Run: c.Run,
	}, projections.JobRecord{Arguments: call.Arguments.JSON(), Meta: c.assistant.Meta, Sites: plan.Sites})
	if err != nil {
		c.Logger.Error("a job could not be started", "job", asked.ID, "error", err)
		refusal = projections.Refuse(events.InternalError, "The Hub cannot write its event log; list_jobs will show whether the job started.")
	}
	return startAnswer{asked.ID, len(plan.Sites), plan.Note}, refusal
}

// within returns an optional argument that must be 1 to most.
func within(name string, given *int, byDefault, most int) (int, *projections.Refusal) {
	if given == nil {
		return byDefault, nil
	} else if *given < 1 || *given > most {
		return 0, projections.Unsent(events.ValidationFailed, "%s must be 1 to %d.", name, most)
	}
	return *given, nil
}

// ownJob finds one of the caller's jobs. Another person's looks like none.
func (c ownCall) ownJob(id string) (projections.Job, *projections.Refusal) {
	job, _, err := c.Jobs.Find(projections.Key(id))
	if err != nil {
		return job, c.storeFailed(err)
	} else if job.Person.ID != c.Caller.Person.ID {
		return job, projections.Refuse(events.NotFound, "None of your jobs has this id, or it has expired; list_jobs gives your jobs.")
	}
	return job, nil
}

func (c ownCall) storeFailed(err error) *projections.Refusal {
	if c.ctx.Err() != nil {
		return projections.Refuse(events.OperationRefused, "The call was cancelled.")
	}
	c.Logger.Error("the store failed a job tool", "tool", c.Tool, "error", err)
	return projections.Refuse(events.InternalError, "The Hub cannot reach its event log.")
}

type listedJob struct {
	JobID    string          `json:"jobId"`
	Tool     string          `json:"tool"`
	Tag      string          `json:"tag"`
	State    events.JobState `json:"state"`
	Total    int             `json:"total"`
	Finished int             `json:"finished"`
	Started  time.Time       `json:"started"`
	Expires  time.Time       `json:"expires"`
}

func (c ownCall) listed(job projections.Job) (listedJob, *projections.Refusal) {
	tally, err := c.Jobs.Tally(c.ctx, job)
	if err != nil {
		return listedJob{}, c.storeFailed(err)
	}
	return listedJob{
		job.ID, job.Tool, job.Request.Tag, job.State(time.Now()), job.Total, tally.Finished,
		job.Started.Truncate(time.Second), job.Expires.Truncate(time.Second),
	}, nil
}

const jobsPerPage = 50

type jobsArguments struct {
	Cursor string `json:"cursor"`
}

type jobsAnswer struct {
	Jobs       []listedJob `json:"jobs"`
	NextCursor string      `json:"nextCursor,omitzero"`
}

func listJobs(c ownCall, arguments jobsArguments) (answer jobsAnswer, _ *projections.Refusal) {
	purpose := "jobs\n" + c.Caller.Person.ID
	from, ok := c.Keys.Unwrap(purpose, arguments.Cursor)
	if arguments.Cursor != "" && !ok {
		return answer, projections.Refuse(events.ValidationFailed, "cursor is not a nextCursor that list_jobs gave you; leave it out to start from the newest job.")
	}
	if err := c.Ledger.CatchUp(); err != nil {
		return answer, c.storeFailed(err)
	}
	jobs := ledger.Get(c.Ledger, func(s *projections.State) []projections.Job { return s.Jobs(c.Caller.Person.ID, time.Now()) })
	for _, job := range slices.DeleteFunc(jobs, func(job projections.Job) bool { return ok && job.ID > from }) {
		if len(answer.Jobs) == jobsPerPage {
			answer.NextCursor = c.Keys.Wrap(purpose, job.ID)
			break
		}
		listed, refusal := c.listed(job)
		if refusal != nil {
			return answer, refusal
		}
		answer.Jobs = append(answer.Jobs, listed)
	}
	return answer, nil
}

type cancelArguments struct {
	JobID string `json:"jobId"`
}

func cancelJob(c ownCall, arguments cancelArguments) (listedJob, *projections.Refusal) {
	job, refusal := c.ownJob(arguments.JobID)
	if refusal != nil {
		return listedJob{}, refusal
	}
	if err := c.Jobs.End(c.ctx, job, c.Caller.Cause(), events.JobCancelled, ""); err != nil {
		return listedJob{}, c.storeFailed(err)
	}
	job, _ = ledger.Get2(c.Ledger, func(s *projections.State) (projections.Job, bool) { return s.Job(job.ID) })
	return c.listed(job)
}
