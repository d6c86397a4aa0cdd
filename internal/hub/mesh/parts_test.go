//go:build !race

package mesh

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"testing"

	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
)

// A longSend is a channel between two members, and a payload of 16 MiB to send on it.
type longSend struct {
	a, b         *Member
	ours, theirs *Channel
	payload      []byte
}

func newLongSend(t *testing.T, on []*Network) *longSend {
	key := keyring.NewKey()
	s := &longSend{payload: make([]byte, 16<<20)}
	rand.Read(s.payload)
	s.a, s.b = pair(t, on, key, key)
	served := make(chan *Channel)
	s.b.Handle("hold", func(c *Channel) {
		<-c.Inbox()
		served <- c
		<-c.Context().Done()
	})
	var err error
	if s.ours, err = s.a.Open(t.Context(), s.b.run, "hold"); err != nil {
		t.Fatal(err)
	}
	s.ours.Send(Message{})
	s.theirs = <-served
	return s
}

func TestASmallMessageOvertakesALongOneOnAnotherChannel(t *testing.T) {
	t.Parallel()
	s := newLongSend(t, networks[6:])
	small, err := s.a.Open(t.Context(), s.b.run, "small")
	if err != nil {
		t.Fatal(err)
	}
	receiver := s.theirs.peer
	s.b.Handle("small", func(c *Channel) { <-c.Inbox() })

	// While the receiver reads nothing, whatever has left the sender is ahead of the small message.
	receiver.mu.Lock()
	s.ours.Send(Message{Header: rawjson.Value(`"long"`), Payload: s.payload})
	s.ours.Send(Message{Header: rawjson.Value(`"after"`)})
	s.ours.Close()
	small.Send(Message{})
	sender := s.ours.peer
	sender.mu.Lock()
	if len(sender.backlogs) != 1 || len(s.payload)-len(sender.backlogs[0].frames[0].Payload) > 512<<10 {
		t.Error("the small message is behind more than 512 KiB, or was not sent")
	}
	sender.mu.Unlock()
	receiver.mu.Unlock()

	<-small.Context().Done()
	long, after := <-s.theirs.Inbox(), <-s.theirs.Inbox()
	if string(long.Header) != `"long"` || !bytes.Equal(long.Payload, s.payload) || string(after.Header) != `"after"` {
		t.Errorf("the channel gave %s with %d bytes, and then %s", long.Header, len(long.Payload), after.Header)
	}
	if _, open := <-s.theirs.Inbox(); open {
		t.Error("the channel's end was not the last thing on it")
	}
}

func TestANodeThatTakesNoPartsGetsALongMessageWhole(t *testing.T) {
	t.Parallel()
	s := newLongSend(t, networks[8:])
	sender := s.ours.peer
	sender.mu.Lock()
	sender.takesParts = false
	before := sender.sent
	sender.queue(s.ours.id, &frame{Message: Message{Payload: s.payload}})
	if sender.sent != before+1 || len(sender.backlogs) > 0 {
		t.Errorf("it went in %d frames, with %d backlogs", sender.sent-before, len(sender.backlogs))
	}
	sender.mu.Unlock()
	if got := <-s.theirs.Inbox(); !bytes.Equal(got.Payload, s.payload) {
		t.Errorf("%d bytes came", len(got.Payload))
	}
}

func TestALongMessageThatLosesAPartIsNeverDelivered(t *testing.T) {
	t.Parallel()
	s := newLongSend(t, networks[10:])
	sender := s.ours.peer
	sender.mu.Lock()
	sender.queue(s.ours.id, &frame{Message: Message{Payload: s.payload}})
	sender.backlogs[0].next()
	sender.sent++
	sender.mu.Unlock()

	if got, open := <-s.theirs.Inbox(); open {
		t.Fatalf("%d bytes came", len(got.Payload))
	}
	if cause := context.Cause(s.theirs.Context()); !errors.Is(cause, ErrLost) {
		t.Errorf("the channel ended with %v", cause)
	}
	<-s.ours.Context().Done()
	sender.mu.Lock()
	defer sender.mu.Unlock()
	if len(sender.backlogs) > 0 {
		t.Error("the sender keeps the rest")
	}
}
