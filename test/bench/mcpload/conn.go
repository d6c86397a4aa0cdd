package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const requestTimeout = 10 * time.Second

// conn is one keep-alive HTTP/1.1 connection. It is used in place of
// http.Client because the load generator shares its cores with the gateway,
// and http.Client's extra goroutines would take more of them.
type conn struct {
	url     *url.URL
	headers []byte // "Name: value\r\n" lines sent with every request
	socket  net.Conn
	reader  *bufio.Reader
	scratch []byte
}

func (c *conn) addHeader(name, value string) {
	c.headers = fmt.Appendf(c.headers, "%s: %s\r\n", name, value)
}

// do sends one request, dialing first if need be, and returns the headers and
// whole body of the response. A status other than 2xx is an error.
func (c *conn) do(method string, body []byte) (http.Header, []byte, error) {
	resp, err := c.roundTrip(method, body)
	if err != nil {
		c.close()
		return nil, nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil || resp.Close {
		c.close()
	}
	if err != nil {
		return nil, nil, err
	}
	if resp.StatusCode/100 != 2 {
		return nil, nil, fmt.Errorf("HTTP %s: %.200s", resp.Status, reply)
	}
	return resp.Header, reply, nil
}

func (c *conn) roundTrip(method string, body []byte) (*http.Response, error) {
	if c.socket == nil {
		address := net.JoinHostPort(c.url.Hostname(), cmp.Or(c.url.Port(), "80"))
		socket, err := net.DialTimeout("tcp", address, requestTimeout)
		if err != nil {
			return nil, err
		}
		c.socket = socket
		c.reader = bufio.NewReader(socket)
	}
	if err := c.socket.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return nil, err
	}
	c.scratch = fmt.Appendf(c.scratch[:0], "%s %s HTTP/1.1\r\nHost: %s\r\n%sContent-Length: %d\r\n\r\n%s",
		method, c.url.RequestURI(), c.url.Host, c.headers, len(body), body)
	if _, err := c.socket.Write(c.scratch); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.reader, nil)
}

func (c *conn) close() {
	if c.socket != nil {
		_ = c.socket.Close()
		c.socket = nil
	}
}
