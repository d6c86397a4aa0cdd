package auth

import (
	"errors"
	"net/http"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

type signInPage struct {
	Next, Name, Problem  string
	Provider             string // its name, if there is one
	Passwords, SignedOut bool
	ForAssistant         bool
	Ended                bool // a sign-in has, by itself
	Unsent               bool // a form came too late for it
}

var signInView = newView[signInPage]("signin.html")

func (s *Service) showSignIn(w http.ResponseWriter, r *http.Request) error {
	return s.signInForm(w, r, http.StatusOK, "")
}

func (s *Service) signInForm(w http.ResponseWriter, r *http.Request, status int, problem string) error {
	page := signInPage{
		Next: nextOf(r), Name: r.PostForm.Get("name"), Problem: problem, Passwords: !s.config.NoPasswords,
		SignedOut: r.Form.Has("signed-out"), Ended: s.hasEnded(r), Unsent: r.Form.Has("unsent"),
	}
	if s.provider != nil {
		page.Provider = s.provider.Name
	}
	if page.ForAssistant = strings.HasPrefix(page.Next, authorizePath+"?"); page.ForAssistant {
		w.Header().Set("Content-Security-Policy", policyOfLeavingForms)
	}
	return signInView.show(w, status, page)
}

func (s *Service) signInWithPassword(w http.ResponseWriter, r *http.Request) error {
	if err := s.tryPassword(w, r, r.PostForm.Get("name"), r.PostForm.Get("password")); err != nil {
		failure := s.explain(err)
		return s.signInForm(w, r, failure.Status, failure.Message)
	}
	return seeOther(w, nextOf(r))
}

var (
	errHasty         = problem(http.StatusTooManyRequests, "Too many attempts from your address. Try again in a minute.")
	errWrongPassword = problem(http.StatusForbidden, "The name or the password is wrong.")
	errAccessEnded   = problem(http.StatusForbidden, "The password is right, but your access has ended. A Hub administrator can renew it.")
	errDisabled      = problem(http.StatusForbidden, "The password is right, but you are disabled at this Hub. A Hub administrator can enable you.")
)

func (s *Service) tryPassword(w http.ResponseWriter, r *http.Request, name, password string) error {
	person, account, err := s.verify(r, name, password)
	if err != nil {
		return err
	}
	return s.begin(w, r, session{Person: person.ID, Epoch: account.Epoch}, person.Name, "a password")
}

// verify returns whose password it is. Only someone who knows it learns that the person is disabled.
func (s *Service) verify(r *http.Request, name, password string) (events.Ref, projections.Account, error) {
	person, account := s.accountOf(name)
	err := s.checkPassword(r, name, password, account.PasswordHash)
	switch {
	case errors.Is(err, errWrongPassword):
		// An unknown name is not logged: it may be a password in the wrong field.
		s.config.Logger.Warn("a wrong name or password", "person", person.Name, "address", s.config.ClientAddress(r))
	case err == nil && person.Ended:
		err = errAccessEnded
	case err == nil && !person.Enabled:
		s.config.Logger.Warn("a disabled person gave their password", "person", person.Name, "address", s.config.ClientAddress(r))
		err = errDisabled
	}
	return person.Ref, account, err
}

func (s *Service) checkPassword(r *http.Request, name, password, hash string) error {
	if s.config.NoPasswords {
		return errNoPasswords
	}
	if !s.signInPace.allow(s.network(r)) {
		return errHasty
	}
	right, err := s.guess(r.Context(), name, hash)
	if err != nil {
		return err
	}
	matches, err := s.hasher.matches(password, hash)
	if err != nil {
		return err
	}
	if !matches {
		return errWrongPassword
	}
	return right()
}

// accountOf returns zero values for a name that nobody has.
func (s *Service) accountOf(name string) (projections.Person, projections.Account) {
	return ledger.Get2(s.config.Ledger, func(state *projections.State) (projections.Person, projections.Account) {
		if person := state.Person(name); person != nil {
			return *person, state.Account(person.ID)
		}
		return projections.Person{}, projections.Account{}
	})
}

// HasPassword reports whether a person has set one.
func (s *Service) HasPassword(personID string) bool {
	return ledger.Get(s.config.Ledger, func(state *projections.State) bool { return state.Account(personID).PasswordHash != "" })
}

func removePassword(name string) ledger.Decision {
	return func(state *projections.State) ([]events.Body, error) {
		person, err := named(state, name)
		if err != nil {
			return nil, err
		}
		return []events.Body{events.PasswordRemoved{Person: person.Ref}}, nil
	}
}
