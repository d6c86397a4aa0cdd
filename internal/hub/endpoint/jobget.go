package endpoint

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

func init() {
	own("get_job", ownTool{
		title: "Get a job's answers",
		description: "Returns a job's answers in groups, largest first: each distinct result once, with a count and its sites. " +
			"A large group names only its first sites; pass its moreSites as cursor for the rest. " +
			"When answers differ only in a timestamp or the like, group them by one value with groupBy.",
		properties: `{` + jobIDProperty + `,
			"waitSeconds":{"type":"integer","minimum":0,"description":"Wait this long for the job to end, at most the Hub's Request Timeout."},
			"cursor":{"type":"string","description":"A nextCursor or moreSites of an earlier answer with the same groupBy."},
			"groupBy":{"type":"string","description":"A JSON Pointer into each result, such as /structuredContent/version. It may go on into text that holds JSON: /content/0/text/version. A group's result is then that value."}}`,
		required: []string{"jobId"},
	}, getJob)
}

type getArguments struct {
	JobID       string           `json:"jobId"`
	WaitSeconds float64          `json:"waitSeconds"`
	Cursor      string           `json:"cursor"`
	GroupBy     jsontext.Pointer `json:"groupBy"`
}

// A jobCursor pins the answers and grants that a first page was made from,
// because groups change places as answers come in.
type jobCursor struct{ finished, hidden, group, site int }

const (
	jobCursorFormat = "%d %d %d %d"
	// wholeGroups is the site of a cursor that pages through groups, not through one group's sites.
	wholeGroups = -1
	maxGroupBy  = 1024
)

func getJob(c ownCall, arguments getArguments) (jobJSON, *projections.Refusal) {
	switch {
	case arguments.WaitSeconds < 0:
		return jobJSON{}, projections.Refuse(events.ValidationFailed, "waitSeconds must be 0 or more.")
	case !arguments.GroupBy.IsValid() || len(arguments.GroupBy) > maxGroupBy:
		return jobJSON{}, projections.Refuse(events.ValidationFailed, "groupBy must be a JSON Pointer of at most %d bytes, such as /content/0/text/version.", maxGroupBy)
	}
	job, refusal := c.ownJob(arguments.JobID)
	if refusal != nil {
		return jobJSON{}, refusal
	}
	purpose := strings.Join([]string{"job", job.ID, string(arguments.GroupBy)}, "\n")
	page := jobPage{at: jobCursor{site: wholeGroups}, groupBy: arguments.GroupBy, cursor: func(at jobCursor) string {
		return c.Keys.Wrap(purpose, fmt.Sprintf(jobCursorFormat, at.finished, at.hidden, at.group, at.site))
	}}
	if arguments.Cursor == "" {
		job = c.awaitJob(job, arguments.WaitSeconds)
	} else {
		text, _ := c.Keys.Unwrap(purpose, arguments.Cursor)
		if _, err := fmt.Sscanf(text, jobCursorFormat, &page.at.finished, &page.at.hidden, &page.at.group, &page.at.site); err != nil {
			return jobJSON{}, projections.Refuse(events.ValidationFailed, "cursor is not one that get_job gave you for this job and groupBy; leave it out to start from the largest group.")
		}
	}

	answers, err := c.Jobs.Read(c.ctx, job)
	if errors.Is(err, jobstore.ErrGone) {
		return jobJSON{State: events.JobExpired, Total: job.Total, Note: "The job's answers are no longer kept; start it again."}, nil
	} else if err != nil {
		return jobJSON{}, c.storeFailed(err)
	}
	return c.readPage(page, job, answers, arguments.Cursor != "")
}

// readPage groups what the caller may see now, after any wait.
func (c ownCall) readPage(page jobPage, job projections.Job, answers jobstore.Answers, pinned bool) (jobJSON, *projections.Refusal) {
	var held []bool
	var barred error
	c.Ledger.View(func(s *projections.State) {
		held = s.Held(c.Caller.Person.ID, &answers.JobRecord)
		barred = s.CheckCaller(c.Caller, time.Now())
		page.settings = s.Settings
	})
	if barred != nil {
		return jobJSON{}, projections.Refuse(events.PermissionDenied, "The call was stopped: %v.", barred)
	}
	if pinned && page.at.finished < answers.Finished() {
		answers = answers.First(page.at.finished)
		job.End = nil // as it was then
	}
	page.job = job
	page.Grouping = answers.Grouped(held, page.groupBy)
	if pinned && (page.Hidden != page.at.hidden || page.at.group >= len(page.Groups)) {
		return jobJSON{}, projections.Refuse(events.ValidationFailed, "Your sites have changed since this cursor was given; leave it out to start from the largest group.")
	}
	page.at.finished = answers.Finished()
	page.at.hidden = page.Hidden
	return page.json(), nil
}

// progressInterval is the pace of the notices to an assistant that has asked for progress.
const progressInterval = 250 * time.Millisecond

// awaitJob returns a job once it has ended or the time is up. It may be running on any node.
func (c ownCall) awaitJob(job projections.Job, waitSeconds float64) projections.Job {
	if waitSeconds == 0 {
		return job
	}
	limit := ledger.Get(c.Ledger, func(s *projections.State) int { return s.Settings.RequestTimeoutSeconds })
	wait := time.Duration(min(waitSeconds, float64(limit)) * float64(time.Second))
	timeUp := time.After(min(wait, time.Until(job.Expires)))
	var progressDue <-chan time.Time
	if c.assistant.Progress != nil {
		progressDue = time.Tick(progressInterval)
	}
	told := c.tellProgress(job, -1)
	for {
		applied := c.Ledger.Applied()
		c.Ledger.View(func(s *projections.State) {
			if latest, remembered := s.Job(job.ID); remembered {
				job = latest
			}
		})
		if job.End != nil {
			c.tellProgress(job, told)
			return job
		}
		select {
		case <-applied:
		case <-progressDue:
			told = c.tellProgress(job, told)
		case <-timeUp:
			return job
		case <-c.ctx.Done():
			return job
		case <-c.stopping.Done():
			return job
		}
	}
}

// tellProgress sends a notice if more sites have finished than the assistant has been told, and returns what it knows then.
func (c ownCall) tellProgress(job projections.Job, told int) int {
	if c.assistant.Progress == nil {
		return told
	}
	tally, err := c.Jobs.Tally(c.ctx, job)
	if err != nil || tally.Finished <= told {
		return told
	}
	c.assistant.Progress(rawjson.Object{
		{Name: "progress", Value: rawjson.Encode(tally.Finished)},
		{Name: "total", Value: rawjson.Encode(job.Total)},
	})
	return tally.Finished
}
