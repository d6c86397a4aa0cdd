package actors

import (
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
)

// The kinds of actors.
const (
	kindSite    = "site"
	kindTag     = "tag call"
	kindJob     = "job"
	kindRollout = "rollout"
	kindWorker  = "worker"
)

// The registry watches actors from outside, so it can tell of one that is stuck.
type registry struct {
	logger *slog.Logger
	run    string

	mu      sync.Mutex
	entries map[string]*registration // by the actor's id
	ended   []Description            // oldest first
}

// An identity is what an actor stands for.
type identity struct {
	kind, name string
	site       events.Ref  // of a site actor
	call       events.Call // of a tag call or job
	// failures is set for an actor that is replaced rather than restarted, so that they outlast it.
	failures *failures
}

// failures are those of an actor, and of the actors whose place it took.
type failures struct {
	restarts atomic.Int64
	last     atomic.Pointer[string]
}

// A registration is what the registry knows of one actor.
type registration struct {
	identity
	pid, parent *actor.PID
	started     time.Time
	mailbox     actor.Mailbox
}

// A describer is an actor that can say what it is doing.
type describer interface {
	actor.Actor
	describe() Description
}

// spawn starts an actor that is in the registry for as long as it lives.
func (r *registry) spawn(parent actor.SpawnerContext, who identity, produce func() describer, options ...actor.PropsOption) *actor.PID {
	if who.failures == nil {
		who.failures = &failures{}
	}
	c := &registration{identity: who, started: time.Now(), mailbox: actor.Unbounded()()}
	watch := actor.WithReceiverMiddleware(func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			defer r.notePanic(c)
			switch m := envelope.Message.(type) {
			case describe:
				m.reply <- ctx.Actor().(describer).describe()
				return
			case restart:
				panic("restarted by an operator")
			case *actor.Started:
				r.enter(c, ctx)
			case *actor.Restarting:
				c.failures.restarts.Add(1)
			case *actor.Stopped:
				r.leave(c, ctx.Actor().(describer))
			}
			next(ctx, envelope)
		}
	})
	options = append(options, watch, actor.WithMailbox(func() actor.Mailbox { return c.mailbox }))
	// The run makes an actor's id unique across nodes.
	return parent.SpawnPrefix(actor.PropsFromProducer(func() actor.Actor { return produce() }, options...), r.run+"-"+strings.Fields(who.kind)[0])
}

func (r *registry) enter(c *registration, ctx actor.ReceiverContext) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.pid == nil {
		c.pid, c.parent = ctx.Self(), ctx.Parent()
		r.entries[c.pid.Id] = c
	}
}

func (r *registry) leave(c *registration, a describer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.entries, c.pid.Id)
	if c.kind == kindTag || c.kind == kindJob || c.kind == kindRollout {
		d := c.description()
		d.State, d.Ended, d.Crew = "ended", time.Now(), a.describe().Crew
		r.ended = append(r.ended[max(0, len(r.ended)+1-maxEnded):], d)
	}
}

func (r *registry) find(id string) *registration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.entries[id]
}

// supervisorOf returns the actor of a tag call, job or rollout, or nil.
func (r *registry) supervisorOf(callID string) *registration {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.entries {
		if c.kind != kindWorker && c.call.ID == callID {
			return c
		}
	}
	return nil
}

func (r *registry) all() []*registration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.entries))
}

func (r *registry) recentlyEnded() []Description {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.ended), func(d Description) bool { return time.Since(d.Ended) > endedFor })
}

func (c *registration) description() Description {
	d := Description{
		ID: c.pid.Id, Kind: c.kind, Name: c.name, Person: c.call.Person.Name, Started: c.started,
		Mailbox: c.mailbox.UserMessageCount(), Restarts: c.failures.restarts.Load(),
	}
	if c.kind == kindWorker {
		d.Parent = c.parent.Id
	}
	if failure := c.failures.last.Load(); failure != nil {
		d.LastFailure, _, _ = strings.Cut(*failure, "\n")
	}
	return d
}

// notePanic logs a panic with its stack, which Proto.Actor does not, and passes it on to the supervisor.
func (r *registry) notePanic(c *registration) {
	if reason := recover(); reason != nil {
		c.failures.last.Store(new(fmt.Sprint(reason)))
		r.logger.Error("an actor failed", "kind", c.kind, "name", c.name, "reason", reason, "stack", string(debug.Stack()))
		panic(reason)
	}
}
