package mesh

import (
	"context"
	"errors"
)

// inboxRoom messages wait for a channel's reader; notices may take half of it.
const inboxRoom = 64

// A Channel carries messages both ways between two nodes, in order, until it ends.
type Channel struct {
	peer    *peer
	id      channelID
	service string // until the first message has carried it
	inbox   chan Message
	parts   []byte // of a long payload that is arriving
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

type channelID struct {
	number uint64
	ours   bool // this side opened it
}

// Open returns a channel to a service of another run, which learns of it with the first message.
func (m *Member) Open(ctx context.Context, run, service string) (*Channel, error) {
	p := m.peer(run)
	if p == nil {
		return nil, ErrUnreachable
	}
	select {
	case <-p.met:
	case <-ctx.Done():
		return nil, ErrUnreachable
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.reachable || p.leaving {
		return nil, ErrUnreachable
	}
	p.lastChannel++
	c := p.newChannel(channelID{p.lastChannel, true})
	c.service = service
	return c, nil
}

// newChannel needs mu.
func (p *peer) newChannel(id channelID) *Channel {
	c := &Channel{peer: p, id: id, inbox: make(chan Message, inboxRoom)}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	p.channels[id] = c
	return c
}

// Send does not wait, and keeps the payload until it has gone. It reports false, having sent nothing, if the channel has ended.
func (c *Channel) Send(message Message) bool {
	c.peer.mu.Lock()
	defer c.peer.mu.Unlock()
	if c.ctx.Err() != nil {
		return false
	}
	if c.service != "" && c.peer.leaving { // it has drained without knowing of this channel
		c.end(ErrUnreachable)
		return false
	}
	c.peer.queue(c.id, &frame{Service: c.service, Message: message})
	c.service = ""
	return true
}

// Inbox gives the other side's messages, and is closed after the last.
func (c *Channel) Inbox() <-chan Message { return c.inbox }

// Context ends with the channel, and has the reason as its cause.
func (c *Channel) Context() context.Context { return c.ctx }

// Close ends the channel. What has been sent is still delivered.
func (c *Channel) Close() {
	c.peer.mu.Lock()
	defer c.peer.mu.Unlock()
	c.hangUp(context.Canceled)
}

// The rest need the peer's mu.

func (c *Channel) deliver(message Message) {
	switch waiting := len(c.inbox); {
	case waiting == inboxRoom:
		c.hangUp(errors.New("too many messages were waiting between two Hub nodes"))
	case !message.Notice || waiting < inboxRoom/2:
		c.inbox <- message
	}
}

func (c *Channel) hangUp(reason error) {
	if c.ctx.Err() == nil {
		c.peer.queue(c.id, &frame{Close: true})
		c.end(reason)
	}
}

func (c *Channel) end(reason error) {
	if c.service != "" && errors.Is(reason, ErrLost) {
		reason = ErrUnreachable // nothing was sent on it
	}
	delete(c.peer.channels, c.id)
	c.parts = nil
	c.cancel(reason)
	close(c.inbox)
}
