package esdbtest

import (
	"encoding/json"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/shared"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/protobuf/proto"
)

// A record never changes, so slices of them can be read without the log's lock.
type record struct {
	*streams.ReadResp_ReadEvent_RecordedEvent
	stream  string
	created time.Time
}

type log struct {
	scanned atomic.Int64

	mu       sync.Mutex
	all      []record
	byStream map[string][]record
	next     uint64 // positions are offsets in a file, and so sparse
	changed  chan struct{}
}

func newLog() *log {
	l := &log{byStream: map[string][]record{}, next: 200, changed: make(chan struct{})}
	// A new database already has events of its own in $all.
	l.append("$user-admin", anyRevision, []*streams.AppendReq_ProposedMessage{{
		Id:       &shared.UUID{Value: &shared.UUID_String_{String_: "7c1f5d2e-0000-4000-8000-000000000001"}},
		Metadata: map[string]string{"type": "$UserCreated", "content-type": "application/json"},
		Data:     []byte(`{}`),
	}})
	return l
}

// Expected revisions besides those of events, which count from 0.
const (
	noStream    = -1
	anyRevision = -2
)

// append returns the revision at which the stream now ends, or at which the events
// end if it had them already. They become visible all at once.
func (l *log) append(stream string, expected int64, proposed []*streams.AppendReq_ProposedMessage) (revision int64, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stored := l.byStream[stream]
	if current := int64(len(stored)) - 1; expected != anyRevision && expected != current {
		if expected < current && startsWith(stored[expected+1:], proposed) {
			return expected + int64(len(proposed)), true
		}
		return current, false
	}
	now := time.Now()
	for _, p := range proposed {
		system := maps.Clone(p.Metadata)
		system["created"] = strconv.FormatInt(now.UnixNano()/100, 10)
		r := record{stream: stream, created: now, ReadResp_ReadEvent_RecordedEvent: &streams.ReadResp_ReadEvent_RecordedEvent{
			Id: p.Id, StreamIdentifier: &shared.StreamIdentifier{StreamName: []byte(stream)}, StreamRevision: uint64(len(stored)),
			PreparePosition: l.next, CommitPosition: l.next, Metadata: system, CustomMetadata: p.CustomMetadata, Data: p.Data,
		}}
		l.all, stored, l.next = append(l.all, r), append(stored, r), l.next+uint64(100+size(p))
	}
	l.byStream[stream] = stored
	l.announceLocked()
	return int64(len(stored)) - 1, true
}

func startsWith(stored []record, proposed []*streams.AppendReq_ProposedMessage) bool {
	for i, p := range proposed {
		if i >= len(stored) || !proto.Equal(stored[i].Id, p.Id) {
			return false
		}
	}
	return true
}

func (l *log) announce() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.announceLocked()
}

func (l *log) announceLocked() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// snapshot returns $all, which shows expired events too, and a channel that closes at the next change.
func (l *log) snapshot() ([]record, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all, l.changed
}

// stream returns the records that $maxAge does not hide, and whether there ever were any.
func (l *log) stream(name string) (visible []record, exists bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	visible = l.byStream[name]
	exists = len(visible) > 0
	var limits struct {
		MaxAge time.Duration `json:"$maxAge"` // in seconds
	}
	if metadata := l.byStream["$$"+name]; len(metadata) > 0 {
		_ = json.Unmarshal(metadata[len(metadata)-1].Data, &limits) // the server ignores what it cannot read
	}
	for limits.MaxAge > 0 && len(visible) > 0 && time.Since(visible[0].created) > limits.MaxAge*time.Second {
		visible = visible[1:]
	}
	return visible, exists
}
