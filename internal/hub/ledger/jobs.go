package ledger

import (
	"errors"
	"fmt"

	"sitehub/events"
	"sitehub/projections"
)

// ChangeJob is Change for the stream of one job, which need not exist yet.
// decide returns the job's next event, or nil. Of nodes that decide at once,
// one wins and the others decide again.
func (l *Ledger) ChangeJob(id string, by events.Cause, decide func(*projections.State, projections.Job) events.Body) error {
	l.deciding[events.JobCategory].Lock() // one for all jobs, since the limits count them together
	defer l.deciding[events.JobCategory].Unlock()
	var err error
	for range maxAttempts {
		next, revision := Get2(l, func(s *projections.State) (events.Body, int64) {
			job, _ := s.Job(id)
			return decide(s, job), job.Revision
		})
		if next == nil {
			return nil
		}
		if err = errors.Join(l.Log.Append(events.JobStream(id), revision, events.Encode(by, next)), l.CatchUp()); err == nil {
			return nil
		} else if !errors.Is(err, events.ErrConflict) {
			break
		}
	}
	return fmt.Errorf("%w: %w", ErrLog, err)
}
