package mesh

import (
	"errors"
	"slices"
)

// All frames to a peer share one ordered stream. So a long payload goes in parts, only a few of which
// are under way at once, and a heartbeat or a small message waits behind no more than those.
const (
	partSize   = 64 << 10
	partWindow = 8
)

// A backlog is the frames of one channel that wait for a long payload, the first of them, to go.
type backlog struct {
	channel channelID
	frames  []*frame
}

// Everything here needs the peer's mu.

// queue sends a channel's frame after those that the channel has sent before.
func (p *peer) queue(id channelID, f *frame) {
	f.Channel, f.Back = id.number, !id.ours
	waiting := slices.IndexFunc(p.backlogs, func(b *backlog) bool { return b.channel == id })
	switch {
	case waiting >= 0:
		p.backlogs[waiting].frames = append(p.backlogs[waiting].frames, f)
	case len(f.Payload) > partSize && p.takesParts:
		p.backlogs = append(p.backlogs, &backlog{channel: id, frames: []*frame{f}})
		p.sendParts()
	default:
		p.send(f)
	}
}

// sendParts has the backlogs take turns until the window is full.
func (p *peer) sendParts() {
	for len(p.backlogs) > 0 && len(p.unheardParts) < partWindow {
		b := p.backlogs[0]
		p.backlogs = slices.Delete(p.backlogs, 0, 1)
		next := b.next()
		p.send(next)
		if next.Rest > 0 {
			p.unheardParts = append(p.unheardParts, next.Number)
		}
		if len(b.frames) > 0 {
			p.backlogs = append(p.backlogs, b)
		}
	}
}

// next takes the first frame, or a part of it if it is long. The last part carries the header.
func (b *backlog) next() *frame {
	f := b.frames[0]
	if len(f.Payload) <= partSize {
		b.frames = slices.Delete(b.frames, 0, 1)
		return f
	}
	part := &frame{Channel: f.Channel, Back: f.Back, Service: f.Service, Rest: len(f.Payload) - partSize}
	part.Payload = f.Payload[:partSize]
	f.Payload = f.Payload[partSize:]
	f.Service = ""
	return part
}

// partsHeard frees the window of the parts up to a number, and fills it again.
func (p *peer) partsHeard(upTo uint64) {
	p.unheardParts = slices.DeleteFunc(p.unheardParts, func(number uint64) bool { return number <= upTo })
	p.sendParts()
}

// dropBacklog forgets what a channel had yet to send.
func (p *peer) dropBacklog(id channelID) {
	p.backlogs = slices.DeleteFunc(p.backlogs, func(b *backlog) bool { return b.channel == id })
}

// abandonBacklogs tells the peer to expect no more of them.
func (p *peer) abandonBacklogs() {
	abandoned := p.backlogs
	p.backlogs = nil
	for _, b := range abandoned {
		p.queue(b.channel, &frame{Close: true})
	}
}

// gather delivers a frame's message, once all its parts have come.
func (c *Channel) gather(f *frame) {
	switch {
	case f.Rest < 0 || f.Rest > maxFrame-len(c.parts):
		c.hangUp(errors.New("a message between two Hub nodes was too large"))
	case f.Rest > 0:
		c.parts = append(slices.Grow(c.parts, len(f.Payload)+f.Rest), f.Payload...)
	default:
		if c.parts != nil {
			c.parts = append(c.parts, f.Payload...)
			f.Payload = c.parts
			c.parts = nil
		}
		c.deliver(f.Message)
	}
}
