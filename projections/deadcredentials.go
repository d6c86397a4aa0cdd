package projections

import (
	"slices"
	"time"
)

// keptDead is how many tokens that no longer work stay listed, and as many
// invitations. Whoever presents an older one is told that the hub does not know it.
const keptDead = 500

// forgetDead keeps memory in step with the credentials in use. It goes by the
// events alone, so every node and every replay forgets the same ones.
func (s *State) forgetDead(now time.Time) {
	if len(s.tokens)+len(s.invitations) < s.forgetAt {
		return
	}
	for _, token := range beyondKept(s.Tokens(), func(t *Token) bool { return s.tokenIsDead(t, now) }) {
		s.forgetToken(token)
	}
	for _, invitation := range beyondKept(s.Invitations(), func(i *Invitation) bool { return s.invitationIsDead(i, now) }) {
		delete(s.invitations, invitation.Invitation)
		delete(s.invitationByHash, invitation.Hash)
		delete(s.uses, invitation.Invitation)
	}
	kept := len(s.tokens) + len(s.invitations)
	s.forgetAt = kept + max(kept/2, keptDead)
}

// beyondKept returns the dead ones of a list, less the last keptDead.
func beyondKept[T any](oldestFirst []T, isDead func(T) bool) []T {
	dead := slices.DeleteFunc(oldestFirst, func(item T) bool { return !isDead(item) })
	return dead[:max(0, len(dead)-keptDead)]
}

// tokenIsDead leaves out a disabled person's tokens, which work again if they
// are enabled, and those of the last day, which count toward their person's quota.
func (s *State) tokenIsDead(t *Token, now time.Time) bool {
	if now.Sub(t.Issued) < 24*time.Hour {
		return false
	}
	return t.Revoked || hasExpired(t.Expires, now) || s.PersonByID(t.Person.ID) == nil
}

func (s *State) invitationIsDead(i *Invitation, now time.Time) bool {
	return i.Revoked || hasExpired(i.Expires, now) || s.Uses(i) >= i.Uses
}

func hasExpired(expires, now time.Time) bool { return !expires.IsZero() && !now.Before(expires) }

func (c *Credentials) forgetToken(token *Token) {
	delete(c.tokens, token.Token)
	if token.Connection == nil {
		delete(c.tokensByHash, token.Hash)
		return
	}
	delete(c.tokensByHash, token.Connection.Current.Access)
	delete(c.tokensByHash, token.Connection.Previous.Access)
	person := token.Person.ID
	c.connections[person] = without(c.connections[person], func(t *Token) bool { return t == token })
	if len(c.connections[person]) == 0 {
		delete(c.connections, person)
	}
}
