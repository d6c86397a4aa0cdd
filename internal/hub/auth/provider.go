package auth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// Provider is an OpenID Connect provider, and what its word counts for.
type Provider struct {
	Name                           string // for the sign-in button
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for beside openid. If nil: profile, email, and groups where the provider lists it.
	Scopes                 []string
	NameClaim, GroupsClaim string
	// TrustEmail takes an address as verified where the provider does not say.
	TrustEmail bool
	// Domains, if set, are the Google Workspace domains whose accounts may sign in.
	Domains []string
	// The first mapping that matches wins. Where there are none, that role is left to the hub's administrators.
	HubRoles, ConsoleRoles []Mapping
	// MaxAge is how long a sign-on holds, for browsers and for the assistants connected from them.
	MaxAge time.Duration
}

// Mapping gives the members of a group a role. The group * has everyone.
type Mapping struct{ Group, Role string }

const everyone = "*"

// A relyingParty is the hub as the provider's client.
type relyingParty struct {
	Provider
	callback string
	// discovered is filled at first use, so that a provider's outage does not keep the hub from starting.
	discovered atomic.Pointer[oidc.Provider]
}

var providerClient = &http.Client{Timeout: 15 * time.Second}

func (p *relyingParty) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := p.discovered.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, providerClient), p.Issuer); err != nil {
			return nil, nil, err
		}
		p.discovered.Store(provider)
	}
	var offers struct {
		Scopes []string `json:"scopes_supported"`
	}
	scopes, err := p.Scopes, provider.Claims(&offers)
	if scopes == nil {
		if scopes = []string{"profile", "email"}; slices.Contains(offers.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	return provider, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: p.callback,
		Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}, err
}

// A testimony is what the provider says of a person.
type testimony struct {
	events.Identity
	Name   string
	Email  string // only if verified
	Groups []string
	// GroupsWithheld says that the person has groups, which the hub needs and was not given.
	GroupsWithheld bool
	Domain         string // of a Google Workspace account
	// Unchecked is an address that user info should have spoken for, and failed to with UserInfoError.
	Unchecked     string
	UserInfoError error
}

// redeem exchanges the provider's code, and checks the ID token that comes back.
func (p *relyingParty) redeem(ctx context.Context, code string, trip trip) (testimony, error) {
	provider, config, err := p.discover(ctx)
	if err != nil {
		return testimony{}, err
	}
	ctx = oidc.ClientContext(ctx, providerClient)
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(trip.Verifier))
	if err != nil {
		return testimony{}, err
	}
	signed, _ := token.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, signed)
	if err != nil {
		return testimony{}, err
	} else if !equal(id.Nonce, trip.Nonce) || id.Subject == "" {
		return testimony{}, errors.New("the ID token has no subject, or is for another sign-in")
	}
	var said claims
	if err := id.Claims(&said); err != nil {
		return testimony{}, err
	}
	if p.lacksGroups(said) {
		said = said.over(p.groupsInAccessToken(ctx, provider, token.AccessToken, id.Subject))
	}
	if provider.UserInfoEndpoint() == "" || !p.lacksEmail(said) && !p.lacksGroups(said) {
		return p.testimony(id.Subject, said), nil
	}
	// Some providers keep their ID tokens small, and tell the rest only when asked.
	whole, err := withUserInfo(ctx, provider, token, id.Subject, said)
	if err != nil {
		return p.withoutUserInfo(id.Subject, said, fmt.Errorf("user info: %w", err))
	}
	return p.testimony(id.Subject, whole), nil
}

var errSomeoneElse = errors.New("it is about someone else")

// withoutUserInfo makes do with an ID token that lacks only email_verified, as Entra's
// do. Their user info is on another host, which a hub's firewall may never have opened.
func (p *Provider) withoutUserInfo(subject string, said claims, failure error) (testimony, error) {
	if said["email"] == nil || p.lacksGroups(said) || errors.Is(failure, errSomeoneElse) {
		return testimony{}, failure
	}
	t := p.testimony(subject, said)
	t.Unchecked, _ = rawjson.Text(said["email"])
	t.UserInfoError = failure
	return t, nil
}

func (p *Provider) lacksEmail(said claims) bool {
	return said["email"] == nil || said["email_verified"] == nil && !p.TrustEmail
}

func (p *Provider) lacksGroups(said claims) bool {
	return slices.ContainsFunc(p.mappings(), func(m Mapping) bool { return m.Group != everyone }) && said.get(p.GroupsClaim) == nil
}

func (p *Provider) mappings() []Mapping { return slices.Concat(p.HubRoles, p.ConsoleRoles) }

// AdmitsAnyGoogleAccount reports whether * is mapped at Google with no domain to narrow it.
func (p *Provider) AdmitsAnyGoogleAccount() bool {
	_, mapsEveryone := match(p.mappings(), nil)
	return p.Issuer == "https://accounts.google.com" && mapsEveryone && len(p.Domains) == 0
}

// groupsInAccessToken is for Keycloak, which by default lists roles nowhere else. It returns nothing
// unless the provider has signed the token for this person and this client. Most providers' tokens are opaque.
func (p *Provider) groupsInAccessToken(ctx context.Context, provider *oidc.Provider, accessToken, subject string) claims {
	var said claims
	token, err := provider.Verifier(&oidc.Config{SkipClientIDCheck: true}).Verify(ctx, accessToken)
	if err != nil || token.Subject != subject || token.Claims(&said) != nil {
		return nil
	}
	party, _ := rawjson.Text(said["azp"])
	groups := said.get(p.GroupsClaim)
	if party != p.ClientID || groups == nil {
		return nil
	}
	return claims{p.GroupsClaim: groups}
}

// checkTestimony refuses a sign-in before it can change anything.
func (p *Provider) checkTestimony(said testimony) error {
	inDomain := slices.ContainsFunc(p.Domains, func(domain string) bool { return sameAddress(domain, said.Domain) })
	switch {
	case len(p.Domains) > 0 && !inDomain:
		return problem(http.StatusForbidden, "This Hub takes only accounts of %s, and yours is not one.", strings.Join(p.Domains, ", "))
	case said.GroupsWithheld:
		return problem(http.StatusForbidden, "The provider left your groups out, as Microsoft Entra does for someone in more than 200. "+
			"Your roles are unchanged. Ask its administrator to send this Hub only the groups assigned to it, or app roles.")
	}
	return nil
}

func withUserInfo(ctx context.Context, provider *oidc.Provider, token *oauth2.Token, subject string, said claims) (claims, error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, err
	} else if info.Subject != subject {
		return nil, errSomeoneElse
	}
	more := claims{}
	err = info.Claims(&more)
	return said.over(more), err
}

// over lays c over others. Whether an address is verified is taken only from claims that give that address.
func (c claims) over(others claims) claims {
	all := claims{}
	maps.Copy(all, others)
	maps.Copy(all, c)
	delete(all, "email_verified")
	for _, source := range []claims{others, c} {
		if verified, says := source["email_verified"]; says && string(source["email"]) == string(all["email"]) {
			all["email_verified"] = verified
		}
	}
	return all
}

func (p *Provider) testimony(subject string, said claims) testimony {
	t := testimony{Identity: events.Identity{Issuer: p.Issuer, Subject: subject}}
	t.Name, _ = rawjson.Text(said.get(p.NameClaim))
	// Some providers send the boolean as a string.
	if verified := strings.Trim(string(said["email_verified"]), `"`); verified == "true" || verified == "" && p.TrustEmail {
		t.Email, _ = rawjson.Text(said["email"])
	}
	if group, single := rawjson.Text(said.get(p.GroupsClaim)); single {
		t.Groups = []string{group}
	} else {
		t.Groups, _ = rawjson.Decode[[]string](said.get(p.GroupsClaim)) // anything else is no groups
	}
	t.GroupsWithheld = p.lacksGroups(said) && said.pointsElsewhereFor(p.GroupsClaim)
	t.Domain, _ = rawjson.Text(said["hd"])
	return t
}

type claims map[string]rawjson.Value

// get takes a claim's name, or a path such as realm_access.roles.
func (c claims) get(name string) rawjson.Value {
	outer, inner, nested := strings.Cut(name, ".")
	if value, found := c[name]; found || !nested {
		return value
	}
	within, _ := rawjson.Decode[claims](c[outer])
	return within.get(inner)
}

// pointsElsewhereFor reports whether a claim is a distributed one (OpenID Connect Core, 5.6.2), or has Entra's own mark of that.
func (c claims) pointsElsewhereFor(name string) bool {
	return c.get("_claim_names."+name) != nil || name == "groups" && c["hasgroups"] != nil
}
