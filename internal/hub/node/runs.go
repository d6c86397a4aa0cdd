package node

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/stores"
	"sitehub/internal/version"
	"sitehub/projections"
)

// ErrRunLost ends a run that another node has given up on. Its tunnels and
// calls have been accounted for, so the node has to start anew.
var ErrRunLost = errors.New("another node found this one silent, and logged its run as lost")

var errUnlinked = errors.New("a running node has no link with this one")

const (
	reviewInterval = 250 * time.Millisecond
	// elderWait is how long a node that has been silent for seconds already has to answer a roll call.
	elderWait = 2 * time.Second
)

func (n *Node) joinMesh() (err error) {
	if n.Network == nil {
		return nil
	}
	if n.mesh, err = n.Network.Join(n.run, func() ed25519.PrivateKey { return n.keys.Current().Node }); err == nil {
		n.cleanup = append(n.cleanup, func() error { n.mesh.Leave(); return nil })
	}
	return err
}

// address is where other nodes reach this one, or "" if it is on its own.
func (n *Node) address() string {
	if n.Network == nil {
		return ""
	}
	return n.Network.Address()
}

// rivals returns the addresses, by run, of the open runs that cannot work beside this one.
func (n *Node) rivals(s *projections.State) map[string]string {
	runs := s.RunAddresses()
	own := n.address()
	maps.DeleteFunc(runs, func(_, address string) bool { return own != "" && address != "" && address != own })
	return runs
}

// checkRivals returns the runs that this one replaces, or an error if one of them is alive.
func (n *Node) checkRivals(ctx context.Context) ([]string, error) {
	rivals := ledger.Get(n.ledger, n.rivals)
	replaced := slices.Sorted(maps.Keys(rivals))
	if !stores.In(n.DataDir, n.Store).Shared() {
		return replaced, nil // the store's lock shows that they have ended
	}
	for _, address := range rivals {
		if n.Network == nil && listens(address) {
			return nil, fmt.Errorf("the node at %s is using this store; start this one with --node-listen to join it", address)
		}
	}
	alive, err := findAlive(ctx, n.ledger, events.ByHub(n.run), n.DataDir, rivals)
	switch {
	case alive == nil:
		return replaced, err
	case n.Network != nil && rivals[alive.Run] != "":
		return nil, fmt.Errorf("a node on %s is running with the address %s; give this one its own --node-listen or --node-advertise",
			alive.Host, n.address())
	}
	return nil, fmt.Errorf("another hub, on %s, is running on this store; stop it, or give each of them --node-listen", alive.Host)
}

// beginRun ends the runs that this one replaces, and logs its start.
func (n *Node) beginRun(ctx context.Context, replaced []string) error {
	if err := n.logLost(ctx, replaced, ""); err != nil {
		return err
	}
	if err := n.noteRun(); err != nil {
		return err
	}
	started := events.RunStarted{Run: n.run, Release: version.Number, Host: hostname(), Address: n.address()}
	_, err := n.ledger.Change(events.Nodes, events.ByHub(n.run), func(s *projections.State) ([]events.Body, error) {
		if len(n.rivals(s)) > 0 {
			return nil, errors.New("another hub has just started on this store; to run several, give each its own --node-listen")
		}
		n.elders = s.OpenRuns()
		return []events.Body{started}, nil
	})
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

// logLost logs runs as lost, unless witness is set and has itself been lost. It
// accounts for their calls first, so that it is tried again if it is cut short.
func (n *Node) logLost(ctx context.Context, runs []string, witness string) error {
	if len(runs) == 0 {
		return nil
	}
	if err := n.actors.Doubts.RecoverCalls(ctx, runs); err != nil {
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

func (n *Node) endSilentRuns() {
	silent := n.mesh.Silent()
	// A node that cannot read the log may be the one that is cut off.
	if len(silent) == 0 || n.ledger.Refresh() != nil || n.isLost() {
		return
	}
	dead, err := n.checkElders(silent)
	if errors.Is(err, errUnlinked) {
		n.fail(err)
		<-n.ctx.Done() // so that it asks no more while it stops
		return
	}
	if err == nil {
		err = n.logLost(n.ctx, dead, n.run)
	}
	if err != nil {
		n.Logger.Error("a lost run could not be logged", "error", err)
	}
}

// checkElders returns the silent runs, unless one that this run has never met answers a roll call.
// So a newcomer that has no link with the other nodes does not log them as lost.
func (n *Node) checkElders(silent []string) (dead []string, _ error) {
	unmet := slices.DeleteFunc(slices.Clone(silent), func(run string) bool {
		return !slices.Contains(n.elders, run) || n.mesh.HasAnswered(run)
	})
	alive, err := callRoll(n.ctx, n.ledger, events.ByHub(n.run), unmet, elderWait)
	switch {
	case err != nil:
		return nil, err
	case alive == nil:
		return silent, nil
	case slices.Contains(n.reprieved, alive.Run) && !n.mesh.HasAnswered(alive.Run):
		return nil, n.unlinked()
	}
	// It may have been frozen until just now, so only a second silence shows that there is no link.
	n.reprieved = append(n.reprieved, alive.Run)
	n.mesh.Reprieve(alive.Run)
	return nil, nil
}

// whyLost tells a run that may start anew from a newcomer that tried in vain for a link, and would only be lost again.
func (n *Node) whyLost() error {
	if n.mesh == nil || slices.ContainsFunc(n.mesh.Peers(), n.mesh.HasAnswered) {
		return ErrRunLost
	}
	for run := range n.addresses() {
		if slices.Contains(n.elders, run) && n.mesh.HasTried(run) {
			return n.unlinked()
		}
	}
	return ErrRunLost
}

func (n *Node) unlinked() error {
	return fmt.Errorf("%w, which gives its address as %s; check --node-advertise and the firewall", errUnlinked, n.address())
}

func (n *Node) isLost() bool {
	_, open := n.addresses()[n.run]
	return !open
}

func (n *Node) certifiedKeys() int {
	return ledger.Get(n.ledger, func(s *projections.State) int { return s.KeyNumber })
}

func (n *Node) keysBehind() bool { return n.keys.Current().Number < n.certifiedKeys() }
