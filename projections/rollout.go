package projections

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sitehub/events"
)

// A Rollout is the fold of one rollout's events.
type Rollout struct {
	events.RolloutPlanned
	// Sites are in the plan's order. A copy of the Rollout shares them, so one is replaced and never changed.
	Sites []*RolloutSite
	// MaxFailures is the plan's, until a resume raises it.
	MaxFailures int
	Failures    int
	Finished    int       // how many sites have a fate
	Stage       int       // the one under way, from 1; past the last once that has passed
	SoakBegan   time.Time // zero unless the stage soaks

	// Question is what the person has yet to confirm, or nil.
	Question      *RolloutQuestion
	Confirmations []RolloutConfirmation // the first is of the plan, and the others of resumes
	Hold          *events.RolloutHeld
	Stop          *events.RolloutStopped
	End           *events.RolloutEnded
	// Restored says that the log lost events while the rollout was unfinished. It cannot be resumed.
	Restored       bool
	Started, Ended time.Time

	questions int
	underWay  map[string]int // the indexes of the sites whose call has no result, by their ids
}

// RolloutSite is where a rollout stands at one site.
type RolloutSite struct {
	events.PlannedSite
	events.RolloutResult      // its Fate is pending until it has one
	UnderWay             bool // its call is being made, settled or checked
	Stage                int  // 0 unless a stage has called it
	Calls                int  // how many have been begun; all but the last certainly did not run
	Changed              time.Time
}

// Tried reports whether the site counts towards a stage: the tool has run there, or may have.
func (s *RolloutSite) Tried() bool {
	return s.UnderWay || s.Fate == events.FateRan || s.Fate == events.FateUnknown
}

// Queued reports whether the site may still be called.
func (s *RolloutSite) Queued() bool { return s.Fate == events.FatePending && !s.UnderWay }

// A RolloutQuestion asks the person to confirm the plan, or a resume.
type RolloutQuestion struct {
	Number      int // a confirmation gives it, so that it cannot answer a later question
	Resume      bool
	MaxFailures int
}

// RolloutConfirmation is a yes from the rollout's own person, who alone can give one.
type RolloutConfirmation struct {
	Time time.Time `json:"time"`
	Via  string    `json:"via"`
}

// Clone returns a copy that later events leave alone.
func (r *Rollout) Clone() *Rollout {
	clone := *r
	clone.Sites = slices.Clone(r.Sites)
	clone.Confirmations = slices.Clip(r.Confirmations)
	clone.underWay = maps.Clone(r.underWay)
	return &clone
}

// Caller is who the rollout runs as.
func (r *Rollout) Caller() Caller {
	return Caller{Person: r.Person, Token: r.Token, Access: r.Plan.Request.Access}
}

// State returns where the rollout stands. Calls may be under way in any state until it has an End.
func (r *Rollout) State() events.JobState {
	switch {
	case r.End != nil:
		return r.End.State
	case r.Stop != nil:
		return r.Stop.State
	case r.Question != nil:
		return events.JobWaiting
	case r.Hold != nil:
		return r.Hold.State
	}
	return events.JobRunning
}

// UnderWay returns the indexes of the sites whose call has no result, in order.
func (r *Rollout) UnderWay() []int { return slices.Sorted(maps.Values(r.underWay)) }

// LastFailed returns the site of the latest failure, or nil.
func (r *Rollout) LastFailed() (last *RolloutSite) {
	for _, site := range r.Sites {
		if site.Failed() && (last == nil || !site.Changed.Before(last.Changed)) {
			last = site
		}
	}
	return last
}

// AtRest reports whether nothing more happens unless a person acts.
func (r *Rollout) AtRest() bool {
	return r.End != nil || r.Stop == nil && r.State() != events.JobRunning && len(r.underWay) == 0
}

// Expires returns when the rollout's arguments and answers go. The fates of its sites stay.
func (r *Rollout) Expires() time.Time {
	return r.Started.Add(time.Duration(r.LifeSeconds) * time.Second)
}

// Lapses returns when the hub stops a rollout that has not ended.
func (r *Rollout) Lapses() time.Time {
	if len(r.Confirmations) == 0 {
		return r.Started.Add(RolloutConfirmWithin)
	}
	return r.Expires().Add(-JobLife)
}

// WaitsUntil returns when the rollout stops waiting for sites that are offline. The wait begins at its confirmation.
func (r *Rollout) WaitsUntil() time.Time {
	if len(r.Confirmations) == 0 {
		return time.Time{}
	}
	return r.Confirmations[0].Time.Add(time.Duration(r.Plan.WaitForSitesSeconds) * time.Second)
}

// SoaksUntil returns when the soak that has begun ends.
func (r *Rollout) SoaksUntil() time.Time {
	return r.SoakBegan.Add(time.Duration(r.Plan.SoakSeconds) * time.Second)
}

// Job returns the rollout as the store of answers knows it.
func (r *Rollout) Job() Job {
	started := events.JobStarted{Call: r.Call, Request: r.Plan.Request, Token: r.Token, Total: r.Plan.Total, Selection: &r.Plan.Selection}
	return Job{JobStarted: started, Started: r.Started, Expires: r.Expires()}
}

// NewRollout returns a rollout as its plan leaves it.
func NewRollout(planned events.RolloutPlanned, sites []events.PlannedSite, at time.Time) *Rollout {
	r := &Rollout{RolloutPlanned: planned, MaxFailures: planned.Plan.MaxFailures, Stage: 1, Started: at, underWay: map[string]int{}}
	r.ask(RolloutQuestion{MaxFailures: r.MaxFailures})
	for index, site := range sites {
		r.Sites = append(r.Sites, &RolloutSite{PlannedSite: site, RolloutResult: events.RolloutResult{Site: index, Fate: events.FatePending}})
		if site.Skip != "" {
			r.takeResult(events.RolloutResult{Site: index, Fate: events.FateSkipped, Reason: site.Skip}, at)
		}
	}
	return r
}

// Apply folds in the rollout's next event.
func (r *Rollout) Apply(event events.RolloutEvent, at time.Time) {
	switch e := event.(type) {
	case events.RolloutConfirmed:
		r.confirm(RolloutConfirmation{Time: at, Via: e.Via})
	case events.RolloutCallsBegun:
		for _, call := range e.Calls {
			r.beginCall(call, e.Stage, at)
		}
	case events.RolloutResultsKnown:
		for _, result := range e.Results {
			r.takeResult(result, at)
		}
	case events.RolloutSoakBegun:
		r.SoakBegan = at
	case events.RolloutStagePassed:
		r.Stage = e.Stage + 1
		r.SoakBegan = time.Time{}
	case events.RolloutHeld:
		r.Hold = &e
	case events.RolloutResumeAsked:
		r.ask(RolloutQuestion{Resume: true, MaxFailures: e.MaxFailures})
	case events.RolloutResumeDeclined:
		r.Question = nil
	case events.RolloutResumed:
		r.Hold = nil
	case events.RolloutTakenOver:
		r.Run = e.Run
	case events.RolloutStopped:
		r.Stop = &e
		r.Question = nil
	case events.RolloutEnded:
		r.finishRest(events.FateDidNotRun, "the rollout ended before it came to this site", at)
		r.End = &e
		r.Ended = at
	}
}

func (r *Rollout) ask(question RolloutQuestion) {
	r.questions++
	question.Number = r.questions
	r.Question = &question
}

func (r *Rollout) confirm(confirmation RolloutConfirmation) {
	if r.Question == nil {
		return
	}
	r.MaxFailures = r.Question.MaxFailures
	r.Confirmations = append(r.Confirmations, confirmation)
	r.Question = nil
	r.Hold = nil
}

// replace returns a copy of a site that has taken its place, or nil if the plan has no such site.
func (r *Rollout) replace(index int, at time.Time) *RolloutSite {
	if index < 0 || index >= len(r.Sites) {
		return nil
	}
	site := *r.Sites[index]
	site.Changed = at
	r.Sites[index] = &site
	return &site
}

func (r *Rollout) beginCall(call events.RolloutCall, stage int, at time.Time) {
	site := r.replace(call.Site, at)
	if site == nil {
		return
	}
	site.RolloutResult = events.RolloutResult{Site: call.Site, Call: call.Call, Fate: events.FatePending}
	site.UnderWay = true
	site.Stage = stage
	site.Calls++
	r.underWay[site.ID] = call.Site
}

func (r *Rollout) takeResult(result events.RolloutResult, at time.Time) {
	site := r.replace(result.Site, at)
	if site == nil {
		return
	}
	if result.Failed() && !site.Failed() {
		r.Failures++
	}
	wasPending := site.Fate == events.FatePending
	site.RolloutResult = result
	site.UnderWay = false
	delete(r.underWay, site.ID)
	if result.Again {
		site.Fate = events.FatePending
		site.Stage = 0
	} else if wasPending {
		r.Finished++
	}
}

func (r *Rollout) finishRest(fate events.Fate, reason string, at time.Time) {
	for index, site := range r.Sites {
		if site.Fate == events.FatePending {
			r.takeResult(events.RolloutResult{Site: index, Call: site.Call, Fate: fate, Reason: reason}, at)
		}
	}
}

// restore halts the rollout for good: in the events that were lost, it may have called any site that seems unfinished.
func (r *Rollout) restore(at time.Time) {
	r.finishRest(events.FateUnknown, "the Hub lost part of its log, in which this site may have been called", at)
	r.Restored = true
	r.Question = nil
	r.Hold = &events.RolloutHeld{OfRollout: r.OfRollout, State: events.JobHalted, Reason: "the Hub was restored, and lost part of its log"}
}

// Ending returns the event that ends a rollout with no call under way.
func (r *Rollout) Ending() events.RolloutEnded {
	fates := r.Fates()
	if pending := fates[events.FatePending]; pending > 0 {
		fates[events.FateDidNotRun] += pending
		delete(fates, events.FatePending)
	}
	ended := events.RolloutEnded{OfRollout: r.OfRollout, State: events.JobDone, Fates: fates, Failures: r.Failures}
	if r.Stop != nil {
		ended.State = r.Stop.State
	}
	return ended
}

// Fates counts the sites by fate.
func (r *Rollout) Fates() map[events.Fate]int {
	fates := map[events.Fate]int{}
	for _, site := range r.Sites {
		fates[site.Fate]++
	}
	return fates
}

// Succeeded reports whether the tool ran at every site of the plan, and none failed.
func (r *Rollout) Succeeded() bool {
	return r.State() == events.JobDone && r.Failures == 0 && r.End.Fates[events.FateRan] == len(r.Sites)
}

// StageProgress is how far one stage has come.
type StageProgress struct {
	Number   int  `json:"number"`
	Size     int  `json:"size"` // how many sites it is meant to change
	UnderWay int  `json:"underWay"`
	Done     int  `json:"done"`
	Failed   int  `json:"failed"`
	Passed   bool `json:"passed"`
}

// Progress returns how far each stage has come.
func (r *Rollout) Progress() []StageProgress {
	stages := make([]StageProgress, len(r.Plan.Stages))
	before := 0
	for i, total := range r.Plan.Stages {
		stages[i] = StageProgress{Number: i + 1, Size: total - before, Passed: i+1 < r.Stage}
		before = total
	}
	for _, site := range r.Sites {
		if site.Stage < 1 || site.Stage > len(stages) {
			continue
		}
		switch stage := &stages[site.Stage-1]; {
		case site.UnderWay:
			stage.UnderWay++
		case site.Failed():
			stage.Failed++
		case site.Fate == events.FateRan:
			stage.Done++
		}
	}
	return stages
}

// A FateGroup is the sites at which a rollout came to the same thing.
type FateGroup struct {
	Fate    events.Fate        `json:"fate"`
	Outcome events.Outcome     `json:"outcome,omitzero"`
	Check   events.CheckResult `json:"check,omitzero"`
	Reason  string             `json:"reason,omitzero"`
	Failed  bool               `json:"failed,omitzero"`
	Sites   []string           `json:"sites"` // their labels, in the plan's order
}

// Groups returns the sites by what became of them, largest group first. It holds nothing that a tool answered.
func (r *Rollout) Groups() []FateGroup {
	var groups []FateGroup
	indexes := map[events.RolloutResult]int{}
	for _, site := range r.Sites {
		key := events.RolloutResult{Fate: site.Fate, Outcome: site.Outcome, Check: site.Check, Reason: site.Reason}
		index, known := indexes[key]
		if !known {
			index = len(groups)
			indexes[key] = index
			groups = append(groups, FateGroup{Fate: key.Fate, Outcome: key.Outcome, Check: key.Check, Reason: key.Reason, Failed: key.Failed()})
		}
		groups[index].Sites = append(groups[index].Sites, site.Label)
	}
	slices.SortStableFunc(groups, func(a, b FateGroup) int { return cmp.Compare(len(b.Sites), len(a.Sites)) })
	return groups
}
