package events

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Expected revisions with a meaning of their own.
const (
	NoStream    int64 = 0
	AnyRevision int64 = -1
)

// ErrClosed is returned by a Log that has been closed.
var ErrClosed = errors.New("the event log is closed")

const (
	maxGroup      = 512
	maxHeads      = 50_000
	maxAttempts   = 8
	commitTimeout = 20 * time.Second

	// fullEnough is the size of a group that does not linger.
	fullEnough = 32
)

// lingerAfter is how long a small group waits for more, by the size of the one before.
// A commit costs as much as twenty events in it, so this pays once appends are coming together.
func lingerAfter(previous int) time.Duration {
	switch {
	case previous > 8:
		return 2 * time.Millisecond
	case previous > 2:
		return time.Millisecond
	}
	return 0
}

// A Log is the one way that events are written. It stamps and chains them, and
// commits all the appends that arrived during the previous commit as one group.
type Log struct {
	// OnCommit, if set before the first append, is told of each group. It must be quick.
	OnCommit func(appends [][]Event, results []error, took time.Duration)

	store   Store
	queue   chan *request
	closing sync.RWMutex // held to read while sending to queue
	closed  bool
	stopped chan struct{}

	// Only the committing goroutine touches these.
	heads    map[string]head
	lastTime time.Time
}

type head struct {
	revision int64
	hash     Hash
}

type request struct {
	stream   string
	expected int64
	events   []Event
	result   chan error
}

// NewLog starts a writer to store.
func NewLog(store Store) *Log {
	l := &Log{store: store, queue: make(chan *request, maxGroup), stopped: make(chan struct{}), heads: map[string]head{}}
	go l.run()
	return l
}

// Close commits what is queued and stops the writer. It leaves the store open.
func (l *Log) Close() {
	l.closing.Lock()
	if !l.closed {
		l.closed = true
		close(l.queue)
	}
	l.closing.Unlock()
	<-l.stopped
}

// Append adds events from Encode to a stream that is at the expected revision,
// and returns once they are durable. It takes no context: a caller that gave
// up could not know whether they had been stored.
func (l *Log) Append(stream string, expected int64, events ...Event) error {
	size := 0
	for i := range events {
		e := &events[i]
		e.Stream, e.ID, e.Salt = stream, uuid.NewString(), make([]byte, SaltSize)
		rand.Read(e.Salt)
		e.BodyHash = e.HashBody()
		size += e.Size()
	}
	if size > MaxAppendBytes {
		return ErrTooLarge
	}
	if len(events) == 0 {
		return nil
	}
	r := &request{stream, expected, events, make(chan error, 1)}
	for attempt := 1; ; attempt++ {
		err := l.submit(r)
		if expected != AnyRevision || !errors.Is(err, ErrConflict) || attempt == maxAttempts {
			return err
		}
	}
}

func (l *Log) submit(r *request) error {
	l.closing.RLock()
	if l.closed {
		l.closing.RUnlock()
		return ErrClosed
	}
	l.queue <- r
	l.closing.RUnlock()
	return <-r.result
}

func (l *Log) run() {
	defer close(l.stopped)
	var carried []*request
	var linger time.Duration
	for {
		group := carried
		if len(group) == 0 {
			first, open := <-l.queue
			if !open {
				return
			}
			group = append(group, first)
		}
		if len(group)+len(l.queue) < fullEnough {
			time.Sleep(linger)
		}
		for len(group) < maxGroup && len(l.queue) > 0 {
			group = append(group, <-l.queue)
		}
		carried = l.commit(group)
		linger = lingerAfter(len(group))
	}
}

// A run is the requests of a group that go to one stream. They are chained to
// each other, so they must be stored or fail as one append.
type run struct {
	requests []*request
	events   []Event
	size     int
}

// commit stores a group and returns the requests that have to wait for the next.
func (l *Log) commit(group []*request) (carried []*request) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	if len(l.heads) > maxHeads {
		clear(l.heads)
	}
	l.findHeads(ctx, group)
	// Time never runs backward in the log, so a moment has one place in it.
	if now := time.Now().UTC().Truncate(time.Microsecond); now.After(l.lastTime) {
		l.lastTime = now
	}

	var runs []*run
	byStream := map[string]*run{}
	for _, r := range group {
		size := 0
		for i := range r.events {
			size += r.events[i].Size()
		}
		joined := byStream[r.stream]
		if joined != nil && (r.expected != AnyRevision || joined.size+size > MaxAppendBytes) {
			carried = append(carried, r)
			continue
		}
		if err := l.chain(ctx, r); err != nil {
			r.result <- err
			continue
		}
		if joined == nil {
			joined = &run{}
			byStream[r.stream], runs = joined, append(runs, joined)
		}
		joined.requests, joined.events, joined.size = append(joined.requests, r), append(joined.events, r.events...), joined.size+size
	}

	appends := make([][]Event, len(runs))
	for i, run := range runs {
		appends[i] = run.events
	}
	began := time.Now()
	results := l.store.Append(ctx, appends...)
	if l.OnCommit != nil {
		l.OnCommit(appends, results, time.Since(began))
	}
	for i, err := range results {
		if err != nil {
			delete(l.heads, runs[i].events[0].Stream)
		}
		for _, r := range runs[i].requests {
			r.result <- err
		}
	}
	return carried
}

// chain completes the headers of r's events and moves their stream's head past them.
func (l *Log) chain(ctx context.Context, r *request) error {
	h, known := l.heads[r.stream]
	switch {
	case r.expected == NoStream:
		h = head{} // the store will say if there is one
	case !known || r.expected != AnyRevision && r.expected != h.revision:
		last, err := l.store.Last(ctx, r.stream)
		if err != nil {
			return err
		}
		if h = (head{revision: last.Revision}); h.revision > 0 {
			h.hash = last.Hash()
		}
	}
	if r.expected != AnyRevision && r.expected != h.revision {
		return ErrConflict
	}
	for i := range r.events {
		e := &r.events[i]
		e.Revision, e.Time = h.revision+1, l.lastTime
		if e.Life == 0 {
			e.Previous = h.hash
		}
		h = head{e.Revision, e.Hash()}
	}
	l.heads[r.stream] = h
	return nil
}
