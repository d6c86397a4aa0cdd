package auth

import (
	"net/http"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// Connection is an assistant that a person has let use the hub.
type Connection struct {
	ID        string        `json:"id"` // the token id in the events of its calls
	Person    string        `json:"person"`
	Assistant string        `json:"assistant"` // the name that it gave itself
	Host      string        `json:"host"`
	Access    events.Access `json:"access"`
	Connected time.Time     `json:"connected"`
	Refreshed time.Time     `json:"refreshed"`
	// Expires moves on with each refresh, or with each single sign-on.
	Expires time.Time                   `json:"expires"`
	State   projections.CredentialState `json:"state"`
	Reason  string                      `json:"reason,omitzero"` // for which it is suspended
}

// Connections lists a person's assistants, oldest first, or everyone's if personID is empty.
func (s *Service) Connections(personID string) (all []Connection) {
	s.config.Ledger.View(func(state *projections.State) {
		for _, person := range state.People() {
			if personID != "" && person.ID != personID {
				continue
			}
			for _, token := range state.Connections(person.ID, time.Now()) {
				c, expires := token.Connection, token.Expires
				if until := state.Account(person.ID).VouchedUntil; token.Vouched && until.Before(expires) {
					expires = until
				}
				listed := Connection{
					ID: token.Token, Person: person.Name, Assistant: c.Assistant.Name, Host: c.Assistant.Host,
					Access: token.Access, Connected: token.Issued, Refreshed: c.Refreshed, Expires: expires,
				}
				listed.State, listed.Reason = state.TokenState(token, time.Now())
				all = append(all, listed)
			}
		}
	})
	return all
}

// Disconnect ends one of a person's connections.
func (s *Service) Disconnect(by events.Cause, personID, connectionID string) error {
	_, err := s.config.Ledger.Change(events.Credentials, by, func(state *projections.State) ([]events.Body, error) {
		token := state.Token(connectionID)
		if token == nil || token.Connection == nil || token.Person.ID != personID {
			return nil, problem(http.StatusNotFound, "there is no such connected assistant")
		}
		return revocation(token), nil
	})
	return err
}

// revocation is the events that end a token, if there is one to end.
func revocation(token *projections.Token) []events.Body {
	if token == nil || token.Revoked {
		return nil
	}
	return []events.Body{events.TokenRevoked{Token: token.Token}}
}
