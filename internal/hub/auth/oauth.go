package auth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sitehub/events"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
)

// The OAuth server's paths.
const (
	resourcePath         = hubhttp.MCPPath
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	serverMetadataPath   = "/.well-known/oauth-authorization-server"
	registerPath         = "/oauth/register"
	authorizePath        = "/oauth/authorize"
	tokenPath            = "/oauth/token"
	revokePath           = "/oauth/revoke"
)

const scopeRead, scopeWrite = "mcp:read", "mcp:write"

func scopeOf(access events.Access) string {
	if access == events.ReadWrite {
		return scopeRead + " " + scopeWrite
	}
	return scopeRead
}

func (s *Service) oauthRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + resourceMetadataPath:                    endpoint(s, http.StatusOK, s.describeResource),
		"GET " + resourceMetadataPath + "/{spelling...}": endpoint(s, http.StatusOK, s.describeResource),
		"GET " + serverMetadataPath:                      endpoint(s, http.StatusOK, s.describeServer),
		"POST " + registerPath:                           endpoint(s, http.StatusCreated, s.register),
		"GET " + authorizePath:                           s.page(s.signedIn(s.askConsent)),
		"POST " + authorizePath:                          s.page(s.signedIn(s.takeConsent)),
		"POST " + tokenPath:                              endpoint(s, http.StatusOK, s.token),
		"POST " + revokePath:                             endpoint(s, http.StatusOK, s.revoke),
		"OPTIONS /oauth/{endpoint}":                      http.HandlerFunc(preflight),
		"OPTIONS /.well-known/{document...}":             http.HandlerFunc(preflight),
	}
}

// Challenge is what a 401 from /mcp adds to its WWW-Authenticate header. An assistant finds all else from it.
func (o Origin) Challenge(r *http.Request) string {
	return fmt.Sprintf(", resource_metadata=%q, scope=%q", o.of(r)+resourceMetadataPath+r.URL.EscapedPath(), scopeOf(events.ReadWrite))
}

// resourceMetadata is RFC 9728's document.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Name          string   `json:"resource_name"`
	Servers       []string `json:"authorization_servers"`
	Scopes        []string `json:"scopes_supported"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

// describeResource names the resource as the client spells it, because a client refuses any other.
func (s *Service) describeResource(r *http.Request) (resourceMetadata, error) {
	hub := s.config.Origin.of(r)
	spelling := strings.TrimPrefix(r.URL.Path, resourceMetadataPath)
	if !hubhttp.MeansMCP(spelling) {
		return resourceMetadata{}, &refusal{"invalid_target", "this server's MCP URL is " + hub + resourcePath, http.StatusNotFound}
	}
	resource := hub + (&url.URL{Path: cmp.Or(spelling, resourcePath)}).EscapedPath()
	return resourceMetadata{resource, "Sitehub", []string{hub}, []string{scopeRead, scopeWrite}, []string{"header"}}, nil
}

// serverMetadata is RFC 8414's document. The SDK's type would add an empty jwks_uri, which strict clients reject.
type serverMetadata struct {
	Issuer            string   `json:"issuer"`
	Authorize         string   `json:"authorization_endpoint"`
	Token             string   `json:"token_endpoint"`
	Register          string   `json:"registration_endpoint"`
	Revoke            string   `json:"revocation_endpoint"`
	Scopes            []string `json:"scopes_supported"`
	ResponseTypes     []string `json:"response_types_supported"`
	ResponseModes     []string `json:"response_modes_supported"`
	GrantTypes        []string `json:"grant_types_supported"`
	ChallengeMethods  []string `json:"code_challenge_methods_supported"`
	TokenAuthMethods  []string `json:"token_endpoint_auth_methods_supported"`
	RevokeAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	ClientDocuments   bool     `json:"client_id_metadata_document_supported"`
	NamesIssuer       bool     `json:"authorization_response_iss_parameter_supported"`
}

const publicClient = "none"

var (
	grantTypes  = []string{"authorization_code", "refresh_token"}
	authMethods = []string{publicClient, "client_secret_post", "client_secret_basic"}
)

func (s *Service) describeServer(r *http.Request) (serverMetadata, error) {
	hub := s.config.Origin.of(r)
	return serverMetadata{
		Issuer: hub, Authorize: hub + authorizePath, Token: hub + tokenPath, Register: hub + registerPath, Revoke: hub + revokePath,
		Scopes: []string{scopeRead, scopeWrite}, ResponseTypes: []string{"code"}, ResponseModes: []string{"query"}, GrantTypes: grantTypes,
		ChallengeMethods: []string{"S256"}, TokenAuthMethods: authMethods, RevokeAuthMethods: authMethods,
		ClientDocuments: !s.config.NoClientDocuments, NamesIssuer: true,
	}, nil
}

// audience is the one resource that tokens are issued for.
func (s *Service) audience() string { return s.config.Origin.URL + resourcePath }

// checkResource lets a client that names no resource through: its token is bound to /mcp all the same.
func (s *Service) checkResource(r *http.Request) *refusal {
	hub := s.config.Origin.of(r)
	for _, resource := range r.Form["resource"] {
		if resource != "" && !isMCPOf(hub, resource) && !isMCPOf(s.config.Origin.URL, resource) {
			return refuse("invalid_target", "this server issues tokens only for "+hub+resourcePath)
		}
	}
	return nil
}

// isMCPOf reports whether a resource is some spelling of a hub's MCP URL.
func isMCPOf(hub, resource string) bool {
	parsed, err := url.Parse(resource)
	return err == nil && strings.EqualFold(parsed.Scheme+"://"+parsed.Host, hub) && parsed.Fragment == "" && hubhttp.MeansMCP(parsed.Path)
}

// A refusal is an OAuth error response.
type refusal struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
	status      int
}

func (r *refusal) Error() string { return r.Description }

func refuse(code, description string) *refusal {
	return &refusal{code, description, http.StatusBadRequest}
}

var errSlowDown = &refusal{"temporarily_unavailable", "too many requests; try again in a minute", http.StatusTooManyRequests}

// endpoint serves JSON to programs. It reads no cookie, so any web page may call it.
func endpoint[Answer any](s *Service, status int, answer func(*http.Request) (Answer, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		SetHeaders(w.Header())
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After, WWW-Authenticate")
		w.Header().Set("Content-Type", "application/json")
		limitBody(w, r)
		result, err := answer(r)
		if err == nil {
			w.WriteHeader(status)
			_, _ = w.Write(rawjson.Encode(result)) // there is nobody left to tell
			return
		}
		failure, expected := errors.AsType[*refusal](err)
		if !expected { // never invalid_grant, at which a client throws its tokens away
			failure = &refusal{"temporarily_unavailable", s.explain(err).Message, http.StatusServiceUnavailable}
		}
		switch failure.status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", `Basic realm="sitehub"`)
		case http.StatusTooManyRequests:
			w.Header().Set("Retry-After", "60")
		}
		w.WriteHeader(failure.status)
		_, _ = w.Write(rawjson.Encode(failure))
	})
}

func preflight(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Mcp-Protocol-Version, *") // * leaves out Authorization
	w.WriteHeader(http.StatusNoContent)
}
