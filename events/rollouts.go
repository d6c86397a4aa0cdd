package events

import "reflect"

// Rollouts is the one stream of every rollout. Its events are decided at a
// revision, so no two nodes can each begin a write at the same site.
const Rollouts = "rollouts"

// The states that a rollout has besides those of a job.
const (
	JobWaiting JobState = "waiting" // for its person to confirm
	JobPaused  JobState = "paused"
	JobHalted  JobState = "halted"
)

// Fate is what became of a rollout at one site.
type Fate string

// The fates. A site that has none yet is Pending.
const (
	FatePending   Fate = "pending"
	FateRan       Fate = "ran"
	FateDidNotRun Fate = "did not run"
	FateSkipped   Fate = "skipped"
	FateUnknown   Fate = "unknown"
)

// CheckResult is what a rollout's check found at a site. It is empty if none was made.
type CheckResult string

// The results of a check.
const (
	CheckPassed CheckResult = "passed"
	CheckFailed CheckResult = "failed"
)

// RolloutPlan is what a person confirms, with the sites.
type RolloutPlan struct {
	Request   Request   `json:"request"` // with the masked arguments and the time for each site
	Selection Selection `json:"selection"`
	Total     int       `json:"total"` // of sites, skipped ones included
	// Stages are running totals of the sites that have been changed.
	Stages              []int         `json:"stages"`
	Concurrency         int           `json:"concurrency"`
	MaxFailures         int           `json:"maxFailures"`
	Check               *RolloutCheck `json:"check,omitzero"`
	SoakSeconds         int           `json:"soakSeconds,omitzero"`
	PauseAfter          []int         `json:"pauseAfter,omitempty"` // stages, from 1
	WaitForSitesSeconds int           `json:"waitForSitesSeconds,omitzero"`
}

// RolloutCheck is the read that follows each write.
type RolloutCheck struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"` // masked
	Expect    string `json:"expect"`
}

// PlannedSite is a site of a plan. Later events name it by its index there.
type PlannedSite struct {
	ID         string `json:"id"`
	Label      string `json:"label"`
	Definition string `json:"definition,omitzero"` // of the tool; no other is ever called
	Offline    bool   `json:"offline,omitzero"`
	Skip       string `json:"skip,omitzero"` // why it takes no part, if it does not
}

// RolloutCall is the intent to call a site.
type RolloutCall struct {
	Site int    `json:"site"`
	Call string `json:"call"`
}

// RolloutResult is what came of a RolloutCall, of a second check, or of passing a site over.
type RolloutResult struct {
	Site    int         `json:"site"`
	Call    string      `json:"call,omitzero"` // whose stream has the receipt
	Fate    Fate        `json:"fate"`
	Outcome Outcome     `json:"outcome,omitzero"`
	Check   CheckResult `json:"check,omitzero"`
	Reason  string      `json:"reason,omitzero"`
	// Again says that the call certainly did not run, and that the site may get another.
	Again bool `json:"again,omitzero"`
	// Recheck marks the check after a soak.
	Recheck bool `json:"recheck,omitzero"`
}

// Failed reports whether the result counts towards a rollout's limit.
func (r RolloutResult) Failed() bool {
	return r.Fate == FateUnknown || r.Fate == FateRan && (r.Outcome != Done || r.Check == CheckFailed)
}

// A RolloutEvent is an event of the Rollouts stream.
type RolloutEvent interface {
	Body
	// RolloutID is the id of the start_rollout call, which is the Parent of the call to each site.
	RolloutID() string
}

// OfRollout is the part of every RolloutEvent that says whose it is.
type OfRollout struct {
	fact
	Call
}

// RolloutID implements RolloutEvent.
func (o OfRollout) RolloutID() string { return o.ID }

// The events of the Rollouts stream.
type (
	// RolloutSitesListed gives some of a plan's sites. They all come before its RolloutPlanned.
	RolloutSitesListed struct {
		OfRollout
		From  int           `json:"from"` // the index of the first
		Sites []PlannedSite `json:"sites"`
	}
	// RolloutPlanned begins a rollout, which waits for its person to confirm.
	RolloutPlanned struct {
		OfRollout
		Plan  RolloutPlan `json:"plan"`
		Token string      `json:"token"` // the id of the one that it runs with
		Run   string      `json:"run"`   // of the node that runs it
		// LifeSeconds is how long its arguments and answers are kept.
		LifeSeconds int `json:"lifeSeconds"`
		// Approval is set if a rule asked for a second person.
		Approval *Approval `json:"approval,omitzero"`
	}
	// RolloutConfirmed is the person's yes to the plan, or to the last RolloutResumeAsked.
	RolloutConfirmed struct {
		OfRollout
		Via string `json:"via"` // such as form or console
	}
	// RolloutCallsBegun is durable before any of its calls is sent.
	RolloutCallsBegun struct {
		OfRollout
		Stage int           `json:"stage"`
		Calls []RolloutCall `json:"calls"`
	}
	// RolloutResultsKnown accounts for some sites.
	RolloutResultsKnown struct {
		OfRollout
		Results []RolloutResult `json:"results"`
	}
	// RolloutSoakBegun says that every call of a stage has its result.
	RolloutSoakBegun struct {
		OfRollout
		Stage int `json:"stage"`
	}
	// RolloutStagePassed lets the next stage start.
	RolloutStagePassed struct {
		OfRollout
		Stage int `json:"stage"`
	}
	// RolloutHeld starts nothing more until a resume. Calls under way go on.
	RolloutHeld struct {
		OfRollout
		State  JobState `json:"state"` // paused or halted
		Reason string   `json:"reason"`
		// ByPerson marks a pause that is not the plan's. Only a confirmation ends it, so that an assistant cannot undo it.
		ByPerson bool `json:"byPerson,omitzero"`
	}
	// RolloutResumeAsked has the rollout wait for its person to confirm.
	RolloutResumeAsked struct {
		OfRollout
		MaxFailures int `json:"maxFailures"`
	}
	// RolloutResumeDeclined leaves the rollout held as it was.
	RolloutResumeDeclined struct{ OfRollout }
	// RolloutResumed ends a pause that needs no confirmation.
	RolloutResumed struct{ OfRollout }
	// RolloutTakenOver gives a rollout whose run has ended to another.
	RolloutTakenOver struct {
		OfRollout
		Run string `json:"run"`
	}
	// RolloutStopped starts nothing more, for good. RolloutEnded follows once the calls under way have results.
	RolloutStopped struct {
		OfRollout
		State  JobState `json:"state"` // cancelled or stopped
		Reason string   `json:"reason"`
	}
	// RolloutEnded is a rollout's last event. At a site that has no result by then, it did not run.
	RolloutEnded struct {
		OfRollout
		State    JobState     `json:"state"`
		Fates    map[Fate]int `json:"fates"`
		Failures int          `json:"failures"`
	}
)

func addRollouts(add func(reflect.Type, codec)) {
	add(current[RolloutSitesListed]("RolloutSitesListed", 1))
	add(current[RolloutPlanned]("RolloutPlanned", 1))
	add(current[RolloutConfirmed]("RolloutConfirmed", 1))
	add(current[RolloutCallsBegun]("RolloutCallsBegun", 1))
	add(current[RolloutResultsKnown]("RolloutResultsKnown", 1))
	add(current[RolloutSoakBegun]("RolloutSoakBegun", 1))
	add(current[RolloutStagePassed]("RolloutStagePassed", 1))
	add(current[RolloutHeld]("RolloutHeld", 1))
	add(current[RolloutResumeAsked]("RolloutResumeAsked", 1))
	add(current[RolloutResumeDeclined]("RolloutResumeDeclined", 1))
	add(current[RolloutResumed]("RolloutResumed", 1))
	add(current[RolloutTakenOver]("RolloutTakenOver", 1))
	add(current[RolloutStopped]("RolloutStopped", 1))
	add(current[RolloutEnded]("RolloutEnded", 1))
}
