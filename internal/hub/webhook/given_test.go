package webhook

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

var siteKey = make(ed25519.PublicKey, ed25519.PublicKeySize)

func ref(label string) events.Ref { return events.Ref{ID: label + "-id", Name: label} }

func joins(label string) []events.Body {
	return []events.Body{events.SiteRegistered{Site: ref(label)}, events.SiteJoined{Site: ref(label), PublicKey: siteKey}}
}

func connects(label string) []events.Body {
	tunnel := events.Tunnel{Nonce: label, Run: "run", KeyDigest: statement.Digest(siteKey)}
	return []events.Body{events.TunnelOpened{Site: ref(label), Tunnel: tunnel}, events.SettingsReported{Site: ref(label), Nonce: label}}
}

func drops(label string) events.Body {
	return events.TunnelClosed{Site: ref(label), Nonce: label, Cause: events.TunnelEnded, Reason: "the site hung up"}
}

func webhookFor(after time.Duration, kinds ...events.WebhookKind) projections.Webhook {
	return projections.Webhook{WebhookAdded: events.WebhookAdded{Kinds: kinds, AfterSeconds: int64(after.Seconds())}}
}

// A scene is a state, a clock, and one webhook's watch over them.
type scene struct {
	t     *testing.T
	state *projections.State
	now   time.Time
	watch *watch
	known known
}

func newScene(t *testing.T, webhook projections.Webhook) *scene {
	s := &scene{t: t, state: projections.NewState(), now: time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC), known: newKnown()}
	s.watch = newWatch(webhook, s.now)
	s.given(events.Nodes, events.RunStarted{Run: "run"})
	return s
}

func (s *scene) given(stream string, facts ...events.Body) {
	s.t.Helper()
	for _, fact := range facts {
		event := events.Encode(events.ByHub("run"), fact)
		event.Stream = stream
		event.Time = s.now
		event.Position = s.state.Position + 1
		if err := s.state.Apply(&event); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *scene) at(label string, facts ...events.Body) {
	s.given(events.SiteStream(ref(label).ID), facts...)
}

func (s *scene) add(labels ...string) {
	for _, label := range labels {
		s.given(events.Directory, joins(label)...)
		s.at(label, connects(label)...)
	}
}

// pass moves the clock on a second at a time, and returns the notices that come due.
func (s *scene) pass(span time.Duration) (all []Notice) {
	for range int(span.Seconds()) {
		s.now = s.now.Add(time.Second)
		for _, notice := range s.watch.look(s.state, &s.known, s.now) {
			s.known.learn(notice)
			all = append(all, notice)
		}
	}
	return all
}

func (s *scene) expect(span time.Duration, want ...string) {
	s.t.Helper()
	expect(s.t, s.pass(span), want...)
}

// expect compares notices with lines of their types and labels.
func expect(t *testing.T, notices []Notice, want ...string) {
	t.Helper()
	var got []string
	for _, notice := range notices {
		words := []string{string(notice.Type)}
		for _, site := range notice.Data.Sites {
			words = append(words, site.Label)
		}
		if notice.Data.Lockdown != nil {
			words = append(words, fmt.Sprint(notice.Data.Lockdown.Active))
		}
		got = append(got, strings.Join(words, " "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the notices are %q, want %q", got, want)
	}
}
