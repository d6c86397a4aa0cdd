package bench

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/stores"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
	"sitehub/test/rig"
)

// BenchmarkStartup times a hub's start before and after its log gains, for each
// site, 100 call events and 20 tunnel events. The sites stay away meanwhile.
func BenchmarkStartup(b *testing.B) {
	hub := newHub(b)
	for _, site := range hub.Swarm(setting(b, "SITES", 10_000), rig.Status).Sites {
		site.Set(rig.Offline)
	}
	rig.Eventually(b, "the sites have gone", func() bool { return hub.Metrics()["sitehub_sites_connected"] == 0 })
	starts := func() []figures {
		rig.API[admin.SignedCheckpoint](hub, http.MethodPost, "/checkpoint", struct{}{}) // so that no start has sealing to catch up on
		return interleave(b, func() figures { hub.Stop(); return start(b, hub) }, func() figures { hub.Kill(); return start(b, hub) })
	}
	without := starts()
	hub.Stop()
	addHistory(b, hub.Dir)
	report(b, "first-with-history", start(b, hub))
	with := starts()
	for i, how := range []string{"stopped", "killed"} {
		with[i]["time/without"] = with[i]["ms"] / without[i]["ms"]
		report(b, how+"/without", without[i])
		report(b, how+"/with", with[i])
	}
}

// start watches more closely than Hub.Start does.
func start(b *testing.B, hub *rig.Hub) figures {
	command := hub.Command("serve", "--listen", strings.TrimPrefix(hub.URL, "http://"))
	took := timed(func() {
		for hub.Process = rig.Start(b, command); !strings.Contains(hub.Log(), "the hub is ready"); time.Sleep(time.Millisecond) {
			if hub.Exited() {
				b.Fatal("the hub did not start")
			}
		}
	})
	return figures{"ms": took.Seconds() * 1e3, "rss-MB": usageOf(b, hub.PID()).resident / megabyte}
}

// addHistory writes the events of a past run straight to a stopped hub's log.
func addHistory(b *testing.B, dataDir string) {
	store, err := stores.In(dataDir, "").Open(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	defer store.Close()
	book, err := ledger.Open(b.Context(), store)
	if err != nil {
		b.Fatal(err)
	}
	defer book.Close()
	past := history{log: book.Log, run: manage.NewID()}
	var sites []*projections.Site
	book.View(func(s *projections.State) { sites, past.person = slices.Collect(s.Sites("")), s.Person("ana").Ref })

	began := past.add(events.Nodes, events.RunStarted{Run: past.run})
	var writers errgroup.Group
	writers.SetLimit(256)
	for _, site := range sites {
		writers.Go(func() error { return errors.Join(past.tunnels(site), past.calls(site)) })
	}
	if err := errors.Join(began, writers.Wait(), past.add(events.Nodes, events.RunStopped{Run: past.run})); err != nil {
		b.Fatal(err)
	}
}

type history struct {
	log    *events.Log
	run    string
	person events.Ref
}

func (h history) add(stream string, facts ...events.Body) error {
	encoded := make([]events.Event, len(facts))
	for i, fact := range facts {
		encoded[i] = events.Encode(events.ByHub(h.run), fact)
	}
	return h.log.Append(stream, events.AnyRevision, encoded...)
}

// tunnels adds 10 tunnels, opened and closed.
func (h history) tunnels(site *projections.Site) error {
	var facts []events.Body
	for range 10 {
		tunnel := events.Tunnel{Nonce: rand.Text(), Run: h.run, KeyDigest: statement.Digest(site.PublicKey), Address: "127.0.0.1", Host: site.Name}
		facts = append(facts, events.TunnelOpened{Site: site.Ref, Tunnel: tunnel},
			events.TunnelClosed{Site: site.Ref, Nonce: tunnel.Nonce, Run: h.run, Reason: "the connection was lost"})
	}
	return h.add(events.SiteStream(site.ID), facts...)
}

// calls adds 90 reads, and 5 writes of two events each.
func (h history) calls(site *projections.Site) (err error) {
	digest := statement.Digest(site.PublicKey)
	request := events.Request{Role: "Operators", Access: events.ReadWrite, Definition: digest, Arguments: `{"zone":"lobby"}`, ArgumentsMAC: digest}
	finished := func() events.CallFinished {
		call := events.Call{ID: uuid.Must(uuid.NewV7()).String(), Person: h.person, Site: site.Ref, Tool: "status"}
		return events.CallFinished{Call: call, Request: request, Outcome: events.Done, AnswerMAC: digest}
	}
	var reads []events.Body
	for range 90 {
		reads = append(reads, finished())
	}
	for range 5 {
		write := finished()
		err = errors.Join(err, h.add(events.CallStream(write.ID), events.CallStarted{Call: write.Call, Request: request, Run: h.run}, write))
	}
	return errors.Join(err, h.add(events.CallsStream(h.run, time.Now()), reads...))
}
