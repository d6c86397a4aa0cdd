package auth

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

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
	password := r.PostForm.Get("password")
	found, person, err := s.readPasswordLink(r)
	if err == nil {
		if fault := faultOf(password, r.PostForm.Get("again"), person.Name); fault != "" {
			return passwordView.show(w, http.StatusBadRequest, passwordPage{r.Form.Get("code"), person.Name, fault})
		}
		err = s.storePassword(w, r, person, password, found.maySetPassword)
	}
	if errors.Is(err, errDeadLink) && s.signInAfterRepeat(w, r, found, password) {
		err = nil
	}
	if err != nil {
		return err
	}
	return seeOther(w, consolePath)
}

// signInAfterRepeat takes a form that was sent twice as a sign-in with the password that it set the first time.
func (s *Service) signInAfterRepeat(w http.ResponseWriter, r *http.Request, used pass, password string) bool {
	used.Epoch++
	person, err := s.holder(used)
	return err == nil && s.tryPassword(w, r, person.Name, password) == nil
}

// storePassword replaces a person's password if the state allows it, and signs this browser in.
func (s *Service) storePassword(
	w http.ResponseWriter, r *http.Request, person events.Ref, password string, allowed func(*projections.State) error,
) error {
	hash, err := s.hasher.hash(password)
	if err != nil {
		return err
	}
	next := session{Person: person.ID}
	_, err = s.config.Ledger.Change(events.Credentials, events.ByPerson(person, ""), func(state *projections.State) ([]events.Body, error) {
		next.Epoch = state.Account(person.ID).Epoch + 1
		return []events.Body{events.PasswordSet{Person: person, Hash: hash}}, allowed(state)
	})
	if err != nil {
		return err
	}
	return s.begin(w, r, next, person.Name, "a new password")
}

type changePage struct {
	Name, Problem string
	Epoch         int // of the account, which tells a form that has already done its work
	Changed       bool
}

var (
	changeView = newView[changePage]("change.html")

	errNoPasswordYet = problem(http.StatusConflict, "You have no password to change. A Hub administrator can make you a link to set one.")
	errFormOutdated  = problem(http.StatusConflict, "Your account has changed since this page was opened. Sign in again.")
)

// MayChangePassword reports whether a person has a password in use. Only an administrator's
// link gives them their first, or a single sign-on could be turned into one that never lapses.
func (s *Service) MayChangePassword(personID string) bool {
	return !s.config.NoPasswords && s.HasPassword(personID)
}

func (s *Service) showChangePassword(w http.ResponseWriter, r *http.Request, visitor Visitor) error {
	if !s.MayChangePassword(visitor.Person.ID) {
		return errNoPasswordYet
	}
	_, account := s.accountOf(visitor.Person.Name)
	return changeView.show(w, http.StatusOK, changePage{Name: visitor.Person.Name, Epoch: account.Epoch, Changed: r.Form.Has("changed")})
}

// changePassword goes by the current password and not by the sign-in, which the first of two clicks has ended.
func (s *Service) changePassword(w http.ResponseWriter, r *http.Request) error {
	password := r.PostForm.Get("password")
	page := changePage{Name: r.PostForm.Get("name")}
	page.Epoch, _ = strconv.Atoi(r.PostForm.Get("epoch")) // no account with a password has the epoch 0
	if page.Problem = faultOf(password, r.PostForm.Get("again"), page.Name); page.Problem != "" {
		return changeView.show(w, http.StatusBadRequest, page)
	}
	err := s.replacePassword(w, r, page, password)
	if errors.Is(err, errWrongPassword) {
		page.Problem = "The current password is wrong."
		return changeView.show(w, http.StatusForbidden, page)
	}
	if err != nil {
		return err
	}
	return seeOther(w, changePasswordPath+"?changed")
}

func (s *Service) replacePassword(w http.ResponseWriter, r *http.Request, form changePage, password string) error {
	if _, account := s.accountOf(form.Name); account.Epoch == form.Epoch+1 {
		return s.tryPassword(w, r, form.Name, password)
	}
	person, account, err := s.verify(r, form.Name, r.PostForm.Get("current"))
	if err != nil {
		return err
	}
	err = s.storePassword(w, r, person, password, func(state *projections.State) error {
		if state.Account(person.ID).Epoch != account.Epoch {
			return errFormOutdated
		}
		return nil
	})
	if errors.Is(err, errFormOutdated) && s.signInAfterRepeat(w, r, pass{Person: person.ID, Epoch: account.Epoch}, password) {
		return nil
	}
	return err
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
