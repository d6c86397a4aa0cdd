package events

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
