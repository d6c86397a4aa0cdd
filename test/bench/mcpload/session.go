package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
)

const initializeParams = `{"protocolVersion":"` + protocolVersion + `","capabilities":{},` +
	`"clientInfo":{"name":"mcpload","version":"1"}}`

// session is an initialized MCP client on a connection of its own.
type session struct {
	conn     conn
	stateful bool // the server issued an Mcp-Session-Id
	lastID   int
}

// openSession connects and performs the initialize handshake.
func openSession(endpoint *url.URL, token string) (*session, error) {
	s := &session{conn: conn{url: endpoint}}
	s.conn.addHeader("Content-Type", "application/json")
	s.conn.addHeader("Accept", "application/json, text/event-stream")
	if token != "" {
		s.conn.addHeader("Authorization", "Bearer "+token)
	}
	if err := s.initialize(); err != nil {
		s.close()
		return nil, fmt.Errorf("initialize: %w", err)
	}
	return s, nil
}

func (s *session) initialize() error {
	header, res, err := s.request("initialize", initializeParams)
	if err != nil {
		return err
	}
	if id := header.Get("Mcp-Session-Id"); id != "" {
		s.conn.addHeader("Mcp-Session-Id", id)
		s.stateful = true
	}
	s.conn.addHeader("MCP-Protocol-Version", cmp.Or(res.ProtocolVersion, protocolVersion))
	_, _, err = s.conn.do(http.MethodPost, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return err
}

// callTool calls a tool and checks that it succeeds with want in its content.
func (s *session) callTool(params, want string) error {
	_, res, err := s.request("tools/call", params)
	switch {
	case err != nil:
		return err
	case res.IsError:
		return fmt.Errorf("tool error: %.200s", res.Content)
	case !bytes.Contains(res.Content, []byte(want)):
		return fmt.Errorf("reply lacks %q: %.200s", want, res.Content)
	}
	return nil
}

func (s *session) request(method, params string) (http.Header, *result, error) {
	s.lastID++
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`, s.lastID, method, params)
	header, body, err := s.conn.do(http.MethodPost, message)
	if err != nil {
		return nil, nil, err
	}
	res, err := findResult(header.Get("Content-Type"), body, s.lastID)
	return header, res, err
}

// close ends the session, so that repeated runs do not pile up in the gateway.
func (s *session) close() {
	if s.stateful {
		_, _, _ = s.conn.do(http.MethodDelete, nil) // a server is free to refuse
	}
	s.conn.close()
}
