package prune

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/archive"
	"sitehub/internal/rawjson"
)

// The start and the end of each pruning are noted in a passing stream, which no seal covers. It tells every
// node how the latest one stands, and keeps them from starting a second. A pruning is safe without it.
const (
	noteType = "PruningNoted"
	noteLife = 50 * 365 * day
)

var noteStream = events.PassingStream("pruning")

var (
	errStopping    = errors.New("the hub node stopped; run the same pruning again, and it goes on from there")
	errInterrupted = errors.New("it was interrupted")
)

// Node is where a Service runs.
type Node struct {
	Run    string
	IsOpen func(run string) bool
	Logger *slog.Logger
}

// A Service runs a node's prunings, one at a time among all the nodes.
type Service struct {
	hub   *Hub
	node  Node
	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	mu  sync.Mutex
	own Status // of this node's latest pruning

	daily daily
}

// Status describes a pruning. It is zero before the hub's first.
type Status struct {
	Progress
	Before  time.Time `json:"before,omitzero"`
	Archive string    `json:"archive,omitzero"`
	Run     string    `json:"run,omitzero"` // of its node
	Running bool      `json:"running"`
	Ended   time.Time `json:"ended,omitzero"`
	Failure string    `json:"failure,omitzero"`
}

// NewService returns a Service that must be closed.
func NewService(hub *Hub, node Node) *Service {
	s := &Service{hub: hub, node: node}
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

// Own returns how this node's latest pruning stands.
func (s *Service) Own() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.own
}

// Latest returns how the hub's latest pruning stands. Only its own node knows how far a running one has come.
func (s *Service) Latest(ctx context.Context) (Status, error) {
	status, _, err := s.latest(ctx, s.Own())
	return status, err
}

func (s *Service) latest(ctx context.Context, own Status) (_ Status, revision int64, _ error) {
	note, err := s.hub.Store.Last(ctx, noteStream)
	if err != nil || note.Revision == 0 {
		return Status{}, 0, err
	}
	status, err := rawjson.Decode[Status](note.Body)
	switch {
	case status.Run == s.node.Run:
		status = own
	case status.Running && !s.node.IsOpen(status.Run):
		status.Running = false
		status.Failure = errStopping.Error()
	}
	return status, note.Revision, err
}

func (s *Service) note(status Status, revision int64) error {
	return s.hub.Log.Append(noteStream, revision, events.Passing(noteType, rawjson.Encode(status), noteLife))
}

// Start begins a pruning into an archive's location, or events.NoArchive. It stops if ctx ends. The channel gets its last Status.
func (s *Service) Start(ctx context.Context, before time.Time, where string, by events.Cause) (<-chan Status, error) {
	if _, ok := s.hub.Store.(events.Pruner); !ok {
		return nil, events.ErrCannotPrune
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, errStopping
	}
	latest, revision, err := s.latest(ctx, s.own)
	if err != nil {
		return nil, err
	}
	if latest.Running || s.own.Running {
		return nil, ErrBusy
	}
	status := Status{Before: before.UTC(), Archive: where, Run: s.node.Run, Running: true}
	err = s.note(status, revision)
	if errors.Is(err, events.ErrConflict) {
		return nil, ErrBusy
	}
	if err != nil {
		return nil, fmt.Errorf("the event log cannot be written: %w", err)
	}
	s.own = status
	ended := make(chan Status, 1)
	s.tasks.Go(func() { ended <- s.end(s.run(ctx, status, by), revision+1) })
	return ended, nil
}

func (s *Service) run(asker context.Context, status Status, by events.Cause) Status {
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	unlink := context.AfterFunc(asker, func() { cancel(errInterrupted) })
	defer unlink()

	order := Order{Before: status.Before, By: by}
	var err error
	if status.Archive != events.NoArchive {
		order.Archive, err = archive.Open(status.Archive)
	}
	if err == nil {
		status.Progress, err = s.hub.Prune(ctx, order, s.report)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		status.Failure = err.Error()
	}
	return status
}

func (s *Service) report(progress Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own.Progress = progress
}

// end tries until the other nodes have been told, because they start no pruning until then.
func (s *Service) end(status Status, revision int64) Status {
	status.Running = false
	status.Ended = time.Now().UTC()
	for err := s.note(status, revision); err != nil && !errors.Is(err, events.ErrConflict) && s.ctx.Err() == nil; {
		time.Sleep(retryAfter)
		err = s.note(status, revision)
	}
	s.mu.Lock()
	s.own = status
	s.mu.Unlock()
	if status.Failure != "" {
		s.node.Logger.Warn("a pruning stopped short", "before", status.Before, "events", status.Events, "error", status.Failure)
	} else {
		s.node.Logger.Info("pruned the event log", "before", status.Before, "events", status.Events, "segments", status.Segments)
	}
	return status
}
