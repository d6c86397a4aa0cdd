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
	// The first mapping that matches wins. Where there are none, that role is left to the hub's administrators.
	HubRoles, ConsoleRoles []Mapping
	// MaxAge is how long a sign-on holds, for browsers and for the assistants connected from them.
	MaxAge time.Duration
}

// Mapping gives the members of a group a role. The group * has everyone.
type Mapping struct{ Group, Role string }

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
	// Some providers keep their ID tokens small, and tell the rest only when asked.
	if provider.UserInfoEndpoint() != "" && (said["email"] == nil || p.mapsGroups() && said.get(p.GroupsClaim) == nil) {
		if said, err = withUserInfo(ctx, provider, token, id.Subject, said); err != nil {
			return testimony{}, fmt.Errorf("user info: %w", err)
		}
	}
	return p.testimony(id.Subject, said), nil
}

func (p *Provider) mapsGroups() bool { return len(p.HubRoles)+len(p.ConsoleRoles) > 0 }

func withUserInfo(ctx context.Context, provider *oidc.Provider, token *oauth2.Token, subject string, said claims) (claims, error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, err
	} else if info.Subject != subject {
		return nil, errors.New("it is about someone else")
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
