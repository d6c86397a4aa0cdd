package postgres

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/events/storetest"
)

const faultyStream = "site-faulty"

// faultyConn hands the first write that mentions faultyStream to fault.
type faultyConn struct {
	net.Conn
	spent *atomic.Bool
	fault func(net.Conn, []byte) error
}

func (c faultyConn) Write(message []byte) (int, error) {
	if bytes.Contains(message, []byte(faultyStream)) && !c.spent.Swap(true) {
		return len(message), c.fault(c.Conn, message)
	}
	return c.Conn.Write(message)
}

func openFaulty(t *testing.T, url string, fault func(conn net.Conn, message []byte) error) *Store {
	config, err := parse(url)
	must(t, err)
	dial, spent := config.ConnConfig.DialFunc, new(atomic.Bool)
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return faultyConn{conn, spent, fault}, err
	}
	store, err := open(t.Context(), config, true)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// frozenNode stops at the worst moment: the server has run the statement, and
// waits for the Sync message that would end an ordinary one's transaction.
func frozenNode(t *testing.T, url string) {
	const syncBytes = 5
	healthy := mustOpen(t, url)
	frozen, thaw := context.WithCancel(t.Context())
	defer thaw()
	node := openFaulty(t, url, func(conn net.Conn, message []byte) error {
		if _, err := conn.Write(message[:len(message)-syncBytes]); err != nil {
			return err
		}
		<-frozen.Done()
		_, err := conn.Write(message[len(message)-syncBytes:])
		return err
	})
	result := make(chan error, 1)
	go func() { result <- add(t, node, faultyStream, 1) }()

	await(t, "the frozen node's append to commit", func() bool { return mustExec(t, healthy, `SELECT FROM sitehub.events`) == 1 })
	must(t, add(t, healthy, "nodes", 1))
	if len(result) > 0 {
		t.Error("the node was not frozen")
	}
	thaw()
	must(t, <-result)
}

func lostReply(t *testing.T, url string) {
	var lost atomic.Bool
	store := openFaulty(t, url, func(conn net.Conn, message []byte) error {
		defer conn.Close()
		if _, err := conn.Write(message); err != nil {
			return err
		}
		_, err := io.ReadFull(conn, make([]byte, 1))
		lost.Store(err == nil)
		return io.ErrUnexpectedEOF
	})
	must(t, add(t, store, faultyStream, 1))
	if got := storetest.Collect(t, store.Read(t.Context(), events.Query{})); len(got) != 1 || !lost.Load() {
		t.Errorf("read %d events, want 1; a reply was lost: %t", len(got), lost.Load())
	}
}
