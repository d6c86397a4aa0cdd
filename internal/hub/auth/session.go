package auth

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// A session is one browser's sign-in.
type session struct {
	Person string `json:"person"` // their id
	Epoch  int    `json:"epoch"`
	// VouchedUntil is set for a single sign-on.
	VouchedUntil time.Time `json:"vouchedUntil,omitzero"`
}

var sessions = ticket[session]{"session", 12 * time.Hour}

const sessionCookie = "session"

// Visitor is a person who is signed in.
type Visitor struct {
	Person  events.Ref
	Console events.ConsoleRole
	// Vouched is set after a single sign-on. The tokens that they make are held to its maximum age.
	Vouched bool

	secret string // of the session
}

// Cause names the visitor in an event.
func (v Visitor) Cause() events.Cause { return events.ByPerson(v.Person, "") }

// Bind returns a digest of text that no other session can make, even one of the same person.
func (v Visitor) Bind(text string) string {
	sum := projections.HashSecret(v.secret + "\x00" + text)
	return string(sum[:])
}

// May reports whether the visitor is an administrator or has one of the roles. With no roles, anyone may.
func (v Visitor) May(roles ...events.ConsoleRole) bool {
	return len(roles) == 0 || v.Console == events.Administrator || slices.Contains(roles, v.Console)
}

var (
	errSignedOut   = problem(http.StatusUnauthorized, "You are not signed in.")
	errEnded       = problem(http.StatusUnauthorized, "Your sign-in has ended, so nothing was changed. Reload the page to sign in again.")
	errAskProvider = problem(http.StatusUnauthorized, "Your single sign-on is past its maximum age. Sign in again.")
)

// Check returns who is signed in now. A handler that streams calls it from time to time.
func (s *Service) Check(r *http.Request) (Visitor, error) {
	secret := s.cookie(r, sessionCookie)
	if secret == "" {
		return Visitor{}, errSignedOut
	}
	session, err := sessions.read(r.Context(), s.config.Ledger, secret)
	if errors.Is(err, errNoTicket) {
		session, err = s.redeem(r, secret)
	}
	if isVoid(err) {
		return Visitor{}, errSignedOut
	} else if err != nil {
		return Visitor{}, err
	}
	if err := s.config.Ledger.Ready(); err != nil {
		return Visitor{}, err
	}
	visitor, err := ledger.Get2(s.config.Ledger, session.visitor)
	visitor.secret = secret
	return visitor, err
}

func (s session) visitor(state *projections.State) (Visitor, error) {
	person, vouched := state.PersonByID(s.Person), !s.VouchedUntil.IsZero()
	switch {
	case state.Unknown != nil:
		return Visitor{}, state.Unknown
	case !person.Active() || state.Account(s.Person).Epoch != s.Epoch:
		return Visitor{}, errSignedOut
	case vouched && time.Now().After(s.VouchedUntil):
		return Visitor{}, errAskProvider
	}
	return Visitor{Person: person.Ref, Console: person.Console, Vouched: vouched}, nil
}

// begin signs a browser in, in place of whoever it was signed in as.
func (s *Service) begin(w http.ResponseWriter, r *http.Request, session session, name, method string) error {
	if err := s.end(r); err != nil {
		return err
	}
	secret, err := sessions.issue(s.config.Ledger, session)
	if err != nil {
		return err
	}
	s.logSignIn(r, name, method)
	s.setSessionCookie(w, secret)
	return nil
}

func (s *Service) logSignIn(r *http.Request, name, method string) {
	s.config.Logger.Info("signed in", "person", name, "with", method, "address", s.config.ClientAddress(r))
}

// setSessionCookie lets the cookie outlive its session, so that the hub can say that a sign-in has ended.
func (s *Service) setSessionCookie(w http.ResponseWriter, secret string) {
	s.setCookie(w, sessionCookie, secret, sessions.life+7*24*time.Hour)
}

// hasEnded reports whether a browser was signed in, and is not any more though it did not sign out.
func (s *Service) hasEnded(r *http.Request) bool {
	_, err := s.Check(r)
	return needsSignIn(err) && s.cookie(r, sessionCookie) != ""
}

func needsSignIn(err error) bool {
	return errors.Is(err, errSignedOut) || errors.Is(err, errAskProvider)
}

// end ends the request's session, if it has one, for every copy of its cookie.
func (s *Service) end(r *http.Request) error {
	secret := s.cookie(r, sessionCookie)
	_, err := sessions.read(r.Context(), s.config.Ledger, secret)
	if err == nil {
		err = sessions.spend(s.config.Ledger, secret)
	}
	if isVoid(err) {
		return nil
	}
	return err
}

func (s *Service) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := s.end(r); err != nil {
		return err
	}
	s.clearCookie(w, sessionCookie)
	return seeOther(w, signInPath+"?signed-out")
}

// cookieName keeps sibling domains from planting a cookie. Without HTTPS it
// keeps the hubs on one machine apart, since cookies ignore ports.
func (s *Service) cookieName(name string) string {
	if s.config.Origin.secure() {
		return "__Host-sitehub-" + name
	}
	return "sitehub-" + s.config.Keys.HubID[:8] + "-" + name
}

func (s *Service) cookie(r *http.Request, name string) string {
	if cookie, err := r.Cookie(s.cookieName(name)); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie is Lax, not Strict, because assistants and providers send people here from other sites.
func (s *Service) setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		Secure: s.config.Origin.secure(), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func (s *Service) clearCookie(w http.ResponseWriter, name string) {
	s.setCookie(w, name, "", -time.Second)
}
