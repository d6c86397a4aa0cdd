package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

const (
	refreshPrefix  = "shr_"
	refreshPurpose = "refresh token"
	// refreshLife is how long an assistant may go unused.
	refreshLife = 30 * 24 * time.Hour
	// maxConnections is for one person. Another ends the one that has been idle longest.
	maxConnections = 50
)

// tokens is RFC 6749's answer.
type tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
}

// mint returns the same tokens for the same seed, so any node can repeat an
// answer. The refresh token is signed and names its connection: that is how a
// replaced one is recognised without the hub keeping it.
func (s *Service) mint(connectionID, seed string, access events.Access) (tokens, events.Secrets) {
	keys, now := s.config.Keys, time.Now().UTC()
	minted := tokens{
		Access:  manage.TokenPrefix + keys.MAC("access token", []byte(seed)),
		Refresh: refreshPrefix + keys.Wrap(refreshPurpose, connectionID+" "+keys.MAC("refresh secret", []byte(seed))),
		Type:    "Bearer", ExpiresIn: int(s.config.AccessTokenLife.Seconds()), Scope: scopeOf(access),
	}
	return minted, events.Secrets{
		Access: projections.HashSecret(minted.Access), AccessExpires: now.Add(s.config.AccessTokenLife),
		Refresh: projections.HashSecret(minted.Refresh), RefreshExpires: now.Add(refreshLife),
	}
}

// withinOwnLife holds a connection, however often it is refreshed, to the life of a token that its person could make.
func withinOwnLife(state *projections.State, person events.Ref, connected time.Time, secrets events.Secrets) events.Secrets {
	life := manage.OwnTokenLife(state, events.ByPerson(person, ""))
	if end := connected.Add(life).UTC(); life > 0 && end.Before(secrets.RefreshExpires) {
		secrets.RefreshExpires = end
	}
	return secrets
}

// connectionOf returns the id of the connection that a refresh token, current or not, was issued for.
func (s *Service) connectionOf(refreshToken string) string {
	text, _ := s.config.Keys.Unwrap(refreshPurpose, strings.TrimPrefix(refreshToken, refreshPrefix))
	id, _, _ := strings.Cut(text, " ")
	return id
}

func (s *Service) token(r *http.Request) (tokens, error) {
	client, err := s.authenticateClient(r)
	if err != nil {
		return tokens{}, err
	} else if failure := s.checkResource(r); failure != nil {
		return tokens{}, failure
	}
	switch r.PostForm.Get("grant_type") {
	case "authorization_code":
		return s.exchange(r, client)
	case "refresh_token":
		return s.refresh(r.PostForm.Get("refresh_token"), client)
	}
	return tokens{}, refuse("unsupported_grant_type", "grant_type must be "+strings.Join(grantTypes, " or "))
}

func invalidGrant(why string) error { return refuse("invalid_grant", why) }

func (s *Service) exchange(r *http.Request, client events.Hash) (tokens, error) {
	code, verifier, redirect := r.PostForm.Get("code"), r.PostForm.Get("code_verifier"), r.PostForm.Get("redirect_uri")
	given, err := codes.read(r.Context(), s.config.Ledger, code)
	switch {
	case errors.Is(err, errNoTicket):
		return tokens{}, invalidGrant("the code is unknown or has expired")
	case err != nil && !errors.Is(err, errSpent):
		return tokens{}, err
	case given.Assistant.Client != client || redirect != "" && redirect != given.Redirect:
		return tokens{}, invalidGrant("the code was issued to another client or redirect_uri")
	case len(verifier) < 43 || len(verifier) > 128 || !equal(oauth2.S256ChallengeFromVerifier(verifier), given.Challenge):
		return tokens{}, invalidGrant("code_verifier must have 43 to 128 characters and match the code_challenge")
	}
	if err := codes.spend(s.config.Ledger, code); errors.Is(err, errSpent) {
		// The first exchange may not have connected yet. Each writes and then reads, so one of the two sees the other.
		if err := errors.Join(codes.noteReuse(s.config.Ledger, code), s.config.Ledger.CatchUp()); err != nil {
			return tokens{}, err
		}
		return tokens{}, s.endForReuse(given.Token, "code")
	} else if err != nil {
		return tokens{}, err
	}
	return s.connect(context.WithoutCancel(r.Context()), code, given)
}

// connect follows the spending of a code.
func (s *Service) connect(ctx context.Context, code string, given consent) (tokens, error) {
	minted, secrets := s.mint(given.Token, rand.Text(), given.Access)
	_, err := s.config.Ledger.Change(events.Credentials, events.ByPerson(given.Person, ""), func(state *projections.State) ([]events.Body, error) {
		if person := state.PersonByID(given.Person.ID); !person.Active() {
			return nil, invalidGrant("the person is no longer enabled at the Hub")
		}
		return append(makeRoom(state.Connections(given.Person.ID, time.Now())), events.AssistantConnected{
			Token: given.Token, Person: given.Person, Access: given.Access, Assistant: given.Assistant,
			Audience: s.audience(), Vouched: given.Vouched, Secrets: withinOwnLife(state, given.Person, time.Now(), secrets),
		}), nil
	})
	if err != nil {
		return tokens{}, err
	}
	reused, err := codes.wasReused(ctx, s.config.Ledger, code)
	if reused {
		return tokens{}, s.endForReuse(given.Token, "code")
	}
	return minted, err
}

// endForReuse ends a connection one of whose secrets has been used twice. The
// hub cannot tell the thief from the owner, so it shuts out both.
func (s *Service) endForReuse(connectionID, secret string) error {
	ended, err := s.config.Ledger.Change(events.Credentials, events.ByHub(s.config.Admin.Run), func(state *projections.State) ([]events.Body, error) {
		return revocation(state.Token(connectionID)), nil
	})
	if err != nil {
		return err
	} else if len(ended) > 0 {
		s.config.Logger.Warn("an assistant is disconnected: its "+secret+" was used twice, and may have been stolen", "connection", connectionID)
	}
	return invalidGrant("the " + secret + " has been used before, so the connection is revoked; connect again")
}

// revoke is RFC 7009. Either of a connection's tokens ends it, and a token that is not the client's is no error.
func (s *Service) revoke(r *http.Request) (struct{}, error) {
	client, err := s.authenticateClient(r)
	secret := r.PostForm.Get("token")
	if err != nil {
		return struct{}{}, err
	} else if secret == "" {
		return struct{}{}, refuse("invalid_request", "token is missing")
	}
	if found, exists := s.connection(secret, client); exists {
		err = s.Disconnect(found.Caller().Cause(), found.Person.ID, found.Token)
	}
	return struct{}{}, err
}
