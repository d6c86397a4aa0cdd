package projections

import (
	"slices"
	"time"

	"sitehub/events"
)

// Limits on rollouts.
const (
	DefaultRolloutWorkers = 16
	MaxRolloutStages      = 20
	MaxRolloutWait        = 7 * 24 * time.Hour
	MaxRolloutSoak        = 24 * time.Hour
	// RolloutConfirmWithin is how long a plan waits for its person.
	RolloutConfirmWithin = 24 * time.Hour
	// RolloutLife is how long a rollout has for its calls and pauses, besides its soaks and its wait for sites.
	RolloutLife = 7 * 24 * time.Hour
	// MaxRolloutAnswerBytes bounds the distinct answers that a rollout keeps. Past it, only fates are kept.
	MaxRolloutAnswerBytes = 8 << 20

	maxOpenRolloutsPerPerson  = 8
	maxOpenRollouts           = 64
	maxDailyRolloutsPerPerson = 100
	// An ended rollout is in the State until one of these is passed. The log has it for ever.
	rolloutMemory      = 30 * 24 * time.Hour
	maxRememberedSites = 250_000
)

// Rollouts is the fold of the rollouts stream. The zero value is ready.
type Rollouts struct {
	all    []*Rollout // oldest first
	open   []*Rollout // likewise
	byID   map[string]*Rollout
	listed map[string][]events.PlannedSite // of plans whose last event is still to come
}

// Apply folds in an event of the rollouts stream, or a HubRestored. It ignores
// any other. To follow one rollout however old, leave out the events of the others.
func (all *Rollouts) Apply(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.HubRestored:
		for _, rollout := range all.open {
			rollout.restore(at)
		}
	case events.RolloutSitesListed:
		if all.listed == nil {
			all.listed = map[string][]events.PlannedSite{}
		}
		before := all.listed[e.ID]
		all.listed[e.ID] = append(before[:min(max(e.From, 0), len(before))], e.Sites...)
	case events.RolloutPlanned:
		all.add(NewRollout(e, all.listed[e.ID], at))
	case events.RolloutEvent:
		rollout := all.byID[e.RolloutID()]
		if rollout == nil || rollout.End != nil {
			return
		}
		rollout.Apply(e, at)
		all.open = slices.DeleteFunc(all.open, func(r *Rollout) bool { return r.End != nil })
	}
}

func (all *Rollouts) add(rollout *Rollout) {
	if all.byID == nil {
		all.byID = map[string]*Rollout{}
	}
	sites := 0
	for _, old := range slices.Backward(all.all) {
		sites += len(old.Sites)
		if old.End != nil && (sites > maxRememberedSites || rollout.Started.Sub(old.Ended) > rolloutMemory) {
			delete(all.byID, old.ID)
		}
	}
	all.all = slices.DeleteFunc(all.all, func(old *Rollout) bool { return all.byID[old.ID] == nil })

	delete(all.listed, rollout.ID)
	all.byID[rollout.ID] = rollout
	all.all = append(all.all, rollout)
	all.open = append(all.open, rollout)
}

// Find returns a copy of the rollout with an id, or nil.
func (all *Rollouts) Find(id string) *Rollout {
	if rollout := all.byID[id]; rollout != nil {
		return rollout.Clone()
	}
	return nil
}

// List returns copies of one person's rollouts or, for "", everyone's, newest first.
func (all *Rollouts) List(personID string) (found []*Rollout) {
	for _, rollout := range slices.Backward(all.all) {
		if personID == "" || rollout.Person.ID == personID {
			found = append(found, rollout.Clone())
		}
	}
	return found
}

// Open returns how the rollouts that have not ended began, each with the run that has it now.
func (all *Rollouts) Open() (open []events.RolloutPlanned) {
	for _, rollout := range all.open {
		open = append(open, rollout.RolloutPlanned)
	}
	return open
}

// CountByState counts the rollouts that are remembered.
func (all *Rollouts) CountByState() map[events.JobState]int {
	counts := map[events.JobState]int{}
	for _, rollout := range all.all {
		counts[rollout.State()]++
	}
	return counts
}

// AreWritingAt reports whether some rollout's call to a site has no result yet.
func (all *Rollouts) AreWritingAt(siteID string) bool {
	return slices.ContainsFunc(all.open, func(rollout *Rollout) bool {
		_, underWay := rollout.underWay[siteID]
		return underWay
	})
}

// RoomFor refuses a rollout that would pass a limit on their number.
func (all *Rollouts) RoomFor(personID string, now time.Time) *Refusal {
	var open, daily int
	for _, rollout := range all.all {
		if rollout.Person.ID != personID {
			continue
		}
		if rollout.End == nil {
			open++
		}
		if now.Sub(rollout.Started) < 24*time.Hour {
			daily++
		}
	}
	const unfinished = " unfinished rollouts, counting those that are waiting, paused or halted; cancel_job ends one."
	switch {
	case open >= maxOpenRolloutsPerPerson:
		return Unsent(events.OperationRefused, "You are at the limit of %d"+unfinished, maxOpenRolloutsPerPerson)
	case daily >= maxDailyRolloutsPerPerson:
		return Unsent(events.OperationRefused, "You are at the limit of %d rollouts in 24 hours.", maxDailyRolloutsPerPerson)
	case len(all.open) >= maxOpenRollouts:
		return Unsent(events.OperationRefused, "The Hub is at its limit of %d"+unfinished, maxOpenRollouts)
	}
	return nil
}
