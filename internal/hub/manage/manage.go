// Package manage decides how the hub's directory, credentials and catalog change.
//
// A decision is a pure function from the state to the events that should follow,
// or to an *Error. The API, the console, sign-in and the demo all make their
// changes here, so a rule holds whichever way a change arrives.
package manage

import (
	"time"

	"sitehub/events"
	"sitehub/internal/audit/summary"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/keyring"
	"sitehub/projections"
)

// Hub puts decisions into effect. It supplies what they may not make for themselves: secrets and the time.
type Hub struct {
	Ledger *ledger.Ledger
	Keys   *keyring.Ring
	Run    string // of this node
}

// Change puts a decision into effect on a stream.
func (h *Hub) Change(stream string, by events.Cause, decide ledger.Decision) (Changes, error) {
	return warned(h.forStore(decide), func(decide ledger.Decision) ([]events.Body, error) { return h.Ledger.Change(stream, by, decide) })
}

// Preview returns what Change would do, and does nothing.
func (h *Hub) Preview(decide ledger.Decision) (Changes, error) {
	return warned(h.forStore(decide), func(decide ledger.Decision) ([]events.Body, error) { return ledger.Get2(h.Ledger, decide) })
}

// warned runs a decision, and works out its consequences from the state that it was made on.
func warned(decide ledger.Decision, run func(ledger.Decision) ([]events.Body, error)) (Changes, error) {
	var warnings []string
	facts, err := run(func(s *projections.State) ([]events.Body, error) {
		facts, err := decide(s)
		warnings = Consequences(s, facts, time.Now())
		return facts, err
	})
	changes := changesOf(facts)
	changes.Warnings = warnings
	return changes, err
}

// Changes says what a request did, a line for each event.
type Changes struct {
	Changes []string `json:"changes"`
	// Warnings are the consequences that those lines do not show.
	Warnings []string `json:"warnings,omitempty"`
}

func changesOf(facts []events.Body) (c Changes) {
	for _, fact := range facts {
		switch e := fact.(type) {
		case events.TokenRevoked:
			c.Changes = append(c.Changes, "revoke token "+e.Token)
		case events.InvitationRevoked:
			c.Changes = append(c.Changes, "revoke invitation "+e.Invitation)
		default:
			c.Changes = append(c.Changes, summary.Of(fact))
		}
	}
	return c
}
