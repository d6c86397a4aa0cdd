package actors

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// The roster watches actors from outside, so it can tell of one that is stuck.
type roster struct {
	cards sync.Map // *card by the actor's id
}

// A card is what the roster knows of one actor.
type card struct {
	pid, parent *actor.PID
	kind, name  string
	started     time.Time
	mailbox     actor.Mailbox
	busySince   atomic.Int64 // Unix nanoseconds; 0 between messages
	restarts    atomic.Int64
	lastFailure atomic.Pointer[string]
}

// props enters an actor in the roster for as long as it lives.
func (r *roster) props(kind, name string, logger *slog.Logger, produce actor.Producer, options ...actor.PropsOption) *actor.Props {
	c := &card{kind: kind, name: name, started: time.Now()}
	mailbox := actor.WithMailbox(func() actor.Mailbox {
		c.mailbox = actor.Unbounded()()
		return c.mailbox
	})
	watch := actor.WithReceiverMiddleware(func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			switch envelope.Message.(type) {
			case *actor.Started:
				if c.pid == nil {
					c.pid, c.parent = ctx.Self(), ctx.Parent()
					r.cards.Store(c.pid.Id, c)
				}
			case *actor.Restarting:
				c.restarts.Add(1)
			case *actor.Stopped:
				r.cards.Delete(ctx.Self().Id)
			}
			c.busySince.Store(time.Now().UnixNano())
			defer c.busySince.Store(0)
			defer c.notePanic(logger)
			next(ctx, envelope)
		}
	})
	return actor.PropsFromProducer(produce, append(options, mailbox, watch)...)
}

// notePanic logs a panic with its stack, which Proto.Actor does not, and passes it on to the supervisor.
func (c *card) notePanic(logger *slog.Logger) {
	if reason := recover(); reason != nil {
		c.lastFailure.Store(new(fmt.Sprint(reason)))
		logger.Error("an actor failed", "kind", c.kind, "name", c.name, "reason", reason, "stack", string(debug.Stack()))
		panic(reason)
	}
}
