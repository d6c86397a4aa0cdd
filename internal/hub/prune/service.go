package prune

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/archive"
)

const (
	day = 24 * time.Hour
	// DailyInterval is how often to call Daily.
	DailyInterval = time.Minute
	// dailyRetry is how long a daily pruning that has failed waits to try again.
	dailyRetry = time.Hour
)

var errStopping = errors.New("the hub node is stopping; run the same pruning again, and it goes on from here")

// A Service runs the prunings of one node, one at a time.
type Service struct {
	hub    *Hub
	logger *slog.Logger
	ctx    context.Context
	stop   context.CancelCauseFunc
	tasks  sync.WaitGroup

	mu     sync.Mutex
	status Status

	// Only Daily touches these.
	attempted dailyOrder
	retryAt   time.Time // zero if it succeeded
}

// Status describes the node's latest pruning. It is zero before the first.
type Status struct {
	Progress
	Before  time.Time `json:"before"`
	Running bool      `json:"running"`
	Ended   time.Time `json:"ended,omitzero"`
	Failure string    `json:"failure,omitzero"`
}

type dailyOrder struct {
	before  time.Time
	archive string
}

// NewService returns a Service that must be closed.
func NewService(hub *Hub, logger *slog.Logger) *Service {
	s := &Service{hub: hub, logger: logger}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Drain ends the pruning that is under way, and refuses any other.
func (s *Service) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop(errStopping)
}

// Close drains the Service, and waits until it has stopped writing.
func (s *Service) Close() {
	s.Drain()
	s.tasks.Wait()
}

// Status returns that of the latest pruning.
func (s *Service) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// NewOrder returns an order for an archive's location, or for events.NoArchive.
func NewOrder(before time.Time, where string, by events.Cause) (order Order, err error) {
	order = Order{Before: before, By: by}
	if where != events.NoArchive {
		order.Archive, err = archive.Open(where)
	}
	return order, err
}

// Start begins a pruning, which stops if ctx ends. The channel gets its last Status.
func (s *Service) Start(ctx context.Context, order Order) (<-chan Status, error) {
	if _, ok := s.hub.Store.(events.Pruner); !ok {
		return nil, events.ErrCannotPrune
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, errStopping
	}
	if s.status.Running {
		return nil, ErrBusy
	}
	s.status = Status{Before: order.Before, Running: true}
	ended := make(chan Status, 1)
	s.tasks.Go(func() { ended <- s.run(ctx, order) })
	return ended, nil
}

func (s *Service) run(asker context.Context, order Order) Status {
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	defer context.AfterFunc(asker, func() { cancel(errors.New("it was interrupted")) })()
	progress, err := s.hub.Prune(ctx, order, func(progress Progress) { s.setStatus(Status{Progress: progress, Before: order.Before, Running: true}) })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	status := Status{Progress: progress, Before: order.Before, Ended: time.Now()}
	if err != nil {
		status.Failure = err.Error()
		s.logger.Warn("a pruning stopped short", "before", order.Before, "events", progress.Events, "error", err)
	} else {
		s.logger.Info("pruned the event log", "before", order.Before, "events", progress.Events, "segments", progress.Segments)
	}
	s.setStatus(status)
	return status
}

func (s *Service) setStatus(status Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

// Daily prunes as the settings say, unless this node has done so today. Every node calls it:
// the first does the work, and the others find none or give way. One goroutine may call it.
func (s *Service) Daily(settings events.Settings, by events.Cause, now time.Time) {
	due := dailyOrder{now.UTC().Truncate(day).AddDate(0, 0, -settings.RetentionDays), settings.Archive}
	retry := !s.retryAt.IsZero() && now.After(s.retryAt)
	if settings.RetentionDays == 0 || settings.Archive == "" || due == s.attempted && !retry || s.Status().Running {
		return
	}
	s.attempted, s.retryAt = due, now.Add(dailyRetry)
	order, err := NewOrder(due.before, due.archive, by)
	var ended <-chan Status
	if err == nil {
		ended, err = s.Start(context.Background(), order)
	}
	switch {
	case err == nil:
		if status := <-ended; status.Failure == "" {
			s.retryAt = time.Time{}
		}
	case !errors.Is(err, ErrBusy):
		s.logger.Warn("the daily pruning could not start", "error", err)
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.status.Running {
			s.status = Status{Before: due.before, Ended: now, Failure: err.Error()}
		}
	}
}
