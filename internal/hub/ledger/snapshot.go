package ledger

import (
	"context"
	"os"
	"slices"

	"sitehub/events"
	"sitehub/internal/atomicfile"
	"sitehub/internal/rawjson"
	"sitehub/internal/version"
	"sitehub/projections"
)

// snapshotEvery is how many events a start-up may have to fold past the snapshot.
const snapshotEvery = 5000

// snapshotFormat goes up when a Snapshot gains something that an earlier file cannot supply.
const snapshotFormat = 1

// A snapshotFile is a cache. One that is missing, damaged, of another release
// or format, or of another log is ignored, and the whole log is folded instead.
type snapshotFile struct {
	Release string               `json:"release"`
	Format  int                  `json:"format"`
	Last    events.Header        `json:"last"` // the event that it was taken after
	State   projections.Snapshot `json:"state"`
}

// restore returns the state as of the snapshot at path, or the one before any event.
func restore(ctx context.Context, store events.Store, path string) (*projections.State, error) {
	state := projections.NewState()
	data, _ := os.ReadFile(path)
	file, err := rawjson.Decode[snapshotFile](data)
	if err != nil || file.Release != version.Number || file.Format != snapshotFormat {
		return state, nil
	}
	var last events.Event
	for last, err = range store.ReadStream(ctx, file.Last.Stream, file.Last.Revision-1) {
		break
	}
	if err != nil || last.Hash() != file.Last.Hash() {
		return state, err
	}
	pruned, err := isPrunedAfter(ctx, store, last.Position)
	if err != nil || pruned {
		return state, err
	}

	state.Expect(file.State)
	others := slices.DeleteFunc(slices.Clone(projections.Categories), func(c string) bool { return c == events.SiteCategory })
	for event, err := range store.Read(ctx, events.Query{Categories: others}) {
		if err == nil && event.Position > last.Position {
			break
		} else if err == nil {
			err = applyAlone(ctx, store, state, &event)
		}
		if err != nil {
			return nil, err
		}
	}
	state.Restore(file.State, last.Position)
	return state, nil
}

// isPrunedAfter reports whether a pruning may have taken events that a snapshot has yet to see, such as the end of one of its tunnels.
func isPrunedAfter(ctx context.Context, store events.Store, position events.Position) (bool, error) {
	for event, err := range store.Read(ctx, events.Query{After: position, Categories: []string{events.Prunings}}) {
		if err != nil {
			return false, err
		}
		body, err := event.Decode()
		if pruned, _ := body.(events.Pruned); err != nil || pruned.Through > int64(position) {
			return true, nil // without the snapshot, nothing depends on the event
		}
	}
	return false, nil
}

// SaveSnapshot writes the snapshot, if enough has happened since the last. One goroutine may call it.
func (l *Ledger) SaveSnapshot() error {
	l.mu.RLock()
	applied, file := l.applied, snapshotFile{Release: version.Number, Format: snapshotFormat, Last: l.lastApplied}
	due := applied-l.saved >= snapshotEvery
	if due {
		file.State = l.state.Snapshot()
	}
	l.mu.RUnlock()
	if !due {
		return nil
	}
	l.saved = applied
	return atomicfile.WriteFile(l.snapshotPath, rawjson.Encode(file), 0o600)
}
