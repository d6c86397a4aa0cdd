package mcpclient

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const maxRedirects = 5

// do sends a request, and sends it again where a redirect within its origin
// points. Its credentials go nowhere else. Only 307 and 308 promise that the
// server has not acted, so 301 and 302 are followed for harmless requests alone.
func do(client *http.Client, request *http.Request, harmless bool) (*http.Response, error) {
	for range maxRedirects + 1 {
		reply, err := client.Do(request)
		if err != nil || reply.StatusCode/100 != 3 {
			return reply, err
		}
		drain(reply.Body)
		status := reply.StatusCode
		target, err := reply.Location()
		if err != nil {
			return nil, &StatusError{Status: status}
		}
		untouched := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
		moved := status == http.StatusMovedPermanently || status == http.StatusFound
		switch {
		case !untouched && !harmless:
			return nil, fmt.Errorf("the server answered with a redirect (HTTP %d) to %s, and a call is not sent twice", status, shown(target))
		case !sameOrigin(request.URL, target):
			const message = "%w: it redirects to %s, which is another origin; if that is the server, make it the url in site.yaml"
			return nil, fmt.Errorf(message, ErrUnsent, shown(target))
		case !untouched && !moved:
			return nil, fmt.Errorf("the server answered with a redirect (HTTP %d) to %s", status, shown(target))
		}
		request, err = redirected(request, target)
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: it redirects more than %d times in a row", ErrUnsent, maxRedirects)
}

func redirected(request *http.Request, target *url.URL) (next *http.Request, err error) {
	next = request.Clone(request.Context())
	target.User = request.URL.User
	next.URL = target
	if request.GetBody != nil {
		next.Body, err = request.GetBody()
	}
	return next, err
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

var longSegment = regexp.MustCompile(`[^/]{20,}`)

// shown leaves out the parts of a URL where servers put secrets, because the hub is told of a server's problem.
func shown(u *url.URL) string {
	return u.Scheme + "://" + u.Host + longSegment.ReplaceAllString(u.EscapedPath(), "…")
}
