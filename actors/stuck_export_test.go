package actors

import "github.com/asynkron/protoactor-go/actor"

type stuckActor struct{ stuck, release chan struct{} }

func (a *stuckActor) Receive(ctx actor.Context) {
	if _, started := ctx.Message().(*actor.Started); started {
		close(a.stuck)
		<-a.release
	}
}

func (a *stuckActor) describe() Description { return Description{State: "idle"} }

// SpawnStuck starts a site actor that is stuck in Receive, with messages waiting, until release is called.
func (o *Operator) SpawnStuck(label string, waiting int) (release func()) {
	a := &stuckActor{make(chan struct{}), make(chan struct{})}
	pid := o.registry.spawn(o.proto.Root, identity{kind: kindSite, name: label}, func() describer { return a })
	<-a.stuck
	for range waiting {
		o.proto.Root.Send(pid, struct{}{})
	}
	return func() { close(a.release) }
}
