package console

import (
	"cmp"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/auth"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/when"
	"sitehub/projections"
)

// credentials are the tokens and connected assistants that work, or are only suspended.
type credentials struct {
	Owner      projections.Person // none, if they are everyone's
	Tokens     list[tokenRow]
	Assistants []auth.Connection
	// MoreAssistants is how many are left out; searching finds them.
	MoreAssistants int
	Searched       bool
	// LongestDays limits the life of the tokens that the visitor makes. It is 0 if nothing does.
	LongestDays int
	// Approves says that a rule names the Owner's Hub role as its approvers.
	Approves bool
}

type tokenRow struct {
	admin.TokenView
	Vouched bool
}

func (c *Console) tokens(v visit) (credentials, error) {
	return c.credentialsOf(v, projections.Person{})
}

func (c *Console) credentialsOf(v visit, owner projections.Person) (credentials, error) {
	uses, err := c.ledger.LastUses(v.Context())
	if err != nil {
		return credentials{}, err
	}
	mentions := v.search()
	tokens := slices.DeleteFunc(c.tokensOf(owner.ID, uses), func(t tokenRow) bool { return !mentions(t.ID, t.Name, t.Person) })
	assistants := slices.DeleteFunc(c.Auth.Connections(owner.ID), func(a auth.Connection) bool { return !mentions(a.Person, a.Assistant) })
	shown := min(len(assistants), pageSize)
	return credentials{
		Owner: owner, Tokens: paged(v, tokens), Assistants: assistants[:shown], MoreAssistants: len(assistants) - shown,
		Searched: v.field("q") != "", LongestDays: int(c.longestLife(v) / (24 * time.Hour)),
		Approves: ledger.Get(c.ledger, func(s *projections.State) bool { return s.Approves(owner.Role) }),
	}, nil
}

func (c *Console) longestLife(v visit) time.Duration {
	return ledger.Get(c.ledger, func(s *projections.State) time.Duration { return manage.OwnTokenLife(s, v.Cause()) })
}

// tokensOf returns a person's tokens, or everyone's for "", newest first.
func (c *Console) tokensOf(personID string, uses ledger.Uses) (rows []tokenRow) {
	c.ledger.View(func(s *projections.State) {
		for _, t := range slices.Backward(s.Tokens()) {
			if t.Connection != nil || personID != "" && personID != t.Person.ID {
				continue
			}
			view := admin.ViewToken(s, t, uses)
			if view.State == projections.CredentialActive || view.State == projections.CredentialSuspended {
				rows = append(rows, tokenRow{view, t.Vouched})
			}
		}
	})
	return rows
}

func (c *Console) createToken(v visit) (outcome, error) {
	person := cmp.Or(v.field("person"), v.Person.Name)
	own := projections.Key(person) == projections.Key(v.Person.Name)
	life, err := v.duration("expires")
	if err != nil {
		return outcome{}, err
	}
	if v.field("expires") == "" {
		life = when.Duration(c.longestLife(v))
	}
	issued, err := c.Admin.IssueToken(v.Cause(), manage.TokenRequest{
		Person: person, Name: v.field("name"), Access: events.Access(v.field("access")),
		ExpiresInSeconds: life.Seconds(), Vouched: own && v.Vouched, RepeatKey: v.repeatKey(),
	})
	return outcome{
		Title: "New token for " + person, Secret: issued.Secret,
		Detail: "Send it as `Authorization: Bearer`. The hub keeps only its hash, so it is shown only now.",
	}, err
}

// ownerOf returns whose token or assistant the path names, if the visitor may end it.
func (c *Console) ownerOf(v visit) (string, error) {
	return ledger.Get2(c.ledger, func(s *projections.State) (string, error) {
		return manage.OwnerOfToken(s, v.Cause(), v.PathValue("id"))
	})
}

func (c *Console) revokeToken(v visit) (outcome, error) {
	_, err := c.ownerOf(v)
	if err == nil {
		_, err = c.Admin.Change(events.Credentials, v.Cause(), manage.RevokeToken(v.PathValue("id")))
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
