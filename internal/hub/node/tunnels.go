package node

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"sitehub/internal/wire/tunnel"
)

// A fleet that comes back all at once is paced, so that calls are served meanwhile.
// A site waits its turn, unless that is so far off that it had better dial again.
const handshakesPerSecond, longestTurn = 500, 8 * time.Second

const notTakingTunnels = "this node is not taking new tunnels just now"

func (n *Node) tunnels() http.Handler {
	return n.pacedTunnels(rate.NewLimiter(handshakesPerSecond, handshakesPerSecond/10))
}

// pacedTunnels spends pace only on sites that have proved their key, so strangers cannot use it up.
func (n *Node) pacedTunnels(pace *rate.Limiter) http.Handler {
	awaitTurn := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, longestTurn)
		defer cancel()
		if pace.Wait(ctx) != nil || n.notReady() != "" {
			return errors.New(notTakingTunnels)
		}
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n.notReady() != "" {
			w.Header().Set("Retry-After", "1")
			http.Error(w, notTakingTunnels, http.StatusServiceUnavailable)
			return
		}
		if socket, err := websocket.Accept(smallBuffers{w}, r, nil); err == nil { // otherwise Accept has answered
			n.actors.Sites.Accept(tunnel.NewConn(socket), n.clientAddress(r), awaitTurn)
		}
	})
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
