package rig

import (
	"bytes"
	"encoding/base64"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// A Tap sits between a site and a hub, and keeps what the hub sends. A WebSocket server does not mask its frames.
type Tap struct {
	URL string // for the site to join by
	t   testing.TB

	mu   sync.Mutex
	sent bytes.Buffer
}

// NewTap starts a Tap in front of a hub or one of its nodes.
func NewTap(t testing.TB, hubURL string) *Tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	tap := &Tap{URL: "http://" + listener.Addr().String(), t: t}
	go func() {
		for site, err := listener.Accept(); err == nil; site, err = listener.Accept() {
			go tap.pass(site, strings.TrimPrefix(hubURL, "http://"))
		}
	}()
	return tap
}

func (tap *Tap) pass(site net.Conn, hubAddress string) {
	defer site.Close()
	hub, err := net.Dial("tcp", hubAddress)
	if err != nil {
		return
	}
	go func() {
		defer hub.Close()
		_, _ = io.Copy(hub, site)
	}()
	_, _ = io.Copy(io.MultiWriter(tap, site), hub)
}

func (tap *Tap) Write(data []byte) (int, error) {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	return tap.sent.Write(data)
}

var statementHeader = regexp.MustCompile(`"statement":"([\w-]+)\.`)

// LastSigned returns the algorithm and key number of the newest statement, such as "EdDSA 1".
func (tap *Tap) LastSigned() string {
	tap.t.Helper()
	tap.mu.Lock()
	found := statementHeader.FindAllStringSubmatch(tap.sent.String(), -1)
	tap.mu.Unlock()
	if len(found) == 0 {
		return ""
	}
	text, _ := base64.RawURLEncoding.DecodeString(found[len(found)-1][1]) // Decode fails the test
	header := Decode[map[string]string](tap.t, text)
	return header["alg"] + " " + header["kid"]
}
