package jobstore

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/projections"
)

// Answers is a job's record as of one Read. It shares its memory with other
// readers, so nothing in it may be changed. It has every site's answer, whoever
// reads it: a reader's grants are for the caller to apply, at each read.
type Answers struct {
	projections.JobRecord
	cached *cachedJob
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
	answers := Answers{record, cached}
	if job.End != nil {
		answers = answers.First(job.End.Finished)
	}
	return answers, nil
}

// Finished returns how many sites have an outcome.
func (a Answers) Finished() int { return len(a.Visits) }

// First returns the answers as they were when a number of sites had finished.
func (a Answers) First(finished int) Answers {
	a.Visits = a.Visits[:min(finished, len(a.Visits))]
	return a
}

// A Grouping is a job's answers in groups, as one reader may see them. Nothing in it may be changed.
type Grouping struct {
	Groups []projections.Group // largest first
	Counts map[events.Outcome]int
	Hidden int // how many finished sites are not held

	// These say what it was made from.
	finished int
	held     []bool
	groupBy  jsontext.Pointer
}

// Grouped returns the groups of projections.JobRecord.Groups, and keeps them for
// later pages. They serve again only for the same answers, held sites and pointer.
func (a Answers) Grouped(held []bool, groupBy jsontext.Pointer) *Grouping {
	kept := a.cached.findGrouping(func(g *Grouping) bool {
		return g.finished == a.Finished() && g.groupBy == groupBy && slices.Equal(g.held, held)
	})
	if kept != nil {
		return kept
	}
	grouping := &Grouping{
		Groups: a.Groups(held, groupBy), Counts: map[events.Outcome]int{},
		finished: a.Finished(), held: slices.Clone(held), groupBy: groupBy,
	}
	for _, group := range grouping.Groups {
		grouping.Counts[group.Outcome] += group.Count
	}
	for _, given := range a.Visits {
		if !held[given.Site] {
			grouping.Hidden++
		}
	}
	a.cached.keepGrouping(grouping)
	return grouping
}

// bytes is about how much memory a Grouping adds to its record's.
func (g *Grouping) bytes() int64 {
	const siteBytes, groupBytes = 32, 160
	bytes := len(g.held)*siteBytes + len(g.Groups)*groupBytes
	for _, group := range g.Groups {
		bytes += len(group.Message) + len(group.Detail)
		if g.groupBy != "" { // otherwise the result is the record's own
			bytes += len(group.Result)
		}
	}
	return int64(bytes)
}
