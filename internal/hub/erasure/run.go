package erasure

import (
	"context"
	"fmt"
	"slices"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/manage"
)

// batchEvents keeps a declaration within one append, and a batch's transaction short.
const batchEvents = 500

// A run erases what a survey has found, a batch at a time.
type run struct {
	*Service
	store    events.Eraser
	by       events.Cause
	order    Order
	found    *survey
	declared map[events.Hash]bool // the remainders so far

	calls      []events.ErasedCall
	remainders []events.Event
	passing    []string // the streams that hold the calls' arguments whole
}

func (r *run) eraseAll(ctx context.Context, log *reach) error {
	for e, err := range log.callEvents(ctx, audit.Filter{Person: r.found.person.ID}) {
		if err == nil && r.found.has(e) && r.found.calls[e.about.ID] {
			err = r.add(e)
		}
		if err == nil && len(r.remainders) == batchEvents {
			err = r.flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := r.flush(ctx); err != nil {
		return err
	}
	return log.eraseInArchives(ctx, r.declared)
}

func (r *run) add(e *callEvent) error {
	remainder, differs := e.Remainder()
	if !differs || r.declared[remainder.HashRemainder()] { // an event can be in the store and in an archive
		return nil
	}
	// The hub would otherwise sign a body that someone has changed, and so hide that.
	if e.HashBody() != e.BodyHash {
		return refuse(manage.Conflict, "stream %s, revision %d, is not as it was logged; run `replay verify`", e.Stream, e.Revision)
	}
	r.declared[remainder.HashRemainder()] = true
	r.remainders = append(r.remainders, remainder)
	call := e.about.Call
	if !slices.ContainsFunc(r.calls, func(listed events.ErasedCall) bool { return listed.ID == call.ID }) {
		r.calls = append(r.calls, events.ErasedCall{ID: call.ID, Site: call.Site, Tool: call.Tool, Outcome: r.found.outcomes[call.ID]})
	}
	switch e.Type {
	case "JobStarted", "RolloutPlanned":
		r.passing = append(r.passing, jobstore.RecordStream(call.ID))
	case "ApprovalAsked":
		r.passing = append(r.passing, approval.TextStream(call.ID))
	}
	return nil
}

// flush declares first and erases last. So the log verifies at every moment, and what is left undone is found again.
func (r *run) flush(ctx context.Context) error {
	if len(r.remainders) == 0 {
		return nil
	}
	keys := r.Keys.Current()
	account := events.ArgumentsErased{Call: r.order.Call, Person: r.found.person, Reason: r.order.Reason, Calls: r.calls}
	key := audit.SealKey{Hub: r.Keys.HubID, Number: keys.Number, Key: keys.Seal}
	signed, err := audit.DeclareErasure(r.by, account, r.remainders, key)
	if err != nil {
		return err
	}
	if err := r.Ledger.Record(events.Erasures, r.by, signed); err != nil {
		return err
	}
	if err := r.store.Discard(ctx, r.passing...); err != nil {
		return fmt.Errorf("discarding stored arguments: %w", err)
	}
	if err := r.store.Erase(ctx, r.remainders...); err != nil {
		return fmt.Errorf("erasing: %w", err)
	}
	r.calls, r.remainders, r.passing = nil, nil, nil
	return nil
}
