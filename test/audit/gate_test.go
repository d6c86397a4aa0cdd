package audit_test

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"testing"
)

// A gate is a TCP proxy on loopback that can hold back either direction, and cut its connections.
type gate struct {
	URL string

	mu       sync.Mutex
	conns    []net.Conn
	shut     bool
	up, down lane // to the target, and from it
}

type lane struct {
	holding bool
	held    []packet
	seen    []byte
}

type packet struct {
	to   net.Conn
	data []byte
}

func newGate(t testing.TB, targetURL string) *gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	g := &gate{URL: "http://" + listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		g.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			g.connect(client, strings.TrimPrefix(targetURL, "http://"))
		}
	}()
	return g
}

func (g *gate) connect(client net.Conn, address string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.shut {
		if target, err := net.Dial("tcp", address); err == nil {
			g.conns = append(g.conns, client, target)
			go g.carry(&g.up, client, target)
			go g.carry(&g.down, target, client)
			return
		}
	}
	_ = client.Close()
}

func (g *gate) carry(l *lane, from, to net.Conn) {
	defer to.Close()
	for {
		data := make([]byte, 32<<10)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		g.mu.Lock()
		if l.seen = append(l.seen, data[:n]...); l.holding {
			l.held = append(l.held, packet{to, data[:n]})
		} else {
			_, _ = to.Write(data[:n]) // the other direction will see it closed
		}
		g.mu.Unlock()
	}
}

func (g *gate) hold(l *lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.holding = true
}

func (g *gate) release(l *lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range l.held {
		_, _ = p.to.Write(p.data)
	}
	l.holding, l.held = false, nil
}

// seen returns all that has entered a lane. What a WebSocket's server sends is not masked.
func (g *gate) seen(l *lane) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	return bytes.Clone(l.seen)
}

// cut closes every connection, loses what was held, and takes no more until open.
func (g *gate) cut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, conn := range g.conns {
		_ = conn.Close()
	}
	g.conns, g.shut, g.up.held, g.down.held = nil, true, nil, nil
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut, g.up.holding, g.down.holding = false, false, false
}
