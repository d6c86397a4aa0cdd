// Package hubhttp is how Sitehub's programs reach a hub over HTTP.
package hubhttp

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"sitehub/internal/rawjson"
)

// Options say how far to trust the way to a hub.
type Options struct {
	CAFile       string `json:"caFile,omitzero"`
	InsecureHTTP bool   `json:"insecureHttp,omitzero"`
}

// Client reaches one hub.
type Client struct {
	URL   string // without a trailing slash
	Token string
	HTTP  *http.Client
}

// New checks a hub's URL and returns a client that honours HTTPS_PROXY.
func New(address string, options Options) (*Client, error) {
	address = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(address), "/"), "/mcp")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the hub's URL must look like https://hub.example.com, not %q", address)
	}
	if parsed.Scheme == "http" && !IsLoopback(parsed.Hostname()) && !options.InsecureHTTP {
		return nil, fmt.Errorf("%s is plain HTTP beyond this machine; use https://, or --insecure-http on a network that you trust", address)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.OnProxyConnectResponse = checkConnect
	if options.CAFile != "" {
		certificates, err := os.ReadFile(options.CAFile)
		if err != nil {
			return nil, err
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", options.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	// A redirect could carry an invitation or token somewhere else, or off TLS.
	stay := func(next *http.Request, _ []*http.Request) error {
		return fmt.Errorf("it redirects to %s://%s; give that as the hub's URL", next.URL.Scheme, next.URL.Host)
	}
	return &Client{URL: address, HTTP: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Transport returns a new transport that uses the same proxy and certificate authorities.
func (c *Client) Transport() *http.Transport { return c.HTTP.Transport.(*http.Transport).Clone() }

// IsLoopback reports whether host names this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Problem is the body of the API's errors.
type Problem struct {
	Message string `json:"error"`
	Status  int    `json:"-"`
	foreign bool   // something other than a hub answered
}

func (p *Problem) Error() string { return p.Message }

// unanswered is the failure of a request that no hub answered.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

// MayPass reports whether a request failed for anything but the hub's own refusal, so that a retry may succeed.
func MayPass(err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.foreign || problem.Status == http.StatusTooManyRequests || problem.Status >= http.StatusInternalServerError
	}
	_, ok := errors.AsType[unanswered](err)
	return ok
}

const (
	requestTimeout = 2 * time.Minute
	maxResponse    = 256 << 20
)

// Do sends a request to the hub's API, and returns the body of a success.
func (c *Client) Do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := c.Open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	whole, err := io.ReadAll(io.LimitReader(reply, maxResponse))
	if err != nil {
		return nil, unanswered{err}
	}
	return whole, nil
}

// Open is Do for an answer that takes as long as it needs, and is read as it comes.
func (c *Client) Open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, c.Unreachable(err)
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return nil, unanswered{err}
	}
	problem, _ := rawjson.Decode[Problem](reply)
	if problem.Status = response.StatusCode; problem.Message == "" {
		problem.Message = c.foreign(response)
		problem.foreign = true
	}
	return nil, &problem
}

// Unreachable words the failure of a request that got no response.
func (c *Client) Unreachable(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		err = fmt.Errorf("%w; if a private authority signed it, give its certificate with --ca-file", err)
	}
	return unanswered{fmt.Errorf("cannot reach the hub at %s: %w", c.URL, c.blameProxy(err))}
}

// Call is Do for a JSON answer.
func Call[Answer any](ctx context.Context, c *Client, method, path string, body []byte) (Answer, error) {
	var answer Answer
	reply, err := c.Do(ctx, method, path, body)
	if err == nil && rawjson.DecodeInto(reply, &answer) != nil {
		err = unanswered{fmt.Errorf("%s did not answer as a Sitehub hub does", c.URL)}
	}
	return answer, err
}
