// Package jobstore keeps jobs where every node can reach them: a job's course
// in the log, and its record of arguments and answers in a stream that expires.
// The record is encrypted, because auditors may read the store and the log
// promises them no answer and no secret argument.
package jobstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/keyring"
	"sitehub/projections"
)

// sitesPerPart keeps a part within one append, whatever the labels.
const sitesPerPart = 2000

// CancelledByOperator is the reason of a job that someone other than its person has cancelled.
const CancelledByOperator = "an operator cancelled it"

// ErrGone says that a job's record has expired, or was left behind by a restore or a move to another store.
var ErrGone = errors.New("its answers are no longer in the store")

// Store is the jobs of one hub, as one node reaches them.
type Store struct {
	ledger *ledger.Ledger
	keys   *keyring.Ring
	cache  *cache
}

// New returns the jobs in a ledger's store.
func New(l *ledger.Ledger, keys *keyring.Ring) *Store {
	return &Store{ledger: l, keys: keys, cache: newCache(maxCachedBytes)}
}

// Start stores what a job asks of which sites, and then logs its start unless that would pass a limit.
func (s *Store) Start(started events.JobStarted, record projections.JobRecord) (refusal *projections.Refusal, err error) {
	job := projections.Job{JobStarted: started, Expires: time.Now().Add(time.Duration(started.LifeSeconds) * time.Second)}
	if err := s.begin(job, record); err != nil {
		return nil, err
	}
	err = s.ledger.ChangeJob(job.ID, job.Caller().Cause(), func(state *projections.State, _ projections.Job) events.Body {
		refusal = state.RoomForJob(job.Person.ID, time.Now())
		if refusal != nil {
			return nil
		}
		return started
	})
	return refusal, err
}

// begin stores the first parts of a record.
func (s *Store) begin(job projections.Job, record projections.JobRecord) error {
	parts := []projections.JobRecord{{Arguments: record.Arguments, Meta: record.Meta}}
	for sites := range slices.Chunk(record.Sites, sitesPerPart) {
		parts = append(parts, projections.JobRecord{Sites: sites, Approved: approvedAt(sites, record.Approved)})
	}
	stream := s.stream(job)
	for _, part := range parts {
		if err := stream.append(part, events.JobTally{}); err != nil {
			return err
		}
	}
	return nil
}

func approvedAt(sites []projections.JobSite, definitions map[string]string) map[string]string {
	some := map[string]string{}
	for _, site := range sites {
		if definition, approved := definitions[site.ID]; approved {
			some[site.ID] = definition
		}
	}
	return some
}

// Find returns a job as the log has it now, though another node has only just changed it.
func (s *Store) Find(id string) (job projections.Job, found bool, err error) {
	err = s.ledger.CatchUp()
	s.ledger.View(func(state *projections.State) { job, found = state.Job(id) })
	return job, found, err
}

// Tally returns how far a job has come, without reading its answers.
func (s *Store) Tally(ctx context.Context, job projections.Job) (events.JobTally, error) {
	if job.End != nil {
		return job.End.JobTally, nil
	}
	tally, err := s.stream(job).lastTally(ctx)
	return tally.JobTally, err
}

// End ends a job, unless it has ended. The node that runs it notices and stops.
func (s *Store) End(ctx context.Context, job projections.Job, by events.Cause, state events.JobState, reason string) error {
	tally, err := s.stream(job).lastTally(ctx)
	if err != nil {
		return err
	}
	return s.ledger.ChangeJob(job.ID, by, func(_ *projections.State, job projections.Job) events.Body {
		if job.End != nil {
			return nil
		}
		return events.JobEnded{Call: job.Call, State: state, Reason: reason, JobTally: tally.JobTally, Bytes: tally.Bytes}
	})
}

// TakeOver gives a job whose run has ended to a run that has not. Of several that try, one gets it.
func (s *Store) TakeOver(id, run string) error {
	return s.ledger.ChangeJob(id, events.ByHub(run), func(state *projections.State, job projections.Job) events.Body {
		if job.End != nil || state.RunIsOpen(job.Run) || !state.RunIsOpen(run) {
			return nil
		}
		return events.JobResumed{Call: job.Call, Run: run}
	})
}
