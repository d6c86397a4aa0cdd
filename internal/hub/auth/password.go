package auth

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

type signInPage struct {
	Next, Name, Problem  string
	Provider             string // its name, if there is one
	Passwords, SignedOut bool
	ForAssistant         bool
}

var signInView = newView[signInPage]("signin.html")

func (s *Service) showSignIn(w http.ResponseWriter, r *http.Request) error {
	return s.signInForm(w, r, http.StatusOK, "")
}

func (s *Service) signInForm(w http.ResponseWriter, r *http.Request, status int, problem string) error {
	page := signInPage{Next: nextOf(r), Name: r.PostForm.Get("name"), Problem: problem, Passwords: !s.config.NoPasswords, SignedOut: r.Form.Has("signed-out")}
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

var errHasty = problem(http.StatusTooManyRequests, "Too many attempts from your address. Try again in a minute.")

func (s *Service) tryPassword(w http.ResponseWriter, r *http.Request, name, password string) error {
	if s.config.NoPasswords {
		return errNoPasswords
	} else if !s.signInPace.allow(s.network(r)) {
		return errHasty
	}
	right, err := s.guess(r.Context(), name)
	if err != nil {
		return err
	}
	person, account := ledger.Get2(s.config.Ledger, func(state *projections.State) (events.Ref, projections.Account) {
		if person := state.Person(name); person != nil && person.Enabled {
			return person.Ref, state.Account(person.ID)
		}
		return events.Ref{}, projections.Account{}
	})
	if matches, err := s.hasher.matches(password, account.PasswordHash); err != nil {
		return err
	} else if !matches {
		// An unknown name is not logged: it may be a password in the wrong field.
		s.config.Logger.Warn("a wrong name or password", "person", person.Name, "address", s.config.ClientAddress(r))
		return problem(http.StatusForbidden, "The name or the password is wrong.")
	}
	if err := right(); err != nil {
		return err
	}
	return s.begin(w, r, session{Person: person.ID, Epoch: account.Epoch}, person.Name, "a password")
}

// HasPassword reports whether a person has set one.
func (s *Service) HasPassword(personID string) bool {
	return ledger.Get(s.config.Ledger, func(state *projections.State) bool { return state.Account(personID).PasswordHash != "" })
}

type passwordPage struct{ Code, Name, Problem string }

var passwordView = newView[passwordPage]("password.html")

// readPasswordLink does not spend the link, which mail scanners open too. Setting the password ends it.
func (s *Service) readPasswordLink(r *http.Request) (pass, events.Ref, error) {
	if s.config.NoPasswords {
		return pass{}, events.Ref{}, errNoPasswords
	}
	found, person, err := s.readLink(r, passwordLinks)
	if err == nil {
		err = ledger.Get(s.config.Ledger, found.maySetPassword)
	}
	return found, person, err
}

func (p pass) maySetPassword(state *projections.State) error {
	if state.Account(p.Person).PasswordLink != p.Link {
		return errDeadLink
	}
	return nil
}

func (s *Service) showSetPassword(w http.ResponseWriter, r *http.Request) error {
	_, person, err := s.readPasswordLink(r)
	if err != nil {
		return err
	}
	return passwordView.show(w, http.StatusOK, passwordPage{Code: r.Form.Get("code"), Name: person.Name})
}

func (s *Service) setPassword(w http.ResponseWriter, r *http.Request) error {
	found, person, err := s.readPasswordLink(r)
	if err != nil {
		return err
	}
	password := r.PostForm.Get("password")
	if fault := faultOf(password, r.PostForm.Get("again"), person.Name); fault != "" {
		return passwordView.show(w, http.StatusBadRequest, passwordPage{r.Form.Get("code"), person.Name, fault})
	}
	hash, err := s.hasher.hash(password)
	if err != nil {
		return err
	}
	_, err = s.config.Ledger.Change(events.Credentials, events.ByPerson(person, ""), func(state *projections.State) ([]events.Body, error) {
		return []events.Body{events.PasswordSet{Person: person, Hash: hash}}, found.maySetPassword(state)
	})
	if err != nil {
		return err
	}
	if err := s.begin(w, r, session{Person: person.ID, Epoch: found.Epoch + 1}, person.Name, "a new password"); err != nil {
		return err
	}
	return seeOther(w, consolePath)
}

// faultOf returns why a new password will not do, or "".
func faultOf(password, again, name string) string {
	kinds := map[rune]bool{}
	for _, c := range password {
		kinds[c] = true
	}
	switch length := utf8.RuneCountInString(password); {
	case length < 12 || length > 256:
		return "A password has 12 to 256 characters."
	case len(kinds) < 5 || strings.EqualFold(password, name):
		return "That password is too easy to guess. Try a few unrelated words."
	case password != again:
		return "The two passwords differ."
	}
	return ""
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
