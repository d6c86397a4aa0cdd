package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/auth"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// credentials are the tokens and connected assistants that still work.
type credentials struct {
	Owner      projections.Person // none, if they are everyone's
	Tokens     list[projections.Token]
	Assistants []auth.Connection
	// MoreAssistants is how many are left out; searching finds them.
	MoreAssistants int
}

func (c *Console) tokens(v visit) (credentials, error) {
	return c.credentialsOf(v, projections.Person{}), nil
}

func (c *Console) credentialsOf(v visit, owner projections.Person) credentials {
	mentions := v.search()
	tokens := slices.DeleteFunc(c.tokensOf(owner.ID), func(t projections.Token) bool { return !mentions(t.Token, t.Person.Name) })
	assistants := slices.DeleteFunc(c.Auth.Connections(owner.ID), func(a auth.Connection) bool { return !mentions(a.Person, a.Assistant) })
	shown := min(len(assistants), pageSize)
	return credentials{owner, paged(v, tokens), assistants[:shown], len(assistants) - shown}
}

// tokensOf returns a person's tokens, or everyone's for "", newest first.
func (c *Console) tokensOf(personID string) (tokens []projections.Token) {
	c.ledger.View(func(s *projections.State) {
		for _, t := range slices.Backward(s.Tokens()) {
			works := !t.Revoked && (t.Expires.IsZero() || time.Now().Before(t.Expires)) && s.PersonByID(t.Person.ID) != nil
			if works && t.Connection == nil && (personID == "" || personID == t.Person.ID) {
				tokens = append(tokens, *t)
			}
		}
	})
	return tokens
}

// These keep one person from growing the log without end.
const maxOwnTokens, maxTokensADay = 50, 100

func (c *Console) roomForToken(personID string) error {
	if len(c.tokensOf(personID)) >= maxOwnTokens {
		return problem(http.StatusConflict, "you are at the limit of %d tokens; revoke one first", maxOwnTokens)
	}
	today := 0
	c.ledger.View(func(s *projections.State) {
		for _, t := range s.Tokens() {
			if t.Person.ID == personID && t.Connection == nil && time.Since(t.Issued) < 24*time.Hour {
				today++
			}
		}
	})
	if today >= maxTokensADay {
		return problem(http.StatusTooManyRequests, "you are at the limit of %d new tokens a day", maxTokensADay)
	}
	return nil
}

func (c *Console) createToken(v visit) (outcome, error) {
	person := cmp.Or(v.field("person"), v.Person.Name)
	own := projections.Key(person) == projections.Key(v.Person.Name)
	if !v.May(administrators...) {
		if !own {
			return outcome{}, problem(http.StatusForbidden, "only an administrator makes tokens for other people")
		}
		c.issuing.Lock()
		defer c.issuing.Unlock()
		if err := c.roomForToken(v.Person.ID); err != nil {
			return outcome{}, err
		}
	}
	life, err := v.duration("expires")
	if err != nil {
		return outcome{}, err
	}
	issued, err := c.Admin.IssueToken(v.Cause(), admin.TokenRequest{
		Person: person, Access: events.Access(v.field("access")), ExpiresInSeconds: life.Seconds(), Vouched: own && v.Vouched,
	})
	return outcome{
		Title: "New token for " + person, Secret: issued.Secret,
		Detail: "Send it as `Authorization: Bearer`. The hub keeps only its hash, so it is shown only now.",
	}, err
}

// ownerOf returns whose token or assistant the path names. To all but
// administrators, another person's looks like one that does not exist.
func (c *Console) ownerOf(v visit) (string, error) {
	return ledger.Get2(c.ledger, func(s *projections.State) (string, error) {
		if t := s.Token(v.PathValue("id")); t != nil && (t.Person.ID == v.Person.ID || v.May(administrators...)) {
			return t.Person.ID, nil
		}
		return "", problem(http.StatusNotFound, "there is no such token or assistant")
	})
}

func (c *Console) revokeToken(v visit) (outcome, error) {
	_, err := c.ownerOf(v)
	if err == nil {
		_, err = c.Admin.Change(events.Credentials, v.Cause(), admin.RevokeToken(v.PathValue("id")))
	}
	return outcome{Title: "Token revoked"}, err
}

func (c *Console) disconnect(v visit) (outcome, error) {
	owner, err := c.ownerOf(v)
	if err == nil {
		err = c.Auth.Disconnect(v.Cause(), owner, v.PathValue("id"))
	}
	return outcome{Title: "Assistant disconnected"}, err
}
