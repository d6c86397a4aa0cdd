package actors

import (
	"context"
	"crypto/ed25519"
	"errors"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/ledger"
	"sitehub/internal/statement"
	"sitehub/internal/tunnel"
	"sitehub/projections"
)

const (
	maxReceiptBytes = 2 << 10
	// maxWaitingReceipts is more than a journal holds. One that is dropped is sent again on the next tunnel.
	maxWaitingReceipts = 16 << 10
	// maxStory bounds what a site can add to one call's stream.
	maxStory = 64
)

// checkReceipt returns a receipt that the site did sign, and that makes sense.
func (s *System) checkReceipt(site events.Ref, signed string) (statement.Receipt, bool) {
	key := ledger.Get(s.config.Ledger, func(state *projections.State) ed25519.PublicKey {
		if site := state.SiteByID(site.ID); site != nil {
			return site.PublicKey
		}
		return nil
	})
	receipt, err := statement.VerifyReceipt(signed, key)
	return receipt, err == nil && len(signed) <= maxReceiptBytes && receipt.Site == site.ID && projections.IsCallID(receipt.Call) &&
		slices.Contains([]statement.Fate{statement.Ran, statement.DidNotRun, statement.Unknown}, receipt.Fate) &&
		slices.Contains([]events.Outcome{"", events.Done, events.ToolError}, events.Outcome(receipt.Outcome))
}

// takeReceipt queues a receipt to be logged. It does not wait.
func (l *link) takeReceipt(signed string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.receipts) == maxWaitingReceipts || len(signed) > maxReceiptBytes {
		return
	}
	if l.receipts = append(l.receipts, signed); len(l.receipts) == 1 {
		l.system.background(l.logReceipts)
	}
}

func (l *link) logReceipts() {
	for more := true; more && l.conn.Context().Err() == nil; {
		l.mu.Lock()
		signed := l.receipts[0]
		l.mu.Unlock()
		if receipt, ok := l.system.checkReceipt(l.site, signed); ok {
			l.system.insist(func() error { return l.logReceipt(receipt, signed) })
		}
		l.mu.Lock()
		l.receipts = l.receipts[1:]
		more = len(l.receipts) > 0
		l.mu.Unlock()
	}
}

// logReceipt makes a receipt durable, then lets the site forget it.
func (l *link) logReceipt(receipt statement.Receipt, signed string) error {
	s := l.system
	story, err := s.config.Ledger.Story(s.ctx, receipt.Call)
	if err != nil {
		return err
	}
	known, _ := story.Fate()
	settled := events.CallSettled{Call: story.Call, Fate: string(receipt.Fate), Outcome: events.Outcome(receipt.Outcome), Receipt: signed}
	switch {
	case story.Started == nil || story.Call.Site.ID != l.site.ID:
		if err = l.handle.events.Wait(l.conn.Context()); err != nil {
			return nil //nolint:nilerr // the tunnel has closed, and the next one brings the receipt again
		}
		err = l.record(events.ReceiptUnmatched{Site: l.site, Call: receipt.Call, Receipt: signed})
	case story.HasLogged(receipt.Fate), story.Revision >= maxStory, receipt.Fate == statement.Unknown && known != projections.Pending:
	default:
		if receipt.Fate == statement.DidNotRun && receipt.Journal != story.Started.Journal {
			settled.Fate = string(statement.Unknown) // only the journal that would have had the call can say that
		}
		err = s.config.Ledger.Log.Append(events.CallStream(receipt.Call), story.Revision, events.Encode(events.BySite(l.site), settled))
	}
	if err == nil {
		_ = l.conn.Send(tunnel.Logged{Call: receipt.Call}, nil) // if it is lost, the receipt comes again
		err = s.endDoubt(l.site, receipt.Call)
	}
	return err
}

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

// recoveryWindow is longer than any call can go without an event: a question
// for the longest Request Timeout, after a step for the longest site answer.
const recoveryWindow = 12 * time.Minute

// RecoverCalls finds the writes that were in flight when runs were lost, and
// puts each in doubt.
func (s *System) RecoverCalls(ctx context.Context, lostRuns []string) error {
	var newest time.Time
	seen := map[string]bool{}
	// Seals come every few seconds, so they end the search even where writes are rare.
	recent := events.Query{Categories: []string{events.CallCategory, events.Seals}, Backward: true, NoBodies: true}
	for event, err := range s.config.Ledger.Store.Read(ctx, recent) {
		if err != nil {
			return err
		}
		if newest.IsZero() {
			newest = event.Time
		}
		if newest.Sub(event.Time) > recoveryWindow {
			break
		}
		if seen[event.Stream] || event.Stream == events.Seals {
			continue
		}
		seen[event.Stream] = true
		if err := s.recoverCall(ctx, event.Stream[len(events.CallStream("")):], lostRuns); err != nil {
			return err
		}
	}
	return nil
}

func (s *System) recoverCall(ctx context.Context, call string, lostRuns []string) error {
	story, err := s.config.Ledger.Story(ctx, call)
	if fate, _ := story.Fate(); err != nil || fate != projections.Pending || story.Started == nil || !slices.Contains(lostRuns, story.Started.Run) {
		return err
	}
	var facts []events.Event
	by := events.ByHub(s.config.Run)
	if story.Finished == nil {
		facts = append(facts, events.Encode(by, events.CallFinished{
			Call: story.Call, Outcome: events.Failed, Code: events.OperationRefused, MayHaveRun: true,
			Reason: "The Hub node was lost before the answer came.",
		}))
	}
	if err := s.config.Ledger.Log.Append(events.CallStream(call), story.Revision, facts...); errors.Is(err, events.ErrConflict) {
		return s.recoverCall(ctx, call, lostRuns)
	} else if err != nil {
		return err
	}
	started := story.Started
	doubt := events.Doubt{Call: call, Nonce: started.Nonce, Journal: started.Journal, SentAt: started.SentAt}
	return s.logDoubt(ctx, story.Call.Site, doubt)
}
