package auth

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
)

// A claim is a sign-in link's code with a random part, which tells apart those who open the link. Redeeming one
// spends the link and makes the claim the secret of a session. So opening a link spends nothing, and a repeat is harmless.
func newClaim(code string) string { return code + "." + rand.Text() }

func codeOf(claim string) (code string, isClaim bool) {
	code, _, isClaim = strings.Cut(claim, ".")
	return code, isClaim
}

// redeem returns the session that a claim opens. Of all the claims on one link, one does.
func (s *Service) redeem(r *http.Request, claim string) (session, error) {
	code, isClaim := codeOf(claim)
	if !isClaim {
		return session{}, errNoTicket
	}
	ctx := context.WithoutCancel(r.Context()) // a browser drops its first request when it sends a second
	found, err := signInLinks.spendOn(ctx, s.config.Ledger, code, claim)
	if err != nil {
		return session{}, err
	}
	isNew, err := sessions.issueAs(s.config.Ledger, claim, found.session())
	if err != nil {
		return session{}, err
	}
	if person, err := s.holder(found); isNew && err == nil {
		s.logSignIn(r, person.Name, "a link")
	}
	return sessions.read(ctx, s.config.Ledger, claim)
}

type linkPage struct{ Claim, Name string }

var linkView = newView[linkPage]("link.html")

// showSignInLink leaves the link unspent, since chat and mail programs open links to preview them.
func (s *Service) showSignInLink(w http.ResponseWriter, r *http.Request) error {
	code := r.Form.Get("code")
	found, person, err := s.readLink(r, signInLinks)
	if err != nil {
		if visitor, signedOut := s.Check(r); signedOut == nil && visitor.Person.ID == found.Person {
			return seeOther(w, consolePath) // the browser that used the link has opened it again
		}
		return err
	}
	if r.Method == http.MethodHead || r.Header.Get("Sec-Fetch-Mode") == "navigate" || r.Form.Has("opened") {
		return linkView.show(w, http.StatusOK, linkPage{newClaim(code), person.Name})
	}
	// A script presses no button. It gets a claim as its cookie, which Check redeems when the script asks for a page.
	if err := s.end(r); err != nil {
		return err
	}
	s.setSessionCookie(w, newClaim(code))
	return seeOther(w, linkPath+"?opened&code="+url.QueryEscape(code))
}

func (s *Service) signInWithLink(w http.ResponseWriter, r *http.Request) error {
	claim := r.PostForm.Get("claim")
	opened, err := s.redeem(r, claim)
	if err != nil {
		return asDeadLink(err)
	}
	if _, err := s.holder(pass{Person: opened.Person, Epoch: opened.Epoch}); err != nil {
		return err
	}
	if s.cookie(r, sessionCookie) != claim {
		if err := s.end(r); err != nil {
			return err
		}
	}
	s.setSessionCookie(w, claim)
	return seeOther(w, consolePath)
}
