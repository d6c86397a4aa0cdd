package connector

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"sitehub/internal/keyring"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/tunnel"
)

func TestAnEditOfSiteYAMLIsReportedWithinTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		setAccept := func(accept bool) {
			// A server that really ran would keep the fake clock from advancing.
			settings := fmt.Appendf(nil, "servers: {main: {command: [./absent]}}\nhubSignIn: {acceptMcpCalls: %t}\n", accept)
			mustSucceed(t, os.WriteFile(filepath.Join(dir, siteconfig.FileName), settings, 0o600))
		}
		setAccept(true)
		hub := runOverPipe(t, dir)
		mustSucceed(t, hub.Send(tunnel.Welcome{}, nil))
		takeReport(t, hub)

		for _, accept := range []bool{false, true, false, true, false} {
			edited := time.Now()
			setAccept(accept)
			report := takeReport(t, hub)
			if took := time.Since(edited); took > 2*time.Second || report.AcceptMCPCalls != accept {
				t.Errorf("acceptMcpCalls: %t was reported as %t after %v", accept, report.AcceptMCPCalls, took)
			}
		}
	})
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// takeReport waits for the connector's next report, and acknowledges it.
func takeReport(t *testing.T, hub *tunnel.Conn) tunnel.Report {
	t.Helper()
	for {
		message, _, err := hub.Receive()
		mustSucceed(t, err)
		if report, ok := message.(tunnel.Report); ok {
			mustSucceed(t, hub.Send(tunnel.Reported{}, nil))
			return report
		}
	}
}

// runOverPipe runs a connector until the test ends, and returns the hub's end of
// its tunnel after the handshake. The tunnel is in memory, so that synctest's clock can run.
func runOverPipe(t *testing.T, dir string) *tunnel.Conn {
	keysDir := t.TempDir()
	mustSucceed(t, keyring.Create(keysDir))
	ring, err := keyring.Open(keysDir)
	mustSucceed(t, err)
	siteKey, err := keyring.ReadOrCreatePrivate(filepath.Join(dir, keyFile))
	mustSucceed(t, err)
	mustSucceed(t, Identity{Format: identityFormat, Hub: "http://localhost", Site: "site", RootKey: ring.Root}.save(dir))

	c, err := Open(Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	mustSucceed(t, err)
	near, far := net.Pipe()
	c.member.Load().hub.HTTP.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil }}
	stopped := make(chan error, 1)
	go func() { stopped <- c.Run(t.Context()) }()
	t.Cleanup(func() {
		mustSucceed(t, <-stopped)
		time.Sleep(time.Minute) // a goodbye that nobody reads blocks on a pipe until its side hangs up
	})

	accepted := make(chan *tunnel.Conn)
	accept := func(w http.ResponseWriter, r *http.Request) {
		socket, _ := websocket.Accept(w, r, nil) // the connector's request is sound
		accepted <- tunnel.NewConn(socket)
	}
	go func() { _ = http.Serve(&pipeListener{conn: far}, http.HandlerFunc(accept)) }()
	hub := <-accepted
	t.Cleanup(func() { hub.Close("the test is over") })
	keys := ring.Current()
	_, err = hub.Challenge(keys.Certificate, keys.Statement, func(string) ed25519.PublicKey { return keyring.Public(siteKey) })
	mustSucceed(t, err)
	return hub
}

// A pipeListener accepts one connection.
type pipeListener struct {
	net.Listener
	conn net.Conn
}

func (l *pipeListener) Accept() (net.Conn, error) {
	conn := l.conn
	if conn == nil {
		return nil, net.ErrClosed
	}
	l.conn = nil
	return conn, nil
}

func (*pipeListener) Close() error { return nil }
