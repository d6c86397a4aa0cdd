package esdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"go.uber.org/goleak"

	"sitehub/events"
	"sitehub/events/storetest"
	"sitehub/internal/testkit/esdbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Log {
		server := esdbtest.Start(t)
		return storetest.Log{
			Open: func() events.Store { return mustOpen(t, server.URL()) },
			Cut:  func() func() { server.Stop(); return server.Restart },
		}
	})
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

// put appends count events to a stream, from a revision on.
func put(t *testing.T, store *Store, stream string, from, count int64) {
	t.Helper()
	var batch []events.Event
	for revision := from; revision < from+count; revision++ {
		batch = append(batch, storetest.Event(stream, revision, `{}`))
	}
	must(t, store.Append(t.Context(), batch)[0])
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func waiting(t *testing.T, store *Store, query events.Query) <-chan error {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	result := make(chan error, 1)
	go func() {
		defer cancel()
		result <- store.Wait(ctx, query)
	}()
	return result
}

// firstRecord returns a stream's first event as the database has it.
func firstRecord(t *testing.T, store *Store, stream string) (first *client.RecordedEvent) {
	t.Helper()
	must(t, store.pool.do(t.Context(), func(ctx context.Context, db *link) (err error) {
		for first, err = range records(db.ReadStream(ctx, stream, client.ReadStreamOptions{}, 1)) {
			break
		}
		return err
	}))
	return first
}

func TestEventsReadWellInTheDatabase(t *testing.T) {
	store := mustOpen(t, esdbtest.Start(t).URL())
	e := storetest.Event("tmp-code", 1, `{"a": 1}`)
	e.Life = 90 * time.Second
	must(t, store.Append(t.Context(), []events.Event{e})[0])

	record := firstRecord(t, store, e.Stream)
	var header events.Header
	must(t, json.Unmarshal(record.UserMetadata, &header))
	if record.EventID.String() != e.ID || record.EventType != e.Type || record.ContentType != "application/json" ||
		string(record.Data) != `{"a": 1}` || header.Hash() != e.Hash() {
		t.Errorf("the database has %+v for %+v", record, e)
	}
	if limits := string(firstRecord(t, store, "$$"+e.Stream).Data); limits != `{"$maxAge":91}` {
		t.Errorf("the stream's metadata is %s", limits)
	}
}

func TestTheMostEventsOfOneAppendFit(t *testing.T) {
	e := storetest.Event("", 1, `{}`)
	put(t, mustOpen(t, esdbtest.Start(t).URL()), "calls-"+strings.Repeat("r", 64), 1, int64(events.MaxAppendBytes/e.Size()))
}

func TestOtherEventsAreRefused(t *testing.T) {
	store := mustOpen(t, esdbtest.Start(t).URL())
	for stream, c := range map[string]struct{ metadata, want string }{
		"orders":  {``, "a database of its own"},
		"copied":  {`{"sitehub":1,"stream":"nodes","revision":1}`, "a database of its own"},
		"catalog": {`{"sitehub":2}`, "upgrade Sitehub"},
	} {
		must(t, store.pool.do(t.Context(), func(ctx context.Context, db *link) error {
			_, err := db.AppendToStream(ctx, stream, client.AppendToStreamOptions{}, client.EventData{EventType: "Other", Metadata: []byte(c.metadata)})
			return err
		}))
		if _, err := store.Last(t.Context(), stream); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", stream, err, c.want)
		}
	}
}

func TestCallsAreScannedOnce(t *testing.T) {
	server := esdbtest.Start(t)
	store := mustOpen(t, server.URL())
	query := events.Query{Categories: []string{"directory", "site"}}
	catchUp := func(want int, mostScanned int64) {
		t.Helper()
		start := server.Scanned()
		got := storetest.Collect(t, store.Read(t.Context(), query))
		if scanned := server.Scanned() - start; len(got) != want || scanned > mostScanned {
			t.Fatalf("read %d events and scanned %d, want %d and at most %d", len(got), scanned, want, mostScanned)
		}
		if want > 0 {
			query.After = got[want-1].Position
		}
	}
	put(t, store, "directory", 1, 1)
	put(t, store, "calls-r", 1, 1500)
	catchUp(1, 1510)
	catchUp(0, 1)
	put(t, store, "calls-r", 1501, 10)
	catchUp(0, 12) // besides the new ones, the end of the log and the record that the read starts at
	put(t, store, "site-a", 1, 2)
	put(t, store, "calls-r", 1511, 10)
	catchUp(2, 14)

	// What is remembered for one query hides nothing from another.
	for want, other := range map[int]events.Query{
		3:  {Categories: query.Categories},
		10: {Categories: []string{"calls"}, After: query.After},
		1:  {Categories: []string{"directory"}, Backward: true},
	} {
		if got := storetest.Collect(t, store.Read(t.Context(), other)); len(got) != want {
			t.Errorf("%+v: read %d events, want %d", other, len(got), want)
		}
	}
}

func TestOnlyALongSearchSubscribes(t *testing.T) {
	server := esdbtest.StartWith(t, esdbtest.Options{Secure: true})
	store := mustOpen(t, server.URL())
	read := func(query events.Query, want int, subscribes bool) {
		t.Helper()
		start := server.Subscriptions()
		got := storetest.Collect(t, store.Read(t.Context(), query))
		if opened := server.Subscriptions() - start; len(got) != want || (opened > 0) != subscribes {
			t.Errorf("%+v: read %d events with %d subscriptions, want %d events", query, len(got), opened, want)
		}
	}
	sites := events.Query{Categories: []string{"site"}}
	put(t, store, "site-a", 1, 2)
	put(t, store, "sitemap", 1, 1) // passes the server's filter
	read(sites, 2, false)
	read(events.Query{}, 3, false)

	const large = 9
	body := `"` + strings.Repeat("x", nearBytes/(large-1)) + `"`
	for revision := range int64(large) {
		must(t, store.Append(t.Context(), []events.Event{storetest.Event("calls-r", revision+1, body)})[0])
	}
	put(t, store, "site-a", 3, 1)
	put(t, store, "sitemap", 2, 1)
	read(sites, 3, true)
	read(events.Query{}, large+5, true)
}

func TestAGapInUseIsNeverForgotten(t *testing.T) {
	var g gaps
	f := newFilter(nil)
	g.extend(f, 1, place(1e9))
	for after := range events.Position(5 * maxGaps) {
		g.extend(f, after+2, place(1e6))
		if after%100 == 0 && g.end(f, 1) != place(1e9) {
			t.Fatalf("it was forgotten after %d others", after)
		}
	}
	if kept := len(g.recent) + len(g.older); kept > 2*maxGaps {
		t.Errorf("%d gaps are kept", kept)
	}
}

func TestWaitResumesFromItsCheckpoint(t *testing.T) {
	server := esdbtest.Start(t)
	store := mustOpen(t, server.URL())
	put(t, store, "calls-r", 1, searchWindow+10)
	query := events.Query{Categories: []string{"directory"}}
	result := waiting(t, store, query)
	await(t, "a checkpoint", func() bool { return store.gaps.end(newFilter(query.Categories), 0) != client.Position{} })

	server.Stop()
	start := server.Scanned()
	server.Restart()
	put(t, store, "directory", 1, 1)
	must(t, <-result)
	if scanned := server.Scanned() - start; scanned > 50 {
		t.Errorf("%d records were scanned after the restart", scanned)
	}
}

func TestALostReplyIsNoConflict(t *testing.T) {
	server := esdbtest.Start(t)
	store := mustOpen(t, server.URL())
	for _, from := range []int64{1, 3} {
		server.LoseReplies(2)
		put(t, store, "nodes", from, 2)
	}
	if got := storetest.Collect(t, store.Read(t.Context(), events.Query{})); len(got) != 4 {
		t.Errorf("read %d events, want 4", len(got))
	}
}

func TestTheStoreFollowsTheLeader(t *testing.T) {
	server := esdbtest.StartWith(t, esdbtest.Options{Nodes: 3, Secure: true})
	listed, redirected := mustOpen(t, server.URL()), mustOpen(t, server.NodeURL(2))
	result := waiting(t, listed, events.Query{Categories: []string{"directory"}})
	put(t, listed, "nodes", 1, 1)
	put(t, redirected, "nodes", 2, 1)

	server.Elect(1)
	put(t, listed, "nodes", 3, 1)
	put(t, redirected, "nodes", 4, 1)

	// With the leader gone, the followers' answers will not do.
	server.StopNode(1)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := listed.Last(ctx, "nodes"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a read without a leader gave %v", err)
	}
	server.Elect(0)
	put(t, listed, "nodes", 5, 1)
	put(t, redirected, "directory", 1, 1)
	must(t, <-result)
}

func TestALargeGroupFailsPromptlyInAnOutage(t *testing.T) {
	server := esdbtest.Start(t)
	store := mustOpen(t, server.URL())
	var appends [][]events.Event
	for i := range 512 {
		appends = append(appends, []events.Event{storetest.Event(fmt.Sprint("call-", i), 1, `{}`)})
	}
	server.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	for _, err := range store.Append(ctx, appends...) {
		if err == nil || errors.Is(err, events.ErrConflict) || ctx.Err() != nil {
			t.Fatalf("got %v, and the context has %v", err, ctx.Err())
		}
	}
	server.Restart()
	must(t, errors.Join(store.Append(t.Context(), appends...)...))
}

func TestAServerThatIsTooOldIsRefused(t *testing.T) {
	_, err := Open(t.Context(), esdbtest.StartWith(t, esdbtest.Options{Version: "22.10.5"}).URL())
	if err == nil || !strings.Contains(err.Error(), "23.10 or later") {
		t.Errorf("got %v, want the oldest version that will do", err)
	}
}

func TestCloseEndsAWait(t *testing.T) {
	server := esdbtest.Start(t)
	store := mustOpen(t, strings.Replace(server.URL(), "esdb", "kurrentdb", 1))
	start := server.Scanned()
	result := waiting(t, store, events.Query{})
	await(t, "the subscription", func() bool { return server.Scanned() > start })
	must(t, store.Close())
	if err := <-result; !errors.Is(err, errClosed) {
		t.Errorf("got %v, want %v", err, errClosed)
	}
}

func TestOpenSaysWhatIsWrongAndQuotesNoPassword(t *testing.T) {
	url := esdbtest.StartWith(t, esdbtest.Options{Secure: true}).URL()
	_, rest, _ := strings.Cut(url, "@")
	host, _, _ := strings.Cut(rest, "?")
	for url, want := range map[string]string{
		"esdb://admin:hunter2@" + rest:                "check the user and password",
		"esdb://" + rest:                              "may read $all",
		"esdb://admin@" + rest:                        "both a user and a password",
		"esdb://admin:hunter2@" + host:                "certificate",
		"esdb://admin:hunter2@" + host + "?tls=false": "only over TLS",
		"esdb://admin:hunter2@127.0.0.1:port":         "cannot be used",
		"esdb://admin:1/hunter2@" + host:              "percent-encode",
	} {
		if _, err := Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
