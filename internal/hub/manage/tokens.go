package manage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// TokenRequest asks for a token. Without ExpiresInSeconds it never expires.
type TokenRequest struct {
	Person           string        `json:"person"`
	Name             string        `json:"name,omitzero"` // says what it is for
	Access           events.Access `json:"access,omitzero"`
	ExpiresInSeconds int64         `json:"expiresInSeconds,omitzero"`
	// Vouched holds the token to the maximum age of its person's single sign-on.
	Vouched bool `json:"-"`
	// Withheld marks a token whose secret is given to no one, such as a job's. OwnTokenDays does not limit it.
	Withheld bool `json:"-"`
	// RepeatKey, if set, makes a repeat of the request return the same token. It must be hard to guess.
	RepeatKey string `json:"-"`
}

// The prefixes that tell the tokens for /mcp from those for the API.
const (
	TokenPrefix      = "sht_"
	adminTokenPrefix = "shadmin_"
)

// These keep someone who makes their own tokens from growing the log without end.
const (
	maxOwnTokens  = 50
	maxTokensADay = 100
)

// IssueToken makes a token for a person. Anyone but an administrator or the
// hub itself may make only their own, and only within a quota.
func (h *Hub) IssueToken(by events.Cause, request TokenRequest) (Issued, error) {
	now := time.Now()
	expires, err := expiry(now, request.ExpiresInSeconds)
	if err != nil {
		return Issued{}, err
	}
	prefix := TokenPrefix
	if request.Access == events.AdminAccess {
		prefix = adminTokenPrefix
	}
	id, secret := h.newCredential("token", by, request.RepeatKey)
	issued := Issued{ID: id, Secret: prefix + secret, Expires: expires}
	_, err = h.Ledger.Change(events.Credentials, by, issueTokenOnce(by, request, &issued, now))
	return issued, err
}

func issueToken(by events.Cause, request TokenRequest, issued Issued, now time.Time) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		access := cmp.Or(request.Access, events.ReadOnly)
		person := s.Person(request.Person)
		selfService := !administers(s, by)
		switch {
		case selfService && (person == nil || person.ID != by.ID):
			return nil, errNotOwnToken()
		case !slices.Contains([]events.Access{events.ReadOnly, events.ReadWrite, events.AdminAccess}, access):
			return nil, invalid("access must be read-only, read-write or admin")
		case person == nil:
			return nil, missing("person", request.Person)
		case access == events.AdminAccess && person.Console == "" && !s.Approves(person.Role):
			return nil, invalid("%s has no console role and is no approver, so an admin token would open nothing; see `hub person set --console`", person.Name)
		}
		name := strings.TrimSpace(request.Name)
		if name != "" {
			if err := checkName("token name", name); err != nil {
				return nil, err
			}
		}
		if err := checkTokenLife(s, by, issued.Expires, now); err != nil && !request.Withheld {
			return nil, err
		}
		if selfService {
			if err := checkTokenQuota(s, person.ID, now); err != nil {
				return nil, err
			}
		}
		return []events.Body{events.TokenIssued{
			Token: issued.ID, Name: name, Hash: projections.HashSecret(issued.Secret), Person: person.Ref,
			Access: access, Expires: issued.Expires, Vouched: request.Vouched,
		}}, nil
	}
}

func errNotOwnToken() error {
	return refuse(Forbidden, "only an administrator makes tokens for other people")
}

// administers reports whether a change is asked for by an administrator, or by the hub itself.
func administers(s *projections.State, by events.Cause) bool {
	if by.Kind == events.ByHub("").Kind {
		return true
	}
	person := s.PersonByID(by.ID)
	return person != nil && person.Console == events.Administrator
}

// checkTokenQuota leaves out connected assistants, which have limits of their own.
func checkTokenQuota(s *projections.State, personID string, now time.Time) error {
	var working, today int
	for _, token := range s.Tokens() {
		if token.Person.ID != personID || token.Connection != nil {
			continue
		}
		if !token.Revoked && (token.Expires.IsZero() || now.Before(token.Expires)) {
			working++
		}
		if now.Sub(token.Issued) < 24*time.Hour {
			today++
		}
	}
	switch {
	case working >= maxOwnTokens:
		return refuse(Conflict, "you are at the limit of %d tokens; revoke one first", maxOwnTokens)
	case today >= maxTokensADay:
		return refuse(TooOften, "you are at the limit of %d new tokens a day", maxTokensADay)
	}
	return nil
}

// RevokeToken is a decision for the credentials stream.
func RevokeToken(id string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		token := s.Token(projections.Key(id))
		switch {
		case token == nil: // The id may be a secret given by mistake, so it is not repeated.
			return nil, refuse(NotFound, "no token has that id; `hub token list` gives the ids")
		case token.Revoked:
			return nil, nil
		}
		return []events.Body{events.TokenRevoked{Token: token.Token}}, nil
	}
}

// OwnerOfToken returns the id of the person whose token or assistant has an id. To
// all but administrators, another person's looks like one that does not exist.
func OwnerOfToken(s *projections.State, asker events.Cause, id string) (string, error) {
	token := s.Token(id)
	if token == nil || token.Person.ID != asker.ID && !administers(s, asker) {
		return "", refuse(NotFound, "there is no such token or assistant")
	}
	return token.Person.ID, nil
}
