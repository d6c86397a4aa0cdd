package ledger

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/events"
)

const (
	readTimeout = 20 * time.Second
	// refreshTimeout keeps a request from waiting out a store that has gone silent.
	refreshTimeout = 3 * time.Second
	// freshFor is how long a revoke made on another node may go unseen by a call under way.
	freshFor     = time.Second
	pollInterval = freshFor / 4
)

// A follower is the one goroutine that applies events. It reads events back
// from the store, so the live state is folded exactly as a replay is.
type follower struct {
	shared atomic.Bool
	last   atomic.Pointer[reading] // that has ended

	nextMu sync.Mutex
	next   *reading // that has not begun, if anyone waits for one
	wanted chan struct{}

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// A reading is one pass to the end of the log. All who ask during the one before share it.
type reading struct {
	began time.Time
	done  chan struct{}
	err   error
}

func (l *Ledger) startFollowing() {
	l.wanted = make(chan struct{}, 1)
	l.last.Store(&reading{})
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.running.Go(l.follow)
	l.running.Go(l.watchEnds)
}

func (l *Ledger) stopFollowing() {
	l.stop()
	l.running.Wait()
}

// Share tells the ledger that other nodes write to its store.
func (l *Ledger) Share() { l.shared.Store(true) }

func (l *Ledger) follow() {
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-l.wanted:
		case <-ticks:
			if !l.shared.Load() && l.last.Load().err == nil {
				continue
			}
		case <-l.ctx.Done():
			return
		}
		r := l.nextReading()
		l.nextMu.Lock()
		l.next = nil
		select {
		case <-l.wanted: // this reading serves them
		default:
		}
		l.nextMu.Unlock()
		r.began = time.Now()
		r.err = l.read()
		l.last.Store(r)
		close(r.done)
	}
}

func (l *Ledger) nextReading() *reading {
	l.nextMu.Lock()
	defer l.nextMu.Unlock()
	if l.next == nil {
		l.next = &reading{done: make(chan struct{})}
		l.wanted <- struct{}{}
	}
	return l.next
}

func (l *Ledger) read() error {
	ctx, cancel := context.WithTimeout(l.ctx, readTimeout)
	defer cancel()
	var fresh []events.Event
	for event, err := range l.unseen(ctx) {
		if err != nil {
			return err
		}
		fresh = append(fresh, event)
	}
	if len(fresh) == 0 {
		return nil
	}
	var shelved []events.Event
	for i := range fresh {
		needed, err := shelvedFor(ctx, l.Store, l.state, &fresh[i])
		if err != nil {
			return err
		}
		shelved = append(shelved, needed...)
	}
	l.apply(shelved, fresh)
	return nil
}

// apply changes the state, and wakes those who wait for that.
func (l *Ledger) apply(shelved, fresh []events.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.versions()
	if err := unshelve(l.state, shelved); err != nil {
		l.state.Unknown = err
	}
	for i := range fresh {
		l.count(&fresh[i])
		if err := l.state.Apply(&fresh[i]); err != nil {
			l.state.Unknown = err // it may have been a revocation
		}
	}
	l.state.Shelve(l.lastApplied.Time)
	l.passTimeLocked()
	l.announceLocked(before)
}

func (l *Ledger) announceLocked(before versions) {
	if l.versions() != before {
		l.tools.dropStale(l.state)
		close(l.changed)
		l.changed = make(chan struct{})
	}
	close(l.advanced)
	l.advanced = make(chan struct{})
}

// versions moves whenever Changed has something to tell.
type versions struct {
	tools              uint64
	credentials, nodes int64
	webhooks           int64
}

func (l *Ledger) versions() versions {
	return versions{
		tools:       l.state.ToolsVersion(),
		credentials: l.state.Revision(events.Credentials),
		nodes:       l.state.Revision(events.Nodes),
		webhooks:    l.state.Revision(events.Webhooks),
	}
}

// CatchUp returns once the state has every event that was in the log when it was called.
func (l *Ledger) CatchUp() error { return l.catchUp(nil) }

func (l *Ledger) catchUp(giveUp <-chan time.Time) error {
	r := l.nextReading()
	select {
	case <-r.done:
		return r.err
	case <-giveUp:
		return errors.New("the store does not answer")
	case <-l.ctx.Done():
		return events.ErrClosed
	}
}

// Refresh is for the start of a request. Unless it returns an error, the state
// has every change that any node has completed.
func (l *Ledger) Refresh() error {
	if err := l.last.Load().err; err != nil || !l.shared.Load() {
		return err
	}
	return l.catchUp(time.After(refreshTimeout))
}

// Ready returns an error if the state may be more than a second behind the
// log, in which case it could hold a grant that has been revoked.
func (l *Ledger) Ready() error {
	if last := l.last.Load(); last.err == nil && time.Since(last.began) < freshFor {
		return nil
	}
	return l.Refresh()
}
