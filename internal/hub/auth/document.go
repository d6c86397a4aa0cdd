package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"sitehub/internal/rawjson"
)

// Limits on fetching a client ID metadata document.
const (
	maxDocumentBytes = 16 << 10
	documentTimeout  = 5 * time.Second
)

// isDocumentID reports whether a client id is the URL of the client's own metadata.
func isDocumentID(id string) bool {
	uri, err := parseRedirect(id)
	return err == nil && uri.Scheme == "https" && len(id) <= maxRedirectBytes && len(uri.Path) > 1 &&
		!slices.ContainsFunc(strings.Split(uri.Path, "/"), func(segment string) bool { return segment == "." || segment == ".." })
}

// A fetcher reads documents whose URLs strangers choose, so it connects to public addresses only.
type fetcher struct {
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// transport has no proxy, which would resolve names out of the guard's sight.
	transport *http.Transport
}

func newFetcher() *fetcher {
	f := &fetcher{resolve: net.DefaultResolver.LookupNetIP, dial: (&net.Dialer{Timeout: documentTimeout / 2}).DialContext}
	f.transport = &http.Transport{DialContext: f.dialPublic, DisableKeepAlives: true, TLSHandshakeTimeout: documentTimeout, MaxResponseHeaderBytes: 32 << 10}
	return f
}

var errNotPublic = errors.New("its host is not on the public internet")

// dialPublic dials the very addresses that it checked, so a name cannot change its meaning in between.
func (f *fetcher) dialPublic(ctx context.Context, network, address string) (conn net.Conn, err error) {
	host, port, _ := net.SplitHostPort(address)
	addresses, err := f.resolve(ctx, "ip", host)
	// One answer for both, so that nobody learns which names exist inside.
	if err != nil || len(addresses) == 0 || slices.ContainsFunc(addresses, isPrivate) {
		return nil, errNotPublic
	}
	for _, address := range addresses[:min(len(addresses), 4)] {
		if conn, err = f.dial(ctx, network, net.JoinHostPort(address.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	// special is what netip takes for global and is not: shared, reserved, testing and tunnelling ranges, and Azure's platform address.
	special = strings.Fields(`0.0.0.0/8 100.64.0.0/10 168.63.129.16/32 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15
		198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 2002::/16 3fff::/20`)
)

func isPrivate(address netip.Addr) bool {
	if address = address.Unmap(); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return !address.IsGlobalUnicast() || address.IsPrivate() || address.Is6() && !globalIPv6.Contains(address) ||
		slices.ContainsFunc(special, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}

// fetch returns the client whose id is the URL of its document.
func (f *fetcher) fetch(ctx context.Context, id string) (client, error) {
	body, err := f.get(ctx, id)
	if err != nil {
		return client{}, err
	}
	document, err := rawjson.Decode[struct {
		client
		ID          string   `json:"client_id"`
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}](body)
	switch {
	case err != nil:
		return client{}, errors.New("it is not a JSON object of client metadata")
	case document.ID != id:
		return client{}, errors.New("its client_id is not its own URL")
	case document.AuthMethod != "" && document.AuthMethod != publicClient && !slices.Contains(document.AuthMethods, publicClient):
		return client{}, errors.New("it does not offer the token_endpoint_auth_method none")
	}
	return document.client, document.checkRedirects()
}

// get follows no redirect: the consent page names the host that the document came from.
func (f *fetcher) get(ctx context.Context, id string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, documentTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := f.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its server answered with status %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	if len(body) > maxDocumentBytes {
		return nil, fmt.Errorf("it is past the limit of %d KiB", maxDocumentBytes>>10)
	}
	return body, cmp.Or(ctx.Err(), err)
}

// publisher is the host that a client's document came from, or "" for a client that registered itself.
func publisher(id string) string {
	if uri, err := url.Parse(id); err == nil {
		return uri.Hostname()
	}
	return ""
}
