package endpoint

import (
	"errors"
	"fmt"
	"slices"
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

// A jobCursor pins the visits and grants that a first page was made from,
// because groups change places as answers come in.
type jobCursor struct{ visits, hidden, group, site int }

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
		return c.Keys.Wrap(purpose, fmt.Sprintf(jobCursorFormat, at.visits, at.hidden, at.group, at.site))
	}}
	if arguments.Cursor == "" {
		job = c.awaitJob(job, arguments.WaitSeconds)
	} else {
		text, _ := c.Keys.Unwrap(purpose, arguments.Cursor)
		if _, err := fmt.Sscanf(text, jobCursorFormat, &page.at.visits, &page.at.hidden, &page.at.group, &page.at.site); err != nil {
			return jobJSON{}, projections.Refuse(events.ValidationFailed, "cursor is not one that get_job gave you for this job and groupBy; leave it out to start from the largest group.")
		}
	}

	sheet, release, err := c.Actors.Jobs().Read(c.ctx, job)
	defer release()
	if errors.Is(err, jobstore.ErrGone) || job.State(time.Now()) == events.JobExpired {
		return jobJSON{State: events.JobExpired, Total: job.Total, Note: "The job's answers are no longer kept; start it again."}, nil
	} else if err != nil {
		return jobJSON{}, c.storeFailed(err)
	}
	return c.readPage(page, job, sheet, arguments.Cursor != "")
}

// readPage groups what the caller may see now, after any wait.
func (c ownCall) readPage(page jobPage, job projections.Job, sheet *projections.Sheet, pinned bool) (jobJSON, *projections.Refusal) {
	var held []bool
	var barred error
	c.Ledger.View(func(s *projections.State) {
		held, barred, page.settings = s.Held(c.Caller.Person.ID, sheet), s.CheckCaller(c.Caller, time.Now()), s.Settings
	})
	if barred != nil {
		return jobJSON{}, projections.Refuse(events.PermissionDenied, "The call was stopped: %v.", barred)
	}
	if pinned && page.at.visits < len(sheet.Visits) {
		sheet.Visits, job.End = sheet.Visits[:page.at.visits], nil // as it was then
	}
	hidden := len(slices.DeleteFunc(slices.Clone(sheet.Visits), func(v projections.Visit) bool { return held[v.Site] }))
	page.job, page.groups = job, sheet.Groups(held, page.groupBy)
	if pinned && (hidden != page.at.hidden || page.at.group >= len(page.groups)) {
		return jobJSON{}, projections.Refuse(events.ValidationFailed, "Your sites have changed since this cursor was given; leave it out to start from the largest group.")
	}
	page.at.visits, page.at.hidden = len(sheet.Visits), hidden
	return page.json(), nil
}

const (
	// endInterval is how often a wait looks at the state, and progressInterval at the store.
	endInterval      = 25 * time.Millisecond
	progressInterval = 250 * time.Millisecond
)

// awaitJob returns a job once it has ended or the time is up. It may be running on any node.
func (c ownCall) awaitJob(job projections.Job, waitSeconds float64) projections.Job {
	limit := ledger.Get(c.Ledger, func(s *projections.State) int { return s.Settings.RequestTimeoutSeconds })
	timeUp := time.After(time.Duration(min(waitSeconds, float64(limit)) * float64(time.Second)))
	told := -1
	tell := func() {
		if c.assistant.Progress == nil || waitSeconds == 0 {
			return
		}
		if tally, err := c.Actors.Jobs().Tally(c.ctx, job); err == nil && tally.Finished > told {
			told = tally.Finished
			c.assistant.Progress(rawjson.Object{{Name: "progress", Value: rawjson.Encode(told)}, {Name: "total", Value: rawjson.Encode(job.Total)}})
		}
	}
	tell()
	for ends, progress := time.Tick(endInterval), time.Tick(progressInterval); job.State(time.Now()) == events.JobRunning; {
		select {
		case <-ends:
			job, _ = ledger.Get2(c.Ledger, func(s *projections.State) (projections.Job, bool) { return s.Job(job.ID) })
		case <-progress:
			tell()
		case <-timeUp:
			return job
		case <-c.ctx.Done():
			return job
		case <-c.stopping.Done():
			return job
		}
	}
	tell()
	return job
}
