package projections

import (
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/tooldef"
)

// Limits on jobs.
const (
	DefaultJobWorkers = 64
	MaxJobWorkers     = 256
	// JobLife is how long a job's answers are kept, at most, after its start and any wait for sites.
	JobLife = 24 * time.Hour
	// MaxJobBytes bounds the distinct answers of one job.
	MaxJobBytes = 64 << 20

	maxJobArguments     = 256 << 10
	maxRunningPerPerson = 8
	maxDailyPerPerson   = 500
	// A job has one call at a site at most, so jobs leave half of a site's 256 to single calls.
	maxRunningJobs = 128
	// These bound what the jobs that have not expired keep in the store.
	maxStoredPerPerson = 2 << 30
	maxStored          = 10 << 30
	// jobMemory is how long a job is told from one that never was.
	jobMemory = 2 * JobLife
)

// Job is the course of one job. Its Run is the one that has it now.
type Job struct {
	events.JobStarted
	Started, Ended, Expires time.Time
	End                     *events.JobEnded // nil while it runs
	Revision                int64            // of its stream
}

// Caller is who the job runs as.
func (j Job) Caller() Caller {
	return Caller{Person: j.Person, Token: j.Token, Access: j.Request.Access}
}

// WaitsUntil returns when the job stops waiting for sites that are offline.
func (j Job) WaitsUntil() time.Time {
	return j.Started.Add(time.Duration(j.WaitForSitesSeconds) * time.Second)
}

// State returns where the job stands.
func (j Job) State(now time.Time) events.JobState {
	switch {
	case !now.Before(j.Expires):
		return events.JobExpired
	case j.End != nil:
		return j.End.State
	}
	return events.JobRunning
}

// storedBytes is how much of the store a job takes. A running job counts as
// full, so that no job has to be stopped for what another has stored.
func (j Job) storedBytes(now time.Time) int64 {
	switch {
	case !now.Before(j.Expires):
		return 0
	case j.End == nil:
		return MaxJobBytes
	}
	return j.End.Bytes
}

type jobs struct {
	recent        []*Job // oldest first
	byID, running map[string]*Job
}

func newJobs() jobs { return jobs{byID: map[string]*Job{}, running: map[string]*Job{}} }

func (all *jobs) apply(body events.Body, revision int64, at time.Time) {
	switch e := body.(type) {
	case events.JobStarted:
		for len(all.recent) > 0 && all.recent[0].End != nil && at.Sub(all.recent[0].WaitsUntil()) > jobMemory {
			delete(all.byID, all.recent[0].ID)
			all.recent = all.recent[1:]
		}
		job := &Job{JobStarted: e, Started: at, Expires: at.Add(time.Duration(e.LifeSeconds) * time.Second), Revision: revision}
		all.recent, all.byID[e.ID], all.running[e.ID] = append(all.recent, job), job, job
	case events.JobResumed:
		if job := all.running[e.ID]; job != nil {
			job.Run, job.Revision = e.Run, revision
		}
	case events.JobEnded:
		if job := all.running[e.ID]; job != nil {
			job.End, job.Ended, job.Revision = &e, at, revision
			delete(all.running, e.ID)
		}
	}
}

// Job returns the job with an id, and whether there is one.
func (s *State) Job(id string) (Job, bool) {
	if job := s.jobs.byID[id]; job != nil {
		return *job, true
	}
	return Job{}, false
}

// Jobs returns the jobs that have not expired, newest first: one person's or, for "", everyone's.
func (s *State) Jobs(personID string, now time.Time) (found []Job) {
	for _, job := range s.jobs.recent {
		if (personID == "" || job.Person.ID == personID) && now.Before(job.Expires) {
			found = append(found, *job)
		}
	}
	slices.SortFunc(found, func(a, b Job) int { return strings.Compare(b.ID, a.ID) }) // ids grow with time
	return found
}

// RunningJobs returns the jobs that have not ended, oldest first.
func (s *State) RunningJobs() (running []Job) {
	for _, job := range s.jobs.running {
		running = append(running, *job)
	}
	slices.SortFunc(running, func(a, b Job) int { return strings.Compare(a.ID, b.ID) })
	return running
}

// JobLapses returns when time alone ends a job: it expires, or CheckCaller begins to refuse its caller.
func (s *State) JobLapses(job Job) time.Time {
	ends := []time.Time{job.Expires}
	if person := s.peopleByID[job.Person.ID]; person != nil && !person.Until.IsZero() {
		ends = append(ends, person.Until)
	}
	if token := s.tokens[job.Token]; token != nil {
		if !token.Expires.IsZero() {
			ends = append(ends, token.Expires)
		}
		if token.Vouched {
			ends = append(ends, s.accounts[job.Person.ID].VouchedUntil)
		}
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

// RunIsOpen reports whether a run of a node has started and not ended.
func (s *State) RunIsOpen(run string) bool {
	_, open := s.runs[run]
	return open
}

// JobSite is a site that a job will come to.
type JobSite struct {
	ID        string `json:"id"`
	Label     string `json:"label"`
	Connected bool   `json:"connected,omitzero"` // when the job started
}

// JobPlan is the sites of a job, in label order.
type JobPlan struct {
	Tag   string
	Sites []JobSite
	Note  string
}

// PlanJob makes a tag call's checks of a job, and lists its sites. tools is the ToolList of the caller's role.
func (s *State) PlanJob(call Call, tag string, tools ToolList, now time.Time) (JobPlan, *Refusal) {
	return s.PlanJobAt(call, tag, LabelSet{}, tools, now)
}

// CheckLabels refuses the first label at which a person holds no grant, just as it does one that no site has.
func (s *State) CheckLabels(personID string, labels []string) *Refusal {
	scope := s.ScopeOf(personID)
	for _, label := range labels {
		if !scope.Has(s.Site(label)) {
			return noSuchSite(label)
		}
	}
	return nil
}

// PlanJobAt is PlanJob for those of a tag's sites that are among some labels.
func (s *State) PlanJobAt(call Call, tag string, labels LabelSet, tools ToolList, now time.Time) (JobPlan, *Refusal) {
	tool, known := tools[call.Tool]
	switch {
	case known && !tool.coveredBy(call.Caller.Access):
		return JobPlan{}, tool.advise(readOnlyAccess(call.Tool))
	case known && !tool.TakesTag():
		return JobPlan{}, tool.advise(onlySite(call.Tool))
	case len(call.Arguments.Without(tooldef.Site, tooldef.Tag, tooldef.SiteCursor)) < len(call.Arguments):
		return JobPlan{}, Unsent(events.ValidationFailed, "arguments holds only the tool's own: leave out site, tag and siteCursor.")
	case len(call.Arguments.JSON()) > maxJobArguments:
		return JobPlan{}, Unsent(events.ValidationFailed, "arguments is past the limit of %d KiB for a job.", maxJobArguments>>10)
	}
	across, refusal := s.PlanTag(call.Caller, tag, "", now)
	if refusal != nil {
		return JobPlan{}, refusal
	}
	if !known && len(across.Sites) > 0 {
		if denied := s.DeniedEverywhere(s.RoleOf(call.Caller.Person.ID), call.Tool); denied != nil {
			return JobPlan{}, denied
		}
		return JobPlan{}, Unsent(events.NotFound, "None of your sites offers a tool named '%s'.", Clip(call.Tool))
	}
	plan := JobPlan{Tag: across.Tag, Note: across.Note}
	for _, site := range across.Sites {
		if labels.Has(site.Label) {
			plan.Sites = append(plan.Sites, JobSite{site.ID, site.Label, s.SiteByID(site.ID).Connected()})
		}
	}
	if len(plan.Sites) == 0 && plan.Note == "" {
		plan.Note = "None of your sites meets all that was given, so the tool ran nowhere."
	}
	return plan, s.RoomForJob(call.Caller.Person.ID, now)
}

// RoomForJob refuses a job that would pass a limit on their number, or on what they store.
func (s *State) RoomForJob(personID string, now time.Time) *Refusal {
	var running, daily int
	var storedByPerson, stored int64
	for _, job := range s.jobs.recent {
		stored += job.storedBytes(now)
		if job.Person.ID != personID || now.Sub(job.WaitsUntil()) >= JobLife {
			continue
		}
		storedByPerson += job.storedBytes(now)
		if now.Sub(job.Started) < JobLife {
			daily++
		}
		if job.End == nil {
			running++
		}
	}
	switch {
	case running >= maxRunningPerPerson:
		return Unsent(events.OperationRefused, "You are at the limit of %d running jobs; wait for one to end, or use cancel_job.", maxRunningPerPerson)
	case daily >= maxDailyPerPerson:
		return Unsent(events.OperationRefused, "You are at the limit of %d jobs in 24 hours.", maxDailyPerPerson)
	case len(s.jobs.running) >= maxRunningJobs:
		return Unsent(events.OperationRefused, "The Hub is at its limit of %d running jobs; wait a little.", maxRunningJobs)
	case storedByPerson+MaxJobBytes > maxStoredPerPerson:
		return Unsent(events.OperationRefused, "You are at the limit of %d GiB of stored job answers. "+roomComesBack, maxStoredPerPerson>>30)
	case stored+MaxJobBytes > maxStored:
		return Unsent(events.OperationRefused, "The Hub is at its limit of %d GiB of stored job answers. "+roomComesBack, maxStored>>30)
	}
	return nil
}

const roomComesBack = "Room comes back as jobs end and expire; a smaller expiresInSeconds frees it sooner."
