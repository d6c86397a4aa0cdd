package actors

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/ledger"
	"sitehub/internal/tunnel"
	"sitehub/projections"
)

func (s *System) endDoubt(site events.Ref, call string) error {
	if !ledger.Get(s.config.Ledger, func(state *projections.State) bool {
		found := state.SiteByID(site.ID)
		return found != nil && slices.ContainsFunc(found.Doubts, func(d events.Doubt) bool { return d.Call == call })
	}) {
		return nil
	}
	return s.config.Ledger.Record(events.SiteStream(site.ID), events.ByHub(s.config.Run), events.DoubtEnded{Site: site, Call: call})
}

// raiseDoubt has the site asked about a call, now or when it next connects.
func (s *System) raiseDoubt(site events.Ref, doubt events.Doubt) {
	s.background(func() { s.insist(func() error { return s.logDoubt(s.ctx, site, doubt) }) })
}

func (s *System) logDoubt(ctx context.Context, site events.Ref, doubt events.Doubt) error {
	if err := s.config.Ledger.Record(events.SiteStream(site.ID), events.ByHub(s.config.Run), events.DoubtRaised{Site: site, Doubt: doubt}); err != nil {
		return err
	}
	// The receipt may have come in the meantime.
	story, err := s.config.Ledger.Story(ctx, doubt.Call)
	if err != nil {
		return err
	}
	if story.Settled != nil {
		return s.endDoubt(site, doubt.Call)
	}
	if open, connected := ledger.Get2(s.config.Ledger, func(state *projections.State) (projections.Tunnel, bool) {
		if site := state.SiteByID(site.ID); site != nil && len(site.Tunnels) > 0 {
			return site.Tunnels[len(site.Tunnels)-1], true
		}
		return projections.Tunnel{}, false
	}); connected {
		s.post(site, open.Tunnel, inquiry(doubt))
	}
	return nil
}

func inquiry(doubt events.Doubt) tunnel.Inquiry {
	return tunnel.Inquiry{Call: doubt.Call, Nonce: doubt.Nonce, SentAt: doubt.SentAt}
}

const (
	// recoveryWindow is longer than any call can go without an event: a question
	// for the longest Request Timeout, after a step for the longest site answer.
	recoveryWindow = 12 * time.Minute
	// maxPause is the most that a pause in the log counts toward it, because every node may have been down.
	maxPause = 10 * time.Second
)

// RecoverCalls finds the writes that were in flight when runs were lost, and
// puts each in doubt.
func (s *System) RecoverCalls(ctx context.Context, lostRuns []string) error {
	calls, err := s.recentOpenCalls(ctx)
	if err != nil {
		return err
	}
	for _, call := range calls {
		if err := s.recoverCall(ctx, call, lostRuns); err != nil {
			return err
		}
	}
	return nil
}

// recentOpenCalls returns the calls near the end of the log whose last event may leave their fate open.
func (s *System) recentOpenCalls(ctx context.Context) (calls []string, _ error) {
	var later time.Time
	var searched time.Duration
	seen := map[string]bool{} // streams whose first event is still to come
	// Seals come every few seconds, so they end the search even where writes are rare.
	recent := events.Query{Categories: []string{events.CallCategory, events.Seals}, Backward: true}
	for event, err := range s.config.Ledger.Store.Read(ctx, recent) {
		if err != nil {
			return nil, err
		}
		if !later.IsZero() {
			searched += min(max(later.Sub(event.Time), -maxPause), maxPause)
		}
		if later = event.Time; searched > recoveryWindow {
			break
		}
		closed := event.Type == "CallSettled" || event.Type == "CallFinished" && !bytes.Contains(event.Body, []byte(`"mayHaveRun":true`))
		if call, isCall := strings.CutPrefix(event.Stream, events.CallStream("")); isCall && !closed && !seen[event.Stream] {
			calls = append(calls, call)
		}
		if seen[event.Stream] = true; event.Revision == 1 {
			delete(seen, event.Stream)
		}
	}
	return calls, nil
}

func (s *System) recoverCall(ctx context.Context, call string, lostRuns []string) error {
	story, err := s.config.Ledger.Story(ctx, call)
	if fate, _ := story.Fate(); err != nil || fate != projections.Pending || story.Started == nil || !slices.Contains(lostRuns, story.Started.Run) {
		return err
	}
	if story.Finished == nil {
		err = s.config.Ledger.Log.Append(events.CallStream(call), story.Revision, events.Encode(events.ByHub(s.config.Run), events.CallFinished{
			Call: story.Call, Outcome: events.Failed, Code: events.OperationRefused, MayHaveRun: true,
			Reason: "The Hub node was lost before the answer came.",
		}))
	}
	if errors.Is(err, events.ErrConflict) {
		return s.recoverCall(ctx, call, lostRuns)
	} else if err != nil {
		return err
	}
	started := story.Started
	return s.logDoubt(ctx, story.Call.Site, events.Doubt{Call: call, Nonce: started.Nonce, Journal: started.Journal, SentAt: started.SentAt})
}
