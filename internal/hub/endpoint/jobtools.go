package endpoint

import (
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const jobIDProperty = `"jobId":{"type":"string","description":"Of a job or a rollout."}`

func init() {
	own("list_jobs", ownTool{
		title:       "List jobs",
		description: "Lists your rollouts and unexpired jobs, newest first, with what each asked of which sites and how far it has come.",
		properties:  `{"cursor":{"type":"string","description":"The nextCursor of the previous page."}}`,
	}, listJobs)
	own("cancel_job", ownTool{
		title:       "Cancel a job",
		description: "Stops one of your jobs or rollouts. get_job still gives the answers that it has gathered.",
		properties:  `{` + jobIDProperty + `}`,
		required:    []string{"jobId"},
		changes:     true,
	}, cancelJob)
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
	JobID     string           `json:"jobId"`
	Rollout   bool             `json:"rollout,omitzero"`
	Tool      string           `json:"tool"`
	Arguments rawjson.Value    `json:"arguments"` // masked; the start of their text, if they are long
	Tag       string           `json:"tag"`
	Selection events.Selection `json:"selection"`
	State     events.JobState  `json:"state"`
	Total     int              `json:"total"`
	Finished  int              `json:"finished"`
	Started   time.Time        `json:"started"`
	Expires   time.Time        `json:"expires"`
}

const maxListedArguments = 300

func (c ownCall) listed(job projections.Job) (listedJob, *projections.Refusal) {
	tally, err := c.Jobs.Tally(c.ctx, job)
	if err != nil {
		return listedJob{}, c.storeFailed(err)
	}
	return listedAs(job, job.State(time.Now()), tally.Finished), nil
}

func listedAs(job projections.Job, state events.JobState, finished int) listedJob {
	arguments := rawjson.Value(job.Request.Arguments)
	if len(arguments) > maxListedArguments || !arguments.IsValid() {
		arguments = rawjson.String(rawjson.Prefix(job.Request.Arguments, maxListedArguments) + "…")
	}
	return listedJob{
		JobID: job.ID, Tool: job.Tool, Arguments: arguments, Tag: job.Request.Tag, Selection: job.Selected(),
		State: state, Total: job.Total, Finished: finished,
		Started: job.Started.Truncate(time.Second), Expires: job.Expires.Truncate(time.Second),
	}
}

const jobsPerPage = 50

type jobsArguments struct {
	Cursor string `json:"cursor"`
}

type jobsAnswer struct {
	NextCursor string      `json:"nextCursor,omitzero"`
	Jobs       []listedJob `json:"jobs"`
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
	listedRollouts := map[string]listedJob{}
	for _, rollout := range c.Rollouts.List(c.Caller.Person.ID) {
		listedRollouts[rollout.ID] = listedRollout(rollout)
		jobs = append(jobs, rollout.Job())
	}
	slices.SortFunc(jobs, func(a, b projections.Job) int { return strings.Compare(b.ID, a.ID) })
	for _, job := range slices.DeleteFunc(jobs, func(job projections.Job) bool { return ok && job.ID > from }) {
		if len(answer.Jobs) == jobsPerPage {
			answer.NextCursor = c.Keys.Wrap(purpose, job.ID)
			break
		}
		if listed, isRollout := listedRollouts[job.ID]; isRollout {
			answer.Jobs = append(answer.Jobs, listed)
			continue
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
	if c.ownRollout(arguments.JobID) != nil {
		rollout, refusal := c.Rollouts.Cancel(c.requester(), arguments.JobID)
		if refusal != nil {
			return listedJob{}, refusal
		}
		return listedRollout(rollout), nil
	}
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
