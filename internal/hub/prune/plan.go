package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitehub/events"
)

// settleTime is far longer than a node can be behind the log before the others end its run.
// What the state is folded from stays at least this long, so that every node has seen it.
const settleTime = 10 * time.Minute

var errDamaged = errors.New("the log is damaged, so nothing was pruned; run `replay verify`")

// A plan says which events can go. They must be deleted in the log's order, so that
// however far a pruning gets, nothing is left that has begun and seems not to have ended.
type plan struct {
	through      int64 // the last event that is old enough
	sitesThrough int64 // likewise for the site streams
	directory    int64 // the revision of that stream by then
	keptEvents   map[int64]bool
	keptStreams  map[string]bool
}

func (p *plan) takes(e *events.Event) bool {
	number := int64(e.Position)
	through := p.through
	if events.Category(e.Stream) == events.SiteCategory {
		through = p.sitesThrough
	}
	return number <= through && events.Prunable(e.Stream) && !p.keptEvents[number] && !p.keptStreams[e.Stream]
}

// A survey reads the log up to the first event that is too new, and makes a plan.
type survey struct {
	before, settled time.Time
	limit           int64 // the first event that must stay, whatever its age

	plan    plan
	ended   bool
	limited bool // it ended at the limit, on an event that was old enough
	sites   *siteNeeds
	work    *workNeeds
}

func newSurvey(before, now time.Time, limit int64) *survey {
	settled := now.Add(-settleTime)
	return &survey{
		before: before, settled: settled, limit: limit, sites: newSiteNeeds(), work: newWorkNeeds(settled),
		plan: plan{keptEvents: map[int64]bool{}, keptStreams: map[string]bool{}},
	}
}

var foldedWithSites = []string{events.Directory, events.Nodes, events.SiteCategory}

func (s *survey) take(event *events.Event) error {
	number := int64(event.Position)
	if s.ended {
		return nil
	}
	if number >= s.limit || !event.Time.Before(s.before) {
		s.ended, s.limited = true, event.Time.Before(s.before)
		return nil
	}
	if event.Stream == events.Directory {
		s.plan.directory = event.Revision
	}
	sitesGoOn := s.plan.sitesThrough == s.plan.through && event.Time.Before(s.settled)
	s.plan.through = number
	if sitesGoOn {
		s.plan.sitesThrough = number
	}
	if sitesGoOn && slices.Contains(foldedWithSites, events.Category(event.Stream)) {
		if err := s.sites.take(event); err != nil {
			return err
		}
	}
	return s.work.take(event)
}

func (s *survey) finish() *plan {
	s.sites.addTo(&s.plan)
	s.work.addTo(&s.plan)
	return &s.plan
}

// run also checks what it reads against a seal, because a pruning must not destroy the evidence of a change.
func (s *survey) run(ctx context.Context, store events.Store, pace *pace) (*plan, error) {
	var tree events.Tree
	var seal events.Sealed
	erased := remainders{}
	for event, err := range store.Read(ctx, events.Query{Omissions: true}) {
		if err == nil {
			err = addToTree(&tree, &event)
		}
		if err == nil && event.Omitted == nil {
			erased.take(&event)
			err = s.take(&event)
		}
		if err == nil && s.ended && seal.Count < tree.Count {
			seal, err = sealOver(ctx, store, tree.Count)
		}
		if err == nil {
			err = pace.afterEvent(ctx)
		}
		if err != nil {
			return nil, err
		}
		if seal.Count == tree.Count {
			break
		}
	}
	if seal.Count != tree.Count || len(seal.Frontier) == 0 || seal.Root() != tree.Root() {
		return nil, fmt.Errorf("the first %d events do not match their seal: %w", tree.Count, errDamaged)
	}
	if err := erased.checkDeclared(ctx, store); err != nil {
		return nil, err
	}
	return s.finish(), nil
}

func addToTree(tree *events.Tree, event *events.Event) error {
	if event.Omitted != nil {
		return tree.GraftAll(event.Omitted)
	}
	tree.Add(event.Hash())
	erased := len(event.Salt) == 0 && event.Body != nil
	if int64(event.Position) != tree.Count || !erased && event.HashBody() != event.BodyHash {
		return fmt.Errorf("event %d is not as it was written: %w", tree.Count, errDamaged)
	}
	return nil
}

// sealOver returns the first seal that covers an event.
func sealOver(ctx context.Context, store events.Store, number int64) (events.Sealed, error) {
	for event, err := range store.Read(ctx, events.Query{After: events.Position(number), Categories: []string{events.Seals}}) {
		if err != nil {
			return events.Sealed{}, err
		}
		body, err := event.Decode()
		if sealed, _ := body.(events.Sealed); err != nil || sealed.Count >= number {
			return sealed, err
		}
	}
	return events.Sealed{}, fmt.Errorf("no seal covers event %d: %w", number, errDamaged)
}
