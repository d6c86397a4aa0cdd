package node

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"sitehub/internal/audit"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hubhttp"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// routeTable returns every handler by its ServeMux pattern.
func (n *Node) routeTable() (map[string]http.Handler, error) {
	table, err := n.signInRoutes()
	if err != nil {
		return nil, err
	}
	maps.Copy(table, n.consoleRoutes())
	maps.Copy(table, n.Admin.JobAndToolRoutes())
	maps.Copy(table, n.Admin.RolloutRoutes())
	maps.Copy(table, n.Admin.ApprovalRoutes())
	maps.Copy(table, n.telemetryRoutes())
	maps.Copy(table, n.Admin.WebhookRoutes())
	maps.Copy(table, n.Admin.PruneRoutes())
	maps.Copy(table, n.Admin.Routes())
	maps.Copy(table, map[string]http.Handler{
		hubhttp.MCPPath:         n.forAllowedOrigins(n.endpoint),
		"GET " + tunnel.Path:    n.tunnels(),
		"GET " + audit.FeedPath: n.Admin.Feed(n.draining),
		"GET /healthz":          http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }),
		"GET /readyz":           http.HandlerFunc(n.serveReady),
	})
	return table, nil
}

func (n *Node) routes() (http.Handler, error) {
	table, err := n.routeTable()
	mux := http.NewServeMux()
	for pattern, handler := range table {
		mux.Handle(pattern, hubhttp.DropStalledReaders(handler))
	}
	mcp := hubhttp.DropStalledReaders(table[hubhttp.MCPPath])
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n.LocalOnly && !hubhttp.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "this hub answers only for localhost; start it with --public-url to serve another name", http.StatusForbidden)
			return
		}
		forMCP := isForMCP(r)
		if !diagnoses(r.URL.Path) && n.ledger.Refresh() != nil && !forMCP { // which says it in JSON-RPC
			admin.Respond(n.Admin, w, struct{}{}, &hubhttp.Problem{Status: http.StatusServiceUnavailable, Message: "this hub node cannot read its event log"})
			return
		}
		if forMCP && r.URL.Path != hubhttp.MCPPath { // No redirect: clients drop the token or the body at one.
			mcp.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	}), err
}

// diagnoses reports whether a path has to answer while the store is down.
func diagnoses(path string) bool {
	return path == "/healthz" || path == "/metrics" || strings.HasPrefix(path, "/debug/")
}

// notReady returns why the node should get no requests, or "".
func (n *Node) notReady() string {
	if n.draining.Err() != nil {
		return "the node is stopping"
	}
	if n.ledger.Ready() != nil {
		return "the node cannot read its event log"
	}
	if n.isLost() {
		return "the node is starting anew"
	}
	if n.keysBehind() {
		return "the working keys have been replaced; copy the new working.json to this node's key folder"
	}
	if ledger.Get(n.ledger, func(s *projections.State) error { return s.Unknown }) != nil {
		return "the event log has events from a later release"
	}
	return ""
}

func (n *Node) serveReady(w http.ResponseWriter, _ *http.Request) {
	if reason := n.notReady(); reason != "" {
		http.Error(w, reason, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

// clientAddress trusts only the last hop of X-Forwarded-For: the one that the proxy added.
func (n *Node) clientAddress(r *http.Request) string {
	if hops := strings.Join(r.Header.Values("X-Forwarded-For"), ","); n.BehindProxy {
		if address := net.ParseIP(strings.TrimSpace(hops[strings.LastIndexByte(hops, ',')+1:])); address != nil {
			return address.String()
		}
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}
