package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sitehub/events"
	"sitehub/projections"
)

// A Decision is a pure function from the state to the events that should follow it.
type Decision func(*projections.State) ([]events.Body, error)

// ErrLog wraps a failure of the event log, as opposed to a Decision's own error.
var ErrLog = errors.New("the event log cannot be written")

const maxAttempts = 10

// Change appends what decide returns to a stream of which a hub has one,
// deciding again if another writer got there first. When it returns, the
// change is durable and in effect on this node.
func (l *Ledger) Change(stream string, by events.Cause, decide Decision) ([]events.Body, error) {
	l.deciding[stream].Lock()
	defer l.deciding[stream].Unlock()
	var err error
	for range maxAttempts {
		var (
			bodies    []events.Body
			revision  int64
			abandoned bool
		)
		l.View(func(s *projections.State) {
			revision, abandoned = s.Revision(stream), stream == events.Directory && s.ChangeOpen()
			if err = s.Unknown; err == nil {
				bodies, err = decide(s)
			}
		})
		if err != nil || len(bodies) == 0 {
			return nil, cmp.Or(l.confirm(), err)
		}
		err = errors.Join(l.appendChange(stream, revision, by, bodies, abandoned), l.CatchUp())
		if err == nil {
			return bodies, nil
		}
		if !errors.Is(err, events.ErrConflict) {
			break
		}
	}
	return nil, fmt.Errorf("%w: %w", ErrLog, err)
}

// appendChange stores a change in as many appends as it needs. A directory
// change that needs several takes effect only at its last event.
func (l *Ledger) appendChange(stream string, revision int64, by events.Cause, bodies []events.Body, abandoned bool) error {
	change := encode(by, bodies...)
	var before []events.Event
	if abandoned {
		before = encode(by, events.ChangeAbandoned{})
	}
	appends := split(slices.Concat(before, change))
	if len(appends) > 1 && stream == events.Directory {
		appends = split(slices.Concat(before, encode(by, events.ChangeBegun{}), change, encode(by, events.ChangeCommitted{})))
	}
	for _, batch := range appends {
		if err := l.Log.Append(stream, revision, batch...); err != nil {
			return err
		}
		revision += int64(len(batch))
	}
	return nil
}

func encode(by events.Cause, bodies ...events.Body) []events.Event {
	encoded := make([]events.Event, len(bodies))
	for i, body := range bodies {
		encoded[i] = events.Encode(by, body)
	}
	return encoded
}

func split(all []events.Event) (appends [][]events.Event) {
	start, size := 0, 0
	for i := range all {
		if size += all[i].Size(); size > events.MaxAppendBytes && i > start {
			appends, start, size = append(appends, all[start:i]), i, all[i].Size()
		}
	}
	return append(appends, all[start:])
}

// Record appends facts that need no decision, such as a tunnel closing, and
// puts them into effect.
func (l *Ledger) Record(stream string, by events.Cause, bodies ...events.Body) error {
	err := l.Log.Append(stream, events.AnyRevision, encode(by, bodies...)...)
	if err == nil {
		err = l.CatchUp()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrLog, err)
	}
	return nil
}
