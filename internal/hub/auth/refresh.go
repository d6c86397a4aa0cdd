package auth

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// refreshOverlap is how long the answer to a refresh is held back. A client
// whose parallel calls all get a 401 refreshes once for each, with one token.
// Those that arrive before the first is answered are the same refresh; any
// that arrives after is reuse.
const refreshOverlap = 500 * time.Millisecond

var errReused = errors.New("the refresh token has been replaced")

func (s *Service) refresh(secret string, client events.Hash) (tokens, error) {
	arrived := time.Now()
	found, exists := s.connection(secret, client)
	if !exists || found.Token != s.connectionOf(secret) {
		return tokens{}, invalidGrant("this Hub has no such refresh token for this client")
	} else if found.Connection.Audience != s.audience() {
		return tokens{}, invalidGrant("the token was issued for " + found.Connection.Audience)
	}
	// Each refresh is an event for good, so a client caught in a loop is slowed. Reuse is never put off.
	if found.Connection.Current.Refresh == projections.HashSecret(secret) && !s.refreshPace.allow(found.Token) {
		return tokens{}, errSlowDown
	}
	minted, secrets := s.mint(found.Token, secret, found.Access)
	_, err := s.config.Ledger.Change(events.Credentials, found.Caller().Cause(), func(state *projections.State) ([]events.Body, error) {
		if err := state.CheckCaller(found.Caller(), time.Now()); err != nil {
			return nil, invalidGrant(err.Error())
		}
		next := withinOwnLife(state, found.Person, found.Issued, secrets)
		if !time.Now().Before(next.RefreshExpires) { // the limit has been lowered
			return nil, invalidGrant("the connection is older than the Hub's ownTokenDays allows; connect again")
		}
		switch now := state.Token(found.Token).Connection; {
		case now.Current.Refresh == projections.HashSecret(secret):
			return []events.Body{events.AssistantRefreshed{Token: found.Token, Secrets: next}}, nil
		case now.Current.Refresh == secrets.Refresh && arrived.Before(now.Refreshed.Add(max(refreshOverlap, s.config.RefreshGrace))):
			return nil, nil
		}
		return nil, errReused
	})
	if errors.Is(err, errReused) {
		return tokens{}, s.endForReuse(found.Token, "refresh token")
	} else if err == nil {
		time.Sleep(refreshOverlap)
	}
	return minted, err
}

// connection returns a copy of the client's connection that an access or refresh token belongs to.
func (s *Service) connection(secret string, client events.Hash) (projections.Token, bool) {
	id := s.connectionOf(secret)
	return ledger.Get2(s.config.Ledger, func(state *projections.State) (projections.Token, bool) {
		token := cmp.Or(state.Token(id), state.TokenFor(secret))
		if token == nil || token.Connection == nil || token.Connection.Assistant.Client != client {
			return projections.Token{}, false
		}
		return *token, true
	})
}

// makeRoom ends the connection that has been idle longest, if a person has as many as they may.
func makeRoom(connections []*projections.Token) []events.Body {
	if len(connections) < maxConnections {
		return nil
	}
	return revocation(slices.MinFunc(connections, func(a, b *projections.Token) int {
		return a.Connection.Refreshed.Compare(b.Connection.Refreshed)
	}))
}
