package webhook

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// realNow is the time that SQLite expires passing events by.
var realNow = time.Now().Round(0)

// A world is a log, the nodes that serve its webhooks, and their receiver, on a fake clock and with no network.
type world struct {
	t      *testing.T
	ledger *ledger.Ledger
	keys   *keyring.Ring

	mu         sync.Mutex
	status     int
	retryAfter string
	attempts   []attempt
}

type attempt struct {
	Notice
	id, body string
	at       time.Time
	taken    bool
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(realNow))
		store, err := stores.In(t.TempDir(), "").Open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		w := &world{t: t, keys: new(keyring.Ring), status: http.StatusOK}
		w.keys.Use(&keyring.Keys{Secret: []byte("the hub's secret")})
		w.ledger, err = ledger.Open(t.Context(), store)
		if err != nil {
			t.Fatal(err)
		}
		defer w.ledger.Close()
		test(t, w)
	})
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	notice, err := rawjson.Decode[Notice](body)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.attempts = append(w.attempts, attempt{notice, r.Header.Get("webhook-id"), string(body), time.Now(), w.status == http.StatusOK})
	return &http.Response{StatusCode: w.status, Header: http.Header{"Retry-After": {w.retryAfter}}, Body: http.NoBody}, err
}

func (w *world) answer(status int, retryAfter string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status, w.retryAfter = status, retryAfter
}

// after lets time pass, and returns the attempts since the last call.
func (w *world) after(span time.Duration) []attempt {
	time.Sleep(span)
	synctest.Wait() // a round may be due at this very moment
	w.mu.Lock()
	defer w.mu.Unlock()
	attempts := w.attempts
	w.attempts = nil
	return attempts
}

func (w *world) expect(span time.Duration, want ...string) {
	w.t.Helper()
	var taken []Notice
	for _, a := range w.after(span) {
		if a.taken {
			taken = append(taken, a.Notice)
		}
	}
	expect(w.t, taken, want...)
}

func (w *world) log(stream string, facts ...events.Body) {
	w.t.Helper()
	if err := w.ledger.Record(stream, events.ByHub("run"), facts...); err != nil {
		w.t.Fatal(err)
	}
}

// start runs a node until stop, which logs nothing.
func (w *world) start(run string) (_ *Service, stop func()) {
	w.log(events.Nodes, events.RunStarted{Run: run})
	s := New(Config{Hub: manage.Hub{Ledger: w.ledger, Keys: w.keys, Run: run}, Logger: slog.New(slog.DiscardHandler)})
	s.client.Transport = w
	ctx, cancel := context.WithCancel(w.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { s.Serve(ctx) })
	return s, func() {
		cancel()
		serving.Wait()
	}
}

func (w *world) add(s *Service, kinds ...events.WebhookKind) {
	w.t.Helper()
	_, err := s.Add(w.t.Context(), events.ByHub("run"), Request{Name: "ops", URL: "https://hooks.example.com/x", Kinds: kinds})
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) view(s *Service) View {
	w.t.Helper()
	views, err := s.List(w.t.Context())
	if err != nil || len(views) != 1 {
		w.t.Fatalf("the webhooks are %v, %v", views, err)
	}
	return views[0]
}

func TestADeadReceiverIsRetriedLessAndLessAndThenGetsAllInOrder(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		node, stop := w.start("run")
		defer stop()
		w.add(node, events.OnLockdown, events.OnRolloutEnded)
		w.answer(http.StatusServiceUnavailable, "")
		w.log(events.Directory, events.ConnectionsBlocked{})
		time.Sleep(time.Second)
		w.log(events.Rollouts, events.RolloutEnded{})
		time.Sleep(time.Second)
		w.log(events.Directory, events.CheckInRecovered{})

		attempts := w.after(20 * time.Minute)
		if len(attempts) < 10 || len(attempts) > 13 {
			t.Errorf("%d attempts in 20 minutes", len(attempts))
		}
		for _, a := range attempts {
			if a.id != attempts[0].id || a.body != attempts[0].body {
				t.Errorf("%s %s came while %s was undelivered", a.id, a.body, attempts[0].id)
			}
		}
		if view := w.view(node); view.Waiting != 3 || !strings.Contains(view.Failure, "503") || node.Load() != (Load{1, 3}) {
			t.Errorf("the webhook is shown as %+v, and counted as %+v", view, node.Load())
		}

		w.answer(http.StatusOK, "")
		if tested, err := node.Test(t.Context(), events.ByHub("run"), "OPS"); err != nil || !tested.Delivered {
			t.Fatal(tested, err)
		}
		w.expect(2*time.Second, "test", "lockdown true", "rollout.ended", "lockdown false")
		if view := w.view(node); view.Waiting != 0 || view.Failure != "" || node.Load() != (Load{}) {
			t.Errorf("the webhook is shown as %+v, and counted as %+v", view, node.Load())
		}

		w.answer(http.StatusTooManyRequests, "90")
		w.log(events.Rollouts, events.RolloutEnded{})
		if attempts := w.after(2 * time.Minute); len(attempts) != 2 || attempts[1].at.Sub(attempts[0].at) < 90*time.Second {
			t.Errorf("a receiver that asked for 90 seconds got %v", attempts)
		}
	})
}

func TestOneNodeSendsAndTheNextGoesOnWhereItStopped(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.log(events.Nodes, events.RunStarted{Run: "run"}) // It holds the tunnels.
		first, stopFirst := w.start("first")
		defer stopFirst()
		w.add(first, events.OnSiteOffline, events.OnSiteOnline, events.OnRolloutEnded)
		w.log(events.Directory, joins("lab")...)
		time.Sleep(time.Second)
		_, stopSecond := w.start("second")
		defer stopSecond()
		w.expect(2*time.Minute, "site.offline lab")

		w.answer(http.StatusBadGateway, "")
		w.log(events.Rollouts, events.RolloutEnded{})
		failed := w.after(time.Second)
		w.answer(http.StatusOK, "")
		w.log(events.Nodes, events.RunLost{Run: "first"}) // It still runs, as a node that was frozen does.
		if taken := w.after(2 * time.Minute); len(taken) != 1 || taken[0].id != failed[0].id {
			t.Errorf("after %v came %v", failed, taken)
		}
		w.log(events.SiteStream("lab-id"), connects("lab")...)
		w.expect(time.Minute, "site.online lab")
	})
}

func TestEveryEventIsSentOnceInOrderAndNoBodyOfACredential(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		node, stop := w.start("run")
		w.add(node, events.OnEveryEvent)
		w.log(events.Credentials, events.PasswordSet{Hash: "argon-hash"})
		for i := range 30 {
			w.log(events.Directory, slices.Repeat([]events.Body{events.TagCreated{Tag: fmt.Sprint("tag-", i)}}, 20)...)
		}
		time.Sleep(2 * time.Second)
		stop()
		w.log(events.Nodes, events.RunStopped{Run: "run"})
		_, stop = w.start("next")
		defer stop()

		var sent, logged []string
		attempts := w.after(time.Minute)
		for _, a := range attempts {
			for _, line := range a.Data.Events {
				header, _ := rawjson.Decode[events.Header](line)
				sent = append(sent, header.ID)
			}
			if strings.Contains(a.body, "argon-hash") {
				t.Error("a credential's body was sent")
			}
		}
		for event := range w.ledger.Store.Read(t.Context(), events.Query{}) {
			logged = append(logged, event.ID)
		}
		if !slices.Equal(sent, logged[1:]) || len(attempts) > 4 {
			t.Errorf("%d messages held %d events, of the %d since the webhook was added", len(attempts), len(sent), len(logged)-1)
		}
	})
}

func TestAnIdleHubWritesAndSendsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		node, stop := w.start("run")
		defer stop()
		newest := func(stream string) int64 {
			last, err := w.ledger.Store.Last(t.Context(), stream)
			if err != nil {
				t.Fatal(err)
			}
			return last.Revision
		}
		time.Sleep(time.Minute)
		if newest(events.Webhooks) != 0 {
			t.Error("a hub without webhooks logged an event that release 0.1.0 does not know")
		}

		w.add(node, events.WebhookKinds()...)
		w.after(time.Minute)
		outbox := outboxStream(ledger.Get(w.ledger, func(s *projections.State) string { return s.Webhooks.List()[0].Outbox }))
		before := newest(outbox) + newest(events.Webhooks)
		w.expect(5 * time.Minute)
		if written := newest(outbox) + newest(events.Webhooks) - before; written != 0 {
			t.Errorf("an idle hub wrote %d events", written)
		}
	})
}

func TestAWebhookWithoutItsOutboxGoesOnFromTheEndAndLogsThat(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		node, stop := w.start("run")
		w.add(node, events.OnRolloutEnded)
		stop()
		webhook := ledger.Get(w.ledger, func(s *projections.State) projections.Webhook { return s.Webhooks.List()[0] })
		w.log(events.Webhooks, events.WebhookRestarted{Webhook: webhook.Webhook, Outbox: "left-behind-by-a-restore"})
		w.log(events.Rollouts, events.RolloutEnded{})
		w.log(events.Nodes, events.RunStopped{Run: "run"})
		_, stop = w.start("restored")
		defer stop()
		w.expect(time.Minute)
		if last, _ := w.ledger.Store.Last(t.Context(), events.Webhooks); last.Type != "WebhookRestarted" {
			t.Errorf("the last event is %s", last.Type)
		}
		w.log(events.Rollouts, events.RolloutEnded{})
		w.expect(time.Minute, "rollout.ended")
	})
}

func TestWhichWebhooksAreRefused(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		node, stop := w.start("run")
		defer stop()
		w.add(node, events.OnLockdown)
		lockdown := []events.WebhookKind{events.OnLockdown}
		for says, wanted := range map[string]Request{
			"already a webhook":    {Name: " OPS ", Kinds: lockdown},
			"is empty":             {Kinds: lockdown},
			"at least one kind":    {Name: "x"},
			`no kind "site.down"`:  {Name: "x", Kinds: []events.WebhookKind{"site.down"}},
			"json or slack":        {Name: "x", Kinds: lockdown, Format: "xml"},
			"after is only for":    {Name: "x", Kinds: lockdown, AfterSeconds: 5},
			"a second and 30 days": {Name: "x", Kinds: lockdown, AfterSeconds: -1},
		} {
			wanted.URL = "https://hooks.example.com/x"
			if _, err := node.Add(t.Context(), events.ByHub("run"), wanted); !strings.Contains(fmt.Sprint(err), says) {
				t.Errorf("%+v gives %v, want %q", wanted, err, says)
			}
		}
	})
}
