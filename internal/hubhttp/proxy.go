package hubhttp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// A proxy is named by its host and port alone, because its URL can hold a password.

// checkConnect words a proxy's refusal of CONNECT, of which net/http would keep only the status text.
func checkConnect(_ context.Context, proxy *url.URL, request *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		return nil
	}
	return proxyRefusal(proxy, "CONNECT to "+request.Host, response.StatusCode)
}

func proxyRefusal(proxy *url.URL, what string, status int) error {
	remedy := "ask whoever runs it to allow that, or name the host in NO_PROXY if it can be reached without the proxy"
	switch {
	case status == http.StatusProxyAuthRequired && proxy.User == nil:
		remedy = "put a user and password in its URL, as in HTTPS_PROXY=http://USER:PASSWORD@" + proxy.Host
	case status == http.StatusProxyAuthRequired:
		remedy = "check the user and password in its URL; it must take Basic authentication"
	case status >= http.StatusInternalServerError:
		remedy = "it cannot reach that host itself, so check the host's name and that it is up"
	}
	return fmt.Errorf("the proxy %s answered %s with HTTP %d %s; %s", proxy.Host, what, status, http.StatusText(status), remedy)
}

// proxy returns the proxy on the way to the hub, or nil.
func (c *Client) proxy() *url.URL {
	request, err := http.NewRequest(http.MethodGet, c.URL, nil)
	if err != nil {
		return nil
	}
	proxy, _ := http.ProxyFromEnvironment(request) // a request has already failed of a malformed one
	return proxy
}

// readingProxy returns the proxy if it handles the requests themselves, as it does with plain HTTP.
func (c *Client) readingProxy(response *http.Response) *url.URL {
	if response.TLS != nil {
		return nil
	}
	return c.proxy()
}

// blameProxy names the proxy in a failure to connect to it.
func (c *Client) blameProxy(err error) error {
	failed, isNetwork := errors.AsType[*net.OpError](err)
	proxy := c.proxy()
	if !isNetwork || failed.Op != "proxyconnect" || proxy == nil {
		return err
	}
	return fmt.Errorf("the proxy %s cannot be reached: %w; check HTTPS_PROXY and HTTP_PROXY", proxy.Host, failed.Err)
}

// foreign words a response that is not the hub's.
func (c *Client) foreign(response *http.Response) string {
	proxy := c.readingProxy(response)
	status := response.StatusCode
	if proxy != nil && (status == http.StatusForbidden || status == http.StatusProxyAuthRequired || status >= http.StatusBadGateway) {
		return proxyRefusal(proxy, "a request for "+c.URL, status).Error()
	}
	return fmt.Sprintf("%s answered HTTP %s; is it a Sitehub hub?", c.URL, response.Status)
}

// NotUpgraded words the failure to open a WebSocket. The response is nil if none came.
func (c *Client) NotUpgraded(response *http.Response, err error) error {
	if response == nil {
		return c.Unreachable(err)
	}
	const dropped = "dropped the Upgrade header that opens the tunnel"
	proxy := c.readingProxy(response)
	switch status := response.StatusCode; {
	case status == http.StatusUpgradeRequired && proxy != nil:
		const remedy = "give the hub an https:// URL, which a proxy passes on unread, or have the proxy allow WebSockets"
		err = fmt.Errorf("the proxy %s %s; %s", proxy.Host, dropped, remedy)
	case status == http.StatusUpgradeRequired:
		const remedy = "have it pass the headers Upgrade and Connection on, or exempt the hub from TLS inspection"
		err = fmt.Errorf("%s %s; %s", c.intermediary(response), dropped, remedy)
	case status == http.StatusServiceUnavailable && proxy == nil:
		err = errors.New("it answered HTTP 503, and takes no tunnels at the moment")
	case status != http.StatusSwitchingProtocols:
		err = errors.New(c.foreign(response))
	}
	return c.Unreachable(err)
}

// intermediary names whatever read a request that was meant for the hub, as well as can be told.
func (c *Client) intermediary(response *http.Response) string {
	if via := response.Header.Get("Via"); via != "" {
		return fmt.Sprintf("the proxy %.100q", via)
	}
	if proxy := c.proxy(); proxy != nil {
		return "the proxy " + proxy.Host + ", or one in front of the hub,"
	}
	return "a proxy or load balancer in front of the hub"
}
