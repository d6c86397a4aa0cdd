package tunnel

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
)

// oneConn is a listener with one connection, in memory so that synctest's clock can run.
type oneConn struct {
	net.Listener
	conn net.Conn
}

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConn) Close() error { return nil }

func pair(t *testing.T) (site, hub *Conn) {
	near, far := net.Pipe()
	accepted := make(chan *Conn)
	go func() {
		_ = http.Serve(&oneConn{conn: far}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			socket, _ := websocket.Accept(w, r, nil)
			accepted <- NewConn(socket)
		}))
	}()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil }}
	socket, _, err := websocket.Dial(t.Context(), "http://hub.invalid", &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}})
	if err != nil {
		t.Fatal(err)
	}
	site, hub = NewConn(socket), <-accepted
	t.Cleanup(func() {
		site.abort(nil)
		hub.abort(nil)
	})
	return site, hub
}

func TestHandshakeThenTheLargestPayloadThenGoodbye(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, hub := pair(t)
		sitePublic, siteKey, _ := ed25519.GenerateKey(nil)
		hubPublic, hubKey, _ := ed25519.GenerateKey(nil)
		greeted := make(chan Handshake)
		go func() {
			shake, _ := site.Greet(Hello{Site: "lab", Capabilities: []string{"later", CapabilityCalls}}, siteKey, func(string) (ed25519.PublicKey, error) { return hubPublic, nil })
			greeted <- shake
		}()
		atHub, err := hub.Challenge("certificate", hubKey, func(string) ed25519.PublicKey { return sitePublic })
		if atSite := <-greeted; err != nil || atSite.Nonce != atHub.Nonce || !slices.Equal(atSite.Capabilities, []string{CapabilityCalls}) {
			t.Fatalf("the site has %+v, the hub %+v, %v", atSite, atHub, err)
		}

		largest := bytes.Repeat([]byte("0123456"), MaxPayload/7+1)[:MaxPayload]
		_ = site.Send(Answer{Call: "c"}, largest)
		if message, payload, err := hub.Receive(); err != nil || message != (Answer{Call: "c"}) || !bytes.Equal(payload, largest) {
			t.Fatalf("got %v with %d bytes, %v", message, len(payload), err)
		}
		site.Close("done")
		if _, _, err := hub.Receive(); !errors.Is(err, ClosedByPeer{Reason: "done"}) || site.Send(Pong{}, nil) == nil {
			t.Errorf("got %v", err)
		}
	})
}

func TestTunnelClosesAfterSilenceAndPingsHoldItOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, hub := pair(t)
		hub.silence.Stop()
		for range 10 {
			time.Sleep(PingInterval)
			_ = hub.Send(Ping{}, nil)
			if _, _, err := site.Receive(); err != nil {
				t.Fatal(err)
			}
		}
		began := time.Now()
		if _, _, err := site.Receive(); time.Since(began) != silenceLimit || !strings.Contains(err.Error(), "nothing was heard") {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestTunnelClosesWhenTheOtherSideStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, hub := pair(t)
		site.silence.Stop()
		hub.silence.Stop()
		began := time.Now()
		_ = hub.Send(Ping{}, nil)
		<-hub.Context().Done()
		if err := context.Cause(hub.Context()); time.Since(began) != silenceLimit || !errors.Is(err, errStalled) {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestHandshakeThatStallsIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, hub := pair(t)
		if _, err := hub.Challenge("", nil, nil); err == nil || err.Error() != "the handshake took too long" {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlyAHubThatHasProvedItselfCanSayThatTheKeyIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, stranger := pair(t)
		go func() {
			_, _, _ = stranger.Receive()
			stranger.closeWith(goodbye{Reason: "go away", KeyUnknown: true})
		}()
		if _, err := site.Greet(Hello{Site: "lab"}, nil, nil); !errors.Is(err, ClosedByPeer{Reason: "go away"}) {
			t.Errorf("got %#v", err)
		}
	})
}

type budget struct{ free int }

func (b *budget) Give(bytes int) { b.free += bytes }

func (b *budget) Take(bytes int) bool {
	if bytes > b.free {
		return false
	}
	b.free -= bytes
	return true
}

func TestPayloadPastTheBudgetIsDiscardedAndTheTunnelGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, hub := pair(t)
		const whole = 3 * chunkSize
		room := &budget{whole}
		hub.assembler.proven = true
		hub.Limit(room)
		for _, size := range []int{2 * chunkSize, whole, 2 * chunkSize, 1} {
			sent, want := bytes.Repeat([]byte("x"), size), error(nil)
			if _ = site.Send(Answer{Call: "c"}, sent); size == whole { // with its header, it is too large
				sent, want = nil, ErrNoRoom
			}
			if message, payload, err := hub.Receive(); message != (Answer{Call: "c"}) || !bytes.Equal(payload, sent) || !errors.Is(err, want) || room.free != whole {
				t.Fatalf("of %d bytes: %v with %d bytes, %v; %d are free", size, message, len(payload), err, room.free)
			}
		}

		go func() {
			_ = site.socket.Write(t.Context(), websocket.MessageBinary, frame(kindAnswer, "{}", 1, 2, 2, chunkSize))
			site.abort(nil)
		}()
		if _, _, err := hub.Receive(); err == nil || room.free != whole {
			t.Errorf("after half a message: %v; %d are free", err, room.free)
		}
	})
}
