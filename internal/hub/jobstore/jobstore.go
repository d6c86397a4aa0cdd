// Package jobstore keeps jobs where every node can reach them: a job's course
// in the log, and its sheet of arguments and answers in a stream that expires.
// The sheet is encrypted, because auditors may read the store and the log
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
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// The types of a sheet's events. Each append of answers ends with a tally, so
// the stream's last event says how far the job has come.
const (
	partType  = "JobSheetPart"
	tallyType = "JobTally"
)

// sitesPerPart keeps a part within one append, whatever the labels.
const sitesPerPart = 2000

// ErrGone says that a job's sheet has expired, or was left behind by a restore or a move to another store.
var ErrGone = errors.New("its answers are no longer in the store")

// Store is the jobs of one hub.
type Store struct {
	Ledger *ledger.Ledger
	Keys   *keyring.Ring
}

// Start stores what a job asks of which sites, and then logs its start unless that would pass a limit.
func (s Store) Start(started events.JobStarted, sheet projections.Sheet) (refusal *projections.Refusal, err error) {
	job := projections.Job{JobStarted: started}
	parts := []projections.Sheet{{Arguments: sheet.Arguments, Meta: sheet.Meta}}
	for sites := range slices.Chunk(sheet.Sites, sitesPerPart) {
		parts = append(parts, projections.Sheet{Sites: sites})
	}
	stream := s.stream(job)
	for _, part := range parts {
		if err := stream.append(stream.part(part)); err != nil {
			return nil, err
		}
	}
	err = s.Ledger.ChangeJob(job.ID, job.Caller().Cause(), func(state *projections.State, _ projections.Job) events.Body {
		if refusal = state.RoomForJob(job.Person.ID, time.Now()); refusal != nil {
			return nil
		}
		return started
	})
	return refusal, err
}

// Find returns a job as the log has it now, though another node has only just changed it.
func (s Store) Find(id string) (job projections.Job, found bool, err error) {
	err = s.Ledger.CatchUp()
	s.Ledger.View(func(state *projections.State) { job, found = state.Job(id) })
	return job, found, err
}

// Tally returns how far a job has come, without reading its answers.
func (s Store) Tally(ctx context.Context, job projections.Job) (events.JobTally, error) {
	if job.End != nil {
		return job.End.JobTally, nil
	}
	last, err := s.Ledger.Store.Last(ctx, sheetStream(job.ID))
	if err != nil || last.Type != tallyType {
		return events.JobTally{}, err
	}
	return rawjson.Decode[events.JobTally](last.Body)
}

// readers bounds the sheets in this process's memory at once, as each may hold 64 MiB.
var readers = make(chan struct{}, 4)

// Read returns a job's sheet, with the visits that its end counts if it has
// ended. Call release when done with the sheet, even after an error.
func (s Store) Read(ctx context.Context, job projections.Job) (_ *projections.Sheet, release func(), _ error) {
	select {
	case readers <- struct{}{}:
	case <-ctx.Done():
		return nil, func() {}, ctx.Err()
	}
	sheet, err := s.stream(job).read(ctx)
	if err == nil && job.End != nil {
		sheet.Visits = sheet.Visits[:min(len(sheet.Visits), job.End.Finished)]
	}
	return sheet, func() { <-readers }, err
}

// End ends a job, unless it has ended. The node that runs it notices and stops.
func (s Store) End(ctx context.Context, job projections.Job, by events.Cause, state events.JobState, reason string) error {
	tally, err := s.Tally(ctx, job)
	if err != nil {
		return err
	}
	return s.Ledger.ChangeJob(job.ID, by, func(_ *projections.State, job projections.Job) events.Body {
		if job.End != nil {
			return nil
		}
		return events.JobEnded{Call: job.Call, State: state, Reason: reason, JobTally: tally}
	})
}

// TakeOver gives a job whose run has ended to a run that has not. Of several that try, one gets it.
func (s Store) TakeOver(id, run string) error {
	return s.Ledger.ChangeJob(id, events.ByHub(run), func(state *projections.State, job projections.Job) events.Body {
		if job.End != nil || state.RunIsOpen(job.Run) || !state.RunIsOpen(run) {
			return nil
		}
		return events.JobResumed{Call: job.Call, Run: run}
	})
}
