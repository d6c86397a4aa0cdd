package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"sitehub/internal/atomicfile"
	"sitehub/internal/rawjson"
)

// Kept is a checkpoint in a site's history.
type Kept struct {
	Received time.Time `json:"received"` // by the site's own clock
	Count    int64     `json:"count"`
	Note     string    `json:"note"`
	// Pinned marks the last one before the hub's log shrank or forked.
	Pinned bool `json:"pinned,omitzero"`
}

const (
	keepNewest = 10
	maxPinned  = 100
)

var errDamaged = errors.New("is damaged")

// ReadHistory returns the checkpoints that a site has kept, oldest first.
func ReadHistory(path string) ([]Kept, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	history, err := rawjson.Decode[[]Kept](data)
	if err != nil {
		return nil, fmt.Errorf("%s %w: %w", path, errDamaged, err)
	}
	return history, nil
}

// Keep adds a checkpoint to the history at path. A damaged history is set aside, and a new one begun.
func Keep(path string, newest Kept) error {
	history, err := ReadHistory(path)
	if errors.Is(err, errDamaged) {
		err = os.Rename(path, fmt.Sprint(path, ".damaged-", newest.Received.Unix()))
	}
	if err != nil {
		return err
	}
	if len(history) > 0 {
		last := &history[len(history)-1]
		if last.Note == newest.Note {
			return nil
		}
		last.Pinned = last.Pinned || newest.Count <= last.Count
	}
	return atomicfile.WriteFile(path, rawjson.Encode(thin(append(history, newest), newest.Received)), 0o600)
}

// thin keeps the first checkpoint of each period, with longer periods further
// back. Only the site's clock decides, so the hub cannot push old ones out.
func thin(history []Kept, now time.Time) (kept []Kept) {
	const day = 24 * time.Hour
	var lastPeriod time.Time
	pinned := 0
	for i, k := range history {
		length := 30 * day
		switch age := now.Sub(k.Received); {
		case age < time.Hour:
			length = time.Minute
		case age < 2*day:
			length = time.Hour
		case age < 90*day:
			length = day
		}
		if k.Pinned {
			pinned++
		}
		period := k.Received.Truncate(length)
		if !period.Equal(lastPeriod) || i >= len(history)-keepNewest || k.Pinned && pinned <= maxPinned {
			kept = append(kept, k)
		}
		lastPeriod = period
	}
	return kept
}
