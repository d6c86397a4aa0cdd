package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"sitehub/events"
)

const (
	loadNodes   = 2
	loadWriters = 4                     // on each node
	loadPause   = 10 * time.Millisecond // between a writer's appends, which bounds the load
)

// A load is writers that keep appending, and a follower that keeps resuming.
type load struct {
	mu           sync.Mutex
	acknowledged []string // the mark in the body of each such event
	successes    [loadNodes * loadWriters]int
	failures     int
	followed     []events.Event
}

func outageUnderLoad(t *testing.T, log Log) {
	open := log.opener(t)
	var l load
	var writing, following sync.WaitGroup
	followCtx, stopFollowing := context.WithCancel(t.Context())
	writeCtx, stopWriting := context.WithCancel(t.Context())
	for node := range loadNodes {
		nodeLog := events.NewLog(open())
		defer nodeLog.Close()
		for writer := range loadWriters {
			writing.Go(func() { l.write(writeCtx, nodeLog, node*loadWriters+writer) })
		}
	}
	reader := open()
	following.Go(func() { l.follow(followCtx, reader) })
	defer func() { stopWriting(); stopFollowing(); writing.Wait(); following.Wait() }()

	// The first outage is a blip that a store may ride out. The second lasts until appends fail.
	l.awaitEveryWriter(t)
	log.Cut()()
	l.awaitEveryWriter(t)
	func() {
		failures := get(&l, func() int { return l.failures })
		defer log.Cut()()
		l.await(t, "an append to fail", func() bool { return l.failures > failures })
	}()
	l.awaitEveryWriter(t)
	stopWriting()
	writing.Wait()

	stored := Collect(t, open().Read(t.Context(), events.Query{}))
	l.await(t, "the follower to catch up", func() bool { return len(l.followed) >= len(stored) })
	stopFollowing()
	following.Wait()
	if !slices.EqualFunc(l.followed, stored, func(a, b events.Event) bool { return a.Header == b.Header }) {
		t.Errorf("the follower's %d events are not the log's %d", len(l.followed), len(stored))
	}
	checkChains(t, stored)
	checkMarks(t, stored, l.acknowledged)
}

// write appends to a stream of its own, to one that all share, and to new ones.
func (l *load) write(ctx context.Context, log *events.Log, writer int) {
	for n := 0; ctx.Err() == nil; n++ {
		mark := fmt.Sprintf("%d-%d", writer, n)
		stream, expected := fmt.Sprintf("calls-%d", writer), events.AnyRevision
		switch n % 3 {
		case 1:
			stream = events.Nodes
		case 2:
			stream, expected = events.CallStream(mark), events.NoStream
		}
		err := log.Append(stream, expected, events.Encode(events.ByHub("r"), events.RunLost{Run: mark}))
		l.mu.Lock()
		if err == nil {
			l.acknowledged = append(l.acknowledged, mark)
			l.successes[writer]++
		} else if !errors.Is(err, events.ErrConflict) {
			l.failures++
		}
		l.mu.Unlock()
		time.Sleep(loadPause)
	}
}

// follow goes on from its last event after every error.
func (l *load) follow(ctx context.Context, store events.Store) {
	query := events.Query{Categories: []string{events.CallsCategory, events.CallCategory, events.Nodes}}
	for ; ctx.Err() == nil; time.Sleep(loadPause) {
		for event, err := range events.Follow(ctx, store, query) {
			if err != nil {
				break
			}
			query.After = event.Position
			l.mu.Lock()
			l.followed = append(l.followed, event)
			l.mu.Unlock()
		}
	}
}

func get[T any](l *load, read func() T) T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return read()
}

func (l *load) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !get(l, holds); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (l *load) awaitEveryWriter(t *testing.T) {
	t.Helper()
	before := get(l, func() []int { return slices.Clone(l.successes[:]) })
	for writer, count := range before {
		l.await(t, "every writer to make progress", func() bool { return l.successes[writer] >= count+10 })
	}
}

func checkChains(t *testing.T, stored []events.Event) {
	t.Helper()
	heads := map[string]events.Header{}
	for _, e := range stored {
		before := heads[e.Stream]
		if e.Revision != before.Revision+1 || before.Revision > 0 && e.Previous != before.Hash() || e.BodyHash != e.HashBody() {
			t.Errorf("%s@%d does not follow revision %d, or its body has changed", e.Stream, e.Revision, before.Revision)
		}
		heads[e.Stream] = e.Header
	}
}

func checkMarks(t *testing.T, stored []events.Event, acknowledged []string) {
	t.Helper()
	counts := map[string]int{}
	for _, e := range stored {
		body, err := e.Decode()
		if err != nil {
			t.Fatal(err)
		}
		mark := body.(events.RunLost).Run
		if counts[mark]++; counts[mark] > 1 {
			t.Errorf("event %s was stored again", mark)
		}
	}
	for _, mark := range acknowledged {
		if counts[mark] == 0 {
			t.Errorf("event %s was acknowledged and then lost", mark)
		}
	}
}
