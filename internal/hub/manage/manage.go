// Package manage decides how the hub's directory, credentials and catalog change.
//
// A decision is a pure function from the state to the events that should follow,
// or to an *Error. The API, the console, sign-in and the demo all make their
// changes here, so a rule holds whichever way a change arrives.
package manage

import (
	"sitehub/events"
	"sitehub/internal/audit/summary"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/keyring"
)

// Hub puts decisions into effect. It supplies what they may not make for themselves: secrets and the time.
type Hub struct {
	Ledger *ledger.Ledger
	Keys   *keyring.Ring
	Run    string // of this node
}

// Change puts a decision into effect on a stream.
func (h *Hub) Change(stream string, by events.Cause, decide ledger.Decision) (Changes, error) {
	facts, err := h.Ledger.Change(stream, by, decide)
	return changesOf(facts), err
}

// Preview returns what Change would do, and does nothing.
func (h *Hub) Preview(decide ledger.Decision) (Changes, error) {
	facts, err := ledger.Get2(h.Ledger, decide)
	return changesOf(facts), err
}

// Changes says what a request did, a line for each event.
type Changes struct {
	Changes []string `json:"changes"`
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
