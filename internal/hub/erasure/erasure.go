// Package erasure takes the arguments of calls out of the log, and leaves a signed account of that.
package erasure

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/keyring"
	"sitehub/projections"
)

const maxReason = 500 // characters

// An Order names one call, or the person all of whose calls are meant.
type Order struct {
	Call   string `json:"call,omitzero"`
	Person string `json:"person,omitzero"` // a name or an id
	Reason string `json:"reason"`
	DryRun bool   `json:"dryRun,omitzero"`
}

// Result is what an order erased, or would.
type Result struct {
	Person string `json:"person"`
	Calls  int    `json:"calls"`
	Events int    `json:"events"`
	// Warnings say where the arguments may still be.
	Warnings []string `json:"warnings,omitempty"`
}

// String counts the calls, and says whose they are.
func (r Result) String() string {
	if r.Calls == 1 {
		return "1 call of " + r.Person
	}
	return fmt.Sprintf("%d calls of %s", r.Calls, r.Person)
}

// Service erases at one node, for all.
type Service struct {
	Ledger *ledger.Ledger
	Keys   *keyring.Ring

	erasing sync.Mutex // two erasures that rewrote one segment could each undo the other
}

func refuse(kind manage.Kind, format string, args ...any) error {
	return &manage.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (o Order) checked() (Order, error) {
	o.Call = projections.Key(o.Call)
	o.Person = strings.TrimSpace(o.Person)
	o.Reason = strings.TrimSpace(o.Reason)
	switch {
	case (o.Call == "") == (o.Person == ""):
		return o, refuse(manage.Invalid, "give either a call or a person")
	case o.Call != "" && !projections.IsCallID(o.Call):
		return o, refuse(manage.Invalid, "%.100q is not a call's id; `replay events` gives them in brackets", o.Call)
	case o.Reason == "":
		return o, refuse(manage.Invalid, "reason is required; it is logged for good, so keep out of it what is to be erased")
	case utf8.RuneCountInString(o.Reason) > maxReason:
		return o, refuse(manage.Invalid, "reason is past the limit of %d characters", maxReason)
	}
	return o, nil
}

// Erase carries out an order. One that was cut short is finished by giving it again.
func (s *Service) Erase(ctx context.Context, by events.Cause, order Order) (Result, error) {
	order, err := order.checked()
	if err != nil {
		return Result{}, err
	}
	store, canErase := s.Ledger.Store.(events.Eraser)
	if !canErase {
		return Result{}, refuse(manage.Conflict, "KurrentDB cannot change a stored event, so nothing can be erased; "+
			"move the log to PostgreSQL or SQLite with `replay copy` first")
	}
	if !s.erasing.TryLock() {
		return Result{}, refuse(manage.Conflict, "this node is erasing already; try again when it has finished")
	}
	defer s.erasing.Unlock()
	log := &reach{store: s.Ledger.Store, hubID: s.Keys.HubID}
	found, err := find(ctx, log, order)
	if err == nil {
		err = s.checkFound(order, found, log.warnings)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Person: found.person.Name, Calls: len(found.calls), Events: found.events, Warnings: log.warnings}
	if order.DryRun {
		return result, nil
	}

	// Rewriting a large file can outlast a client's patience, and would then never finish.
	ctx = context.WithoutCancel(ctx)
	run := run{Service: s, store: store, by: by, order: order, found: found, declared: map[events.Hash]bool{}}
	if err := run.eraseAll(ctx, log); err != nil {
		return Result{}, err
	}
	remains, err := store.Scrub(ctx)
	if err != nil {
		const unfinished = "the arguments are out of the log, but may still be in its files; erase again once this is mended: %v"
		return Result{}, refuse(manage.Conflict, unfinished, err)
	}
	result.Warnings = log.warnings
	if remains != "" {
		result.Warnings = append(result.Warnings, remains)
	}
	return result, nil
}

func (s *Service) checkFound(order Order, found *survey, warnings []string) error {
	if err := s.Ledger.CatchUp(); err != nil {
		return fmt.Errorf("%w: %w", ledger.ErrLog, err)
	}
	return ledger.Get(s.Ledger, func(state *projections.State) error {
		for _, id := range found.jobs {
			if state.IsUnderWay(id) {
				return refuse(manage.Conflict, "job %s has not ended, and would log its arguments again; cancel it or wait", id)
			}
		}
		if found.person.ID != "" {
			return nil
		}
		if len(warnings) > 0 {
			return refuse(manage.Conflict, "nothing was found to erase. %s", warnings[0])
		}
		if order.Call != "" {
			return refuse(manage.NotFound, "the log has no call %s", order.Call)
		}
		person := cmp.Or(state.Person(order.Person), state.PersonByID(order.Person))
		if person == nil {
			return refuse(manage.NotFound, "there is no person %.100q, and the log has no call of one", order.Person)
		}
		found.person = person.Ref
		return nil
	})
}
