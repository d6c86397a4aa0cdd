package events

import (
	"fmt"
	"strings"
)

// JobStream holds a job's course. What its sites answer is not there: it expires.
func JobStream(jobID string) string { return JobCategory + "-" + jobID }

// JobState is where a job stands.
type JobState string

// The states of a job.
const (
	JobRunning   JobState = "running"
	JobDone      JobState = "done" // every site has an outcome
	JobCancelled JobState = "cancelled"
	JobStopped   JobState = "stopped" // by the hub, for a reason that it gives
	JobExpired   JobState = "expired"
)

// JobTally is how far a job has come.
type JobTally struct {
	Finished int             `json:"finished"`
	Counts   map[Outcome]int `json:"counts,omitempty"`
}

// A Selection tells how sites were chosen: they met every member that it has. It is a record, and nothing is run from it.
type Selection struct {
	Tag       string     `json:"tag,omitzero"`
	Where     string     `json:"where,omitzero"`
	Sites     []string   `json:"sites,omitempty"`    // the first of the labels that were given
	MoreSites int        `json:"moreSites,omitzero"` // how many others were
	SitesFrom *SitesFrom `json:"sitesFrom,omitzero"`
}

// SitesFrom is the sites of an earlier job whose answers pass a filter.
type SitesFrom struct {
	JobID  string `json:"jobId"`
	Filter string `json:"filter,omitzero"`
}

// String puts the selection in words that can follow "across".
func (s Selection) String() string {
	var parts []string
	if s.Tag != "" {
		parts = append(parts, s.Tag)
	}
	if len(s.Sites) > 0 {
		labels := strings.Join(s.Sites, ", ")
		if s.MoreSites > 0 {
			labels += fmt.Sprintf(" and %d more", s.MoreSites)
		}
		parts = append(parts, labels)
	}
	if s.SitesFrom != nil {
		from := "the sites of job " + s.SitesFrom.JobID
		if s.SitesFrom.Filter != "" {
			from += " with " + s.SitesFrom.Filter
		}
		parts = append(parts, from)
	}
	if s.Where != "" {
		parts = append(parts, "sites where "+s.Where)
	}
	return strings.Join(parts, ", limited to ")
}

// Selected returns how the job's sites were chosen.
func (j JobStarted) Selected() Selection {
	if j.Selection == nil {
		return Selection{Tag: j.Request.Tag}
	}
	return *j.Selection
}

// The events of a job's stream. A job has the id of the start_job call that
// began it, which is the Parent of its call to each site.
type (
	// JobStarted is durable before any site is called.
	JobStarted struct {
		fact
		Call
		Request     Request `json:"request"`
		Token       string  `json:"token"` // the id of the one that it runs with
		Total       int     `json:"total"`
		Concurrency int     `json:"concurrency"`
		LifeSeconds int     `json:"lifeSeconds"` // until it and its answers expire
		Run         string  `json:"run"`         // of the node that runs it
		// Selection is how its sites were chosen. Without one, they are those of the Request's tag.
		Selection *Selection `json:"selection,omitzero"`
		// WaitForSitesSeconds is how long after its start it waits for sites that are offline.
		WaitForSitesSeconds int `json:"waitForSitesSeconds,omitzero"`
	}
	// JobResumed gives a job whose run has ended to another.
	JobResumed struct {
		fact
		Call
		Run string `json:"run"`
	}
	// JobEnded is a job's last event. An answer that comes after those that it counts is never shown.
	JobEnded struct {
		fact
		Call
		State  JobState `json:"state"`
		Reason string   `json:"reason,omitzero"`
		JobTally
		// Bytes is what the job keeps in the store until it expires, before encryption.
		Bytes int64 `json:"bytes,omitzero"`
	}
)
