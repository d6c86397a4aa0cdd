package main

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/auth"
	"sitehub/internal/hub/node"
	"sitehub/internal/hubhttp"
	"sitehub/internal/when"
)

type signInFlags struct {
	NoPasswords       bool          `group:"Sign-in" help:"Leave only single sign-on and one-time links."`
	AccessTokenLife   when.Duration `group:"Sign-in" default:"1h" help:"How long an assistant's access token works before it is refreshed."`
	RefreshGrace      time.Duration `group:"Sign-in" placeholder:"DURATION" help:"How long an assistant may repeat a refresh without being disconnected; a minute at most."`
	NoClientDocuments bool          `group:"Sign-in" help:"Have assistants register rather than fetch their descriptions, for a hub that cannot reach the internet."`
	OIDC              providerFlags `group:"Sign-in" embed:"" prefix:"oidc-"`
}

type providerFlags struct {
	Issuer           string        `placeholder:"URL" help:"The OpenID Connect provider for single sign-on. Its redirect URI is PUBLIC-URL/signin/sso/callback."`
	ClientID         string        `name:"client-id" placeholder:"ID" help:"The hub's client id there."`
	ClientSecret     string        `xor:"oidc-secret" placeholder:"SECRET" help:"Its client secret; best given through the environment."`
	ClientSecretFile string        `xor:"oidc-secret" type:"path" placeholder:"FILE" help:"A file that holds the client secret."`
	Name             string        `default:"single sign-on" help:"What the sign-in button calls the provider."`
	Role             []string      `sep:";" placeholder:"GROUP=ROLE" help:"Give a group's members a Hub role. Repeat it; the first match wins, and * is everyone."`
	Console          []string      `sep:";" placeholder:"GROUP=ROLE" help:"The same for the console roles administrator, operator and auditor."`
	MaxAge           when.Duration `default:"24h" help:"How long before the provider is asked again, for browsers and assistants."`
	Scopes           []string      `placeholder:"SCOPE" help:"Scopes to ask for beside openid. By default profile, email and, if offered, groups."`
	NameClaim        string        `default:"preferred_username" help:"The claim that names a new person."`
	GroupsClaim      string        `default:"groups" help:"The claim that lists groups; a dot goes into an object."`
	Domain           []string      `placeholder:"DOMAIN" help:"With Google, take only the accounts of this Workspace domain (the claim hd). Repeatable."`
	TrustEmail       bool          `help:"Take email addresses as verified when the provider does not say."`
}

func (f signInFlags) signIn() (node.SignIn, error) {
	options := node.SignIn{
		NoPasswords: f.NoPasswords, AccessTokenLife: time.Duration(f.AccessTokenLife), RefreshGrace: f.RefreshGrace, NoClientDocuments: f.NoClientDocuments,
	}
	var err error
	switch {
	case options.AccessTokenLife == 0 || options.AccessTokenLife > 24*time.Hour:
		err = cli.UsageError("--access-token-life must be 1s to 24h")
	case f.RefreshGrace < 0 || f.RefreshGrace > time.Minute:
		err = cli.UsageError("--refresh-grace must be 0s to 1m")
	case f.OIDC.Issuer != "":
		options.Provider, err = f.OIDC.provider()
	case f.NoPasswords || f.OIDC.ClientID != "" || len(f.OIDC.Role)+len(f.OIDC.Console)+len(f.OIDC.Domain) > 0:
		err = cli.UsageError("--no-passwords and the --oidc flags need --oidc-issuer")
	}
	return options, err
}

func (f providerFlags) provider() (*auth.Provider, error) {
	issuer, err := url.Parse(f.Issuer)
	switch {
	case err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || !hubhttp.IsLoopback(issuer.Hostname())):
		return nil, cli.UsageError("--oidc-issuer must be an https URL, or an http one on this machine")
	case f.ClientID == "":
		return nil, cli.UsageError("--oidc-issuer needs --oidc-client-id")
	case slices.ContainsFunc(f.Domain, func(domain string) bool { return domain == "" || strings.ContainsAny(domain, "@*/ ") }):
		return nil, cli.UsageError("--oidc-domain takes a domain such as example.com")
	case f.MaxAge == 0:
		return nil, cli.UsageError("--oidc-max-age cannot be never: people who have left would keep their access")
	}
	provider := &auth.Provider{
		Name: f.Name, Issuer: f.Issuer, ClientID: f.ClientID, ClientSecret: f.ClientSecret, Scopes: f.Scopes,
		NameClaim: f.NameClaim, GroupsClaim: f.GroupsClaim, TrustEmail: f.TrustEmail, Domains: f.Domain, MaxAge: time.Duration(f.MaxAge),
	}
	if f.ClientSecretFile != "" {
		provider.ClientSecret, err = cli.ReadSecret(f.ClientSecretFile)
		if err != nil {
			return nil, fmt.Errorf("--oidc-client-secret-file: %w", err)
		}
	}
	if provider.HubRoles, err = mappings("--oidc-role", f.Role); err != nil {
		return nil, err
	}
	provider.ConsoleRoles, err = mappings("--oidc-console", f.Console)
	for _, mapping := range provider.ConsoleRoles {
		if !slices.Contains([]events.ConsoleRole{events.Administrator, events.Operator, events.Auditor}, events.ConsoleRole(strings.ToLower(mapping.Role))) {
			return nil, cli.UsageError(fmt.Sprintf("--oidc-console gives administrator, operator or auditor, not %q", mapping.Role))
		}
	}
	return provider, err
}

// mappings cuts at the last equals sign, since directories name groups like cn=ops,dc=example.
func mappings(flag string, entries []string) (all []auth.Mapping, err error) {
	for _, entry := range entries {
		cut := strings.LastIndexByte(entry, '=')
		mapping := auth.Mapping{Group: strings.TrimSpace(entry[:max(cut, 0)]), Role: strings.TrimSpace(entry[cut+1:])}
		if mapping.Group == "" || mapping.Role == "" {
			return nil, cli.UsageError(fmt.Sprintf("%s takes GROUP=ROLE, not %q", flag, entry))
		}
		all = append(all, mapping)
	}
	return all, nil
}
