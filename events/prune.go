package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Prunings is the stream that declares what has been taken out of the log.
const Prunings = "prunings"

// Pruned declares that some events may be missing from now on. It is sealed before any of them is deleted.
type Pruned struct {
	fact
	Declaration string    `json:"declaration"` // a signed note, which lists the events
	Before      time.Time `json:"before"`
	Events      int64     `json:"events"`
	Through     int64     `json:"through"`          // the number of the last of them
	Archive     string    `json:"archive,omitzero"` // where their segment went; none if they were discarded
}

// NoArchive is the setting that has pruned events discarded.
const NoArchive = "none"

var prunable = []string{CallsCategory, CallCategory, JobCategory, Rollouts, SiteCategory, Seals}

// Prunable reports whether a pruning can take events of a stream or category. All others stay for ever.
func Prunable(stream string) bool { return slices.Contains(prunable, Category(stream)) }

// Errors of pruning.
var (
	ErrCannotPrune     = errors.New("only SQLite and PostgreSQL can hold a pruned log: KurrentDB cannot delete single events")
	ErrHeld            = errors.New("a reader is holding the log")
	ErrPrunedMeanwhile = errors.New("the log was pruned while it was being read; try again")
)

// A Pruner is a Store that can put omissions in the place of events. An event's
// Position there is its number in the log. Package storetest holds its contract.
type Pruner interface {
	Store

	// Omit deletes the events of each omission and keeps the omission, joined to any beside it. It does all
	// or nothing. It returns ErrConflict if one of the events is not there, and ErrHeld during a Hold.
	// The newest event must stay.
	Omit(ctx context.Context, omissions ...Omission) error

	// OmissionAt returns the omission that has an event's number in it, or nil.
	OmissionAt(ctx context.Context, number int64) (*Omission, error)

	// Place adds events at their own Positions, and omissions, to the end of a copy. A stream
	// may skip revisions. It does all or nothing, and the last of them must be an event.
	Place(ctx context.Context, log []Event) error

	// Hold keeps Omit, in any process, from deleting until release is called.
	Hold(ctx context.Context) (release func(), err error)
}

// Hold keeps events from being pruned from under a reader, until release is called.
func Hold(ctx context.Context, store Store) (release func(), err error) {
	if pruner, ok := store.(Pruner); ok {
		return pruner.Hold(ctx)
	}
	return func() {}, nil
}

// GraftAll adds the hashes of an omission that starts where the tree ends.
func (t *Tree) GraftAll(omission *Omission) error {
	if omission.Check() != nil || omission.First != t.Count+1 {
		return fmt.Errorf("what stands for the pruned events after event %d is damaged; run `replay verify`", t.Count)
	}
	for subtree := range omission.Subtrees() {
		t.Graft(subtree)
	}
	return nil
}

// SealIsPruned reports whether a seal over count events would be older than all that a pruning has left.
func SealIsPruned(ctx context.Context, store Store, count int64) (bool, error) {
	for oldest, err := range store.ReadStream(ctx, Seals, 0) {
		if err != nil {
			return false, err
		}
		body, err := oldest.Decode()
		sealed, _ := body.(Sealed)
		return oldest.Revision > 1 && count < sealed.Count, err
	}
	return false, nil
}
