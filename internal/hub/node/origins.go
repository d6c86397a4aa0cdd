package node

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// assistantOrigins are those of hosted assistants and editors. Some send theirs from their servers too.
var assistantOrigins = []string{
	"https://claude.ai", "https://claude.com", "https://chatgpt.com", "https://chat.openai.com",
	"https://vscode.dev", "https://insiders.vscode.dev", "https://github.dev",
}

// forAllowedOrigins lets the pages of some origins call a handler, and refuses all others. The handler
// must read no cookie: the answers allow no credentials but the token that a page sends itself.
func (n *Node) forAllowedOrigins(next http.Handler) http.Handler {
	logging := &rate.Sometimes{First: 10, Interval: 10 * time.Second} // anyone can cause the line
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Origin")
		origin := r.Header.Get("Origin")
		if origin == "" {
			next.ServeHTTP(w, r)
			return
		}
		if !n.allowsOrigin(origin) {
			origin = rawjson.Prefix(origin, 200)
			logging.Do(func() {
				n.Logger.Warn("a request from another origin was refused; --allow-origin allows one", "origin", origin, "address", n.clientAddress(r))
			})
			http.Error(w, "requests from "+origin+" are refused; to allow them, start the hub with --allow-origin", http.StatusForbidden)
			return
		}

		w.Header().Set("Access-Control-Allow-Origin", origin)
		if r.Method != http.MethodOptions {
			w.Header().Set("Access-Control-Expose-Headers", mcpwire.HeaderSession+", "+mcpwire.HeaderVersion+", WWW-Authenticate")
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		w.Header().Set("Access-Control-Allow-Headers", strings.Join(r.Header.Values("Access-Control-Request-Headers"), ", "))
		w.Header().Set("Access-Control-Max-Age", "7200")
		w.WriteHeader(http.StatusNoContent)
	})
}

func (n *Node) allowsOrigin(origin string) bool {
	origin = strings.ToLower(origin)
	if strings.EqualFold(origin, n.URL) || slices.Contains(assistantOrigins, origin) || slices.Contains(n.AllowOrigins, origin) {
		return true
	}
	from, err := url.Parse(origin)
	return err == nil && n.LocalOnly && hubhttp.IsLoopback(from.Hostname())
}

// isForMCP reports whether a request is an assistant's. At the hub's root, a browser's goes to the console.
func isForMCP(r *http.Request) bool {
	if r.URL.Path == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		return strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	}
	return hubhttp.MeansMCP(r.URL.Path)
}
