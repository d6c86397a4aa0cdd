package auth

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sitehub/events"
)

const (
	// Browsers hold every redirect after a form to form-action, so the pages
	// whose forms lead back to an assistant go without it.
	policyOfLeavingForms = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
	policy               = policyOfLeavingForms + "; form-action 'self'"
)

// SetHeaders sets the content security policy and the other headers that every page has.
func SetHeaders(h http.Header) {
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// guard sets a page's headers, refuses forged requests and shows errors.
func (s *Service) guard(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		SetHeaders(w.Header())
		if s.config.Origin.secure() {
			w.Header().Set("Strict-Transport-Security", "max-age=31536000")
		}
		if !isSafe(r) && !s.isFromOwnPage(r) {
			s.showError(w, problem(http.StatusForbidden, "This request did not come from one of the Hub's own pages, so nothing was changed."))
		} else if err := serve(w, r); err != nil {
			s.showError(w, err)
		}
	})
}

func isSafe(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// isFromOwnPage goes by two headers that browsers set and pages cannot. Unlike
// http.CrossOriginProtection, it refuses a request that has neither.
func (s *Service) isFromOwnPage(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	return strings.EqualFold(r.Header.Get("Origin"), s.config.Origin.of(r))
}

// page is guard for a page that anyone may ask for.
func (s *Service) page(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return s.guard(func(w http.ResponseWriter, r *http.Request) error {
		limitBody(w, r)
		if r.ParseForm() != nil {
			return problem(http.StatusBadRequest, "The request cannot be read, or is past the limit of %d KiB.", maxBody>>10)
		}
		return serve(w, r)
	})
}

const maxBody = 16 << 10

// limitBody bounds the room and time that a stranger's request takes.
func limitBody(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute)) // where it is unsupported there is no socket to hold
}

// Require guards a handler for the visitors who May(roles...). It sends those
// who are not signed in to do so, and brings them back.
func (s *Service) Require(handler func(http.ResponseWriter, *http.Request, Visitor), roles ...events.ConsoleRole) http.Handler {
	return s.guard(s.signedIn(func(w http.ResponseWriter, r *http.Request, visitor Visitor) error {
		if !visitor.May(roles...) {
			return problem(http.StatusForbidden, "You are signed in as %s, whose console role does not cover this. A Hub administrator can change that.", visitor.Person.Name)
		}
		handler(w, r, visitor)
		return nil
	}))
}

func (s *Service) signedIn(serve func(http.ResponseWriter, *http.Request, Visitor) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		visitor, err := s.Check(r)
		mode := r.Header.Get("Sec-Fetch-Mode")
		byScript := mode != "" && mode != "navigate"
		switch {
		case err == nil:
			return serve(w, r, visitor)
		case byScript && errors.Is(err, errSignedOut) && s.cookie(r, sessionCookie) != "":
			return errEnded
		case byScript || !needsSignIn(err):
			return err
		case !isSafe(r):
			return seeOther(w, withNext(signInPath, pageOfForm(r))+"&unsent")
		case errors.Is(err, errAskProvider) && s.provider != nil:
			return seeOther(w, withNext(ssoPath, r.URL.RequestURI()))
		}
		return seeOther(w, withNext(signInPath, r.URL.RequestURI()))
	}
}

// pageOfForm returns the page that a form was sent from.
func pageOfForm(r *http.Request) string {
	if r.URL.Path == authorizePath { // a browser cuts a long Referer short
		return r.URL.RequestURI()
	}
	page, err := url.Parse(r.Referer())
	if err != nil || page.Path == "" {
		return consolePath
	}
	return page.RequestURI()
}

func withNext(path, next string) string { return path + "?next=" + url.QueryEscape(next) }

// nextOf returns where to go after signing in, which is always a page of this hub.
func nextOf(r *http.Request) string {
	next := r.Form.Get("next")
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.HasPrefix(next, `/\`) ||
		strings.ContainsFunc(next, func(c rune) bool { return c <= ' ' }) {
		return consolePath
	}
	return next
}

// seeOther is not http.Redirect, which would rewrite the path that nextOf has checked.
func seeOther(w http.ResponseWriter, location string) error {
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
