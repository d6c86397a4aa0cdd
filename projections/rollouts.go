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
	// An ended rollout is in the State until one of these is passed. After that only the log has it.
	rolloutMemory         = 30 * 24 * time.Hour
	maxRememberedRollouts = 1000
	maxRememberedSites    = 100_000
)

// Rollouts is the fold of the rollouts stream. The zero value is ready.
type Rollouts struct {
	all  []*Rollout // oldest first
	open []*Rollout // likewise
	byID map[string]*Rollout
	// listed are the sites of the plan whose last event is still to come. A plan's events follow one another, so there is at most one.
	listed []events.PlannedSite
	starts []rolloutStart // of the last day, whether or not their rollouts are remembered
	swept  time.Time
}

type rolloutStart struct {
	personID string
	at       time.Time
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
		all.listed = append(all.listed[:min(max(e.From, 0), len(all.listed))], e.Sites...)
	case events.RolloutPlanned:
		all.add(NewRollout(e, all.listed, at))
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
	all.forgetEnded(rollout.Started)
	all.listed = nil
	all.byID[rollout.ID] = rollout
	all.all = append(all.all, rollout)
	all.open = append(all.open, rollout)
	all.starts = append(all.starts, rolloutStart{rollout.Person.ID, rollout.Started})
}

// sweep lets go of old rollouts though no new one comes.
func (all *Rollouts) sweep(now time.Time) {
	if now.Sub(all.swept) >= time.Hour {
		all.forgetEnded(now)
	}
}

func (all *Rollouts) forgetEnded(now time.Time) {
	var rollouts, sites int
	for _, old := range slices.Backward(all.all) {
		if old.End == nil {
			continue
		}
		rollouts++
		sites += len(old.Sites)
		if rollouts > maxRememberedRollouts || sites > maxRememberedSites || now.Sub(old.Ended) > rolloutMemory {
			delete(all.byID, old.ID)
		}
	}
	all.all = slices.DeleteFunc(all.all, func(old *Rollout) bool { return all.byID[old.ID] == nil })
	all.starts = slices.DeleteFunc(all.starts, func(start rolloutStart) bool { return !start.isWithinADayOf(now) })
	all.swept = now
}

func (s rolloutStart) isWithinADayOf(now time.Time) bool { return now.Sub(s.at) < 24*time.Hour }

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
	for _, rollout := range all.open {
		if rollout.Person.ID == personID {
			open++
		}
	}
	for _, start := range all.starts {
		if start.personID == personID && start.isWithinADayOf(now) {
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
