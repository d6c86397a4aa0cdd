package rig

import (
	"io"
	"net/http"
)

// ProxyTransport is for an httputil.ReverseProxy. It reads no further than a request's length.
// The proxy's server closes the body once the answer begins, and a late read for its end would cut that answer short.
type ProxyTransport struct{ Next http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (t ProxyTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.ContentLength > 0 {
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(io.LimitReader(r.Body, r.ContentLength)) // the proxy closes it
	}
	return t.Next.RoundTrip(r)
}
