package audit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"sitehub/events"
)

// A Cursor names the last event that a reader has been through. The empty one is the start of the log.
//
// It holds the event's stream, revision, time and hash, and not its position. So it is as good in a copy
// of the log, and a log that has been put back to an earlier state cannot mistake it for another event.
type Cursor string

// The faults of a cursor.
var (
	ErrNoCursor   = errors.New("the cursor is not one that a hub gave out")
	ErrCursorGone = errors.New("the event at the cursor is not in this log")
)

var cursorForm = regexp.MustCompile(`^([ -}]{1,200})~([1-9]\d{0,17})~(\d{1,11})~[0-9a-f]{16}$`)

// CursorAt returns the cursor that goes on after an event.
func CursorAt(event *events.Event) Cursor {
	return Cursor(fmt.Sprintf("%s~%d~%d~%.16s", event.Stream, event.Revision, event.Time.Unix(), event.Hash()))
}

// position finds the cursor's event in a store.
func (c Cursor) position(ctx context.Context, store events.Store) (events.Position, error) {
	if c == "" {
		return 0, nil
	}
	parts := cursorForm.FindStringSubmatch(string(c))
	if parts == nil || events.Category(parts[1]) == events.PassingCategory {
		return 0, ErrNoCursor
	}
	revision, _ := strconv.ParseInt(parts[2], 10, 64)
	seconds, _ := strconv.ParseInt(parts[3], 10, 64)
	for event, err := range store.ReadStream(ctx, parts[1], revision-1) {
		if err != nil || CursorAt(&event) == c {
			return event.Position, err
		}
		break
	}
	return 0, fmt.Errorf("%w: it was pruned, lost in a restore, or is another hub's; start again without a cursor, since %s",
		ErrCursorGone, time.Unix(seconds, 0).UTC().Format(time.RFC3339))
}
