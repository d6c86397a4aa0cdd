package auth

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// An ask is a checked authorization request. It travels, signed for one
// browser, in the consent form, so the person grants exactly what they saw.
type ask struct {
	Assistant events.Assistant `json:"assistant"`
	Redirect  string           `json:"redirect"`
	State     string           `json:"state,omitzero"`
	Challenge string           `json:"challenge"`
	MayWrite  bool             `json:"mayWrite,omitzero"`
}

// A consent is what an authorization code stands for.
type consent struct {
	Token     string           `json:"token"` // the id that the connection will have
	Person    events.Ref       `json:"person"`
	Access    events.Access    `json:"access"`
	Vouched   bool             `json:"vouched,omitzero"`
	Assistant events.Assistant `json:"assistant"`
	Redirect  string           `json:"redirect"`
	Challenge string           `json:"challenge"`
}

var codes = ticket[consent]{"code", 5 * time.Minute}

func askPurpose(visitor Visitor) string { return "consent " + visitor.secret }

type consentPage struct {
	Ask, Assistant, Publisher, Host string
	Local, App, MayWrite            bool
	Person, Role                    string
	Sites                           int
	Again                           string // this page's address, to come back to after another sign-in
}

var consentView = newView[consentPage]("consent.html")

// askConsent runs only for someone signed in, so a stranger can make the hub neither fetch nor redirect.
func (s *Service) askConsent(w http.ResponseWriter, r *http.Request, visitor Visitor) error {
	id := r.Form.Get("client_id")
	c, err := s.findClient(r, visitor, id)
	if err != nil {
		return err
	}
	redirect := c.redirect(r.Form.Get("redirect_uri"))
	if redirect == nil {
		return problem(http.StatusBadRequest, "The assistant asked for the answer at a redirect_uri that it has not registered, so nothing was sent there.")
	}
	app, scopes := redirect.Scheme != "https" && redirect.Scheme != "http", strings.Fields(r.Form.Get("scope"))
	asked := ask{
		Assistant: events.Assistant{Client: projections.HashSecret(id), Name: c.displayName(), Host: redirect.Hostname()},
		Redirect:  cmp.Or(r.Form.Get("redirect_uri"), c.Redirects[0]), State: r.Form.Get("state"), Challenge: r.Form.Get("code_challenge"),
		// Clients send scopes of their own, or none. Only one that asks to read alone is held to that.
		MayWrite: slices.Contains(scopes, scopeWrite) || !slices.Contains(scopes, scopeRead),
	}
	if app {
		asked.Assistant.Host = redirect.Scheme + ":"
	}
	if failure := cmp.Or(checkSingle(r.Form), checkAuthorization(r.Form), s.checkResource(r)); failure != nil {
		if !isLoopback(redirect) { // anyone may register any address, so only a click sends the person there
			return problem(http.StatusBadRequest, "The assistant's request is faulty (%s): %s.", failure.Code, failure.Description)
		}
		return s.answer(w, r, asked, failure.values())
	}
	page := consentPage{
		Ask: s.config.Keys.Wrap(askPurpose(visitor), string(rawjson.Encode(asked))), Assistant: asked.Assistant.Name, Publisher: publisher(id),
		Host: asked.Assistant.Host, Local: isLoopback(redirect), App: app, MayWrite: asked.MayWrite, Person: visitor.Person.Name, Again: r.URL.RequestURI(),
	}
	page.Role, page.Sites = ledger.Get2(s.config.Ledger, func(state *projections.State) (string, int) { return reach(state, visitor.Person.ID) })
	w.Header().Set("Content-Security-Policy", policyOfLeavingForms)
	return consentView.show(w, http.StatusOK, page)
}

var errManyConnections = problem(http.StatusTooManyRequests, "You have started many connections just now. Try again in a few minutes.")

func (s *Service) findClient(r *http.Request, visitor Visitor, id string) (client, error) {
	if kept, known := s.registration(id); known {
		return client{Name: kept.Name, Redirects: kept.Redirects}, nil
	}
	if !isDocumentID(id) || s.config.NoClientDocuments {
		return client{}, problem(http.StatusBadRequest, "This Hub does not know the assistant's client_id. Remove the Hub from the assistant, and add it again.")
	}
	if !s.fetchPace.allow(visitor.Person.ID) {
		return client{}, errManyConnections
	}
	c, err := s.fetcher.fetch(r.Context(), id)
	if err != nil {
		return c, problem(http.StatusBadRequest, "The assistant's description at %.200s cannot be used: %v.", id, err)
	}
	return c, nil
}

var s256Challenge = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)

const maxStateBytes = 4096

func checkAuthorization(form url.Values) *refusal {
	switch {
	case form.Get("response_type") != "code":
		return refuse("unsupported_response_type", "response_type must be code")
	case form.Get("code_challenge_method") != "S256" || !s256Challenge.MatchString(form.Get("code_challenge")):
		return refuse("invalid_request", "PKCE is required: send a code_challenge with code_challenge_method S256")
	case len(form.Get("state")) > maxStateBytes:
		return refuse("invalid_request", "state is past the limit of 4 KiB")
	}
	return nil
}

// reach returns a person's Hub role, and at how many sites it holds the MCP grant.
func reach(state *projections.State, personID string) (name string, sites int) {
	role := state.RoleOf(personID)
	if role == nil {
		return "", 0
	}
	return role.Name, state.Count(projections.Selector{Scope: role.Scope()})
}

func (s *Service) takeConsent(w http.ResponseWriter, r *http.Request, visitor Visitor) error {
	asked, signed := unwrap[ask](s, askPurpose(visitor), r.PostForm.Get("ask"))
	if !signed && r.URL.RawQuery != "" {
		return seeOther(w, r.URL.RequestURI()) // the browser has signed in again meanwhile, so ask whoever it is now
	}
	if !signed {
		return problem(http.StatusForbidden, "This form belongs to another sign-in. Start again from your assistant.")
	}
	if r.PostForm.Get("decision") != "allow" {
		return s.answer(w, r, asked, refuse("access_denied", "the person did not allow it").values())
	}
	access := events.Access(r.PostForm.Get("access"))
	if access != events.ReadOnly && (access != events.ReadWrite || !asked.MayWrite) {
		return problem(http.StatusBadRequest, "Choose one of the kinds of access that the page offers.")
	}
	if !s.consentPace.allow(visitor.Person.ID) {
		return errManyConnections
	}
	code, err := codes.issue(s.config.Ledger, consent{manage.NewID(), visitor.Person, access, visitor.Vouched, asked.Assistant, asked.Redirect, asked.Challenge})
	if err != nil {
		return err
	}
	return s.answer(w, r, asked, url.Values{"code": {code}})
}

func (r *refusal) values() url.Values {
	return url.Values{"error": {r.Code}, "error_description": {r.Description}}
}

// answer sends the browser back to the assistant.
func (s *Service) answer(w http.ResponseWriter, r *http.Request, asked ask, result url.Values) error {
	result.Set("iss", s.config.Origin.of(r))
	if asked.State != "" {
		result.Set("state", asked.State)
	}
	separator := "?"
	if strings.Contains(asked.Redirect, "?") {
		separator = "&"
	}
	return seeOther(w, asked.Redirect+separator+result.Encode())
}
