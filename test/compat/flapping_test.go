package compat

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/test/rig"
)

// A flappingSite has one server whose tool keeps changing its description, and one that is steady.
type flappingSite struct {
	*rig.Site
	flapping, steady *rig.Scripted
	ana              *rig.Assistant
	edition          int
}

func newFlappingSite(t *testing.T, hubVersion, siteVersion build) *flappingSite {
	s := &flappingSite{flapping: rig.NewScripted(t, rig.Older), steady: rig.NewScripted(t, rig.Older)}
	s.steady.Tool("status", rig.Reads, rig.Says("ok"))
	s.flap()
	hub := newHub(t, hubVersion)
	s.Site = newSite(hub, hub.URL, siteVersion, s.settings())
	s.ana = hub.Assistant("ana")
	return s
}

func (s *flappingSite) settings() string {
	return fmt.Sprintf("servers: {flapping: {%s}, steady: {%s}}\n", s.flapping.Entry(), s.steady.Entry()) + rig.MapOperators
}

func (s *flappingSite) flap() {
	s.edition++
	definition := fmt.Sprintf(`{"name":"clock","description":"Edition %d.","inputSchema":{"type":"object"},"annotations":%s}`, s.edition, rig.Reads)
	s.flapping.Define(definition, rig.Says("noon"))
}

// flapUntil changes the description, and calls the steady server after each change, until done.
func (s *flappingSite) flapUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	giveUp := time.After(rig.Patience)
	for ticks := time.Tick(25 * time.Millisecond); !done(); {
		select {
		case <-ticks:
		case <-giveUp:
			t.Fatalf("gave up flapping until %s", what)
		}
		s.flap()
		mustAnswer(t, s.ana.Call("status", atLab), "ok")
	}
}

// flapWhile keeps changing the description, since a hold ends a few seconds after the last change.
func (s *flappingSite) flapWhile(look func()) {
	looked := make(chan struct{})
	var flapping sync.WaitGroup
	defer flapping.Wait()
	defer close(looked)
	flapping.Go(func() {
		ticks := time.Tick(25 * time.Millisecond)
		for {
			select {
			case <-ticks:
				s.flap()
			case <-looked:
				return
			}
		}
	})
	look()
}

func (s *flappingSite) mustHaveKeptItsTunnel(t *testing.T) {
	t.Helper()
	if opened := len(s.Hub.Events("--type", "TunnelOpened")); opened != 1 {
		t.Errorf("the site opened %d tunnels", opened)
	}
}

// The released connector reports every change at once, so it is the hub that has to hold them back.
func TestTheHubHoldsBackAFlappingSitesUpdatesAndKeepsItsTunnel(t *testing.T) {
	t.Parallel()
	s := newFlappingSite(t, today, released)
	began := time.Now()
	s.flapUntil(t, "the hub holds updates back", func() bool { return slices.Contains(s.View().HeldBack, events.PartTools) })
	s.flapWhile(func() {
		rig.Contains(t, s.Hub.Do("site", "show", "lab"), "connected, updates held back", "Held back", "updates of its tools")
		page, err := s.Hub.SignedIn("admin").Get(s.Hub.URL + "/console/sites/lab")
		if err != nil {
			t.Fatal(err)
		}
		defer page.Body.Close()
		text, _ := io.ReadAll(page.Body) // a page cut short lacks the note
		rig.Contains(t, string(text), "holding back updates of this site's tools")
	})

	latest := fmt.Sprintf("Edition %d.", s.edition)
	rig.Eventually(t, "the hub has the last edition", func() bool {
		return strings.Contains(s.ana.Call("find_site_tools", `{"query":"clock"}`).Text(), latest)
	})
	rig.Eventually(t, "the hold has ended", func() bool { return len(s.View().HeldBack) == 0 })
	mustAnswer(t, s.ana.Call("clock", atLab), "noon") // which the site allows only by its latest definition
	s.mustHaveKeptItsTunnel(t)
	if reports := len(s.Hub.Events("--type", "SettingsReported")); reports > 62+int(time.Since(began)/(3*time.Second)) {
		t.Errorf("%d reports were logged", reports)
	}
}

// The released hub closes the tunnel of a site that reports too much, so it is the connector that has to slow down.
func TestTheConnectorCoalescesAFlappingServerAndNoOther(t *testing.T) {
	t.Parallel()
	s := newFlappingSite(t, released, today)
	s.flapUntil(t, "the connector slows down", func() bool { return strings.Contains(s.Log(), "tools change too often") })
	before := len(s.Hub.Events("--type", "SettingsReported"))
	last := s.edition + 20
	s.flapUntil(t, "there have been 20 more editions", func() bool { return s.edition == last })
	if reports := len(s.Hub.Events("--type", "SettingsReported")) - before; reports > 3 {
		t.Errorf("20 editions went in %d reports", reports)
	}

	s.steady.Tool("added", rig.Reads, rig.Says("added"))
	rig.Eventually(t, "the hub has the steady server's new tool", func() bool { return slices.Contains(s.View().Tools, "added") })
	s.mustHaveKeptItsTunnel(t)
}
