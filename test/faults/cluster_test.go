package faults

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

// A hubFault strikes the node with a number, or the store. It calls meanwhile once, before it mends what it broke.
type hubFault struct {
	name string
	do   func(node int, meanwhile func())
}

// hubFaults are for a hub of one node.
func hubFaults(hub *rig.Hub) []hubFault {
	restartAfter := func(end func()) func(int, func()) {
		return func(_ int, meanwhile func()) {
			end()
			meanwhile()
			hub.Start()
		}
	}
	return []hubFault{
		{"kill the hub", restartAfter(hub.Kill)},
		{"stop the hub", restartAfter(hub.Stop)},
	}
}

// A cluster is three nodes on a PostgreSQL that has a synchronous standby.
type cluster struct {
	*rig.Hub
	primary, standby *pgtest.Server
	links            []*wire
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{primary: pgtest.Start(t)}
	url := c.primary.URL(t) + "&target_session_attrs=primary" // or replay might read a standby that is behind
	c.standby = c.primary.StartStandby()
	c.Hub, c.links = newWiredNodes(t, c.primary.WithStandby(url, c.standby), 3)
	return c
}

// newWiredNodes also returns the wire by which the other nodes reach each.
func newWiredNodes(t *testing.T, store string, nodes int) (hub *rig.Hub, links []*wire) {
	hub = rig.NewClusterVia(t, store, nodes, func(address string) string {
		link := newWire(t, address)
		links = append(links, link)
		return strings.TrimPrefix(link.url, "http://")
	})
	hub.AwaitLinks()
	return hub, links
}

// briefFaults end before a node is found silent.
func (c *cluster) briefFaults() []hubFault {
	return []hubFault{
		{"kill a node", c.kill},
		{"stop a node", c.stop},
		{"freeze a node for a second", c.freeze},
		{"cut the links to a node", c.cutLinks},
		{"restart PostgreSQL", c.restartPostgres},
		{"promote the standby", c.promote},
	}
}

// lastingFaults outlast the patience of the nodes.
func (c *cluster) lastingFaults() []hubFault {
	return []hubFault{
		{"kill a node until it is given up", c.killUntilLost},
		{"freeze a node until it is given up", c.freezeUntilLost},
		{"cut a node off until one is given up", c.severUntilLost},
		{"restart a node while the next is frozen", c.restartBesideFrozen},
		{"stop PostgreSQL until appends fail", c.stopPostgres},
		{"stop the standby until appends fail", c.stopStandby},
	}
}

func (c *cluster) kill(node int, meanwhile func()) {
	c.Nodes[node].Kill()
	meanwhile()
	c.Nodes[node].Start()
}

func (c *cluster) stop(node int, meanwhile func()) {
	c.Nodes[node].Stop()
	meanwhile()
	c.Nodes[node].Start()
}

func (c *cluster) freeze(node int, meanwhile func()) {
	c.Nodes[node].Freeze()
	var thawing sync.WaitGroup
	defer thawing.Wait()
	thawing.Go(func() {
		time.Sleep(time.Second) // however long meanwhile takes
		c.Nodes[node].Thaw()
	})
	meanwhile()
}

func (c *cluster) cutLinks(node int, meanwhile func()) {
	c.links[node].loseOutbound(aMoment)
	meanwhile()
}

func (c *cluster) restartPostgres(_ int, meanwhile func()) {
	c.primary.Stop()
	meanwhile()
	c.primary.Restart()
	c.primary.AwaitStandby()
}

func (c *cluster) promote(_ int, meanwhile func()) {
	c.primary.Stop()
	c.standby.Promote()
	meanwhile()
	c.primary, c.standby = c.standby, c.primary
	c.standby.Follow(c.primary)
}

func (c *cluster) killUntilLost(node int, meanwhile func()) {
	run := c.Nodes[node].Run()
	c.kill(node, func() {
		meanwhile()
		c.awaitLoss(run)
	})
}

func (c *cluster) freezeUntilLost(node int, meanwhile func()) {
	frozen := c.Nodes[node]
	run := frozen.Run()
	frozen.Freeze()
	meanwhile()
	c.awaitLoss(run)
	frozen.Thaw()
}

// severUntilLost leaves the node its store, so either side may be the first to give the other up.
func (c *cluster) severUntilLost(node int, meanwhile func()) {
	var runs []string
	for _, each := range c.Nodes {
		runs = append(runs, each.Run())
	}
	c.links[node].sever()
	meanwhile()
	c.awaitLoss(runs...)
	c.links[node].mend()
}

// restartBesideFrozen makes a newcomer that has not met one of the running nodes.
func (c *cluster) restartBesideFrozen(node int, meanwhile func()) {
	c.freezeUntilLost((node+1)%len(c.Nodes), func() { c.kill(node, meanwhile) })
}

func (c *cluster) stopPostgres(node int, meanwhile func()) {
	c.restartPostgres(node, func() {
		meanwhile()
		time.Sleep(3500 * time.Millisecond)
	})
}

func (c *cluster) stopStandby(_ int, meanwhile func()) {
	c.standby.Stop()
	stopCancelling := c.primary.CancelWaits()
	meanwhile()
	time.Sleep(time.Second)
	stopCancelling()
	c.standby.Restart()
	c.primary.AwaitStandby()
}

func (c *cluster) awaitLoss(runs ...string) {
	rig.Eventually(c.T, "a run is logged as lost", func() bool { return slices.ContainsFunc(runs, c.HasLost) })
}
