package endpoint

import (
	"errors"
	"fmt"
	"math"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/query"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

func init() {
	own("get_job", ownTool{
		title: "Get a job's answers",
		description: "Gives a job's answers in groups, each distinct one once with its sites, or computes over them exactly. " +
			"It calls no site, so ask again freely. Expressions are CEL over data (structuredContent, else the text read as JSON), text, " +
			"result, outcome (done, error, refused, failed, not permitted) and site (label, tags, attributes). " +
			"matched is how many sites passed. skipped had no such value: say so, since they are not all-clear.",
		properties: `{` + jobIDProperty + `,
			"waitSeconds":{"type":"integer","minimum":0,"description":"Wait this long for the job to end, at most the Hub's Request Timeout."},
			"filter":{"type":"string","description":"Keeps the answers where it is true: data.disk.used / data.disk.total > 0.9"},
			"value":{"type":"string","description":"What to group, order or sum: data.sales.total, version(data.firmware), double(text.find(\"load ([0-9.]+)\"))"},
			"order":{"type":"string","enum":["asc","desc"],"description":"Gives rows of {site, value}, sorted by value, in place of groups."},
			"limit":{"type":"integer","minimum":1,"description":"Gives this many rows; 20 with order alone."},
			"stats":{"type":"boolean","description":"Gives count, sum, min, max, mean, p50 and p95 of value, over all that pass filter. With no value, only count."},
			"by":{"type":"string","description":"Also stats for each value of this: site.attributes.region"},
			"ignore":{"type":"array","items":{"type":"string"},"description":"JSON Pointers into data to leave out when comparing: [\"/time\",\"/disks/*/free\"]"},
			"diff":{"type":"boolean","description":"Shows each smaller group as its difference from the largest, for JSON or lines of text."},
			"groupBy":{"type":"string","description":"Groups by a JSON Pointer into result: /structuredContent/version"},
			"cursor":{"type":"string","description":"A nextCursor or moreSites, with the other arguments as before."}}`,
		required: []string{"jobId"},
	}, getJob)
}

// queryArguments are a query.Request as JSON Schema has it, to which 2.0 is an integer too.
type queryArguments struct {
	query.Request
	Limit *float64 `json:"limit"`
}

func (a queryArguments) compile() (*query.Query, *projections.Refusal) {
	if a.Limit != nil {
		if *a.Limit < 1 || *a.Limit != math.Trunc(*a.Limit) {
			return nil, projections.Refuse(events.ValidationFailed, "limit must be a whole number, 1 or more.")
		}
		a.Request.Limit = int(min(*a.Limit, math.MaxInt32))
	}
	return query.Compile(a.Request)
}

type getArguments struct {
	JobID       string  `json:"jobId"`
	WaitSeconds float64 `json:"waitSeconds"`
	Cursor      string  `json:"cursor"`
	queryArguments
}

func getJob(c ownCall, arguments getArguments) (jobJSON, *projections.Refusal) {
	if arguments.WaitSeconds < 0 {
		return jobJSON{}, projections.Refuse(events.ValidationFailed, "waitSeconds must be 0 or more.")
	}
	q, refusal := arguments.compile()
	if refusal != nil {
		return jobJSON{}, refusal
	}
	reading := jobReading{jobID: arguments.JobID, waitSeconds: arguments.WaitSeconds, cursor: arguments.Cursor}
	if rollout := c.ownRollout(arguments.JobID); rollout != nil {
		return c.pageOfRollout(rollout, q, reading)
	}
	return c.answerOfJob(q, reading)
}

// A jobReading says which job to read, and when or from where.
type jobReading struct {
	jobID       string
	waitSeconds float64
	cursor      string
	started     *startAnswer // if this call has started the job
}

// A jobCursor pins the answers and grants that a first page was made from,
// because groups and rows change places as answers come in.
type jobCursor struct {
	finished, hidden int
	entry            int // of the groups or the rows
	site             int // of that group
	set              int
}

// wholeGroups is the site of a cursor that does not page through one group's sites.
const wholeGroups = -1

func (at jobCursor) String() string {
	return fmt.Sprint(at.finished, at.hidden, at.entry, at.site, at.set)
}

func parseJobCursor(text string) (at jobCursor, err error) {
	_, err = fmt.Sscan(text, &at.finished, &at.hidden, &at.entry, &at.site, &at.set)
	return at, err
}

func (c ownCall) answerOfJob(q *query.Query, reading jobReading) (jobJSON, *projections.Refusal) {
	job, refusal := c.ownJob(reading.jobID)
	if refusal != nil {
		return jobJSON{}, refusal
	}
	page, refusal := c.pageAt(job.ID, q, reading)
	if refusal != nil {
		return jobJSON{}, refusal
	}
	pinned := reading.cursor != ""
	if !pinned {
		job = c.awaitJob(job, reading.waitSeconds)
	}

	answers, err := c.Jobs.Read(c.ctx, job)
	if errors.Is(err, jobstore.ErrGone) {
		const note = "The job's answers are no longer kept; start it again."
		return jobJSON{State: events.JobExpired, Total: job.Total, Groups: []groupJSON{}, Note: note}, nil
	} else if err != nil {
		return jobJSON{}, c.storeFailed(err)
	}
	if pinned && page.at.finished < answers.Finished() {
		answers = answers.AsOf(page.at.finished)
		job.End = nil // as it was then
	}
	page.job = job
	return c.readPage(page, q, answers, pinned)
}

// pageAt returns an empty page, at the reading's cursor if it has one.
func (c ownCall) pageAt(jobID string, q *query.Query, reading jobReading) (jobPage, *projections.Refusal) {
	listing := newListing(c.Keys, "get_job", jobID, q.Key())
	page := jobPage{
		at: jobCursor{site: wholeGroups}, limit: q.Limit, started: reading.started,
		cursor: func(at jobCursor) string { return listing.cursor(at.String()) },
	}
	if reading.cursor == "" {
		return page, nil
	}
	text, _ := listing.from(reading.cursor)
	var err error
	if page.at, err = parseJobCursor(text); err != nil {
		return page, projections.Refuse(events.ValidationFailed,
			"cursor is not one that get_job gave you for this job and groupBy, filter, value and the like; leave it out to start again.")
	}
	return page, nil
}

// readPage computes over what the caller may see now, after any wait.
func (c ownCall) readPage(page jobPage, q *query.Query, answers jobstore.Answers, pinned bool) (jobJSON, *projections.Refusal) {
	result, refusal := answers.Query(c.ctx, q, query.Reader{PersonID: c.Caller.Person.ID})
	var barred error
	c.Ledger.View(func(s *projections.State) {
		barred = s.CheckCaller(c.Caller, time.Now())
		page.settings = s.Settings
	})
	if barred != nil {
		return jobJSON{}, projections.Refuse(events.PermissionDenied, "The call was stopped: %v.", barred)
	}
	if refusal != nil {
		return jobJSON{}, refusal
	}
	page.Result = result
	if pinned && (result.Hidden != page.at.hidden || page.isPastTheEnd()) {
		return jobJSON{}, projections.Refuse(events.ValidationFailed, "Your sites have changed since this cursor was given; leave it out to start again.")
	}
	page.at.finished = result.Finished
	if page.rollout != nil {
		page.at.finished = page.rollout.finished // its pending sites have answers too
	}
	page.at.hidden = result.Hidden
	return page.json(), nil
}

// progressInterval is the pace of the notices to an assistant that has asked for progress.
const progressInterval = 250 * time.Millisecond

// awaitJob returns a job once it has ended, the time is up or the caller is barred. It may be running on any node.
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
		var barred error
		c.Ledger.View(func(s *projections.State) {
			barred = s.CheckCaller(c.Caller, time.Now())
			if latest, remembered := s.Job(job.ID); remembered {
				job = latest
			}
		})
		if barred != nil { // the job may be another token's, and go on
			return job
		}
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
