package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"sitehub/events"
	"sitehub/internal/archive/declaration"
	"sitehub/internal/wire/statement"
)

// Pruned is what a log says of its prunings.
type Pruned struct {
	Declarations int       `json:"declarations"`
	Before       time.Time `json:"before,omitzero"` // the latest time that one declares
	// Gaps are the runs of events that are left out. Discarded counts those of their events that no archive was given.
	Gaps      int   `json:"gaps"`
	Discarded int64 `json:"discarded"`
	// GapsEndBy is the latest time of an event that follows a gap. Unlike Before, it is not the word of a declaration.
	GapsEndBy time.Time `json:"gapsEndBy,omitzero"`

	held map[string]int64 // how many events are left of each lasting stream
}

// prunings is the account of a log, as against a part of one. A declaration comes
// after the events that it takes, so gaps are judged once all has been read.
type prunings struct {
	v        *verifier
	latest   time.Time // of the events so far
	gaps     []prunedGap
	declared []*declaration.Declaration
	numbers  []int64 // of the events that hold them
}

type prunedGap struct {
	declaration.Run
	after time.Time // the latest time of any event before it
}

func newPrunings(v *verifier) *prunings {
	v.Pruned.held = map[string]int64{}
	return &prunings{v: v}
}

func (p *prunings) omit(omission *events.Omission) error {
	p.gaps = append(p.gaps, prunedGap{declaration.Run{First: omission.First, Last: omission.Last()}, p.latest})
	return nil
}

func (p *prunings) take(number int64, e *events.Event, _ events.Body) error {
	if e.Time.After(p.latest) {
		p.latest = e.Time
	}
	if len(p.gaps) > 0 && p.gaps[len(p.gaps)-1].Last == number-1 {
		p.v.Pruned.GapsEndBy = p.latest
	}
	if err := p.checkJudgedBy(e); err != nil {
		return err
	}
	if !slices.Contains(brief, events.Category(e.Stream)) {
		p.v.Pruned.held[e.Stream]++
	}
	if e.Stream != events.Prunings {
		return nil
	}
	body, err := e.Decode()
	pruned, ok := body.(events.Pruned)
	if !ok {
		return errors.Join(errors.New("it does not declare a pruning"), err)
	}
	declared, err := p.open(number, pruned)
	if err != nil {
		return err
	}
	p.declared = append(p.declared, &declared)
	p.numbers = append(p.numbers, number)
	p.v.Pruned.Declarations++
	if declared.Before.After(p.v.Pruned.Before) {
		p.v.Pruned.Before = declared.Before
	}
	return nil
}

// checkJudgedBy finds the end of directory in a gap, where no chain can show it, by a later call that was judged by it.
func (p *prunings) checkJudgedBy(e *events.Event) error {
	directory := p.v.chains.lasting[events.Directory]
	if directory.omitted == p.v.chains.omitted || !e.IsErasable() {
		return nil
	}
	if judged := judgedBy(e.Body); judged > directory.revision {
		return fmt.Errorf("it was judged by revision %d of directory, which is not there: an event of directory was left out", judged)
	}
	return nil
}

// judgedBy returns the DirectoryRevision of the request in a body, or 0. No text can pass for it, since its quotes are escaped.
func judgedBy(body []byte) int64 {
	_, rest, _ := bytes.Cut(body, []byte(`"directoryRevision":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	revision, _ := strconv.ParseInt(string(digits), 10, 64)
	return revision
}

func (p *prunings) open(number int64, pruned events.Pruned) (declaration.Declaration, error) {
	d, err := declaration.Open(pruned.Declaration, p.v.seals.keys...)
	switch {
	case err != nil:
	case d.Hub != statement.HubID(p.v.seals.root):
		err = errors.New("it declares a pruning of another hub's log")
	case d.Last() >= number:
		err = fmt.Errorf("it declares event %d pruned, which does not come before it", d.Last())
	case !d.Before.Equal(pruned.Before) || d.Count() != pruned.Events || d.Last() != pruned.Through || d.Archived != (pruned.Archive != ""):
		err = errors.New("it does not say what its declaration says")
	case p.v.chains.lasting[events.Directory].revision < d.Directory:
		err = fmt.Errorf("it declares that directory had reached revision %d, and it has not: an event of directory was left out", d.Directory)
	}
	return d, err
}

func (*prunings) mayLack(stream string) bool { return events.Prunable(stream) }

// finish counts only sealed declarations: anyone could append one that was signed before a restore, for other events of the same numbers.
func (p *prunings) finish() error {
	count, _ := slices.BinarySearch(p.numbers, p.v.Sealed+1)
	sealed := p.declared[:count]
	sweep := declaration.NewSweep(sealed)
	for _, gap := range p.gaps {
		if err := p.checkGap(gap, sweep); err != nil {
			return err
		}
	}
	p.v.Pruned.Gaps = len(p.gaps)

	restarts := p.v.chains.restarts
	slices.SortFunc(restarts, func(a, b restart) int { return int(a.after - b.after) })
	sweep = declaration.NewSweep(sealed)
	for _, again := range restarts {
		if len(sweep.At(again.after)) == 0 {
			return again.finding
		}
	}
	return nil
}

func (p *prunings) checkGap(gap prunedGap, sweep *declaration.Sweep) error {
	for next := gap.First; next <= gap.Last; {
		claims := sweep.At(next)
		end := sweep.Next(gap.Last + 1)
		if len(claims) == 0 {
			return findingf("events %d to %d are left out, and nothing declares that", next, end-1)
		}
		archived := false
		for _, claim := range claims {
			if !gap.after.Before(claim.Before) {
				return findingf("events %d to %d are left out after an event of %s, and their pruning declares that it took only those from before %s",
					gap.First, gap.Last, gap.after.Format(timeLayout), claim.Before.Format(timeLayout))
			}
			archived = archived || claim.Archived
			end = min(end, claim.Run.Last+1)
		}
		if !archived {
			p.v.Pruned.Discarded += end - next
		}
		next = end
	}
	return nil
}

// PrunedBefore returns the latest times before which a log's events have been pruned, and discarded. Either may be zero.
func PrunedBefore(ctx context.Context, source Source) (pruned, discarded time.Time, _ error) {
	for event, err := range source.Read(ctx, events.Query{Categories: []string{events.Prunings}}) {
		if err != nil {
			return pruned, discarded, err
		}
		body, _ := event.Decode() // Verify reports one that cannot be read
		declared, _ := body.(events.Pruned)
		if declared.Before.After(pruned) {
			pruned = declared.Before
		}
		if declared.Archive == "" && declared.Before.After(discarded) {
			discarded = declared.Before
		}
	}
	return pruned, discarded, nil
}
