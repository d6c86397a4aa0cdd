// Package console is the hub's web pages, and the API of its Actors page.
//
// A page is a view function and a template. The browser keeps it live by
// fetching it again and merging the difference, so any node can answer. A form
// posts to an action, which makes its change through package manage.
package console

import (
	"context"
	"embed"
	"maps"
	"net/http"
	"net/url"
	"sync"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/auth"
	"sitehub/internal/hub/ledger"
)

// Config is what a Console works with.
type Config struct {
	Admin *admin.Admin
	Auth  *auth.Service
	URL   string // where people and sites reach the hub
}

// Console serves the pages of one node.
type Console struct {
	Config
	ledger    *ledger.Ledger
	activity  *activity
	verifying sync.Mutex
}

// New returns a Console. It works in the background only while someone is
// looking, as one of tasks, and not after ctx ends.
func New(ctx context.Context, tasks *sync.WaitGroup, config Config) *Console {
	return &Console{Config: config, ledger: config.Admin.Ledger, activity: newActivity(ctx, tasks, config.Admin.Ledger.Store)}
}

// An audience is the console roles that may use a route.
type audience []events.ConsoleRole

var (
	administrators = audience{events.Administrator}
	operators      = audience{events.Administrator, events.Operator}
	auditors       = audience{events.Administrator, events.Auditor}
	everyone       audience // who is signed in
)

// A visit is a request by someone who may make it.
type visit struct {
	*http.Request
	auth.Visitor
}

type handler func(http.ResponseWriter, visit)

func (c *Console) open(to audience, handle handler) http.Handler {
	return c.Auth.Require(func(w http.ResponseWriter, r *http.Request, who auth.Visitor) { handle(w, visit{r, who}) }, to...)
}

// Routes returns the handlers by their ServeMux pattern.
func (c *Console) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET /{$}":                   http.RedirectHandler("/console/", http.StatusSeeOther),
		"GET /console/assets/{file}": http.HandlerFunc(serveAsset),
		"GET /console/{$}":           c.open(everyone, goHome),
		"GET /console/":              c.open(everyone, c.noSuchPage),

		"GET /console/sites":                     c.open(operators, show(c, "sites", c.dashboard)),
		"GET /console/sites/{label}":             c.open(operators, show(c, "site", c.site)),
		"POST /console/sites":                    c.act(administrators, c.addSite),
		"POST /console/key-rotations":            c.act(administrators, c.rotateKeys),
		"POST /console/selection":                c.act(administrators, c.changeSelection),
		"POST /console/sites/{label}":            c.act(administrators, c.renameSite),
		"POST /console/sites/{label}/attributes": c.act(administrators, c.setAttributes),
		"POST /console/import":                   c.actOn(readUpload, administrators, c.importSites),
		"POST /console/sites/{label}/remove":     c.act(administrators, c.removeSite),
		"GET /console/tags":                      c.open(administrators, show(c, "tags", c.tags)),
		"POST /console/tags":                     c.act(administrators, c.addTag),
		"POST /console/tags/{name}/remove":       c.act(administrators, c.removeTag),
		"GET /console/invitations":               c.open(administrators, show(c, "invitations", c.invitations)),
		"POST /console/invitations":              c.act(administrators, c.invite),
		"POST /console/invitations/{id}/revoke":  c.act(administrators, c.revokeInvitation),
		"GET /console/roles":                     c.open(administrators, show(c, "roles", c.roles)),
		"POST /console/roles":                    c.act(administrators, c.addRole),
		"POST /console/roles/{name}/grants":      c.act(administrators, c.setGrant),
		"POST /console/roles/{name}/tool-list":   c.act(administrators, c.setToolList),
		"POST /console/roles/{name}/grants/end":  c.act(administrators, c.setGrantEnd),
		"POST /console/roles/{name}/rules":       c.act(administrators, c.addRule),
		"POST /console/roles/{name}/rules/edit":  c.act(administrators, c.changeRule),
		"POST /console/roles/{name}/rules/move":  c.act(administrators, c.moveRule),
		"POST /console/roles/{name}/rules/drop":  c.act(administrators, c.removeRule),
		"POST /console/roles/{name}/remove":      c.act(administrators, c.removeRole),
		"GET /console/people":                    c.open(administrators, show(c, "people", c.people)),
		"GET /console/people/{name}":             c.open(administrators, show(c, "person", c.person)),
		"POST /console/people":                   c.act(administrators, c.addPerson),
		"POST /console/people/{name}":            c.act(administrators, c.changePerson),
		"POST /console/people/{name}/password":   c.act(administrators, c.passwordLink),
		"POST /console/people/{name}/remove":     c.act(administrators, c.removePerson),
		"GET /console/tokens":                    c.open(administrators, show(c, "tokens", c.tokens)),
		"GET /console/explain":                   c.open(administrators, show(c, "explain", c.explain)),
		"GET /console/settings":                  c.open(administrators, show(c, "settings", c.settings)),
		"POST /console/settings":                 c.act(administrators, c.changeSettings),
		"GET /console/retention":                 c.open(auditors, show(c, "retention", c.retention)),
		"POST /console/retention":                c.act(administrators, c.changeRetention),
		"POST /console/retention/prune":          c.act(administrators, c.pruneNow),
		"GET /console/license":                   c.open(administrators, show(c, "license", c.license)),
		"POST /console/license":                  c.act(administrators, c.installLicense),

		"GET /console/account":                     c.open(everyone, show(c, "account", c.account)),
		"POST /console/tokens":                     c.act(everyone, c.createToken),
		"POST /console/tokens/{id}/revoke":         c.act(everyone, c.revokeToken),
		"POST /console/assistants/{id}/disconnect": c.act(everyone, c.disconnect),

		"GET /console/actors":                 c.open(operators, show(c, "actors", c.actors)),
		"GET /console/actors/profiles/{name}": c.open(operators, c.profile),

		"GET /console/tools":                c.open(operators, show(c, "tools", c.tools)),
		"POST /console/tools/{id}/approval": c.act(administrators, c.setApproval),
		"GET /console/jobs":                 c.open(everyone, show(c, "jobs", c.jobs)),
		"GET /console/jobs/{id}":            c.open(everyone, c.orJobRecord(show(c, "job", c.job))),
		"POST /console/jobs/{id}/cancel":    c.act(operators, c.cancelJob),

		"GET /console/audit":            c.open(auditors, show(c, "audit", c.audit)),
		"GET /console/audit/calls/{id}": c.open(auditors, c.callOrRollout),
		"GET /console/audit/events.csv": c.open(auditors, c.downloadEvents),
		"GET /console/audit/bundle":     c.open(auditors, c.downloadBundle),
		"GET /console/audit/part":       c.open(auditors, c.downloadPart),
		"POST /console/audit/erase":     c.act(administrators, c.erase),
		"GET /console/audit/checkpoint": c.open(auditors, c.downloadCheckpoint),
		"GET /console/audit/root.pub":   c.open(auditors, c.downloadRootKey),
		"POST /console/audit/verify":    c.act(auditors, c.verify),
	}
	maps.Copy(routes, c.orderRoutes())
	return routes
}

func goHome(w http.ResponseWriter, v visit) {
	home := "account"
	if v.May(operators...) {
		home = "sites"
	} else if v.May(auditors...) {
		home = "audit"
	}
	http.Redirect(w, v.Request, path(home), http.StatusSeeOther)
}

// path is that of a page of the console, with each part escaped.
func path(parts ...string) (joined string) {
	for _, part := range parts {
		joined += "/" + url.PathEscape(part)
	}
	return "/console" + joined
}

//go:embed assets templates
var files embed.FS
