package esdb

import (
	"sync"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events"
)

const maxGaps = 1024 // in each generation

// gaps remembers how far the log is known to hold nothing for a filter after a
// position. The database has no index by category, and a node asks again and
// again from its last state event, with ever more calls behind it.
type gaps struct {
	mu sync.Mutex
	// A gap that is used moves to recent, so only those out of use are forgotten.
	recent, older map[gap]client.Position
}

type gap struct {
	filter string
	after  events.Position
}

// end returns where a search after the position may start.
func (g *gaps) end(f filter, after events.Position) client.Position {
	return g.extend(f, after, place(after))
}

// extend notes that f selects nothing past after, up to and including reached. It returns the gap's end.
func (g *gaps) extend(f filter, after events.Position, reached client.Position) client.Position {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := gap{f.key, after}
	for _, known := range []client.Position{g.recent[key], g.older[key]} {
		if before(reached, known) {
			reached = known
		}
	}
	if before(place(after), reached) {
		if g.recent == nil || len(g.recent) >= maxGaps {
			g.recent, g.older = map[gap]client.Position{}, g.recent
		}
		g.recent[key] = reached
	}
	return reached
}
