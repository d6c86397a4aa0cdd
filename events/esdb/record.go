package esdb

import (
	"fmt"
	"time"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// format is the version of envelope.
const format = 1

// An envelope is an event's metadata in the database. Its data is the body, byte for byte.
type envelope struct {
	Format int `json:"sitehub"`
	events.Header
	Salt []byte `json:"salt"`
	// Expires is for passing events. The server's $maxAge counts whole seconds, from when it stored them.
	Expires time.Time `json:"expires,omitzero"`
}

func passing(stream string) bool { return events.Category(stream) == events.PassingCategory }

func encode(e *events.Event) (client.EventData, error) {
	id, err := uuid.Parse(e.ID)
	if err != nil || id == uuid.Nil { // the client would make one up, and a retry would not be recognised
		return client.EventData{}, fmt.Errorf("the id of %s, revision %d, is not a UUID", e.Stream, e.Revision)
	}
	if e.Body == nil {
		return client.EventData{}, fmt.Errorf("%s, revision %d, has no body, and EventStoreDB needs one", e.Stream, e.Revision)
	}
	wrapped := envelope{Format: format, Header: e.Header, Salt: e.Salt}
	if passing(e.Stream) {
		wrapped.Expires = e.Time.Add(e.Life)
	}
	return client.EventData{EventID: id, EventType: e.Type, ContentType: client.ContentTypeJson, Data: e.Body, Metadata: rawjson.Encode(wrapped)}, nil
}

// decode returns a record's event, and false if it has expired.
func decode(record *client.RecordedEvent) (e events.Event, live bool, err error) {
	wrapped, err := rawjson.Decode[envelope](record.UserMetadata)
	revision := int64(record.EventNumber) + 1 // the database counts from 0
	switch {
	case wrapped.Format > format:
		return e, false, fmt.Errorf("%s, revision %d, has format %d, and this release reads up to %d; upgrade Sitehub",
			record.StreamID, revision, wrapped.Format, format)
	case err != nil || wrapped.Format < 1 || wrapped.Stream != record.StreamID || wrapped.Revision != revision:
		return e, false, fmt.Errorf("event %d@%s was not written there by Sitehub, which needs a database of its own", record.EventNumber, record.StreamID)
	}
	e = events.Event{Header: wrapped.Header, Salt: wrapped.Salt, Body: record.Data}
	e.Time = e.Time.UTC()
	if passing(e.Stream) {
		return e, time.Now().Before(wrapped.Expires), nil
	}
	e.Position = events.Position(record.Position.Prepare)
	return e, true, nil
}

// place is where an event is in $all. Its two halves differ only for the transactions of the old TCP protocol.
func place(position events.Position) client.Position {
	return client.Position{Commit: uint64(position), Prepare: uint64(position)}
}

func before(a, b client.Position) bool {
	return a.Commit < b.Commit || a.Commit == b.Commit && a.Prepare < b.Prepare
}
