// Package stages decides what a rollout does next: which sites to call, when a stage has
// passed, and when to halt or end. It has no I/O, clock or goroutines, and no memory but the log.
package stages

import (
	"fmt"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/schedule"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const (
	// maxCalls is how many calls one site gets, if each certainly does not run.
	maxCalls = 7
	// firstRetryPause doubles with each call, so that the calls outlast the ReturnGrace.
	firstRetryPause = 2 * time.Second
	// resultsPerEvent keeps an event within one append, whatever the reasons.
	resultsPerEvent = 500
)

// World is all that Next knows beyond the rollout's own events.
type World struct {
	schedule.World
	// Began is when this node took the rollout up. No site could have returned to it before.
	Began time.Time
	// Results are what workers have found since the last Moves were logged.
	Results []events.RolloutResult
	// Working has the sites that a worker of this node is busy with.
	Working map[int]bool
	// Taken reports whether some rollout's call to a site has no result.
	Taken     func(site int) bool
	NewCallID func() string
	// Stop, if it has a State, ends the rollout early. Halt, if set, is a reason to halt it.
	Stop events.RolloutStopped
	Halt string
	// Leaving says that the node is stopping, and starts nothing.
	Leaving bool
}

// Moves are what a rollout does next. No Task may begin before the Events are durable.
type Moves struct {
	Events []events.Body
	Tasks  []Task
	// Wake is when to ask again if nothing else happens, or zero.
	Wake time.Time
}

// A Task is work at one site. Its result comes back in a later World.
type Task struct {
	Kind TaskKind
	Site projections.RolloutSite // as the Events leave it
}

// TaskKind tells tasks apart.
type TaskKind string

// The kinds of task. Only a Write sends the tool, and no call is ever given a second.
const (
	Write   TaskKind = "write"   // send the call, settle it and check the site
	Settle  TaskKind = "settle"  // the same, for a call that an earlier worker may have sent
	Recheck TaskKind = "recheck" // check the site again, after a soak
)

// Next decides what a rollout does next. It keeps nothing between calls, so a node that takes
// a rollout over decides as the last one would have. It folds its Events into r, which must be a copy.
func Next(r *projections.Rollout, world World) Moves {
	if r.End != nil {
		return Moves{}
	}
	o := &roller{r: r, world: world}
	o.logResults(o.freshResults())
	if world.Leaving {
		return o.moves
	}
	o.stopOrHalt()
	o.settleStrays()
	for r.State() == events.JobRunning && r.Stage <= len(r.Plan.Stages) && o.fillStage() && o.soak() {
		o.passStage()
	}
	isThrough := r.State() == events.JobRunning && r.Stage > len(r.Plan.Stages)
	if isThrough || r.Stop != nil && len(r.UnderWay()) == 0 {
		o.log(r.Ending())
	}
	return o.moves
}

// A roller works out the Moves of one call of Next.
type roller struct {
	r     *projections.Rollout
	world World
	moves Moves
}

func (o *roller) log(event events.RolloutEvent) {
	o.r.Apply(event, o.world.Now)
	o.moves.Events = append(o.moves.Events, event)
}

func (o *roller) logResults(results []events.RolloutResult) {
	for some := range slices.Chunk(results, resultsPerEvent) {
		o.log(events.RolloutResultsKnown{OfRollout: o.r.OfRollout, Results: some})
	}
}

func (o *roller) begin(kind TaskKind, site int) {
	o.moves.Tasks = append(o.moves.Tasks, Task{Kind: kind, Site: *o.r.Sites[site]})
}

func (o *roller) idleWorkers() int {
	return o.r.Plan.Concurrency - len(o.world.Working) - len(o.moves.Tasks)
}

// isBefore reports whether a moment is still to come, and sees to it that the rollout wakes then.
func (o *roller) isBefore(moment time.Time) bool {
	if !o.world.Now.Before(moment) {
		return false
	}
	if o.moves.Wake.IsZero() || moment.Before(o.moves.Wake) {
		o.moves.Wake = moment
	}
	return true
}

// freshResults leaves out those that the log has: an append can fail and still be stored.
func (o *roller) freshResults() (fresh []events.RolloutResult) {
	for _, result := range o.world.Results {
		site := o.r.Sites[result.Site]
		isAwaited := site.UnderWay
		if result.Recheck {
			isAwaited = needsRecheck(site)
		}
		if isAwaited && site.Call == result.Call {
			result.Again = result.Again && site.Calls < maxCalls
			fresh = append(fresh, result)
		}
	}
	return fresh
}

func (o *roller) stopOrHalt() {
	r := o.r
	stop := o.world.Stop
	if stop.State == "" && !o.isBefore(r.Lapses()) {
		stop = events.RolloutStopped{State: events.JobStopped, Reason: "it was not finished in time"}
		if len(r.Confirmations) == 0 {
			stop.Reason = "its plan was not confirmed in time"
		}
	}
	isHalted := r.Hold != nil && r.Hold.State == events.JobHalted
	switch {
	case r.Stop != nil:
	case stop.State != "":
		stop.OfRollout = r.OfRollout
		o.log(stop)
	case r.Failures > r.MaxFailures && !isHalted:
		o.hold(events.JobHalted, o.failures())
	case o.world.Halt != "" && r.State() == events.JobRunning:
		o.hold(events.JobHalted, o.world.Halt)
	}
}

func (o *roller) hold(state events.JobState, reason string) {
	o.log(events.RolloutHeld{OfRollout: o.r.OfRollout, State: state, Reason: reason})
}

// failures names no site, since the person may lose their grant there and the note would still show it.
func (o *roller) failures() string {
	last := o.r.LastFailed()
	const message = "it failed at %s by stage %d, past its limit of %d (the last: %s)"
	return fmt.Sprintf(message, projections.CountSites(o.r.Failures), o.r.Stage, o.r.MaxFailures, rawjson.Prefix(last.Reason, 200))
}

// settleStrays follows up the calls that no worker has: those of a node or a worker that was lost.
func (o *roller) settleStrays() {
	for _, site := range o.r.UnderWay() {
		if !o.world.Working[site] && o.idleWorkers() > 0 {
			o.begin(Settle, site)
		}
	}
}

// fillStage begins what calls it can, and reports whether the stage has all the results that it will get.
func (o *roller) fillStage() bool {
	r := o.r
	if !r.SoakBegan.IsZero() {
		return true
	}
	wanted := r.Plan.Stages[r.Stage-1]
	for _, site := range r.Sites {
		if site.Tried() {
			wanted--
		}
	}
	room := min(wanted, r.Plan.Concurrency-len(r.UnderWay()), o.idleWorkers())
	ready, absent := o.findReady(room)
	if len(ready) < room { // so an absent site is given up only when no other is left to call
		o.logResults(absent)
	}
	o.beginCalls(ready)
	return len(r.UnderWay()) == 0 && (wanted <= 0 || r.Finished == len(r.Sites))
}

// findReady returns the next sites that can be called now, and the results of those before them that are not worth waiting for.
func (o *roller) findReady(most int) (ready []int, absent []events.RolloutResult) {
	for index, site := range o.r.Sites {
		if len(ready) >= most {
			break
		}
		if !site.Queued() || site.Calls > 0 && o.isBefore(site.Changed.Add(firstRetryPause<<(site.Calls-1))) {
			continue
		}
		presence := o.world.Presence(index)
		switch {
		case presence.Tunnel != "" && !o.world.Taken(index):
			ready = append(ready, index)
		case presence.Tunnel == "" && !o.waitsFor(presence):
			absent = append(absent, giveUp(site, presence))
		}
	}
	return ready, absent
}

func (o *roller) waitsFor(offline schedule.Presence) bool {
	if offline.Removed || offline.Disabled {
		return false
	}
	since := slices.MaxFunc([]time.Time{offline.Since, o.world.Began}, time.Time.Compare)
	return o.isBefore(o.r.WaitsUntil()) || offline.Returning && o.isBefore(since.Add(schedule.ReturnGrace))
}

func giveUp(site *projections.RolloutSite, presence schedule.Presence) events.RolloutResult {
	result := events.RolloutResult{Site: site.Site, Call: site.Call, Fate: events.FateSkipped, Reason: "it is not connected"}
	switch {
	case site.Calls > 0:
		result.Fate = events.FateDidNotRun
	case presence.Removed:
		result.Reason = "it has been removed from the Hub"
	case presence.Disabled:
		result.Reason = "it is disabled at the Hub"
	}
	return result
}

func (o *roller) beginCalls(sites []int) {
	if len(sites) == 0 {
		return
	}
	begun := events.RolloutCallsBegun{OfRollout: o.r.OfRollout, Stage: o.r.Stage}
	for _, site := range sites {
		begun.Calls = append(begun.Calls, events.RolloutCall{Site: site, Call: o.world.NewCallID()})
	}
	o.log(begun)
	for _, site := range sites {
		o.begin(Write, site)
	}
}

func (o *roller) isInStage(site *projections.RolloutSite) bool {
	return site.Stage == o.r.Stage && site.Tried()
}

func needsRecheck(site *projections.RolloutSite) bool {
	return site.Check == events.CheckPassed && !site.Recheck
}

// soak waits after a stage and has its sites checked again. It reports whether that is over.
func (o *roller) soak() bool {
	r := o.r
	hasPurpose := r.Plan.Check != nil || r.Finished < len(r.Sites)
	if r.Plan.SoakSeconds == 0 || !hasPurpose || !slices.ContainsFunc(r.Sites, o.isInStage) {
		return true
	}
	if r.SoakBegan.IsZero() {
		o.log(events.RolloutSoakBegun{OfRollout: r.OfRollout, Stage: r.Stage})
	}
	if o.isBefore(r.SoaksUntil()) {
		return false
	}
	isOver := true
	for index, site := range r.Sites {
		if !o.isInStage(site) || !needsRecheck(site) {
			continue
		}
		isOver = false
		if o.idleWorkers() <= 0 {
			break
		}
		presence := o.world.Presence(index)
		if !o.world.Working[index] && (presence.Tunnel != "" || !o.waitsFor(presence)) {
			o.begin(Recheck, index)
		}
	}
	return isOver
}

func (o *roller) passStage() {
	r := o.r
	stage := r.Stage
	hasJustPaused := slices.Contains(r.Plan.PauseAfter, stage-1) && !slices.ContainsFunc(r.Sites, o.isInStage)
	o.log(events.RolloutStagePassed{OfRollout: r.OfRollout, Stage: stage})
	if slices.Contains(r.Plan.PauseAfter, stage) && r.Finished < len(r.Sites) && !hasJustPaused {
		o.hold(events.JobPaused, fmt.Sprintf("stage %d has passed, and the plan stops there for a person", stage))
	}
}
