// Package field tests the connector in the situations that sites meet, through the built programs.
package field

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

const (
	atLab = `{"site":"lab"}`
	yes   = `{"action":"accept","content":{"confirm":true}}`
	no    = `{"action":"decline"}`
)

// lab starts a hub, the site lab, and an assistant of ana's.
func lab(t *testing.T, settings string) (*rig.Site, *rig.Assistant) {
	t.Helper()
	hub := rig.NewHub(t)
	return hub.NewSite("lab", settings), hub.Assistant("ana")
}

// inBothEras runs a test against an older and a 2026-07-28 server at the site lab.
func inBothEras(t *testing.T, test func(t *testing.T, era rig.Era)) {
	for _, era := range []rig.Era{rig.Older, rig.Newest} {
		t.Run(string(era), func(t *testing.T) {
			t.Parallel()
			test(t, era)
		})
	}
}

func answers(t *testing.T, result rig.Result, text string) {
	t.Helper()
	if result.IsError || result.Text() != text {
		t.Errorf("got %.1000s, want the text %q", result.Raw, text)
	}
}

func refused(t *testing.T, result rig.Result, code events.Code, says ...string) {
	t.Helper()
	if !result.IsError || result.Code != code {
		t.Errorf("got %.1000s, want the refusal %s", result.Raw, code)
	}
	rig.Contains(t, result.Text(), says...)
}

// begin starts a call, and returns the way to wait for its result.
func begin(t *testing.T, a *rig.Assistant, tool, arguments string) func() rig.Result {
	var result rig.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = a.Try(t.Context(), tool, arguments)
		done <- err
	}()
	return func() rig.Result {
		t.Helper()
		if err := <-done; err != nil {
			t.Fatalf("%s: %v", tool, err)
		}
		return result
	}
}

func receive[T any](t *testing.T, from <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(rig.Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// A gate is a tool that waits until it is opened.
type gate struct {
	entered chan *rig.ScriptedCall
	open    chan struct{}
}

func newGate(server *rig.Scripted, name, annotations string) gate {
	g := gate{make(chan *rig.ScriptedCall, 16), make(chan struct{})}
	server.Tool(name, annotations, func(c *rig.ScriptedCall) string {
		g.entered <- c
		select {
		case <-g.open:
		case <-c.Done():
		}
		return rig.Text("through")
	})
	return g
}

func replies(reply string) func(context.Context, rawjson.Value) (rawjson.Value, error) {
	return func(context.Context, rawjson.Value) (rawjson.Value, error) { return rawjson.Value(reply), nil }
}

func serverHealth(site *rig.Site, name string) events.Server {
	for _, server := range site.View().Report.Servers {
		if server.Name == name {
			return server
		}
	}
	return events.Server{}
}

// edit replaces site.yaml, and waits until the connector has applied it.
func edit(t *testing.T, site *rig.Site, settings string) {
	t.Helper()
	const applied = "applied site.yaml"
	before := strings.Count(site.Log(), applied)
	site.Edit(fmt.Sprintf("%s\n# edit %d\n", settings, before))
	rig.Eventually(t, "the edit is applied", func() bool { return strings.Count(site.Log(), applied) > before })
}

// A wire carries connections to a hub, and cuts those that have been idle for too long in both directions.
type wire struct {
	hub *rig.Hub // the same hub, reached through the wire

	mu    sync.Mutex
	conns []net.Conn
}

func newWire(t *testing.T, hub *rig.Hub, idle time.Duration) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &wire{hub: new(*hub)}
	w.hub.URL = "http://" + listener.Addr().String()
	t.Cleanup(func() {
		_ = listener.Close()
		w.cut()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			w.mu.Lock()
			w.conns = append(w.conns, near)
			w.mu.Unlock()
			go splice(near, strings.TrimPrefix(hub.URL, "http://"), idle)
		}
	}()
	return w
}

func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.conns {
		_ = conn.Close()
	}
}

func splice(near net.Conn, address string, idle time.Duration) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	limit := idleLimit{time.AfterFunc(idle, func() { _ = near.Close() }), idle}
	defer limit.Stop()
	go func() {
		_, _ = io.Copy(io.MultiWriter(far, limit), near)
		_ = far.Close()
	}()
	_, _ = io.Copy(io.MultiWriter(near, limit), far)
}

// An idleLimit is put off by whatever is written to it.
type idleLimit struct {
	*time.Timer
	idle time.Duration
}

func (l idleLimit) Write(traffic []byte) (int, error) {
	l.Reset(l.idle)
	return len(traffic), nil
}
