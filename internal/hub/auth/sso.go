package auth

import (
	"crypto/rand"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A trip is one visit to the provider. It waits, signed, in a cookie, so that
// only the browser that left can come back, and to any node.
type trip struct {
	Nonce    string    `json:"nonce"`
	Verifier string    `json:"verifier"`
	Next     string    `json:"next"`
	Expires  time.Time `json:"expires"`
}

const (
	tripLife = 15 * time.Minute
	// maxNextBytes keeps a trip within the 4 KiB that a browser allows a cookie.
	maxNextBytes = 2600
)

// tripName is the name and the signed purpose of a trip's cookie. Each has its own, for a person with several tabs.
func tripName(state string) string { return "sso-" + state }

var (
	errNoProvider     = problem(http.StatusNotFound, "This Hub has no single sign-on.")
	errProviderFailed = problem(http.StatusBadGateway, "The Hub got no usable answer from the single sign-on provider. Its log says why.")
)

func (s *Service) leaveForProvider(w http.ResponseWriter, r *http.Request) error {
	if s.provider == nil {
		return errNoProvider
	} else if here := s.config.Origin.of(r); here != s.config.Origin.URL && !r.Form.Has("moved") {
		// The provider knows one name of this machine, and the cookie must be set under that.
		return seeOther(w, withNext(s.config.Origin.URL+ssoPath, nextOf(r))+"&moved")
	}
	if s.provider.discovered.Load() == nil && !s.discoverPace.allow("") {
		return errProviderFailed
	}
	_, config, err := s.provider.discover(r.Context())
	if err != nil {
		return s.providerFailed(err)
	}
	state, going := rand.Text(), trip{rand.Text(), oauth2.GenerateVerifier(), nextOf(r), time.Now().Add(tripLife)}
	if len(going.Next) > maxNextBytes {
		going.Next = consolePath
	}
	s.setCookie(w, tripName(state), s.config.Keys.Wrap(tripName(state), string(rawjson.Encode(going))), tripLife)
	return seeOther(w, config.AuthCodeURL(state, oidc.Nonce(going.Nonce), oauth2.S256ChallengeOption(going.Verifier)))
}

func (s *Service) providerFailed(err error) error {
	s.config.Logger.Error("single sign-on failed", "issuer", s.provider.Issuer, "error", err)
	return errProviderFailed
}

func (s *Service) returnFromProvider(w http.ResponseWriter, r *http.Request) error {
	if s.provider == nil {
		return errNoProvider
	}
	name := tripName(r.Form.Get("state"))
	went, signed := unwrap[trip](s, name, s.cookie(r, name))
	if !signed || time.Now().After(went.Expires) {
		return problem(http.StatusUnauthorized, "This sign-in began in another browser, or took too long.")
	}
	s.clearCookie(w, name)
	if r.Form.Has("error") {
		return problem(http.StatusForbidden, "The single sign-on provider did not sign you in: %.100s. %.300s", r.Form.Get("error"), r.Form.Get("error_description"))
	} else if !s.signInPace.allow(s.network(r)) {
		return errHasty
	}
	said, err := s.provider.redeem(r.Context(), r.Form.Get("code"), went)
	if err != nil {
		return s.providerFailed(err)
	}
	if said.UserInfoError != nil {
		s.config.Logger.Warn("the provider did not say whether an address is verified", "subject", said.Subject, "error", said.UserInfoError)
	}
	person, until, err := s.admit(said)
	if err != nil {
		s.config.Logger.Warn("a single sign-on is refused", "subject", said.Subject, "name", said.Name, "groups", said.Groups, "reason", err)
		return err
	}
	epoch := ledger.Get(s.config.Ledger, func(state *projections.State) int { return state.Account(person.ID).Epoch })
	if err := s.begin(w, r, session{person.ID, epoch, until}, person.Name, "single sign-on"); err != nil {
		return err
	}
	return seeOther(w, went.Next)
}

type heldRoles struct {
	hub     string
	console events.ConsoleRole
}

func rolesHeld(state *projections.State, who events.Ref) (held heldRoles) {
	if role := state.RoleOf(who.ID); role != nil {
		held.hub = role.Name
	}
	if person := state.PersonByID(who.ID); person != nil {
		held.console = person.Console
	}
	return held
}

// admit brings the person's roles into line with their groups, and records the provider's word.
func (s *Service) admit(said testimony) (person events.Ref, until time.Time, err error) {
	if err := s.provider.checkTestimony(said); err != nil {
		return person, until, err
	}
	var before heldRoles
	_, err = s.config.Ledger.Change(events.Directory, events.ByHub(s.config.Admin.Run), func(state *projections.State) (facts []events.Body, err error) {
		person, facts, err = s.provider.enrol(state, said)
		before = rolesHeld(state, person)
		return facts, err
	})
	if err != nil {
		return person, until, err
	}
	after := ledger.Get(s.config.Ledger, func(state *projections.State) heldRoles { return rolesHeld(state, person) })
	if after != before {
		s.config.Logger.Info("a single sign-on has changed a person's roles", "person", person.Name, "role", after.hub, "roleBefore", before.hub,
			"console", after.console, "consoleBefore", before.console, "groups", said.Groups)
	}
	if role := ledger.Get(s.config.Ledger, func(state *projections.State) string { return s.provider.missingRole(state, said) }); role != "" {
		s.config.Logger.Error("a group is mapped to a Hub role that does not exist, so the person has none", "role", role, "person", person.Name)
	}
	until = time.Now().UTC().Add(s.provider.MaxAge)
	_, err = s.config.Ledger.Change(events.Credentials, events.ByPerson(person, ""), func(state *projections.State) ([]events.Body, error) {
		return []events.Body{events.ProviderVouched{Person: person, Identity: said.Identity, Until: until}}, checkIdentity(state, person, said.Identity)
	})
	return person, until, err
}
