package projections

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"time"

	"sitehub/events"
)

// Credentials are the tokens and invitations that the hub has issued, and how people sign in.
type Credentials struct {
	tokens           map[string]*Token
	tokensByHash     map[events.Hash]*Token
	invitations      map[string]*Invitation
	invitationByHash map[events.Hash]*Invitation
	uses             map[string]int             // by invitation id
	connections      map[string][]*Token        // by person id, oldest first
	accounts         map[string]Account         // by person id
	identities       map[events.Identity]string // person ids
	forgetAt         int                        // how many tokens and invitations there must be to look for dead ones
}

// Token is a bearer token, without its secret.
type Token struct {
	events.TokenIssued
	Issued  time.Time
	Revoked bool
	// Connection is set if an assistant got the token through OAuth.
	Connection *Connection
}

// Invitation lets sites join. It does not hold its secret.
type Invitation struct {
	events.InvitationIssued
	Issued  time.Time
	Revoked bool
}

func newCredentials() Credentials {
	return Credentials{
		tokens: map[string]*Token{}, tokensByHash: map[events.Hash]*Token{},
		invitations: map[string]*Invitation{}, invitationByHash: map[events.Hash]*Invitation{}, uses: map[string]int{},
		connections: map[string][]*Token{}, accounts: map[string]Account{}, identities: map[events.Identity]string{},
	}
}

// HashSecret is what the log keeps of a token or invitation. They are random,
// so a slow hash would add nothing.
func HashSecret(secret string) events.Hash { return sha256.Sum256([]byte(secret)) }

func (c *Credentials) applyCredential(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.TokenIssued:
		token := &Token{TokenIssued: e, Issued: at}
		c.tokens[e.Token], c.tokensByHash[e.Hash] = token, token
	case events.TokenRevoked:
		if token := c.tokens[e.Token]; token != nil {
			token.Revoked = true
		}
	case events.InvitationIssued:
		invitation := &Invitation{InvitationIssued: e, Issued: at}
		c.invitations[e.Invitation], c.invitationByHash[e.Hash] = invitation, invitation
	case events.InvitationRevoked:
		if invitation := c.invitations[e.Invitation]; invitation != nil {
			invitation.Revoked = true
		}
	case events.AssistantConnected:
		c.connect(e, at)
	case events.AssistantRefreshed:
		c.refresh(e, at)
	default:
		c.applyAccount(body)
	}
}

// endInvitationsFor keeps a removed tag's invitations from working for a new tag of that name.
func (c *Credentials) endInvitationsFor(tag string) {
	for _, invitation := range c.invitations {
		invitation.Revoked = invitation.Revoked || invitation.Tag == tag
	}
}

// Token returns the token with an id, or nil.
func (c *Credentials) Token(id string) *Token { return c.tokens[id] }

// Tokens returns every token, oldest first.
func (c *Credentials) Tokens() []*Token {
	return slices.SortedFunc(maps.Values(c.tokens), func(a, b *Token) int {
		return cmp.Or(a.Issued.Compare(b.Issued), cmp.Compare(a.Token, b.Token))
	})
}

// Invitation returns the invitation with an id, or nil.
func (c *Credentials) Invitation(id string) *Invitation { return c.invitations[id] }

// InvitationFor returns the invitation that a site presents, or nil.
func (c *Credentials) InvitationFor(secret string) *Invitation {
	return c.invitationByHash[HashSecret(secret)]
}

// Invitations returns every invitation, oldest first.
func (c *Credentials) Invitations() []*Invitation {
	return slices.SortedFunc(maps.Values(c.invitations), func(a, b *Invitation) int {
		return cmp.Or(a.Issued.Compare(b.Issued), cmp.Compare(a.Invitation, b.Invitation))
	})
}

// Uses returns how many sites have joined with an invitation.
func (c *Credentials) Uses(invitation *Invitation) int { return c.uses[invitation.Invitation] }

// Caller is a person acting through one token.
type Caller struct {
	Person events.Ref
	Token  string // its id
	Access events.Access
}

// Cause names the caller in an event.
func (c Caller) Cause() events.Cause { return events.ByPerson(c.Person, c.Token) }

// Authenticate returns who holds a bearer token. For a token that no longer
// works it returns both the caller and why.
func (s *State) Authenticate(secret string, now time.Time) (Caller, error) {
	hash := HashSecret(secret)
	token := s.tokensByHash[hash]
	if token == nil {
		return Caller{}, errors.New("this Hub did not issue the token, or has replaced it")
	}
	caller := token.Caller()
	err := s.CheckCaller(caller, now)
	if err == nil && token.Connection != nil && !now.Before(token.Connection.accessExpires(hash)) {
		err = errors.New("the access token has expired; refresh it")
	}
	return caller, err
}

// CheckCaller returns why the caller's token no longer works, or nil. What a
// connected assistant has begun outlives the access token that it began it with.
func (s *State) CheckCaller(caller Caller, now time.Time) error {
	token, person := s.tokens[caller.Token], s.peopleByID[caller.Person.ID]
	switch {
	case token == nil || token.Revoked:
		return errors.New("the token has been revoked")
	case !token.Expires.IsZero() && !now.Before(token.Expires):
		return errors.New("the token expired on " + token.Expires.UTC().Format(time.RFC3339))
	case person == nil:
		return errors.New("the token's person has been removed from the Hub")
	case !person.Enabled:
		return errors.New("the token's person is disabled at the Hub")
	case person.reached(now):
		return errors.New("the access of the token's person ended on " + person.text())
	case token.Vouched && !now.Before(s.accounts[person.ID].VouchedUntil):
		return errors.New("the person's single sign-on is past its maximum age; they must sign in again")
	}
	return nil
}
