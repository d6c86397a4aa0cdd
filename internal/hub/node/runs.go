package node

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/version"
	"sitehub/projections"
)

// ErrRunLost ends a run that another node has given up on. Its tunnels and
// calls have been accounted for, so the node has to start anew.
var ErrRunLost = errors.New("another node found this one silent, and logged its run as lost")

const reviewInterval = 250 * time.Millisecond

func (n *Node) joinMesh() (err error) {
	if n.Network == nil {
		return nil
	}
	if n.mesh, err = n.Network.Join(n.run, func() ed25519.PrivateKey { return n.keys.Current().Node }); err == nil {
		n.cleanup = append(n.cleanup, func() error { n.mesh.Leave(); return nil })
	}
	return err
}

// beginRun ends the runs that this one replaces, and logs its start.
func (n *Node) beginRun(ctx context.Context) error {
	started := events.RunStarted{Run: n.run, Release: version.Number}
	started.Host, _ = os.Hostname()
	if n.Network != nil {
		started.Address = n.Network.Address()
	}
	var replaced []string
	for run, address := range n.addresses() {
		if n.Network == nil && listens(address) {
			return fmt.Errorf("the node at %s is using this store; start this one with --node-listen to join it", address)
		}
		if n.Network == nil || address == started.Address {
			replaced = append(replaced, run)
		}
	}
	if err := n.bury(ctx, replaced, ""); err != nil {
		return err
	}
	err := n.ledger.Record(events.Nodes, events.ByHub(n.run), started)
	if n.mesh != nil {
		n.mesh.Meet(n.addresses())
	}
	return err
}

func listens(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

// addresses returns those of the open runs, by run.
func (n *Node) addresses() map[string]string {
	return ledger.Get(n.ledger, (*projections.State).RunAddresses)
}

// bury logs runs as lost, unless witness is set and has itself been lost. It
// accounts for their calls first, so that it is tried again if it is cut short.
func (n *Node) bury(ctx context.Context, runs []string, witness string) error {
	if len(runs) == 0 {
		return nil
	}
	if err := n.actors.RecoverCalls(ctx, runs); err != nil {
		return err
	}
	addresses := n.addresses()
	lost, err := n.ledger.Change(events.Nodes, events.ByHub(n.run), func(s *projections.State) (lost []events.Body, _ error) {
		open := s.OpenRuns()
		for _, run := range runs {
			if slices.Contains(open, run) && (witness == "" || slices.Contains(open, witness)) {
				lost = append(lost, events.RunLost{Run: run})
			}
		}
		return lost, nil
	})
	for _, fact := range lost {
		run := fact.(events.RunLost).Run
		n.Logger.Warn("a run of a hub node ended without stopping, or cannot be reached", "run", run, "address", addresses[run])
	}
	return err
}

// followRuns keeps up with the other nodes' starts, ends and keys, and notices this run's own loss.
func (n *Node) followRuns() {
	for ticks := time.Tick(reviewInterval); ; {
		changed, addresses := n.ledger.Changed(), n.addresses()
		if _, open := addresses[n.run]; !open {
			close(n.lost)
			return
		}
		if n.mesh != nil {
			n.mesh.Meet(addresses)
		}
		if n.keysBehind() {
			if keys, err := n.keys.Read(); err == nil && keys.Number == n.certifiedKeys() { // otherwise /readyz says so
				n.keys.Use(keys)
			}
		}
		select {
		case <-changed:
		case <-ticks:
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *Node) burySilent() {
	// A node that cannot read the log may be the one that is cut off.
	if silent := n.mesh.Silent(); len(silent) > 0 && n.ledger.Refresh() == nil && !n.isLost() {
		if err := n.bury(n.ctx, silent, n.run); err != nil {
			n.Logger.Error("a lost run could not be logged", "error", err)
		}
	}
}

func (n *Node) isLost() bool {
	_, open := n.addresses()[n.run]
	return !open
}

func (n *Node) certifiedKeys() int {
	return ledger.Get(n.ledger, func(s *projections.State) int { return s.KeyNumber })
}

func (n *Node) keysBehind() bool { return n.keys.Current().Number < n.certifiedKeys() }
