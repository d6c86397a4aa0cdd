// Package prune moves what is old and finished out of the event log.
//
// A pruning surveys the log, then goes segment by segment: it archives the events and reads them
// back, logs a signed declaration, waits for that to be sealed, and deletes them a few at a time.
// It keeps no record of how far it got. The log is sound after every step, so the next pruning
// simply starts from what is left.
package prune

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/archive"
	"sitehub/internal/audit"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/checkpoint"
)

const (
	// deleteBatch is few enough events that an append never waits long behind their deletion.
	deleteBatch = 64
	retryAfter  = 100 * time.Millisecond
)

// ErrBusy is the error of the pruning that gives way when two meet.
var ErrBusy = errors.New("another pruning is under way; nothing is lost, and this one can be run again once that has ended")

// Hub is what a pruning works with.
type Hub struct {
	Store events.Store
	Log   *events.Log
	Keys  *keyring.Ring
	// Seal seals what is new, and returns the newest checkpoint once that is durable.
	Seal func() (string, error)
	// Awaited, if set, returns the first event that something has yet to read, and what that is. Otherwise it returns 0.
	Awaited func(context.Context) (number int64, by string, err error)

	// Tests set these.
	now          time.Time
	segmentBytes int
}

// An Order asks for a pruning.
type Order struct {
	Before  time.Time
	Archive *archive.Archive // nil to discard the events
	By      events.Cause
}

// Progress is what a pruning has done.
type Progress struct {
	Events   int64 `json:"events"`
	Segments int   `json:"segments"`
	Bytes    int64 `json:"bytes"` // of the segments
	// Kept counts the calls' and sites' events that are old enough, and still needed.
	Kept int64 `json:"kept"`
	// HeldBy is what has yet to read events that are old enough, if anything.
	HeldBy string `json:"heldBy,omitzero"`
}

type pruning struct {
	*Hub
	Order
	Progress
	store    events.Pruner
	report   func(Progress)
	pace     pace
	plan     *plan
	revision int64 // of the prunings stream, which only this pruning may move on
}

// Prune carries out an order. It tells report how far it has come, and returns that with any error.
func (h *Hub) Prune(ctx context.Context, order Order, report func(Progress)) (Progress, error) {
	store, ok := h.Store.(events.Pruner)
	if !ok {
		return Progress{}, events.ErrCannotPrune
	}
	if order.Archive != nil {
		if err := order.Archive.Prepare(ctx); err != nil {
			return Progress{}, err
		}
	}
	p := &pruning{Hub: h, Order: order, store: store, report: report, pace: pace{since: time.Now()}}
	err := p.survey(ctx)
	if err == nil {
		err = p.moveAll(ctx)
	}
	if err == nil {
		err = audit.CompactIndex(ctx, store, events.Position(p.plan.through))
	}
	if errors.Is(err, events.ErrConflict) {
		err = ErrBusy
	}
	return p.Progress, err
}

func (p *pruning) survey(ctx context.Context) error {
	last, err := p.store.Last(ctx, events.Prunings)
	if err != nil {
		return err
	}
	p.revision = last.Revision
	// The next seal goes on from the newest one's last event.
	limit, err := p.sealed()
	if err != nil {
		return err
	}
	var awaited int64
	var awaitedBy string
	if p.Awaited != nil {
		if awaited, awaitedBy, err = p.Awaited(ctx); err != nil {
			return err
		}
	}
	survey := newSurvey(p.Before, cmp.Or(p.now, time.Now()), min(limit, cmp.Or(awaited, limit)))
	if p.plan, err = survey.run(ctx, p.store, &p.pace); err != nil {
		return err
	}
	if survey.limited && survey.limit < limit {
		p.HeldBy = awaitedBy
	}
	return nil
}

// sealed returns how many events are sealed.
func (p *pruning) sealed() (int64, error) {
	signed, err := p.Seal()
	if err != nil {
		return 0, err
	}
	newest, err := checkpoint.Peek(signed)
	return newest.Count, err
}

func (p *pruning) moveAll(ctx context.Context) error {
	var gathered []events.Event
	size := 0
	for event, err := range p.store.Read(ctx, events.Query{}) {
		if err == nil {
			err = p.pace.afterEvent(ctx)
		}
		if err != nil {
			return err
		}
		if int64(event.Position) > p.plan.through {
			break
		}
		if !p.plan.takes(&event) {
			if events.Prunable(event.Stream) {
				p.Kept++
			}
			continue
		}
		gathered = append(gathered, event)
		size += event.Size()
		if size < cmp.Or(p.segmentBytes, archive.SegmentBytes) {
			continue
		}
		if err := p.move(ctx, gathered); err != nil {
			return err
		}
		gathered, size = nil, 0
	}
	if len(gathered) == 0 {
		return nil
	}
	return p.move(ctx, gathered)
}

// move takes one segment's events out of the store.
func (p *pruning) move(ctx context.Context, gathered []events.Event) (err error) {
	segment := &archive.Segment{Events: gathered}
	segment.Hub, segment.Before, segment.Directory, segment.Archived = p.Keys.HubID, p.Before.UTC(), p.plan.directory, p.Archive != nil
	segment.Cover(gathered)
	keys := p.Keys.Current()
	if segment.Seal, err = segment.Sign(keys.Number, keys.Seal); err != nil {
		return err
	}
	size := 0
	if p.Archive != nil {
		if size, err = p.Archive.Put(ctx, segment); err != nil {
			return err
		}
	}
	if err := p.declare(segment); err != nil {
		return err
	}
	if p.Archive != nil {
		if err := p.takeErasures(ctx, segment); err != nil {
			return err
		}
		p.Segments++
		p.Bytes += int64(size)
	}
	for batch := range slices.Chunk(gathered, deleteBatch) {
		if err := p.delete(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// declare returns once the segment's declaration is logged and sealed.
func (p *pruning) declare(segment *archive.Segment) error {
	pruned := events.Pruned{Declaration: segment.Seal, Before: segment.Before, Events: segment.Count(), Through: segment.Last()}
	if p.Archive != nil {
		pruned.Archive = p.Archive.String()
	}
	if err := p.Log.Append(events.Prunings, p.revision, events.Encode(p.By, pruned)); err != nil {
		return err
	}
	p.revision++
	_, err := p.Seal()
	return err
}

// takeErasures brings a declared segment up to date with the store. An erasure changes the store and then
// the archives that the log names, so it either shows here or will find the segment.
// Each write here may undo one that an erasure has just made, so the store is read again after it.
func (p *pruning) takeErasures(ctx context.Context, segment *archive.Segment) error {
	for {
		changed, err := p.readAgain(ctx, segment.Events)
		if err != nil || !changed {
			return err
		}
		if _, err := p.Archive.Put(ctx, segment); err != nil {
			return err
		}
	}
}

// readAgain makes events as the store has them now.
func (p *pruning) readAgain(ctx context.Context, left []events.Event) (changed bool, _ error) {
	for stored, err := range p.store.Read(ctx, events.Query{After: left[0].Position - 1}) {
		if err == nil {
			err = p.pace.afterEvent(ctx)
		}
		if err != nil {
			return false, err
		}
		if stored.Position < left[0].Position {
			continue
		}
		if stored.Position > left[0].Position {
			return false, ErrBusy
		}
		if !bytes.Equal(stored.Body, left[0].Body) || !bytes.Equal(stored.Salt, left[0].Salt) {
			left[0], changed = stored, true
		}
		if left = left[1:]; len(left) == 0 {
			break
		}
	}
	return changed, nil
}

func (p *pruning) delete(ctx context.Context, batch []events.Event) error {
	var omissions []events.Omission
	for i := range batch {
		if i == 0 || batch[i].Position != batch[i-1].Position+1 {
			omissions = append(omissions, events.Omission{First: int64(batch[i].Position)})
		}
		omissions[len(omissions)-1].Add(batch[i].Hash())
	}
	err := p.store.Omit(ctx, omissions...)
	for errors.Is(err, events.ErrHeld) {
		if err = p.pace.wait(ctx, retryAfter); err == nil {
			err = p.store.Omit(ctx, omissions...)
		}
	}
	if err != nil {
		return fmt.Errorf("deleting events: %w", err)
	}
	p.Events += int64(len(batch))
	p.report(p.Progress)
	return p.pace.rest(ctx, deletingRest)
}
