package node

import (
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

// The kinds of caller. A session is a browser's, and a token an admin token, unless it is the assistant's.
const (
	stranger         = "stranger"
	assistant        = "an administrator's token for /mcp"
	memberSession    = "session without a console role"
	auditorSession   = "auditor's session"
	operatorSession  = "operator's session"
	adminSession     = "administrator's session"
	disabledSession  = "disabled administrator's session"
	foreignPage      = "another origin's page in an administrator's browser"
	demotedToken     = "token of someone whose console role was taken away"
	auditorToken     = "auditor's token"
	operatorToken    = "operator's token"
	adminToken       = "administrator's token"
	revokedToken     = "administrator's revoked token"
	disabledToken    = "disabled administrator's token"
	routesTestOrigin = "http://127.0.0.1:8080"
)

// routesByCallers lists every route of the hub under those who may use it. The first group is open to anyone.
var routesByCallers = []struct{ callers, routes []string }{
	{nil, []string{
		"GET /{$}", "GET /healthz", "GET /readyz", "GET /console/assets/{file}", "GET /tunnel", "POST /api/v1/join",
		"POST /api/v1/key-change",
		"GET /signin", "POST /signin", "GET /signin/link", "GET /signin/password", "POST /signin/password",
		"POST /signin/link", "POST /signin/change-password", "GET /signin/clicks.js",
		"GET /signin/sso", "GET /signin/sso/callback", "GET /signin/style.css", "GET /signin/icon.svg", "POST /signout",
		"GET /.well-known/oauth-protected-resource", "GET /.well-known/oauth-protected-resource/{spelling...}", "GET /.well-known/oauth-authorization-server",
		"POST /oauth/register", "POST /oauth/token", "POST /oauth/revoke", "OPTIONS /oauth/{endpoint}", "OPTIONS /.well-known/{document...}",
	}},
	{[]string{assistant}, []string{"/mcp"}},
	{[]string{memberSession, auditorSession, operatorSession, adminSession}, []string{
		"GET /signin/change-password",
		"GET /oauth/authorize", "POST /oauth/authorize", "GET /console/{$}", "GET /console/", "GET /console/account",
		"POST /console/tokens", "POST /console/tokens/{id}/revoke", "POST /console/assistants/{id}/disconnect",
		"GET /console/jobs", "GET /console/jobs/{id}", "GET /console/jobs/{id}/answers.csv", "POST /console/jobs",
		"GET /console/rollouts", "GET /console/rollouts/{id}", "POST /console/rollouts/{id}/confirm", "POST /console/rollouts/{id}/decline",
		"POST /console/rollouts/{id}/pause", "POST /console/rollouts/{id}/resume", "POST /console/rollouts/{id}/cancel",
		"GET /console/approvals", "GET /console/approvals/{id}", "POST /console/approvals/{id}/approve", "POST /console/approvals/{id}/deny",
	}},
	{[]string{auditorSession, adminSession}, []string{
		"GET /console/retention",
		"GET /console/audit", "GET /console/audit/calls/{id}", "GET /console/audit/events.csv", "GET /console/audit/bundle",
		"GET /console/audit/checkpoint", "GET /console/audit/part",
		"GET /console/audit/root.pub", "POST /console/audit/verify",
	}},
	{[]string{operatorSession, adminSession}, []string{
		"GET /console/sites", "GET /console/sites/{label}", "GET /console/tools", "GET /console/actors", "GET /console/actors/profiles/{name}",
		"POST /console/sites/{target}/drop", "POST /console/sites/{target}/pause", "POST /console/actors/{target}/restart",
		"POST /console/calls/{target}/cancel", "POST /console/jobs/{id}/cancel",
	}},
	{[]string{adminSession}, []string{
		"POST /console/import", "POST /console/key-rotations", "POST /console/sites/{label}/attributes",
		"POST /console/sites", "POST /console/selection", "POST /console/sites/{label}", "POST /console/sites/{label}/remove",
		"GET /console/tags", "POST /console/tags", "POST /console/tags/{name}/remove",
		"GET /console/invitations", "POST /console/invitations", "POST /console/invitations/{id}/revoke",
		"GET /console/roles", "POST /console/roles", "POST /console/roles/{name}/grants", "POST /console/roles/{name}/remove",
		"POST /console/roles/{name}/tool-list", "POST /console/roles/{name}/grants/end", "POST /console/roles/{name}/rules",
		"POST /console/roles/{name}/rules/drop", "POST /console/roles/{name}/rules/edit", "POST /console/roles/{name}/rules/move",
		"GET /console/webhooks", "POST /console/webhooks", "POST /console/webhooks/{name}/test", "POST /console/webhooks/{name}/remove",
		"GET /console/people", "GET /console/people/{name}", "POST /console/people", "POST /console/people/{name}",
		"POST /console/people/{name}/password", "POST /console/people/{name}/remove", "GET /console/tokens", "GET /console/explain",
		"POST /console/retention", "POST /console/retention/prune",
		"GET /console/settings", "POST /console/settings", "GET /console/license", "POST /console/license", "POST /console/tools/{id}/approval",
		"POST /console/audit/erase",
	}},
	{[]string{auditorToken, operatorToken, adminToken}, []string{
		"GET /metrics", "GET /api/v1/jobs", "GET /api/v1/jobs/{id}", "GET /api/v1/tools", "GET /api/v1/tools/definitions",
		"GET /api/v1/tools/lists", "GET /api/v1/rollouts", "GET /api/v1/rollouts/{id}",
	}},
	{[]string{demotedToken, auditorToken, operatorToken, adminToken}, []string{
		"GET /api/v1/approvals", "GET /api/v1/approvals/{id}", "POST /api/v1/approvals/{id}/approve", "POST /api/v1/approvals/{id}/deny",
	}},
	{[]string{auditorToken, adminToken}, []string{"GET /api/v1/events", "POST /api/v1/checkpoint"}},
	{[]string{operatorToken, adminToken}, []string{
		"GET /api/v1/actors", "POST /api/v1/sites/{target}/drop", "POST /api/v1/sites/{target}/pause", "POST /api/v1/actors/{target}/restart",
		"POST /api/v1/calls/{target}/cancel", "DELETE /api/v1/jobs/{id}", "GET /debug/pprof/", "GET /debug/pprof/profile", "GET /debug/pprof/trace",
		"POST /api/v1/rollouts/{id}/pause", "DELETE /api/v1/rollouts/{id}",
	}},
	{[]string{adminToken}, []string{
		"GET /api/v1/prune", "POST /api/v1/prune",
		"GET /api/v1/fleet", "POST /api/v1/fleet", "GET /api/v1/settings", "PATCH /api/v1/settings",
		"GET /api/v1/sites", "POST /api/v1/sites", "GET /api/v1/sites/{label}", "PATCH /api/v1/sites/{label}", "DELETE /api/v1/sites/{label}",
		"PATCH /api/v1/sites/{label}/attributes", "GET /api/v1/selection", "POST /api/v1/import",
		"GET /api/v1/connectors", "POST /api/v1/key-rotations",
		"PUT /api/v1/sites/{label}/tags/{tag}", "DELETE /api/v1/sites/{label}/tags/{tag}",
		"GET /api/v1/tags", "POST /api/v1/tags", "DELETE /api/v1/tags/{tag}", "GET /api/v1/roles", "POST /api/v1/roles", "DELETE /api/v1/roles/{name}",
		"PUT /api/v1/roles/{name}/grants/{tag}", "DELETE /api/v1/roles/{name}/grants/{tag}", "PATCH /api/v1/roles/{name}",
		"PUT /api/v1/roles/{name}/grants/{tag}/until", "GET /api/v1/roles/{name}/rules",
		"GET /api/v1/people", "POST /api/v1/people", "PATCH /api/v1/people/{name}", "DELETE /api/v1/people/{name}", "GET /api/v1/people/{name}/explain/{label}",
		"POST /api/v1/people/{name}/sign-in-link", "POST /api/v1/people/{name}/password-link", "DELETE /api/v1/people/{name}/password",
		"GET /api/v1/tokens", "POST /api/v1/tokens", "DELETE /api/v1/tokens/{id}", "GET /api/v1/assistants",
		"GET /api/v1/invitations", "POST /api/v1/invitations", "DELETE /api/v1/invitations/{id}",
		"GET /api/v1/webhooks", "POST /api/v1/webhooks", "POST /api/v1/webhooks/{name}/test", "DELETE /api/v1/webhooks/{name}",
		"GET /api/v1/license", "PUT /api/v1/license", "POST /api/v1/keys/reload", "POST /api/v1/erasures",
		"PUT /api/v1/tools/approvals/{id}", "DELETE /api/v1/tools/approvals/{id}",
	}},
}

func TestEveryRouteAsEachKindOfCaller(t *testing.T) {
	n, err := Start(t.Context(), Options{DataDir: t.TempDir(), URL: routesTestOrigin, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	unlisted, err := n.routeTable()
	if err != nil {
		t.Fatal(err)
	}
	callers := headersOfCallers(t, n)
	// The open routes go last, because one of them signs the callers out.
	for _, group := range slices.Backward(routesByCallers) {
		for _, route := range group.routes {
			delete(unlisted, route)
			for caller, header := range callers {
				tryRoute(t, n, route, caller, header, group.callers)
			}
		}
	}
	for _, route := range slices.Sorted(maps.Keys(unlisted)) {
		t.Errorf("routesByCallers does not say who may use %q", route)
	}
}

var wildcard = regexp.MustCompile(`\{[a-z.]+\}`)

func tryRoute(t *testing.T, n *Node, route, caller string, header http.Header, allowed []string) {
	method, path, hasMethod := strings.Cut(route, " ")
	if !hasMethod {
		method, path = http.MethodPost, route
	}
	if strings.HasSuffix(path, "/") {
		path += "x"
	}
	path = wildcard.ReplaceAllString(strings.TrimSuffix(path, "{$}"), "x")
	request, answer := httptest.NewRequestWithContext(t.Context(), method, routesTestOrigin+path+"?seconds=1", nil), httptest.NewRecorder()
	request.Header = header.Clone()
	revisions := func(s *projections.State) int64 { return s.Revision(events.Directory) + s.Revision(events.Credentials) }
	before := ledger.Get(n.ledger, revisions)
	n.ServeHTTP(answer, request)

	refused := answer.Code == http.StatusUnauthorized || answer.Code == http.StatusForbidden || strings.HasPrefix(answer.Header().Get("Location"), "/signin")
	if strings.Contains(answer.Body.String(), "belongs to another sign-in") {
		refused = false // the caller was let in, and their empty consent form was not
	}
	// A link on another origin's page may open the hub's, which that origin cannot read.
	may := slices.Contains(allowed, caller) || caller == foreignPage && method == http.MethodGet && slices.Contains(allowed, adminSession)
	switch {
	case request.Pattern != route:
		t.Fatalf("%s %s went to %q, not to %q", method, path, request.Pattern, route)
	case answer.Code >= http.StatusInternalServerError:
		t.Errorf("%s as %s: HTTP %d: %.200s", route, caller, answer.Code, answer.Body)
	case allowed != nil && refused == may:
		t.Errorf("%s as %s: HTTP %d, but allowed is %t", route, caller, answer.Code, may)
	case allowed == nil && refused && caller != foreignPage && method == http.MethodGet && !strings.HasPrefix(path, "/signin/"):
		t.Errorf("%s as %s: HTTP %d from a route that is open to anyone", route, caller, answer.Code)
	case !may && ledger.Get(n.ledger, revisions) != before:
		t.Errorf("%s as %s changed the hub", route, caller)
	}
}

func headersOfCallers(t *testing.T, n *Node) map[string]http.Header {
	by := events.ByHub(n.run)
	check := func(_ admin.Changes, err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	set := func(name string, role events.ConsoleRole, enabled bool) {
		check(n.Admin.Change(events.Directory, by, manage.Apply(admin.Fleet{People: []admin.PersonEntry{{Name: name, Console: new(string(role)), Enabled: &enabled}}})))
	}
	for name, role := range map[string]events.ConsoleRole{
		"member": "", "auditor": events.Auditor, "operator": events.Operator, "leaver": events.Administrator, "demoted": events.Administrator,
	} {
		set(name, role, true)
	}
	var lastToken admin.Issued
	token := func(person string, access events.Access) http.Header {
		var err error
		if lastToken, err = n.Admin.IssueToken(by, admin.TokenRequest{Person: person, Access: access}); err != nil {
			t.Fatal(err)
		}
		return http.Header{"Authorization": {"Bearer " + lastToken.Secret}}
	}
	session := func(person, origin string) http.Header {
		link, err := n.SignInLink(person)
		if err != nil {
			t.Fatal(err)
		}
		answer := httptest.NewRecorder()
		n.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, link, nil))
		cookie, _, _ := strings.Cut(answer.Header().Get("Set-Cookie"), ";")
		return http.Header{"Cookie": {cookie}, "Origin": {origin}}
	}
	callers := map[string]http.Header{
		stranger: {"Origin": {routesTestOrigin}}, assistant: token("admin", events.ReadWrite),
		memberSession: session("member", routesTestOrigin), auditorSession: session("auditor", routesTestOrigin),
		operatorSession: session("operator", routesTestOrigin), adminSession: session("admin", routesTestOrigin),
		disabledSession: session("leaver", routesTestOrigin), foreignPage: session("admin", "https://elsewhere.example"),
		auditorToken: token("auditor", events.AdminAccess), operatorToken: token("operator", events.AdminAccess), adminToken: token("admin", events.AdminAccess),
		demotedToken: token("demoted", events.AdminAccess), disabledToken: token("leaver", events.AdminAccess),
	}
	callers[revokedToken] = token("admin", events.AdminAccess)
	check(n.Admin.Change(events.Credentials, by, manage.RevokeToken(lastToken.ID)))
	set("leaver", events.Administrator, false)
	set("demoted", "", true)
	return callers
}
