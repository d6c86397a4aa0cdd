package node

import (
	"bufio"
	"net"
	"net/http"
	"runtime/debug"

	"github.com/coder/websocket"

	"sitehub/internal/wire/tunnel"
)

func (n *Node) tunnels() http.Handler {
	ready := func() bool { return n.notReady() == "" }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !ready() {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "this node is not taking new tunnels just now", http.StatusServiceUnavailable)
			return
		}
		if socket, err := websocket.Accept(smallBuffers{w}, r, nil); err == nil { // otherwise Accept has answered
			// The handler returns, so that a site which waits its turn keeps none of net/http's buffers.
			go n.acceptTunnel(tunnel.NewConn(socket), n.clientAddress(r), ready)
		}
	})
}

// acceptTunnel contains a panic as net/http would, since anyone can begin a handshake.
func (n *Node) acceptTunnel(conn *tunnel.Conn, address string, ready func() bool) {
	defer func() {
		if reason := recover(); reason != nil {
			n.Logger.Error("a tunnel's handshake failed", "address", address, "reason", reason, "stack", string(debug.Stack()))
			conn.Close("the Hub failed during the handshake")
		}
	}()
	n.actors.Sites.Accept(conn, address, ready)
}

// smallBuffers replaces net/http's two buffers of 4 KiB, which would be a third of
// an idle site's memory. A statement still fits, and large messages bypass them.
type smallBuffers struct{ http.ResponseWriter }

func (w smallBuffers) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, 1024), bufio.NewWriterSize(conn, 1536)), nil
}
