package esdb

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events/internal/outage"
)

const (
	maxCalls      = 48 // at once, not counting subscriptions that wait
	searchTimeout = 3 * time.Second
	redialPause   = 25 * time.Millisecond
)

var errClosed = errors.New("the event store is closed")

// A pool lends each client to one call at a time. A shared client is not safe in
// an outage: when it fails to reconnect, its other calls hang past their contexts,
// and closing it makes them panic. A lone user just closes it after a failure, so
// only the pool's own goroutine ever waits for a client to connect.
type pool struct {
	config  *client.Configuration
	guard   outage.Guard
	calls   chan struct{}          // a semaphore
	leader  atomic.Pointer[string] // its address, until a call fails
	idle    chan *link
	life    context.Context
	stop    context.CancelFunc
	dialing sync.WaitGroup

	mu   sync.Mutex // guards dial; held to add to idle or dialing, so that nothing is added after close
	dial *dial      // the one under way, if any
}

// A dial is one attempt to add a client. All who wait for one share its error.
type dial struct {
	done chan struct{}
	err  error
}

// A call uses a client that is connected to the leader, and must be safe to repeat.
type call func(context.Context, *link) error

func newPool(config *client.Configuration) *pool {
	life, stop := context.WithCancel(context.Background())
	return &pool{
		config: config, guard: outage.Guard{Transient: transient}, life: life, stop: stop,
		calls: make(chan struct{}, maxCalls), idle: make(chan *link, maxCalls),
	}
}

// do runs a short call.
func (p *pool) do(ctx context.Context, work call) error {
	select {
	case p.calls <- struct{}{}:
		defer func() { <-p.calls }()
		return p.hold(ctx, work)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hold runs a call that may keep its client for seconds, and so must not count against the others.
func (p *pool) hold(ctx context.Context, work call) error {
	return p.guard.Do(ctx, func(ctx context.Context) error {
		db, err := p.take(ctx)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(onLeader(ctx))
		defer cancel()
		defer context.AfterFunc(p.life, cancel)()
		err = work(ctx, db)
		if err == nil || !transient(err) {
			p.put(db)
			return err
		}
		_ = db.Close()
		if !errors.Is(ctx.Err(), context.Canceled) {
			p.leader.Store(nil)
			p.closeIdle() // they are connected to the same node
		}
		return err
	})
}

func (p *pool) take(ctx context.Context) (*link, error) {
	for {
		select {
		case db := <-p.idle:
			return db, nil
		default:
		}
		dial := p.joinDial()
		if dial == nil {
			return nil, errClosed
		}
		select {
		case db := <-p.idle:
			return db, nil
		case <-dial.done:
			if dial.err != nil {
				return nil, dial.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// joinDial returns the dial under way, or starts one. It returns nil after close.
func (p *pool) joinDial() *dial {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dial != nil || p.life.Err() != nil {
		return p.dial
	}
	d := &dial{done: make(chan struct{})}
	p.dial = d
	p.dialing.Go(func() {
		defer close(d.done)
		var db *link
		if db, d.err = p.connect(); d.err == nil {
			p.put(db)
		} else {
			time.Sleep(redialPause) // spare a database that is starting
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.dial = nil
	})
	return d
}

func (p *pool) connect() (*link, error) {
	leader := p.leader.Swap(nil) // it stays forgotten if this fails
	if leader == nil {
		ctx, cancel := context.WithTimeout(p.life, searchTimeout)
		defer cancel()
		found, err := findLeader(ctx, p.config)
		if err != nil {
			return nil, err
		}
		leader = &found
	}
	db, err := connect(*p.config, *leader)
	if err == nil {
		p.leader.Store(leader)
	}
	return db, err
}

func (p *pool) put(db *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() == nil && len(p.idle) < cap(p.idle) {
		p.idle <- db
	} else {
		_ = db.Close()
	}
}

func (p *pool) closeIdle() {
	for {
		select {
		case db := <-p.idle:
			_ = db.Close()
		default:
			return
		}
	}
}

// close ends the calls under way, each of which then closes its own client.
func (p *pool) close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.closeIdle()
	p.dialing.Wait()
}
