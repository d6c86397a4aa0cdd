// Package auth signs people in, and connects their assistants through OAuth.
//
// Any request may go to any node, so nothing here is remembered in memory but
// rate limits. Lasting facts are events of the credentials stream; links, codes
// and browser sign-ins are tickets in passing streams; the rest is signed and
// handed to the client. The node brings its ledger up to date before each request.
package auth

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"time"

	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hubhttp"
	"sitehub/internal/keyring"
)

// Options are what an operator chooses. The zero value has passwords and no single sign-on.
type Options struct {
	NoPasswords bool
	Provider    *Provider
	// AccessTokenLife is an hour if zero.
	AccessTokenLife time.Duration
	// RefreshGrace is how long a refresh may be repeated before that counts as reuse.
	RefreshGrace time.Duration
	// NoClientDocuments is for a hub that cannot reach the internet.
	NoClientDocuments bool
}

// Origin is where browsers and assistants reach the hub.
type Origin struct {
	URL string // without a trailing slash
	// AnyLoopback is set where requests come only for this machine, under any of its names.
	AnyLoopback bool
}

// of returns the hub's URL as the sender of a request spells it.
func (o Origin) of(r *http.Request) string {
	if o.AnyLoopback {
		return "http://" + r.Host
	}
	return o.URL
}

func (o Origin) secure() bool { return strings.HasPrefix(o.URL, "https:") }

// Config is what a Service works with.
type Config struct {
	Options
	Origin        Origin
	Ledger        *ledger.Ledger
	Keys          *keyring.Ring
	Admin         *admin.Admin
	ClientAddress func(*http.Request) string
	Logger        *slog.Logger
}

// Service is the sign-in pages, the guard in front of the console, and the OAuth server.
type Service struct {
	config   Config
	hasher   *hasher
	fetcher  *fetcher
	provider *relyingParty // nil without single sign-on

	signInPace, registerPace *pacer // by network
	fetchPace, consentPace   *pacer // by person
	discoverPace             *pacer // for everyone together
	refreshPace              *pacer // by connection
}

// New returns a Service.
func New(config Config) *Service {
	config.AccessTokenLife = cmp.Or(config.AccessTokenLife, time.Hour)
	s := &Service{
		config: config, hasher: newHasher(), fetcher: newFetcher(),
		signInPace: newPacer(time.Second, 60), registerPace: newPacer(time.Second, 60),
		fetchPace: newPacer(6*time.Second, 10), refreshPace: newPacer(10*time.Second, 30),
		consentPace: newPacer(5*time.Minute, 60), discoverPace: newPacer(5*time.Second, 10),
	}
	if config.Provider != nil {
		s.provider = &relyingParty{Provider: *config.Provider, callback: config.Origin.URL + callbackPath}
	}
	return s
}

// The paths that other pages point to.
const (
	// SignOutPath takes a POST.
	SignOutPath = "/signout"

	consolePath  = "/console/"
	signInPath   = "/signin"
	linkPath     = "/signin/link"
	passwordPath = "/signin/password"
	ssoPath      = "/signin/sso"
	callbackPath = "/signin/sso/callback"

	changePasswordPath = "/signin/change-password"
)

// Routes returns the handlers by their ServeMux pattern.
func (s *Service) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET " + signInPath:          s.page(s.showSignIn),
		"POST " + signInPath:         s.page(s.signInWithPassword),
		"POST " + SignOutPath:        s.page(s.signOut),
		"GET " + linkPath:            s.page(s.showSignInLink),
		"POST " + linkPath:           s.page(s.signInWithLink),
		"GET " + passwordPath:        s.page(s.showSetPassword),
		"POST " + passwordPath:       s.page(s.setPassword),
		"GET " + changePasswordPath:  s.page(s.signedIn(s.showChangePassword)),
		"POST " + changePasswordPath: s.page(s.changePassword),
		"GET " + ssoPath:             s.page(s.leaveForProvider),
		"GET " + callbackPath:        s.page(s.returnFromProvider),
		"GET /signin/style.css":      asset("style.css"),
		"GET /signin/clicks.js":      asset("clicks.js"),
		"GET /signin/icon.svg":       asset("icon.svg"),
	}
	maps.Copy(routes, s.oauthRoutes())
	maps.Copy(routes, s.apiRoutes())
	return routes
}

// problem is an error that may be shown to whoever asked.
func problem(status int, format string, args ...any) error {
	return &hubhttp.Problem{Status: status, Message: fmt.Sprintf(format, args...)}
}
