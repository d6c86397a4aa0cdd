// Starting a Network replaces gRPC's logger, which races with another in the same process.
//go:build !race

package mesh

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"testing"
	"time"

	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
)

const greet Service[string, string] = "greet"

var networks = func() (all [12]*Network) {
	for i := range all {
		var err error
		if all[i], err = Listen(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, ""); err != nil {
			panic(err)
		}
	}
	return all
}()

func pair(t *testing.T, on []*Network, keys ...ed25519.PrivateKey) (a, b *Member) {
	t.Helper()
	runs := []string{rand.Text(), rand.Text()}
	var members []*Member
	for i, run := range runs {
		member, err := on[i].Join(run, func() ed25519.PrivateKey { return keys[i] })
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(member.Leave)
		greet.Serve(member, func(_ context.Context, name string, _ func(rawjson.Object)) string { return "hello " + name })
		member.Meet(map[string]string{runs[0]: on[0].Address(), runs[1]: on[1].Address()})
		members = append(members, member)
	}
	return members[0], members[1]
}

func TestANodeWithAnotherKeyIsNotHeard(t *testing.T) {
	t.Parallel()
	a, b := pair(t, networks[0:], keyring.NewKey(), keyring.NewKey())
	if _, err := greet.Ask(t.Context(), a, b.run, "b", nil); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v", err)
	}
	if !slices.Equal(a.Silent(), []string{b.run}) {
		t.Errorf("silent: %v", a.Silent())
	}
}

func TestALostFrameEndsTheChannelsOnBothSides(t *testing.T) {
	t.Parallel()
	key := keyring.NewKey()
	a, b := pair(t, networks[2:], key, key)
	served := make(chan *Channel)
	b.Handle("hold", func(c *Channel) {
		served <- c
		<-c.Context().Done()
	})
	ours, err := a.Open(t.Context(), b.run, "hold")
	if err != nil {
		t.Fatal(err)
	}
	ours.Send(Message{})
	theirs := <-served

	p := a.peer(b.run)
	p.mu.Lock()
	p.sent++
	p.mu.Unlock()
	for _, c := range []*Channel{theirs, ours} {
		select {
		case <-c.Context().Done():
		case <-time.After(time.Minute):
			t.Fatal("a channel outlived the gap")
		}
	}
	if answer, err := greet.Ask(t.Context(), a, b.run, "again", nil); answer != "hello again" {
		t.Errorf("after the gap: %q, %v", answer, err)
	}
}

func TestNothingIsSentToANodeThatHasDrained(t *testing.T) {
	t.Parallel()
	key := keyring.NewKey()
	a, b := pair(t, networks[4:], key, key)
	for _, m := range [][2]*Member{{a, b}, {b, a}} {
		if _, err := greet.Ask(t.Context(), m[0], m[1].run, "", nil); err != nil {
			t.Fatal(err)
		}
	}
	var unused [2]*Channel
	for i := range unused {
		var err error
		if unused[i], err = a.Open(t.Context(), b.run, "greet"); err != nil {
			t.Fatal(err)
		}
	}
	b.Drain(t.Context())
	if _, err := a.Open(t.Context(), b.run, "greet"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v", err)
	}
	if unused[0].Send(Message{}) {
		t.Error("a channel that was opened before the drain began to send after it")
	}
	a.Meet(nil)
	for _, c := range unused {
		if err := context.Cause(c.Context()); !errors.Is(err, ErrUnreachable) {
			t.Errorf("a channel that sent nothing ended with: %v", err)
		}
	}
}
