package jobstore

import (
	"context"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/query"
	"sitehub/projections"
)

// Answers is a job's record as of one Read. It shares its memory with other
// readers, so nothing in it may be changed. It has every site's answer, whoever
// reads it: Query applies a reader's grants, each time.
type Answers struct {
	projections.JobRecord
	running bool
	cached  *cachedJob // nil for a rollout, whose results are not kept, since a site's fate can change
	ledger  *ledger.Ledger
}

// Read returns a job's answers, or those that its end counts if it has ended.
// It takes from the store only what this node has not read lately.
func (s *Store) Read(ctx context.Context, job projections.Job) (Answers, error) {
	if job.State(time.Now()) == events.JobExpired {
		return Answers{}, ErrGone
	}
	cached := s.cache.find(job, s.stream(job))
	record, err := cached.read(ctx, job.End)
	if err != nil {
		return Answers{}, err
	}
	answers := Answers{JobRecord: record, cached: cached, ledger: s.ledger}
	if job.End != nil {
		answers = answers.AsOf(job.End.Finished)
	}
	answers.running = job.End == nil
	return answers, nil
}

// Finished returns how many sites have an outcome.
func (a Answers) Finished() int { return len(a.Visits) }

// AsOf returns the answers as they were when a number of sites had finished.
func (a Answers) AsOf(finished int) Answers {
	a.Visits = a.Visits[:min(finished, len(a.Visits))]
	a.running = true
	return a
}

// Query computes over the answers at the sites that a reader may know of now. It holds no lock while it does.
func (a Answers) Query(ctx context.Context, q *query.Query, reader query.Reader) (*query.Result, *projections.Refusal) {
	view, refusal := ledger.Get2(a.ledger, func(state *projections.State) (query.View, *projections.Refusal) {
		return q.See(state, reader, &a.JobRecord, time.Now())
	})
	if refusal != nil {
		return nil, refusal
	}
	return a.queryIn(ctx, q, view)
}

// queryIn keeps its result for later pages. That serves again only for the same answers, request and view.
func (a Answers) queryIn(ctx context.Context, q *query.Query, view query.View) (*query.Result, *projections.Refusal) {
	view.Running = a.running
	if a.cached == nil {
		return q.Run(ctx, a.JobRecord, view)
	}
	key := q.Key()
	for _, kept := range a.cached.keptResults() {
		if kept.Finished == a.Finished() && kept.key == key && kept.view.Equal(view) {
			return kept.Result, nil
		}
	}
	result, refusal := q.Run(ctx, a.JobRecord, view)
	if refusal != nil {
		return nil, refusal
	}
	const siteBytes = 160
	a.cached.keep(keptResult{Result: result, key: key, view: view, size: result.Bytes() + int64(len(view.Sites)*siteBytes)})
	return result, nil
}
