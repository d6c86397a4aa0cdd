package actors

import (
	"context"
	"errors"
	"sync"
	"time"

	"sitehub/projections"
)

const (
	// maxHandshakes are under way at once, and so many tunnels are being logged.
	// A call never waits behind more, whatever the speed of the machine and the store.
	maxHandshakes = 64
	// placeKept is how long a handshake counts as under way, so even slow sites get 512 turns a second.
	placeKept = 125 * time.Millisecond
	// longestTurn leaves a site 5 s of the time that a handshake may take.
	longestTurn = 10 * time.Second
	// returnsPerSecond is how fast sites are asked to come back. It takes about one core.
	returnsPerSecond = 800
)

var errNoTurn = errors.New("this node is not taking new tunnels just now")

// An admission lets a fleet that comes back all at once in by turns, so that calls are served meanwhile.
// A site waits for its handshake. If its turn has lapsed meanwhile, it may wait again to be logged.
type admission struct {
	handshakes, logging places
	claimed             sync.Map // the ids of the sites that have or await a place for a handshake
}

func newAdmission() *admission {
	return &admission{handshakes: make(places, maxHandshakes), logging: make(places, maxHandshakes)}
}

// spreadOf is the time over which a node's sites are asked to come back. Those of a small hub come back at once.
func spreadOf(state *projections.State) time.Duration {
	sitesEach := state.SiteCount() / max(state.OpenRunCount(), 1)
	return time.Duration(sitesEach) * time.Second / returnsPerSecond
}

// awaitHandshake waits for a registered site's turn, which lasts until done, or for placeKept if the log keeps up.
// The site has proved nothing yet. So its id has one place at most, and a second claim
// to it passes the line: whoever knows an id can neither fill the line nor keep that site out.
func (a *admission) awaitHandshake(ctx context.Context, siteID string) (done func(), _ error) {
	if _, claimed := a.claimed.LoadOrStore(siteID, struct{}{}); claimed {
		return func() {}, nil
	}
	if err := a.handshakes.take(ctx); err != nil {
		a.claimed.Delete(siteID)
		return func() {}, err
	}
	giveBack := sync.OnceFunc(func() {
		a.claimed.Delete(siteID)
		a.handshakes.give()
	})
	// The slowness may be the node's own. So the place is freed only behind the
	// tunnels that wait to be logged, or more handshakes would slow it further.
	lapse := time.AfterFunc(placeKept, func() {
		if a.logging.take(context.Background()) == nil {
			a.logging.give()
		}
		giveBack()
	})
	return func() {
		lapse.Stop()
		giveBack()
	}, nil
}

// logInTurn runs log, which must wait for nothing but the store.
func (a *admission) logInTurn(ctx context.Context, log func() error) error {
	if err := a.logging.take(ctx); err != nil {
		return err
	}
	defer a.logging.give()
	return log()
}

// places are taken in the order of asking.
type places chan struct{}

func (p places) take(ctx context.Context) error {
	select {
	case p <- struct{}{}:
		return nil
	case <-time.After(longestTurn):
	case <-ctx.Done():
	}
	return errNoTurn
}

func (p places) give() { <-p }
