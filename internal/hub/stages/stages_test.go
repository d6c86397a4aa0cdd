package stages

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/schedule"
	"sitehub/projections"
)

// A fleet is one seeded history: rollouts that compete for the same sites, on nodes that
// crash, with calls that are lost. It keeps its own account of what the sites really ran.
type fleet struct {
	t      *testing.T
	seed   uint64
	random *rand.Rand
	now    time.Time
	calm   bool // no more faults, so that the history can end

	log     projections.Rollouts
	online  []bool
	drivers []*driver
	calls   map[string]*simulatedCall
	inOrder []*simulatedCall
	reached map[string]int // how often each situation has come up, over all histories
}

// A driver is a rollout's actor, and the truth about that rollout.
type driver struct {
	id      string
	plan    events.RolloutPlan
	began   time.Time
	tasks   []Task
	results []events.RolloutResult

	runs      []int  // by site
	isBad     []bool // the tool fails there
	goesBad   []bool // the check after the soak fails there
	soakBegan time.Time
}

type simulatedCall struct {
	driver *driver
	site   int
	// held says that some worker, perhaps of a node that was given up for lost, may still send it.
	held, sent, barred, running, ran bool
}

func TestRolloutsKeepTheirPromisesInEveryHistory(t *testing.T) {
	reached := map[string]int{}
	for seed := range uint64(3000) {
		f := &fleet{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 16)), now: time.Unix(1e9, 0), reached: reached}
		f.play()
	}
	for _, situation := range []string{
		"done", "halted", "paused", "cancelled", "ran", "did not run", "skipped", "unknown",
		"settle", "recheck", "barred", "second call", "site taken", "stored but failed",
	} {
		if reached[situation] < 50 {
			t.Errorf("%q came up only %d times", situation, reached[situation])
		}
	}
}

func (f *fleet) require(holds bool, format string, args ...any) {
	if !holds {
		f.t.Fatalf("seed %d: %s", f.seed, fmt.Sprintf(format, args...))
	}
}

func (f *fleet) chance(percent int) bool { return f.random.IntN(100) < percent }

func (f *fleet) fault(percent int) bool { return !f.calm && f.chance(percent) }

func (f *fleet) play() {
	f.calls = map[string]*simulatedCall{}
	for range 1 + f.random.IntN(10) {
		f.online = append(f.online, f.chance(85))
	}
	for number := range 2 {
		f.drivers = append(f.drivers, f.plan(fmt.Sprint("rollout ", number)))
	}
	for step := 0; len(f.log.Open()) > 0; step++ {
		f.require(step < 5000, "the rollouts never end")
		f.calm = step > 200
		f.step(f.drivers[f.random.IntN(len(f.drivers))])
	}
	for _, d := range f.drivers {
		f.audit(d)
	}
}

func (f *fleet) plan(id string) *driver {
	sites := len(f.online)
	d := &driver{id: id, began: f.now, runs: make([]int, sites)}
	of := events.OfRollout{Call: events.Call{ID: id}}
	listed := events.RolloutSitesListed{OfRollout: of}
	for site := range sites {
		listed.Sites = append(listed.Sites, events.PlannedSite{ID: fmt.Sprint(site)})
		d.isBad = append(d.isBad, f.chance(12))
		d.goesBad = append(d.goesBad, f.chance(5))
	}
	d.plan = events.RolloutPlan{
		Total: sites, Stages: []int{1, 1 + f.random.IntN(sites), sites}, Concurrency: 1 + f.random.IntN(4), MaxFailures: f.random.IntN(3),
		SoakSeconds: 30 * f.random.IntN(2), WaitForSitesSeconds: 300 * f.random.IntN(2), PauseAfter: []int{f.random.IntN(6)},
	}
	if f.chance(50) {
		d.plan.Check = &events.RolloutCheck{}
	}
	f.log.Apply(listed, f.now)
	f.log.Apply(events.RolloutPlanned{OfRollout: of, Plan: d.plan, LifeSeconds: 1e7}, f.now)
	return d
}

func (f *fleet) step(d *driver) {
	switch roll := f.random.IntN(100); {
	case roll < 35:
		f.turn(d)
	case roll < 55:
		f.moveCall()
	case roll < 80:
		f.endTask(d)
	case roll < 88:
		f.now = f.now.Add(time.Duration(f.random.IntN(40)) * time.Second)
	case roll < 94:
		f.personActs(f.log.Find(d.id))
	case f.calm:
	case roll < 97:
		site := f.random.IntN(len(f.online))
		f.online[site] = !f.online[site]
	default: // the node is lost, and its workers may linger
		d.tasks = nil
		d.results = nil
		d.began = f.now
	}
}

func (f *fleet) personActs(r *projections.Rollout) {
	switch state := r.State(); {
	case state == events.JobWaiting:
		f.log.Apply(events.RolloutConfirmed{OfRollout: r.OfRollout}, f.now)
	case state == events.JobPaused:
		f.log.Apply(events.RolloutResumed{OfRollout: r.OfRollout}, f.now)
	case r.Stop == nil && f.fault(4):
		f.log.Apply(events.RolloutStopped{OfRollout: r.OfRollout, State: events.JobCancelled}, f.now)
	case state == events.JobHalted:
		f.log.Apply(events.RolloutResumeAsked{OfRollout: r.OfRollout, MaxFailures: r.Failures}, f.now)
	case state == events.JobRunning && f.fault(10):
		f.log.Apply(events.RolloutHeld{OfRollout: r.OfRollout, State: events.JobPaused}, f.now)
	}
}

func (f *fleet) turn(d *driver) {
	world := World{Began: d.began, Results: d.results, Working: map[int]bool{}}
	world.Now = f.now
	world.Presence = func(site int) schedule.Presence {
		if f.online[site] {
			return schedule.Presence{Tunnel: "open"}
		}
		return schedule.Presence{Returning: site%2 == 0}
	}
	world.Taken = func(site int) bool {
		taken := f.log.AreWritingAt(fmt.Sprint(site))
		if taken {
			f.reached["site taken"]++
		}
		return taken
	}
	world.NewCallID = func() string { return fmt.Sprint(f.random.Uint64()) }
	for _, task := range d.tasks {
		world.Working[task.Site.Site] = true
	}
	moves := Next(f.log.Find(d.id), world)

	if f.fault(3) {
		return // the append failed
	}
	for _, event := range moves.Events {
		f.judge(d, event)
		f.log.Apply(event, f.now)
	}
	if len(moves.Events) > 0 && f.fault(5) {
		f.reached["stored but failed"]++
		return
	}
	d.results = nil
	d.tasks = append(d.tasks, moves.Tasks...)
	f.require(len(d.tasks) <= d.plan.Concurrency, "%d workers are needed", len(d.tasks))
	for _, task := range moves.Tasks {
		f.reached[string(task.Kind)]++
		call := f.calls[task.Site.Call]
		f.require(call != nil, "a task has a call that is not in the log")
		if task.Kind == Write {
			f.require(!call.held && !call.sent, "a call is given to a second worker to send")
			call.held = true
		}
	}
}

// judge checks an event against the promises, before it is logged.
func (f *fleet) judge(d *driver, event events.Body) {
	r := f.log.Find(d.id)
	switch e := event.(type) {
	case events.RolloutCallsBegun:
		f.judgeCalls(d, r, e)
	case events.RolloutSoakBegun:
		d.soakBegan = f.now
	case events.RolloutHeld:
		f.reached[string(e.State)]++
	case events.RolloutStagePassed:
		f.require(len(r.UnderWay()) == 0, "stage %d passes with a call under way or in doubt", e.Stage)
		f.require(failures(r) <= r.MaxFailures, "stage %d passes with too many failures", e.Stage)
		f.require(tried(r) >= d.plan.Stages[e.Stage-1] || r.Finished == len(r.Sites), "stage %d passes without its sites", e.Stage)
		for _, site := range r.Sites {
			if site.Stage == e.Stage && site.Check == events.CheckPassed && d.plan.SoakSeconds > 0 {
				f.require(site.Recheck && f.now.Sub(d.soakBegan) >= 30*time.Second, "stage %d passes without its soak", e.Stage)
			}
		}
	}
}

func (f *fleet) judgeCalls(d *driver, r *projections.Rollout, begun events.RolloutCallsBegun) {
	f.require(r.State() == events.JobRunning, "a call begins while the rollout is %s", r.State())
	f.require(failures(r) <= r.MaxFailures, "a call begins after %d failures", failures(r))
	f.require(len(r.UnderWay())+len(begun.Calls) <= d.plan.Concurrency, "more calls and doubts than the concurrency")
	f.require(begun.Stage == r.Stage && tried(r)+len(begun.Calls) <= d.plan.Stages[r.Stage-1], "a call begins ahead of its stage")
	harmed := 0
	for site, runs := range d.runs {
		if runs > 0 && d.isBad[site] {
			harmed++
		}
	}
	f.require(harmed+len(begun.Calls) <= r.MaxFailures+d.plan.Concurrency, "%d sites are harmed, and more calls begin", harmed)
	for _, intent := range begun.Calls {
		if r.Sites[intent.Site].Calls > 0 {
			f.reached["second call"]++
		}
		call := &simulatedCall{driver: d, site: intent.Site}
		f.calls[intent.Call] = call
		f.inOrder = append(f.inOrder, call)
	}
}

func count(r *projections.Rollout, counts func(*projections.RolloutSite) bool) int {
	return len(r.Sites) - len(slices.DeleteFunc(slices.Clone(r.Sites), counts))
}

func failures(r *projections.Rollout) int {
	return count(r, func(site *projections.RolloutSite) bool {
		return site.Fate == events.FateUnknown || site.Outcome == events.ToolError || site.Check == events.CheckFailed
	})
}

func tried(r *projections.Rollout) int { return count(r, (*projections.RolloutSite).Tried) }

// moveCall has a worker send its call, or a site finish one.
func (f *fleet) moveCall() {
	live := slices.DeleteFunc(slices.Clone(f.inOrder), func(call *simulatedCall) bool { return !call.held && !call.running })
	if len(live) == 0 {
		return
	}
	call := live[f.random.IntN(len(live))]
	if call.running {
		call.running = false
		return
	}
	call.held = false
	call.sent = !call.barred
	if !call.sent || !f.online[call.site] || f.fault(15) {
		return
	}
	for _, other := range live {
		f.require(!other.running || other.site != call.site, "two rollouts write at site %d at once", call.site)
	}
	call.running = true
	call.ran = true
	call.driver.runs[call.site]++
	f.require(call.driver.runs[call.site] == 1, "the tool runs twice at site %d", call.site)
}

// endTask has a worker report, if what it waits for has happened.
func (f *fleet) endTask(d *driver) {
	if len(d.tasks) == 0 {
		return
	}
	index := f.random.IntN(len(d.tasks))
	task := d.tasks[index]
	call := f.calls[task.Site.Call]
	if call.running || call.held && task.Kind == Write {
		return
	}
	d.tasks = slices.Delete(d.tasks, index, index+1)
	if !f.fault(4) { // or the worker crashes
		d.results = append(d.results, f.resultOf(d, task, call))
	}
}

func (f *fleet) resultOf(d *driver, task Task, call *simulatedCall) events.RolloutResult {
	result := events.RolloutResult{Site: call.site, Call: task.Site.Call, Fate: events.FateRan, Outcome: events.Done}
	result.Recheck = task.Kind == Recheck
	switch {
	case !call.sent:
		call.barred = true
		f.reached["barred"]++
		return events.RolloutResult{Site: call.site, Call: result.Call, Fate: events.FateDidNotRun, Again: true}
	case !result.Recheck && f.fault(5):
		return events.RolloutResult{Site: call.site, Call: result.Call, Fate: events.FateUnknown}
	case !call.ran:
		return events.RolloutResult{Site: call.site, Call: result.Call, Fate: events.FateDidNotRun, Again: f.chance(80)}
	case d.isBad[call.site]:
		result.Outcome = events.ToolError
	case result.Recheck && d.goesBad[call.site]:
		result.Check = events.CheckFailed
	case d.plan.Check != nil:
		result.Check = events.CheckPassed
	}
	return result
}

// audit compares a rollout's end with what its sites ran.
func (f *fleet) audit(d *driver) {
	r := f.log.Find(d.id)
	f.reached[string(r.State())]++
	f.require(fmt.Sprint(r.End.Fates) == fmt.Sprint(r.Fates()), "the end counts %v, and the sites are %v", r.End.Fates, r.Fates())
	f.require(r.End.Failures == failures(r), "the end counts %d failures of %d", r.End.Failures, failures(r))
	for index, site := range r.Sites {
		f.reached[string(site.Fate)]++
		f.require(site.Fate != events.FatePending, "site %d has no fate", index)
		isTrue := site.Fate == events.FateUnknown || (site.Fate == events.FateRan) == (d.runs[index] == 1)
		f.require(isTrue, "site %d is said to be %s, and ran %d times", index, site.Fate, d.runs[index])
	}
}

func TestAnOfflineSiteIsNoCanaryAndIsWaitedForUntilTheDeadline(t *testing.T) {
	began := time.Unix(1e9, 0)
	plan := events.RolloutPlan{Stages: []int{1, 2}, Concurrency: 4, WaitForSitesSeconds: 7 * 86400}
	r := projections.NewRollout(events.RolloutPlanned{Plan: plan, LifeSeconds: 15 * 86400}, []events.PlannedSite{{ID: "off"}, {ID: "on"}}, began)
	r.Apply(events.RolloutConfirmed{}, began)
	world := World{Taken: func(int) bool { return false }, NewCallID: func() string { return "call" }}
	world.Now = began
	world.Presence = func(site int) schedule.Presence { return schedule.Presence{Tunnel: []string{"", "open"}[site]} }

	if tasks := Next(r, world).Tasks; len(tasks) != 1 || tasks[0].Site.ID != "on" {
		t.Fatalf("the first stage is %+v", tasks)
	}
	world.Results = []events.RolloutResult{{Site: 1, Call: "call", Fate: events.FateRan, Outcome: events.Done}}
	world.Now = Next(r, world).Wake
	if r.State() != events.JobRunning || !world.Now.Equal(began.Add(projections.MaxRolloutWait)) {
		t.Fatalf("the rollout is %s until %v", r.State(), world.Now)
	}
	Next(r, world)
	if r.State() != events.JobDone || r.Failures != 0 || r.Sites[0].Fate != events.FateSkipped || r.Succeeded() {
		t.Errorf("the rollout is %s with %d failures, and the offline site is %s", r.State(), r.Failures, r.Sites[0].Fate)
	}
}
