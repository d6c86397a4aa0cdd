package projections

import (
	"slices"
	"time"

	"sitehub/events"
)

// Connection is what OAuth adds to a Token. A refresh replaces it, so it takes
// the same room however long an assistant stays connected.
type Connection struct {
	Assistant events.Assistant
	Audience  string
	Refreshed time.Time
	Current   events.Secrets
	// Previous keeps its access token until that expires, for the requests that were under way.
	Previous events.Secrets
}

func (c *Connection) accessExpires(hash events.Hash) time.Time {
	if hash == c.Previous.Access {
		return c.Previous.AccessExpires
	}
	return c.Current.AccessExpires
}

// connect also forgets the person's connections that have ended, so that they do not pile up.
func (c *Credentials) connect(e events.AssistantConnected, at time.Time) {
	for _, token := range c.connections[e.Person.ID] {
		if token.Revoked || !at.Before(token.Expires) {
			c.forgetToken(token)
		}
	}
	token := &Token{
		TokenIssued: events.TokenIssued{Token: e.Token, Person: e.Person, Access: e.Access, Expires: e.Secrets.RefreshExpires, Vouched: e.Vouched},
		Issued:      at,
		Connection:  &Connection{Assistant: e.Assistant, Audience: e.Audience, Refreshed: at, Current: e.Secrets},
	}
	c.tokens[e.Token] = token
	c.tokensByHash[e.Secrets.Access] = token
	c.connections[e.Person.ID] = append(c.connections[e.Person.ID], token)
}

func (c *Credentials) refresh(e events.AssistantRefreshed, at time.Time) {
	token := c.tokens[e.Token]
	if token == nil || token.Connection == nil {
		return
	}
	next := *token.Connection
	delete(c.tokensByHash, next.Previous.Access)
	next.Previous, next.Current, next.Refreshed = next.Current, e.Secrets, at
	token.Connection, token.Expires, c.tokensByHash[e.Secrets.Access] = &next, e.Secrets.RefreshExpires, token
}

// Connections returns the tokens of a person's assistants that are neither revoked nor expired, oldest first.
func (c *Credentials) Connections(personID string, now time.Time) []*Token {
	return slices.DeleteFunc(slices.Clone(c.connections[personID]), func(t *Token) bool { return t.Revoked || !now.Before(t.Expires) })
}

// TokenFor returns the token that a bearer presents, or nil.
func (c *Credentials) TokenFor(secret string) *Token { return c.tokensByHash[HashSecret(secret)] }

// Caller is whoever acts through the token.
func (t *Token) Caller() Caller { return Caller{Person: t.Person, Token: t.Token, Access: t.Access} }
