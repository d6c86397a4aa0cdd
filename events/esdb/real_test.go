package esdb

import (
	"context"
	"crypto/rand"
	"io"
	"iter"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events"
	"sitehub/events/storetest"
)

// TestContractOnARealServer leaves its events behind, so it needs a scratch server.
func TestContractOnARealServer(t *testing.T) {
	url := os.Getenv("SITEHUB_TEST_ESDB")
	if url == "" {
		t.Skip("set SITEHUB_TEST_ESDB to the URL of a single scratch node that nothing else writes to")
	}
	config, err := parse(url)
	must(t, err)
	if config.Address == "" || config.DnsDiscover {
		t.Fatal("SITEHUB_TEST_ESDB must name a single node, for the outage test to cut")
	}
	direct := mustOpen(t, url)
	storetest.Run(t, func(t *testing.T) storetest.Log {
		var end client.Position
		must(t, direct.pool.do(t.Context(), func(ctx context.Context, db *link) (err error) {
			end, err = endOfLog(ctx, db)
			return err
		}))
		link, proxied, suffix := startProxy(t, config.Address), *config, "-"+rand.Text()
		proxied.Address = link.listener.Addr().String()
		return storetest.Log{
			Open: func() events.Store {
				return tenant{&Store{pool: newPool(&proxied)}, suffix, events.Position(end.Prepare)}
			},
			Cut: link.cut,
		}
	})
}

// A tenant is an empty log in a database that cannot be emptied. It reads from
// where the database then ended, and its streams have a suffix, which keeps their category.
type tenant struct {
	*Store
	suffix string
	start  events.Position
}

func (t tenant) Append(ctx context.Context, appends ...[]events.Event) []error {
	renamed := make([][]events.Event, len(appends))
	for i := range appends {
		renamed[i] = slices.Clone(appends[i])
		for j := range renamed[i] {
			renamed[i][j].Stream += t.suffix
		}
	}
	return t.Store.Append(ctx, renamed...)
}

func (t tenant) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	query.After = max(query.After, t.start)
	return t.own(t.Store.Read(ctx, query))
}

func (t tenant) ReadStream(ctx context.Context, stream string, after int64) iter.Seq2[events.Event, error] {
	return t.own(t.Store.ReadStream(ctx, stream+t.suffix, after))
}

func (t tenant) Last(ctx context.Context, stream string) (events.Event, error) {
	e, err := t.Store.Last(ctx, stream+t.suffix)
	e.Stream = strings.TrimSuffix(e.Stream, t.suffix)
	return e, err
}

func (t tenant) Wait(ctx context.Context, query events.Query) error {
	query.After = max(query.After, t.start)
	return t.Store.Wait(ctx, query)
}

func (t tenant) own(read iter.Seq2[events.Event, error]) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for e, err := range read {
			if e.Stream = strings.TrimSuffix(e.Stream, t.suffix); !yield(e, err) {
				return
			}
		}
	}
}

// A proxy is a loopback link to the server that can be cut.
type proxy struct {
	listener net.Listener

	mu    sync.Mutex
	whole context.Context // ends when the link is cut
	sever context.CancelFunc
}

func startProxy(t *testing.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{listener: listener}
	p.restore()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.carry(near, server) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
		running.Wait()
	})
	return p
}

func (p *proxy) carry(near net.Conn, server string) {
	defer near.Close()
	p.mu.Lock()
	ctx, cancel := context.WithCancel(p.whole)
	p.mu.Unlock()
	defer cancel()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(far, near); cancel() }()
	go func() { _, _ = io.Copy(near, far); cancel() }()
	<-ctx.Done()
}

func (p *proxy) cut() (restore func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sever()
	return p.restore
}

func (p *proxy) restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.whole, p.sever = context.WithCancel(context.Background())
}
