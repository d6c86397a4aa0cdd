package postgres

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/events/internal/paging"
	"sitehub/events/storetest"
	"sitehub/internal/testkit/pgtest"
)

// TestOnAServer shares one server, which is slow to make. Each test has its own database.
func TestOnAServer(t *testing.T) {
	server := pgtest.Start(t)
	t.Run("Contract", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) storetest.Log {
			url := server.URL(t)
			return storetest.Log{
				Open: func() events.Store { return mustOpen(t, url) },
				Cut:  func() func() { server.Stop(); return server.Restart },
			}
		})
	})
	for name, test := range map[string]func(*testing.T, string){
		"NodesThatStartTogetherShareASchema": nodesStartTogether,
		"ANewerFormatIsRefused":              newerFormat,
		"ReadOnlyReadsAndNeverWrites":        readOnly,
		"AWrongPasswordIsNotQuoted":          wrongPassword,
		"StateIsReadWithoutScanningCalls":    stateReads,
		"ANewWriterChainsManyStreamsAtOnce":  manyHeads,
		"NewCallsDoNotSlowAFollower":         followerReads,
		"ExpiredEventsAreDeleted":            expiredDeleted,
		"NoticesWakeOnlyTheirCategory":       notices,
		"WaitNeedsNoNotice":                  waitPolls,
		"AFrozenNodeBlocksNoOther":           frozenNode,
		"Index":                              indexContract,
		"AReaderFromBeforeTheIndexScans":     readerFromBeforeTheIndex,
		"ALostReplyIsNoConflict":             lostReply,
	} {
		t.Run(name, func(t *testing.T) { test(t, server.URL(t)) })
	}
}

func mustOpen(t *testing.T, url string) *Store {
	t.Helper()
	store, err := Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustExec(t *testing.T, store *Store, text string) (rows int64) {
	t.Helper()
	rows, err := store.readers.exec(t.Context(), text)
	must(t, err)
	return rows
}

func add(t *testing.T, store *Store, stream string, revision int64) error {
	return store.Append(t.Context(), []events.Event{storetest.Event(stream, revision, `{}`)})[0]
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func nodesStartTogether(t *testing.T, url string) {
	const nodes = 6
	var starting sync.WaitGroup
	for node := range nodes {
		starting.Go(func() {
			store, err := Open(t.Context(), url)
			if err == nil {
				err = errors.Join(add(t, store, "site-"+strconv.Itoa(node), 1), store.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	if got := storetest.Collect(t, mustOpen(t, url).Read(t.Context(), events.Query{})); len(got) != nodes {
		t.Errorf("read %d events, want %d", len(got), nodes)
	}
}

func newerFormat(t *testing.T, url string) {
	mustExec(t, mustOpen(t, url), `UPDATE sitehub.log SET format = 99`)
	_, writing := Open(t.Context(), url)
	_, reading := OpenReadOnly(t.Context(), url)
	for _, err := range []error{writing, reading} {
		if err == nil || !strings.Contains(err.Error(), "upgrade Sitehub") {
			t.Errorf("got %v, want advice to upgrade", err)
		}
	}
}

func readOnly(t *testing.T, url string) {
	if _, err := OpenReadOnly(t.Context(), url); !errors.Is(err, errNoLog) {
		t.Fatalf("an empty database gave %v, want %v", err, errNoLog)
	}
	must(t, add(t, mustOpen(t, url), "nodes", 1))
	reader, err := OpenReadOnly(t.Context(), url+"&default_transaction_read_only=on")
	must(t, err)
	defer reader.Close()
	must(t, reader.Wait(t.Context(), events.Query{}))
	if err := add(t, reader, "nodes", 2); err == nil || !strings.Contains(err.Error(), "open read-only") {
		t.Errorf("an append gave %v", err)
	}
}

func wrongPassword(t *testing.T, url string) {
	_, err := Open(t.Context(), url+"&password=hunter2")
	if err == nil || !strings.Contains(err.Error(), "authentication failed") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want a refusal without the password", err)
	}
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{
		"postgres://hub:hunter2@127.0.0.1:port/log", "postgres://hub:1/hunter2@127.0.0.1/log", "mysql://hub:hunter2@127.0.0.1",
		"postgres://127.0.0.1/log?sslmode=odd&password=hunter2", "postgres://127.0.0.1/log?sslmode=odd&sslpassword=hunter2",
		"postgres://127.0.0.1:port/log?sslpassword=hunter2",
	} {
		if _, err := parse(url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error without the password", url, err)
		}
	}
}

func stateReads(t *testing.T, url string) {
	store := mustOpen(t, url)
	must(t, add(t, store, "directory", 1))
	mustExec(t, store, `INSERT INTO sitehub.events SELECT n, 'calls', 'calls-r', n, '', '', 1, now(), '', '' FROM generate_series(2, 30000) AS n`)
	mustExec(t, store, `ANALYZE`)
	for _, backward := range []bool{false, true} {
		query := events.Query{Categories: []string{"directory", "site", "nodes"}, Backward: backward}
		text, arguments := selectPage(query, paging.Span{Before: paging.End}, paging.MaxEvents)
		var plan string
		must(t, store.readers.db.QueryRow(t.Context(), `EXPLAIN (ANALYZE, BUFFERS, FORMAT YAML) `+text, arguments...).Scan(&plan))
		if blocks, _ := strconv.Atoi(regexp.MustCompile(`Shared Hit Blocks: (\d+)`).FindStringSubmatch(plan)[1]); blocks > 50 {
			t.Errorf("reading one event touched %d blocks:\n%s", blocks, plan)
		}
	}
}

// followerReads has the server's statistics end where the state does, as they do when a job follows a fleet's return.
func followerReads(t *testing.T, url string) {
	store := mustOpen(t, url)
	mustExec(t, store, `INSERT INTO sitehub.events SELECT n, 'site', 'site-a', n, '', '', 1, now(), '', '' FROM generate_series(1, 10000) AS n`)
	mustExec(t, store, `ANALYZE`)
	mustExec(t, store, `INSERT INTO sitehub.events SELECT n, 'calls', 'calls-r', n, '', '', 1, now(), '', '' FROM generate_series(10001, 20000) AS n`)
	query := events.Query{Categories: []string{"directory", "site", "nodes"}}
	text, arguments := selectPage(query, paging.Span{After: 10000, Before: paging.End}, paging.MaxEvents)
	var plan string
	must(t, store.readers.db.QueryRow(t.Context(), `EXPLAIN (ANALYZE, BUFFERS, FORMAT YAML) `+text, arguments...).Scan(&plan))
	if blocks, _ := strconv.Atoi(regexp.MustCompile(`Shared Hit Blocks: (\d+)`).FindStringSubmatch(plan)[1]); blocks > 50 {
		t.Errorf("reading no event touched %d blocks:\n%s", blocks, plan)
	}
}

// A countingStore counts the streams whose head is looked up alone.
type countingStore struct {
	*Store
	lookUps atomic.Int64
}

func (s *countingStore) Last(ctx context.Context, stream string) (events.Event, error) {
	s.lookUps.Add(1)
	return s.Store.Last(ctx, stream)
}

func manyHeads(t *testing.T, url string) {
	const streams = 200
	store := &countingStore{Store: mustOpen(t, url)}
	stream := func(i int) string { return events.SiteStream(strconv.Itoa(i)) }
	appendToEach := func(count int) {
		log := events.NewLog(store)
		defer log.Close()
		var appends sync.WaitGroup
		for i := range count {
			appends.Go(func() {
				event := events.Encode(events.ByHub("run"), events.DoubtEnded{})
				if err := log.Append(stream(i), events.AnyRevision, event, event); err != nil {
					t.Error(err)
				}
			})
		}
		appends.Wait()
	}
	appendToEach(streams / 2)
	appendToEach(streams)
	if store.lookUps.Load() != 0 {
		t.Errorf("%d heads were looked up one by one", store.lookUps.Load())
	}
	for i, want := range map[int]int{0: 4, streams/2 - 1: 4, streams - 1: 2} {
		all := storetest.Collect(t, store.ReadStream(t.Context(), stream(i), 0))
		var previous events.Hash
		for _, event := range all {
			if event.Previous != previous {
				t.Errorf("%s is not chained at revision %d", stream(i), event.Revision)
			}
			previous = event.Hash()
		}
		if len(all) != want {
			t.Errorf("%s has %d events, not %d", stream(i), len(all), want)
		}
	}
}

func expiredDeleted(t *testing.T, url string) {
	store := mustOpen(t, url)
	expired, live := storetest.Event("tmp-expired", 1, `{}`), storetest.Event("tmp-live", 1, `{}`)
	expired.Time, expired.Life, live.Life = expired.Time.Add(-time.Hour), time.Minute, time.Hour
	must(t, errors.Join(store.Append(t.Context(), []events.Event{expired}, []events.Event{live})...))
	if rows := mustExec(t, store, `SELECT FROM sitehub.passing`); rows != 1 {
		t.Errorf("%d rows are left, want the live one", rows)
	}
}

func notices(t *testing.T, url string) {
	store := mustOpen(t, url)
	nodes, leave := store.listener.join([]string{"nodes"})
	defer leave()
	directory, leave := store.listener.join([]string{"directory"})
	defer leave()
	revision := int64(0)
	woken := func() bool {
		revision++
		must(t, add(t, store, "nodes", revision))
		return len(nodes) > 0
	}
	await(t, "a notice", woken)

	const listening = ` FROM pg_stat_activity WHERE datname = current_database() AND query = 'LISTEN sitehub'`
	mustExec(t, store, `SELECT pg_terminate_backend(pid)`+listening)
	await(t, "the connection to end", func() bool { return mustExec(t, store, `SELECT`+listening) == 0 })
	<-nodes
	await(t, "a notice on a new connection", woken)
	if len(directory) > 0 {
		t.Error("a waiter for another category was woken")
	}
}

func waitPolls(t *testing.T, url string) {
	store := mustOpen(t, url)
	store.listener.close()
	looks, result := store.readers.db.Stat().AcquireCount(), make(chan error, 1)
	go func() { result <- store.Wait(t.Context(), events.Query{}) }()
	await(t, "a second look", func() bool { return store.readers.db.Stat().AcquireCount() >= looks+2 })
	must(t, add(t, store, "nodes", 1))
	await(t, "Wait to return", func() bool { return len(result) > 0 })
	must(t, <-result)
}
