package faults

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A wire carries TCP connections to an address, and can fail as a network does.
type wire struct {
	url     string
	severed atomic.Bool // it takes no connection

	mu      sync.Mutex
	strands []*strand // since the last cut
}

// A strand is one connection through a wire.
type strand struct {
	near, far       net.Conn // near is the side that dialled
	loseOut, loseIn atomic.Bool
	halfOpen        atomic.Bool
}

func newWire(t *testing.T, to string) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &wire{url: "http://" + listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		w.cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go w.carry(near, strings.TrimPrefix(to, "http://"))
		}
	}()
	return w
}

func (w *wire) carry(near net.Conn, to string) {
	defer near.Close()
	far, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer far.Close()
	s := &strand{near: near, far: far}
	w.mu.Lock()
	w.strands = append(w.strands, s)
	w.mu.Unlock()
	if w.severed.Load() {
		return
	}
	go func() {
		if pump(near, far, &s.loseOut); !s.halfOpen.Load() {
			_ = far.Close()
		}
	}()
	pump(far, near, &s.loseIn)
}

// pump copies until its source ends.
func pump(from, to net.Conn, lose *atomic.Bool) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if !lose.Load() {
			_, _ = to.Write(buffer[:n]) // the other pump notices a failure
		}
		if err != nil {
			return
		}
	}
}

// fail does something to each connection, lets it act meanwhile, and closes the side that dialled.
func (w *wire) fail(meanwhile func(), damage func(*strand)) {
	w.mu.Lock()
	strands := w.strands
	w.strands = nil
	w.mu.Unlock()
	for _, s := range strands {
		damage(s)
	}
	meanwhile()
	for _, s := range strands {
		_ = s.near.Close()
	}
}

func (w *wire) cut() { w.fail(func() {}, func(*strand) {}) }

// sever cuts, and lets nothing through until mend.
func (w *wire) sever() {
	w.severed.Store(true)
	w.cut()
}

func (w *wire) mend() { w.severed.Store(false) }

func aMoment() { time.Sleep(200 * time.Millisecond) }

// loseOutbound loses what the side that dialled sends meanwhile, and then cuts.
func (w *wire) loseOutbound(meanwhile func()) {
	w.fail(meanwhile, func(s *strand) { s.loseOut.Store(true) })
}

// loseInbound loses what is sent to it meanwhile, and then cuts.
func (w *wire) loseInbound(meanwhile func()) {
	w.fail(meanwhile, func(s *strand) { s.loseIn.Store(true) })
}

// leaveHalfOpen cuts without the far side learning of it.
func (w *wire) leaveHalfOpen() { w.fail(func() {}, func(s *strand) { s.halfOpen.Store(true) }) }
