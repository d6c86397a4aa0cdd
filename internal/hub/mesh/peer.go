package mesh

import (
	"errors"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// Why a channel could not be opened, or ended.
var (
	// ErrUnreachable means that nothing was sent.
	ErrUnreachable = errors.New("the other Hub node cannot be reached")
	ErrLost        = errors.New("the link between two Hub nodes was lost")
	ErrClosed      = errors.New("the other Hub node ended the exchange")
)

// A peer is another run, as this one sees it.
type peer struct {
	member *Member
	pid    *actor.PID
	// met closes once the peer has first answered, or will not.
	met  chan struct{}
	meet func()

	mu          sync.Mutex // held while sending, so that frames leave in the order of their numbers
	sent, heard uint64
	confirmed   uint64 // frames up to this number are no news of the peer
	lastUse     uint64 // the number of the last frame sent on a channel
	reachable   bool
	answered    bool // ever
	leaving     bool
	dismissed   bool
	beats       int
	quietBeats  int
	channels    map[channelID]*Channel
	lastChannel uint64

	takesParts   bool
	backlogs     []*backlog // in the order of their turns
	unheardParts []uint64   // the numbers of the parts under way
}

func newPeer(m *Member, pid *actor.PID) *peer {
	p := &peer{member: m, pid: pid, met: make(chan struct{}), channels: map[channelID]*Channel{}}
	p.meet = sync.OnceFunc(func() { close(p.met) })
	return p
}

// send needs mu.
func (p *peer) send(f *frame) {
	p.sent++
	f.From = p.member.run
	f.Number = p.sent
	f.Heard = p.heard
	f.Leaving = p.member.leaving.Load()
	f.TakesParts = true
	if p.pid.GetAddress() != "" && !p.dismissed {
		p.member.network.system.Root.Send(p.pid, f.encode())
	}
	if f.Channel != 0 {
		p.lastUse = p.sent
	}
}

func (p *peer) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beats++
	if p.quietBeats++; p.quietBeats == silentBeats {
		p.cutOff()
		p.meet()
	}
	p.send(&frame{})
}

func (p *peer) silent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.quietBeats >= silentBeats
}

// settled reports whether the peer has no channel open and has heard every frame up to mark.
// Until then it keeps mark at the frame that the peer has to hear.
func (p *peer) settled(mark *uint64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if *mark == 0 || len(p.channels) > 0 || len(p.backlogs) > 0 || p.lastUse > *mark {
		p.send(&frame{})
		*mark = p.sent
	}
	// A peer that has just started may take this node for reachable before it is so itself.
	meeting := p.heard > 0 && !p.answered && p.quietBeats < silentBeats
	return p.confirmed >= *mark || !p.reachable && !meeting
}

func (p *peer) receive(f *frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.Number <= p.heard || p.dismissed {
		return // a straggler from a connection that has been replaced
	}
	if f.Number != p.heard+1 {
		p.endChannels()
	}
	p.heard = f.Number
	p.leaving = f.Leaving
	p.takesParts = f.TakesParts
	// Only an answer to a new frame shows that both directions work.
	if f.Heard > p.confirmed {
		p.confirmed, p.reachable, p.quietBeats = f.Heard, true, 0
		p.answered = true
		p.meet()
	}

	id := channelID{f.Channel, f.Back}
	if f.Service != "" {
		p.accept(id, f.Service)
	}
	if f.Close {
		p.dropBacklog(id)
	}
	if c := p.channels[id]; c != nil && f.Close {
		c.end(ErrClosed)
	} else if c != nil {
		c.gather(f)
	}
	if f.Rest > 0 {
		p.send(&frame{}) // the sender waits to learn that its parts were heard
	}
	p.partsHeard(f.Heard)
}

// accept needs mu.
func (p *peer) accept(id channelID, service string) {
	c := p.newChannel(id)
	go func() {
		defer c.Close()
		if serve, ok := p.member.services.Load(service); ok {
			serve.(func(*Channel))(c)
		}
	}()
}

func (p *peer) disconnected() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutOff()
}

func (p *peer) dismiss() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dismissed = true
	p.cutOff()
	p.meet()
}

// cutOff needs mu. It skips a number, which tells the peer to end its side of the channels too.
func (p *peer) cutOff() {
	p.sent++
	p.reachable, p.confirmed = false, p.sent
	p.endChannels()
}

// endChannels needs mu.
func (p *peer) endChannels() {
	p.abandonBacklogs()
	for _, c := range p.channels {
		c.hangUp(ErrLost)
	}
}
