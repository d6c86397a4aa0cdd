package auth

import (
	"net/http"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

// Link is a URL that works once.
type Link struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// A pass is what a link's secret stands for.
type pass struct {
	Link   string `json:"link"`   // its id
	Person string `json:"person"` // their id
	Epoch  int    `json:"epoch"`
}

var (
	signInLinks   = ticket[pass]{"link", time.Hour}
	passwordLinks = ticket[pass]{"password", 24 * time.Hour}

	errDeadLink    = problem(http.StatusGone, "It has been used, has expired or has been replaced. Ask a Hub administrator for a new one.")
	errNoPasswords = problem(http.StatusForbidden, "Passwords are turned off at this Hub. Use single sign-on.")
)

// SignInLink returns a link that opens the console as a person.
func (s *Service) SignInLink(by events.Cause, personName string) (Link, error) {
	return s.issueLink(by, personName, events.ToSignIn, signInLinks, linkPath)
}

// PasswordLink returns a link at which a person sets their password. It replaces any earlier one.
func (s *Service) PasswordLink(by events.Cause, personName string) (Link, error) {
	if s.config.NoPasswords {
		return Link{}, errNoPasswords
	}
	return s.issueLink(by, personName, events.ToSetPassword, passwordLinks, passwordPath)
}

func (s *Service) issueLink(by events.Cause, name string, purpose events.LinkPurpose, kind ticket[pass], path string) (Link, error) {
	issued, expires := pass{Link: manage.NewID()}, time.Now().UTC().Add(kind.life).Truncate(time.Second)
	_, err := s.config.Ledger.Change(events.Credentials, by, func(state *projections.State) ([]events.Body, error) {
		person, err := named(state, name)
		switch {
		case err != nil:
			return nil, err
		case person.Ended:
			return nil, problem(http.StatusConflict, "the access of %s has ended, so they could not sign in", person.Name)
		case !person.Enabled:
			return nil, problem(http.StatusConflict, "%s is disabled, and could not sign in", person.Name)
		}
		issued.Person, issued.Epoch = person.ID, state.Account(person.ID).Epoch
		return []events.Body{events.LinkIssued{Link: issued.Link, Person: person.Ref, Purpose: purpose, Expires: expires}}, nil
	})
	if err != nil {
		return Link{}, err
	}
	secret, err := kind.issue(s.config.Ledger, issued)
	return Link{s.config.Origin.URL + path + "?code=" + secret, expires}, err
}

func named(state *projections.State, name string) (*projections.Person, error) {
	if person := state.Person(name); person != nil {
		return person, nil
	}
	return nil, problem(http.StatusNotFound, "there is no person %.100q", name)
}

// readLink returns the pass of the link that a request follows, and whose it is.
func (s *Service) readLink(r *http.Request, kind ticket[pass]) (pass, events.Ref, error) {
	found, err := kind.read(r.Context(), s.config.Ledger, r.Form.Get("code"))
	if err != nil {
		return found, events.Ref{}, asDeadLink(err)
	}
	person, err := s.holder(found)
	return found, person, err
}

// holder returns whose pass it is, unless they have been disabled or their password has changed since it was made.
func (s *Service) holder(p pass) (events.Ref, error) {
	visitor, err := ledger.Get2(s.config.Ledger, p.session().visitor)
	if err != nil {
		return events.Ref{}, errDeadLink
	}
	return visitor.Person, nil
}

func (p pass) session() session { return session{Person: p.Person, Epoch: p.Epoch} }

func asDeadLink(err error) error {
	if isVoid(err) {
		return errDeadLink
	}
	return err
}
