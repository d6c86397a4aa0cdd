package behaviour

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sitehub/test/rig"
)

// A valve sits on a site's tunnel, and can hold back what the site sends.
type valve struct {
	url        string
	statements atomic.Int64 // that the hub has sent
	waiting    atomic.Int64 // bytes from the site
	shut       sync.RWMutex
}

func newValve(t testing.TB, hubURL string) *valve {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	v := &valve{url: "http://" + listener.Addr().String()}
	go func() {
		for site, err := listener.Accept(); err == nil; site, err = listener.Accept() {
			go v.pass(site, strings.TrimPrefix(hubURL, "http://"))
		}
	}()
	return v
}

func (v *valve) pass(site net.Conn, hubAddress string) {
	defer site.Close()
	hub, err := net.Dial("tcp", hubAddress)
	if err != nil {
		return
	}
	// Reading goes on while the valve is shut, so that all that the site has sent is counted.
	sent := make(chan []byte, 100)
	go func() {
		defer close(sent)
		_, _ = io.Copy(tap{io.Discard, func(data []byte) {
			v.waiting.Add(int64(len(data)))
			sent <- bytes.Clone(data)
		}}, site)
	}()
	go func() {
		defer hub.Close()
		for data := range sent {
			v.shut.RLock()
			_, _ = hub.Write(data)
			v.waiting.Add(-int64(len(data)))
			v.shut.RUnlock()
		}
	}()
	_, _ = io.Copy(tap{site, func(data []byte) { v.statements.Add(int64(bytes.Count(data, []byte(`"statement":`)))) }}, hub)
}

// hold keeps what the site sends from the hub, until open is called or the test ends.
func (v *valve) hold(t testing.TB) (open func()) {
	v.shut.Lock()
	open = sync.OnceFunc(v.shut.Unlock)
	t.Cleanup(open)
	return open
}

func (v *valve) awaitStatements(t testing.TB, count int64) {
	t.Helper()
	rig.Eventually(t, "the hub has sent its statement", func() bool { return v.statements.Load() >= count })
}

// awaitReport waits until the site has sent more than the answer to a ping.
func (v *valve) awaitReport(t testing.TB) {
	t.Helper()
	rig.Eventually(t, "the site has sent a report", func() bool { return v.waiting.Load() > 100 })
}

// A tap shows data to a function before it writes it.
type tap struct {
	to     io.Writer
	before func([]byte)
}

func (t tap) Write(data []byte) (int, error) {
	t.before(data)
	return t.to.Write(data)
}
