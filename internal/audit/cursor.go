package audit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
)

// A Cursor names the last event that a reader has been through. The empty one is the start of the log.
//
// It holds the event's stream, revision, time and hash, and not its position. So it is as good in a copy
// of the log, and a log that has been put back to an earlier state cannot mistake it for another event.
// It may end with how many prunings the log had declared, so that a later one cannot go unnoticed.
type Cursor string

// The faults of a cursor.
var (
	ErrNoCursor   = errors.New("the cursor is not one that a hub gave out")
	ErrCursorGone = errors.New("going on from the cursor could miss events")
)

var cursorForm = regexp.MustCompile(`^([ -}]{1,200})~([1-9]\d{0,17})~(\d{1,11})~[0-9a-f]{16}(?:~(\d{1,9}))?$`)

// CursorAt returns the cursor that goes on after an event.
func CursorAt(event *events.Event) Cursor {
	return Cursor(fmt.Sprintf("%s~%d~%d~%.16s", event.Stream, event.Revision, event.Time.Unix(), event.Hash()))
}

// IsAt reports whether the cursor goes on after an event.
func (c Cursor) IsAt(event *events.Event) bool {
	return strings.HasPrefix(string(c), string(CursorAt(event)))
}

// A bookmark is a cursor's meaning in one store.
type bookmark struct {
	position events.Position
	prunings int64 // the revision of that stream; whatever it declares was gone before the reader came to it
}

// cursorAt returns the cursor for a later event.
func (b bookmark) cursorAt(event *events.Event) Cursor {
	return Cursor(fmt.Sprintf("%s~%d", CursorAt(event), b.prunings))
}

// find looks the cursor up in a store.
func (c Cursor) find(ctx context.Context, store events.Store) (found bookmark, _ error) {
	if c == "" {
		last, err := store.Last(ctx, events.Prunings)
		return bookmark{prunings: last.Revision}, err
	}
	parts := cursorForm.FindStringSubmatch(string(c))
	if parts == nil || events.Category(parts[1]) == events.PassingCategory {
		return found, ErrNoCursor
	}
	revision, _ := strconv.ParseInt(parts[2], 10, 64)
	seconds, _ := strconv.ParseInt(parts[3], 10, 64)
	found.prunings, _ = strconv.ParseInt(parts[4], 10, 64)
	gone := func(why string) error {
		since := time.Unix(seconds, 0).UTC().Format(time.RFC3339)
		return fmt.Errorf("%w: %s; start again without a cursor, since %s", ErrCursorGone, why, since)
	}

	for event, err := range store.ReadStream(ctx, parts[1], revision-1) {
		if err != nil {
			return found, err
		}
		if c.IsAt(&event) {
			found.position = event.Position
		}
		break
	}
	if found.position == 0 {
		return found, gone("its event was pruned, lost in a restore, or is another hub's")
	}
	for event, err := range store.ReadStream(ctx, events.Prunings, found.prunings) {
		if err != nil {
			return found, err
		}
		body, err := event.Decode()
		if err != nil {
			return found, err
		}
		if pruned, _ := body.(events.Pruned); pruned.Through > int64(found.position) {
			return found, gone("some that followed it have been pruned")
		}
		found.prunings = event.Revision
	}
	return found, nil
}
