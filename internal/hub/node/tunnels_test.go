package node

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"

	"sitehub/internal/wire/tunnel"
)

func TestAPanicInAHandshakeClosesOnlyThatTunnel(t *testing.T) {
	// A node without actors panics as soon as it accepts a tunnel.
	n := &Node{Options: Options{Logger: slog.New(slog.DiscardHandler)}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			go n.acceptTunnel(tunnel.NewConn(socket), r.RemoteAddr, func() bool { return true })
		}
	}))
	defer server.Close()

	socket, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // the socket owns it
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = tunnel.NewConn(socket).Receive()
	if closed, _ := errors.AsType[tunnel.ClosedByPeer](err); closed.Reason != "the Hub failed during the handshake" {
		t.Errorf("the site heard %v", err)
	}
}
