package actors

import (
	"crypto/ed25519"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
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
func (d *Doubts) checkReceipt(site events.Ref, signed string) (statement.Receipt, bool) {
	key, previous := ledger.Get2(d.config.Ledger, func(state *projections.State) (key, previous ed25519.PublicKey) {
		if site := state.SiteByID(site.ID); site != nil {
			return site.PublicKey, site.Keys.Previous
		}
		return nil, nil
	})
	receipt, err := statement.VerifyReceipt(signed, key)
	if err != nil && previous != nil { // the connector may not have taken up its rotated key yet
		receipt, err = statement.VerifyReceipt(signed, previous)
	}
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
	l.receipts = append(l.receipts, signed)
	if len(l.receipts) == 1 {
		l.sites.background(l.logReceipts)
	}
}

func (l *link) logReceipts() {
	for more := true; more && l.conn.Context().Err() == nil; {
		l.mu.Lock()
		signed := l.receipts[0]
		l.mu.Unlock()
		if receipt, ok := l.sites.doubts.checkReceipt(l.site, signed); ok {
			l.sites.retry(func() error { return l.logReceipt(receipt, signed) })
		}
		l.mu.Lock()
		l.receipts = l.receipts[1:]
		more = len(l.receipts) > 0
		l.mu.Unlock()
	}
}

// logReceipt makes a receipt durable, then lets the site forget it.
func (l *link) logReceipt(receipt statement.Receipt, signed string) error {
	s := l.sites
	story, err := s.config.Ledger.Story(s.ctx, receipt.Call)
	if err != nil {
		return err
	}
	known, _ := story.Fate()
	fate := receipt.Fate
	if fate == statement.DidNotRun && story.Started != nil && receipt.Journal != story.Started.Journal {
		fate = statement.Unknown // only the journal that would have had the call can say that
	}
	isSites := story.Started != nil && story.Call.Site.ID == l.site.ID
	switch {
	case !isSites || projections.BackingOf(story.Started, receipt.Deed) == projections.Contradicts:
		if err = l.handle.events.Wait(l.conn.Context()); err != nil {
			return nil //nolint:nilerr // the tunnel has closed, and the next one brings the receipt again
		}
		err = l.record(events.ReceiptUnmatched{Site: l.site, Call: receipt.Call, Receipt: signed})
		if err == nil && isSites && known == projections.Pending { // the site has accounted for something else, and will say no more
			err = l.settle(story, events.CallSettled{Call: story.Call, Fate: string(statement.Unknown)})
		}
	case story.HasLogged(fate), story.HasLogged(statement.Ran), story.Revision >= maxStory, fate == statement.Unknown && known != projections.Pending:
	default:
		err = l.settle(story, events.CallSettled{Call: story.Call, Fate: string(fate), Outcome: events.Outcome(receipt.Outcome), Receipt: signed})
	}
	if err == nil {
		_ = l.conn.Send(tunnel.Logged{Call: receipt.Call}, nil) // if it is lost, the receipt comes again
		err = s.doubts.endDoubt(l.site, receipt.Call)
	}
	return err
}

func (l *link) settle(story projections.Story, settled events.CallSettled) error {
	return l.sites.config.Ledger.Log.Append(events.CallStream(story.Call.ID), story.Revision, events.Encode(events.BySite(l.site), settled))
}
