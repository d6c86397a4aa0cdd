package actors

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"sitehub/events"
	"sitehub/internal/hub/mesh"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
)

// The relay carries a call to the node that holds its site's tunnel. The node
// that took the call judges, signs and logs; the holder passes things on, and
// signs only plain reads, with the tunnel key that it alone has.
const relayService = "call"

// relayedStep and relayedReply are the headers of a relay's messages.
type (
	relayedStep struct {
		step
		Call  events.Call `json:"call,omitzero"` // with the first
		Nonce string      `json:"nonce,omitzero"`
	}
	relayedReply struct {
		envelope
		Error  string `json:"error,omitzero"`
		Unsent bool   `json:"unsent,omitzero"`
	}
)

// relayedNotConnected is the code of errNotConnected between nodes. Nodes of
// every release send and expect exactly this, whatever the error says.
const relayedNotConnected = "its tunnel is not connected"

// An envelope holds one of the tunnel's messages on its way between nodes.
type envelope struct {
	Answer   *tunnel.Answer   `json:"answer,omitzero"`
	Progress *tunnel.Progress `json:"progress,omitzero"`
	Question *tunnel.Question `json:"question,omitzero"`
	Inquiry  *tunnel.Inquiry  `json:"inquiry,omitzero"`
	Logged   *tunnel.Logged   `json:"logged,omitzero"`
}

func enclose(message tunnel.Message) (e envelope) {
	switch m := message.(type) {
	case tunnel.Answer:
		e.Answer = &m
	case tunnel.Progress:
		e.Progress = &m
	case tunnel.Question:
		e.Question = &m
	case tunnel.Inquiry:
		e.Inquiry = &m
	case tunnel.Logged:
		e.Logged = &m
	}
	return e
}

func (e envelope) open() tunnel.Message {
	switch {
	case e.Answer != nil:
		return *e.Answer
	case e.Progress != nil:
		return *e.Progress
	case e.Question != nil:
		return *e.Question
	case e.Inquiry != nil:
		return *e.Inquiry
	case e.Logged != nil:
		return *e.Logged
	}
	return nil
}

// dial opens a line to the actor that holds a tunnel.
func (s *Sites) dial(ctx context.Context, open events.Tunnel, call events.Call, bytes int) (line, error) {
	if open.Run == s.config.Run {
		return s.admit(call, open.Nonce, bytes)
	}
	if !s.budget.Take(bytes) {
		return nil, errNodeBytes
	}
	channel, err := s.config.Mesh.Open(ctx, open.Run, relayService)
	if err != nil {
		s.budget.Give(bytes)
		return nil, errNotConnected
	}
	r := &relay{sites: s, channel: channel, call: call, nonce: open.Nonce, bytes: bytes, replies: make(chan *reply), closed: make(chan struct{})}
	go r.listen()
	return r, nil
}

// A relay is a line to a site actor on another node.
type relay struct {
	sites   *Sites
	channel *mesh.Channel
	call    events.Call
	nonce   string
	bytes   int
	replies chan *reply
	closed  chan struct{}
}

func (r *relay) send(s step) {
	header := relayedStep{step: s}
	if s.First {
		header.Call, header.Nonce = r.call, r.nonce
	}
	r.channel.Send(mesh.Message{Header: rawjson.Encode(header), Payload: s.Payload}) // if it has ended, listen says so
}

func (r *relay) heard() <-chan *reply { return r.replies }

func (r *relay) close() {
	r.channel.Close()
	close(r.closed)
	r.sites.budget.Give(r.bytes)
}

func (r *relay) listen() {
	for open := true; open; {
		var message mesh.Message
		var next reply
		message, open = <-r.channel.Inbox()
		if open {
			next = relayed(message)
		} else {
			next = r.ended()
		}
		select {
		case r.replies <- &next:
		case <-r.closed:
			return
		}
	}
}

// ended says why the channel has ended. A write is logged between the dial and its first step, and the holder may go meanwhile.
func (r *relay) ended() reply {
	err := context.Cause(r.channel.Context())
	if errors.Is(err, mesh.ErrUnreachable) {
		return reply{err: errNotConnected, unsent: true}
	}
	return reply{err: err}
}

func relayed(message mesh.Message) reply {
	header, err := rawjson.Decode[relayedReply](message.Header)
	r := reply{message: header.open(), payload: message.Payload, unsent: header.Unsent, err: err}
	if header.Error == relayedNotConnected {
		r.err = errNotConnected
	} else if header.Error != "" {
		r.err = errors.New(header.Error)
	}
	return r
}

// serveRelay is the holder's side of one call. The site's actor checks each
// step's deadline, so one that sat in a frozen node is not sent.
func (s *Sites) serveRelay(channel *mesh.Channel) {
	pass := func(r reply) {
		header := relayedReply{envelope: enclose(r.message), Unsent: r.unsent}
		if errors.Is(r.err, errNotConnected) {
			header.Error = relayedNotConnected
		} else if r.err != nil {
			header.Error = r.err.Error()
		}
		channel.Send(mesh.Message{Header: rawjson.Encode(header), Payload: r.payload, Notice: header.Progress != nil})
	}
	first, err := readStep(<-channel.Inbox())
	if err != nil {
		return
	}
	f, err := s.admit(first.Call, first.Nonce, len(first.Payload))
	if err != nil {
		pass(reply{err: err, unsent: true})
		return
	}
	defer f.close()
	f.send(first.step)

	// The link between nodes is shared, so no one call may flood it.
	chatter := rate.NewLimiter(rate.Every(10*time.Millisecond), 2*replyRoom)
	for {
		select {
		case message := <-channel.Inbox():
			next, err := readStep(message)
			if err != nil {
				return // the channel has ended
			}
			f.send(next.step)
		case r := <-f.heard():
			if _, isProgress := r.message.(tunnel.Progress); !isProgress || chatter.Allow() {
				pass(*r)
			}
			if r.isLast() {
				return
			}
		}
	}
}

func readStep(message mesh.Message) (relayedStep, error) {
	header, err := rawjson.Decode[relayedStep](message.Header)
	header.Payload = message.Payload
	return header, err
}
