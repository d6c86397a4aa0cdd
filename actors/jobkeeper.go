package actors

import (
	"context"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/jobstore"
	"sitehub/projections"
)

const (
	// keeperInterval is how soon a job that is logged, ended or orphaned is acted on. A look costs no I/O.
	keeperInterval = 50 * time.Millisecond
	// jobRetry is the pause after the store has failed a job.
	jobRetry = time.Second
	// maxJobCalls is how many calls the jobs of one node have in flight. Other calls do not count.
	maxJobCalls = 512
)

// Jobs returns the hub's jobs. To start or end one is to log it there.
func (s *System) Jobs() jobstore.Store {
	return jobstore.Store{Ledger: s.config.Ledger, Keys: s.config.Keys}
}

// KeepJobs runs the jobs that the log gives this run, and takes over those of
// runs that have ended, until the System closes. Once draining reports true it
// leaves them to the next run, and keeps no outcome of a tunnel that the node closes.
func (s *System) KeepJobs(draining func() bool) {
	k := &jobKeeper{system: s, draining: draining, runs: map[string]*jobRun{}}
	s.background(func() {
		for pause := keeperInterval; sleep(s.ctx, pause); {
			pause = keeperInterval
			if err := k.reconcile(); err != nil && s.ctx.Err() == nil {
				s.config.Logger.Error("a job could not be ended or taken over", "error", err)
				pause = jobRetry
			}
		}
	})
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// A jobKeeper makes the jobs that run on this node match the log.
type jobKeeper struct {
	system   *System
	draining func() bool
	runs     map[string]*jobRun // by the job's id
}

// A jobEnding is a job that may not go on, and why.
type jobEnding struct {
	job    projections.Job
	state  events.JobState
	reason string
}

func (k *jobKeeper) reconcile() error {
	s := k.system
	var mine, orphans []projections.Job
	var endings []jobEnding
	s.config.Ledger.View(func(state *projections.State) {
		if k.draining() || !state.RunIsOpen(s.config.Run) {
			return
		}
		for _, job := range state.RunningJobs() {
			switch barred := state.CheckCaller(job.Caller(), time.Now()); {
			case !state.RunIsOpen(job.Run):
				orphans = append(orphans, job)
			case job.Run != s.config.Run:
			case barred != nil:
				endings = append(endings, jobEnding{job, events.JobStopped, barred.Error()})
			case job.State(time.Now()) == events.JobExpired:
				endings = append(endings, jobEnding{job, events.JobExpired, ""})
			default:
				mine = append(mine, job)
			}
		}
	})
	k.runOnly(mine)
	for _, e := range endings {
		if err := s.Jobs().End(s.ctx, e.job, events.ByHub(s.config.Run), e.state, e.reason); err != nil {
			return err
		}
	}
	if len(orphans) > 0 { // one at a time, which spreads them over the nodes
		return s.Jobs().TakeOver(orphans[0].ID, s.config.Run)
	}
	return nil
}

// runOnly starts the jobs that are not running here, and stops all others.
func (k *jobKeeper) runOnly(jobs []projections.Job) {
	for id, run := range k.runs {
		if run.ended.Load() {
			delete(k.runs, id)
		} else if !slices.ContainsFunc(jobs, func(job projections.Job) bool { return job.ID == id }) {
			run.stop()
		}
	}
	for i, share := range shares(jobs, maxJobCalls) {
		if run := k.runs[jobs[i].ID]; run != nil {
			run.share.Store(int64(share))
		} else {
			k.start(jobs[i], share)
		}
	}
}

func (k *jobKeeper) start(job projections.Job, share int) {
	s := k.system
	ctx, stop := context.WithCancel(s.ctx)
	run := &jobRun{system: s, job: job, draining: k.draining, stop: stop}
	run.share.Store(int64(share))
	k.runs[job.ID] = run
	s.background(func() {
		defer stop()
		if err := run.run(ctx); err != nil && ctx.Err() == nil {
			s.config.Logger.Warn("a job was interrupted, and will go on from its stored answers", "job", job.ID, "error", err)
			sleep(ctx, jobRetry)
		}
		run.awaitVisits()
	})
}

// shares deals out calls one at a time: to each person in turn, and to each of
// a person's jobs in turn, until a job has as many as it has workers or sites.
// No job is left with none, even if that takes a few more.
func shares(jobs []projections.Job, calls int) []int {
	var people [][]int // the places of each one's jobs that want more, next in turn first
	for i, job := range jobs {
		if at := slices.IndexFunc(people, func(own []int) bool { return jobs[own[0]].Person.ID == job.Person.ID }); at >= 0 {
			people[at] = append(people[at], i)
		} else {
			people = append(people, []int{i})
		}
	}
	dealt := make([]int, len(jobs))
	for ; calls > 0 && len(people) > 0; calls-- {
		next, own := people[0][0], people[0][1:]
		if dealt[next]++; dealt[next] < min(jobs[next].Concurrency, jobs[next].Total) {
			own = append(own, next)
		}
		if people = people[1:]; len(own) > 0 {
			people = append(people, own)
		}
	}
	for i := range dealt {
		dealt[i] = max(dealt[i], 1)
	}
	return dealt
}
