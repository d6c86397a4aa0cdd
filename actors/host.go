package actors

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
)

// A host is what the parts of a System share: the actor runtime, the tasks beside it, and the node's limits.
type host struct {
	config   Config
	proto    *actor.ActorSystem
	registry registry
	budget   budget
	running  sync.Map // each runningCall, by its id

	ctx   context.Context // ends at endTasks
	stop  context.CancelFunc
	tasks sync.WaitGroup // every goroutine that may write to the log

	closing sync.Mutex // guards closed
	closed  bool
}

func newHost(config Config) *host {
	h := &host{
		config:   config,
		registry: registry{logger: config.Logger, run: config.Run, entries: map[string]*registration{}},
	}
	// Proto.Actor would log undelivered messages whole, statements included.
	// Failures are logged by the registry, with their stack.
	h.proto = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// background runs a task that endTasks waits for. It reports false once that has been called.
func (h *host) background(task func()) bool {
	h.closing.Lock()
	defer h.closing.Unlock()
	if h.closed {
		return false
	}
	h.tasks.Go(task)
	return true
}

func (h *host) endTasks() {
	h.closing.Lock()
	h.closed = true
	h.closing.Unlock()
	h.stop()
	h.tasks.Wait()
}

// retry repeats a write to the log until it succeeds or the System closes, and reports which.
func (h *host) retry(write func() error) (succeeded bool) {
	pause := time.Second
	for {
		if write() == nil {
			return true
		}
		select {
		case <-time.After(pause):
		case <-h.ctx.Done():
			return false
		}
		pause = min(2*pause, 10*time.Second)
	}
}

// lastTryTimeout keeps a store that hangs from holding up the end of a run.
const lastTryTimeout = 5 * time.Second

// insist retries in the background a write that no later run would make up for.
// So it is tried once more as the System closes, or at once if it has closed.
func (h *host) insist(write func(context.Context) error) {
	lastTry := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(h.ctx), lastTryTimeout)
		defer cancel()
		if err := write(ctx); err != nil {
			h.config.Logger.Error("what became of a call could not be logged", "error", err)
		}
	}
	isRunning := h.background(func() {
		if !h.retry(func() error { return write(h.ctx) }) {
			lastTry()
		}
	})
	if !isRunning {
		lastTry()
	}
}

// A runningCall is one that an operator can cancel.
type runningCall struct {
	events.Call
	cancel context.CancelCauseFunc
}

// cancellable lets an operator cancel a call, until done.
func (h *host) cancellable(ctx context.Context, call events.Call) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	h.running.Store(call.ID, runningCall{call, cancel})
	return ctx, func() {
		h.running.Delete(call.ID)
		cancel(nil)
	}
}
