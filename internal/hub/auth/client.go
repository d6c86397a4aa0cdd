package auth

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
)

// client is what an assistant says of itself, in a registration or a client ID metadata document.
type client struct {
	Name       string   `json:"client_name,omitzero"`
	Redirects  []string `json:"redirect_uris"`
	AuthMethod string   `json:"token_endpoint_auth_method,omitzero"`
}

// Limits on a client.
const (
	maxRedirects     = 10
	maxRedirectBytes = 2048 // of all together
	maxNameBytes     = 80
)

// displayName is the client's name without the characters that could disguise it or the text around it.
func (c client) displayName() string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, c.Name)
	return cmp.Or(rawjson.Prefix(strings.Join(strings.Fields(name), " "), maxNameBytes), "An unnamed assistant")
}

func (c client) checkRedirects() error {
	if len(c.Redirects) == 0 || len(c.Redirects) > maxRedirects || len(strings.Join(c.Redirects, "")) > maxRedirectBytes {
		return fmt.Errorf("redirect_uris must list 1 to %d URIs, of %d bytes in all at most", maxRedirects, maxRedirectBytes)
	}
	for _, redirect := range c.Redirects {
		if _, err := parseRedirect(redirect); err != nil {
			return fmt.Errorf("the redirect URI %.100s %w", redirect, err)
		}
	}
	return nil
}

// notApps are schemes that a browser handles itself.
var notApps = []string{"about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "view-source", "ws", "wss"}

// parseRedirect accepts the three kinds of RFC 8252: HTTPS, loopback and an app's own scheme.
func parseRedirect(text string) (*url.URL, error) {
	uri, err := url.Parse(text)
	switch {
	// Browsers and url.Parse disagree about backslashes, and letters beyond ASCII can pass for others.
	case err != nil || uri.Scheme == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\"<>`, r) }):
		return nil, errors.New("is not an absolute URI")
	case uri.User != nil || strings.Contains(text, "#"):
		return nil, errors.New("has a user name or a fragment")
	case slices.Contains(notApps, uri.Scheme), uri.Scheme == "http" && !isLoopback(uri),
		uri.Scheme == "https" && (uri.Hostname() == "" || strings.ContainsFunc(uri.Host, func(r rune) bool { return r > '~' })):
		return nil, errors.New("must use https, http on a loopback address, or an app's own scheme")
	}
	return uri, nil
}

func isLoopback(uri *url.URL) bool { return uri.Scheme == "http" && hubhttp.IsLoopback(uri.Hostname()) }

// redirect returns where to answer a request that names a redirect URI, or
// nil if the client has no such URI. On loopback any port will do: a program
// does not know which it will get.
func (c client) redirect(named string) *url.URL {
	if named == "" && len(c.Redirects) == 1 {
		named = c.Redirects[0]
	}
	uri, err := parseRedirect(named)
	if err != nil {
		return nil
	}
	for _, text := range c.Redirects {
		own, err := parseRedirect(text)
		if text == named || err == nil && isLoopback(own) && withoutPort(*own) == withoutPort(*uri) {
			return uri
		}
	}
	return nil
}

func withoutPort(uri url.URL) string {
	uri.Host, uri.Path = uri.Hostname(), cmp.Or(uri.Path, "/")
	return uri.String()
}
