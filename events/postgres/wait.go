package postgres

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"sitehub/events"
	"sitehub/events/internal/paging"
)

const (
	// pollInterval is how often Wait looks unprompted, since notices can be lost.
	pollInterval = 250 * time.Millisecond
	// relistenInterval is the pause before a lost listening connection is replaced.
	relistenInterval = time.Second
)

// Wait implements events.Store.
func (s *Store) Wait(ctx context.Context, query events.Query) error {
	woken, leave := s.listener.join(query.Categories)
	defer leave()
	query.NoBodies = true
	text, arguments := selectPage(query, paging.Span{After: query.After, Before: paging.End}, 1)
	for {
		var page paging.Page
		if err := s.fill(ctx, &page, text, arguments...); err != nil || len(page.Events) > 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-woken:
		case <-time.After(pollInterval):
		}
	}
}

// A listener hears the category of each append, and wakes those who wait for it.
// It connects when the first of them joins.
type listener struct {
	config  *pgx.ConnConfig
	running sync.WaitGroup

	mu      sync.Mutex
	stop    context.CancelFunc // nil until it is started or closed
	waiters map[chan struct{}][]string
}

func newListener(config *pgx.ConnConfig) *listener {
	return &listener{config: config, waiters: map[chan struct{}][]string{}}
}

func (l *listener) join(categories []string) (woken <-chan struct{}, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stop == nil {
		ctx, stop := context.WithCancel(context.Background())
		l.stop = stop
		l.running.Go(func() { l.run(ctx) })
	}
	wake := make(chan struct{}, 1)
	l.waiters[wake] = categories
	return wake, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiters, wake)
	}
}

func (l *listener) run(ctx context.Context) {
	for {
		_ = l.listen(ctx) // waiters poll meanwhile, and report an outage themselves
		select {
		case <-ctx.Done():
			return
		case <-time.After(relistenInterval):
		}
	}
}

func (l *listener) listen(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, l.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `LISTEN sitehub`); err != nil {
		return err
	}
	for {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		l.wake(notice.Payload)
	}
}

func (l *listener) wake(category string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for wake, categories := range l.waiters {
		if len(categories) == 0 || slices.Contains(categories, category) {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}
}

func (l *listener) close() {
	l.mu.Lock()
	if l.stop == nil {
		l.stop = func() {}
	}
	l.stop()
	l.mu.Unlock()
	l.running.Wait()
}
