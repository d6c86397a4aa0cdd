package actors

import (
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Operator shows the actors of every node, and carries out operators' orders. Each is logged before it is done.
type Operator struct {
	*host
	sites *Sites
}

func (o *Operator) servePeers() {
	m := o.config.Mesh
	describeService.Serve(m, func(ctx context.Context, query Query, _ func(rawjson.Object)) Tree { return o.describeHere(ctx, query) })
	orderService.Serve(m, func(ctx context.Context, given givenOrder, _ func(rawjson.Object)) (failure string) {
		err := o.obey(ctx, given)
		if errors.Is(err, ErrNoSuchTarget) {
			return relayedNoSuchTarget
		} else if err != nil {
			return err.Error()
		}
		return ""
	})
}

// ErrNoSuchTarget is returned for a site, actor or call that is not there, or no longer.
var ErrNoSuchTarget = errors.New("there is no such site, actor or running call")

var errCancelledByOperator = errors.New("an operator cancelled the call")

// relayedNoSuchTarget is the code of ErrNoSuchTarget between nodes. Nodes of
// every release send and expect exactly this, whatever the error says.
const relayedNoSuchTarget = "there is no such site, actor or running call"

// An order is an operator's, for whichever node has its target.
type order struct {
	Action string `json:"action"`
	Target string `json:"target"` // a site's id, an actor's or a call's
}

// The actions of orders, as their events spell them.
const (
	dropTunnel   = "drop tunnel"
	restartActor = "restart actor"
	cancelCall   = "cancel call"
	cancelJob    = "cancel job"
)

// restart makes an actor fail, so that its supervisor deals with it as with any failure.
type restart struct{}

// DropTunnel closes a site's tunnel. The site reconnects by itself.
func (o *Operator) DropTunnel(ctx context.Context, by events.Cause, label string) error {
	site := ledger.Get(o.config.Ledger, func(state *projections.State) events.Ref { return state.SiteRef(label) })
	return o.give(ctx, by, order{dropTunnel, site.ID}, site)
}

// RestartActor restarts an actor by the ID of its Description. A site actor
// fails its calls and drops its tunnel; a tag call answers with what it has.
func (o *Operator) RestartActor(ctx context.Context, by events.Cause, id string) error {
	return o.give(ctx, by, order{restartActor, id}, events.Ref{})
}

// CancelCall cancels a call to one site, or a whole tag call.
func (o *Operator) CancelCall(ctx context.Context, by events.Cause, callID string) error {
	return o.give(ctx, by, order{cancelCall, projections.Key(callID)}, events.Ref{})
}

// noteTime is how long the cancelling of a job may wait for the job's node.
const noteTime = 2 * time.Second

// NoteJobCancel logs the order to cancel a job, with the sites that the job is calling.
// It cancels nothing: the job's JobEnded does, whether or not its node can be reached.
func (o *Operator) NoteJobCancel(ctx context.Context, by events.Cause, jobID string) {
	ctx, cancel := context.WithTimeout(ctx, noteTime)
	defer cancel()
	_ = o.give(ctx, by, order{cancelJob, jobID}, events.Ref{}) // JobEnded also says who gave the order
}

// PauseSite refuses calls to a site for a time. A duration of 0 ends a pause.
func (o *Operator) PauseSite(by events.Cause, label string, duration time.Duration) error {
	site := ledger.Get(o.config.Ledger, func(state *projections.State) events.Ref { return state.SiteRef(label) })
	if site.ID == "" {
		return ErrNoSuchTarget
	}
	paused := events.SitePaused{Site: site, Until: time.Now().UTC().Add(duration), Resumed: duration == 0}
	return o.config.Ledger.Record(events.SiteStream(site.ID), by, paused)
}

// give takes an order from node to node until one has its target.
func (o *Operator) give(ctx context.Context, by events.Cause, wanted order, site events.Ref) error {
	given := givenOrder{wanted, by, site}
	if err := o.obey(ctx, given); !errors.Is(err, ErrNoSuchTarget) {
		return err
	}
	result := ErrNoSuchTarget
	for _, run := range o.config.Mesh.Peers() {
		ctx, cancel := context.WithTimeout(ctx, peerTimeout)
		failure, err := orderService.Ask(ctx, o.config.Mesh, run, given, nil)
		cancel()
		switch {
		case err != nil:
			result = err
		case failure == "":
			return nil
		case failure != relayedNoSuchTarget:
			return errors.New(failure)
		}
	}
	return result
}

type givenOrder struct {
	Order order        `json:"order"`
	By    events.Cause `json:"by"`
	Site  events.Ref   `json:"site"`
}

// obey logs and carries out an order whose target is on this node.
func (o *Operator) obey(ctx context.Context, given givenOrder) error {
	acted := events.OperatorActed{Action: given.Order.Action, Target: given.Order.Target, Site: given.Site}
	carryOut := o.aim(ctx, &acted)
	if carryOut == nil {
		return ErrNoSuchTarget
	}
	if err := o.config.Ledger.Record(events.Nodes, given.By, acted); err != nil {
		return err
	}
	carryOut()
	return nil
}

// aim finds an order's target, and adds to its event the site and calls that it will touch.
func (o *Operator) aim(ctx context.Context, acted *events.OperatorActed) (carryOut func()) {
	switch acted.Action {
	case restartActor:
		if c := o.registry.find(acted.Target); c != nil {
			o.noteActor(ctx, acted, c)
			return func() { o.proto.Root.Send(c.pid, restart{}) }
		}
	case cancelCall:
		if found, ok := o.running.Load(acted.Target); ok {
			call := found.(runningCall)
			noteCall(acted, call.Call)
			if supervisor := o.registry.supervisorOf(call.ID); supervisor != nil {
				o.noteSupervisor(ctx, acted, supervisor)
			}
			return func() { call.cancel(errCancelledByOperator) }
		}
	case cancelJob:
		if supervisor := o.registry.supervisorOf(acted.Target); supervisor != nil {
			o.noteSupervisor(ctx, acted, supervisor)
			return func() {}
		}
	case dropTunnel:
		if l := o.sites.linkOf(acted.Target); l != nil {
			acted.InFlight = o.glance(ctx, l.handle.pid).callIDs()
			return func() { l.conn.Close("an operator dropped it") }
		}
	}
	return nil
}

func noteCall(acted *events.OperatorActed, call events.Call) {
	acted.Call = call.ID
	acted.Parent = call.Parent
	acted.Person = call.Person
	acted.Site = call.Site
	acted.Tool = call.Tool
}

func (o *Operator) noteActor(ctx context.Context, acted *events.OperatorActed, c *registration) {
	acted.Actor = c.kind + " " + c.name
	switch c.kind {
	case kindSite:
		acted.Site = c.site
		acted.InFlight = o.glance(ctx, c.pid).callIDs()
	case kindWorker:
		acted.Actor = c.name
		if parent := o.registry.find(c.parent.Id); parent != nil {
			acted.Actor += " of " + parent.kind + " " + parent.name
			noteCall(acted, parent.call)
		}
		if label := o.glance(ctx, c.pid).At; label != "" {
			acted.Site = ledger.Get(o.config.Ledger, func(state *projections.State) events.Ref { return state.SiteRef(label) })
		}
	default:
		o.noteSupervisor(ctx, acted, c)
	}
}

func (o *Operator) noteSupervisor(ctx context.Context, acted *events.OperatorActed, c *registration) {
	noteCall(acted, c.call)
	detail := o.glance(ctx, c.pid).Crew
	if detail == nil {
		return
	}
	o.config.Ledger.View(func(state *projections.State) {
		for _, label := range detail.calling {
			acted.CallingSites = append(acted.CallingSites, state.SiteRef(label))
		}
	})
}

// glance asks an actor what it is doing. One that is stuck says nothing.
func (o *Operator) glance(ctx context.Context, pid *actor.PID) *Description {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	var d Description
	o.ask(ctx, pid, &d)
	return &d
}

func (d *Description) callIDs() (ids []string) {
	if d.Site == nil {
		return nil
	}
	for _, call := range d.Site.Calls {
		ids = append(ids, call.ID)
	}
	return ids
}
