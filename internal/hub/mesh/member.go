package mesh

import (
	"context"
	"crypto/ed25519"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	beatInterval = 250 * time.Millisecond
	// Silence is counted in beats, not seconds, so that a node that was itself
	// frozen does not wake to find all the others dead.
	silentBeats = 24
	// triedBeats allows for two nodes that do not begin to count at the same moment.
	triedBeats = silentBeats * 3 / 4
)

// A Member is one run of a node in the mesh. A nil Member is a node on its own.
type Member struct {
	network *Network
	run     string
	key     func() ed25519.PrivateKey
	pid     *actor.PID

	ctx      context.Context
	leave    context.CancelFunc
	leaving  atomic.Bool
	services sync.Map // the func(*Channel) of each name

	mu    sync.Mutex
	peers map[string]*peer // by run
}

// Join enters a run in the mesh. key returns the hub's node key.
func (n *Network) Join(run string, key func() ed25519.PrivateKey) (*Member, error) {
	m := &Member{network: n, run: run, key: key, peers: map[string]*peer{}}
	m.ctx, m.leave = context.WithCancel(context.Background())
	var err error
	if m.pid, err = n.system.Root.SpawnNamed(actor.PropsFromFunc(m.receive), actorName(run)); err != nil {
		return nil, err
	}
	n.member.Store(m)
	go m.beat()
	return m, nil
}

// actorName keeps what was sent to an earlier run from reaching a later one at its address.
func actorName(run string) string { return "relay-" + run }

// Drain tells the other nodes to open no more channels to this one. It returns
// once they know, and have had the end of every channel, or when ctx ends.
func (m *Member) Drain(ctx context.Context) {
	if m == nil {
		return
	}
	m.leaving.Store(true)
	ticks := time.Tick(beatInterval / 10)
	for _, p := range m.all() {
		for mark := uint64(0); !p.settled(&mark); {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	}
}

// Leave ends every channel.
func (m *Member) Leave() {
	m.leave()
	m.Meet(nil)
	m.network.system.Root.Stop(m.pid)
}

// Meet sets the runs that make up the hub, each with its address.
func (m *Member) Meet(addresses map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for run, p := range m.peers {
		if _, stays := addresses[run]; !stays {
			p.dismiss()
			delete(m.peers, run)
		}
	}
	for run, address := range addresses {
		if m.peers[run] == nil && run != m.run && m.ctx.Err() == nil {
			m.peers[run] = newPeer(m, actor.NewPID(address, actorName(run)))
		}
	}
}

// Peers returns the other runs, in order.
func (m *Member) Peers() []string {
	if m == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(m.all()))
}

// Silent returns the runs that have not answered for six seconds.
func (m *Member) Silent() (runs []string) {
	for run, p := range m.all() {
		if p.silent() {
			runs = append(runs, run)
		}
	}
	return runs
}

// HasAnswered reports whether a run of the hub has ever answered this one.
func (m *Member) HasAnswered(run string) bool {
	p := m.all()[run]
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.answered
}

// HasTried reports whether this run has been calling another for about as long as it takes to be found silent.
// One that was frozen soon after they met has not.
func (m *Member) HasTried(run string) bool {
	p := m.peer(run)
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.beats >= triedBeats
}

// Reprieve counts a run's silence afresh.
func (m *Member) Reprieve(run string) {
	p := m.peer(run)
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.quietBeats = 0
}

// Handle has serve run, in a goroutine of its own, for each channel that
// another node opens to a service. The channel closes when serve returns.
func (m *Member) Handle(service string, serve func(*Channel)) {
	if m != nil {
		m.services.Store(service, serve)
	}
}

func (m *Member) all() map[string]*peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.peers)
}

func (m *Member) peer(run string) *peer {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.peers[run]
}

func (m *Member) receive(ctx actor.Context) {
	if data, ok := ctx.Message().(*wrapperspb.BytesValue); ok {
		if f, err := decodeFrame(data.GetValue()); err == nil { // otherwise the next frame shows the gap
			if p := m.peer(f.From); p != nil {
				p.receive(f)
			}
		}
	}
}

func (m *Member) beat() {
	for ticks := time.Tick(beatInterval); ; {
		select {
		case <-ticks:
			for _, p := range m.all() {
				p.beat()
			}
		case <-m.ctx.Done():
			return
		}
	}
}

func (m *Member) disconnected(address string) {
	for _, p := range m.all() {
		if p.pid.GetAddress() == address {
			p.disconnected()
		}
	}
}
