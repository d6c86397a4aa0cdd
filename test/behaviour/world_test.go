// Package behaviour holds the rules of site tools on a hub: a test for each
// section, and a subtest for each rule. go test -v prints them as a list.
//
// A section starts one hub. Its rules share that hub, and a rule that changes
// something has its own sites, tags, roles or people.
package behaviour

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/site/connector"
	"sitehub/internal/site/siteconfig"
	"sitehub/projections"
	"sitehub/test/rig"
)

// asStdioServer, in the environment, turns the test program into an older MCP server.
const asStdioServer = "BEHAVIOUR_STDIO_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(asStdioServer) != "" {
		_ = newAsker(true).Run(context.Background(), &mcp.StdioTransport{}) // until its connector goes
		return
	}
	m.Run()
}

// mapEveryone is the part of site.yaml that takes calls from every Hub role.
const mapEveryone = "hubSignIn: {roleMap: [{hubRole: '*', siteRole: operator}]}\n"

// A world is one section's hub, and a scripted server for its sites to front.
type world struct {
	*rig.Hub
	server     *script
	invitation string
	tokens     *sync.Map
}

// newWorld starts a hub and applies fleet on top of rig.Fleet, in which ana may call the tag East.
func newWorld(t *testing.T, fleet string, flags ...string) *world {
	t.Helper()
	w := &world{Hub: rig.NewHub(t, flags...), server: newScript(t), tokens: new(sync.Map)}
	w.Apply(fleet)
	w.invitation = rig.API[admin.Issued](w.Hub, http.MethodPost, "/invitations", admin.InvitationRequest{Tag: projections.AllSites, Uses: 1000}).Secret
	return w
}

// rule runs a subtest that sees the same hub, and cleans up after itself.
func (w *world) rule(name string, check func(*testing.T, *world)) {
	w.T.(*testing.T).Run(name, func(t *testing.T) {
		hub, inner := *w.Hub, *w
		hub.T, inner.Hub = t, &hub
		check(t, &inner)
	})
}

// scripted is the site.yaml of a site that fronts the scripted server for everyone.
func (w *world) scripted() string { return fronting(w.server.url) + mapEveryone }

func fronting(url string) string { return "servers: {main: {url: '" + url + "'}}\n" }

// start joins a registered site and runs the site program there.
func (w *world) start(label, settings string) *rig.Site {
	w.T.Helper()
	return w.startThrough(w.URL, label, settings)
}

func (w *world) startThrough(url, label, settings string) *rig.Site {
	w.T.Helper()
	site := w.join(url, label, settings)
	site.Start()
	return site
}

func (w *world) join(url, label, settings string) *rig.Site {
	w.T.Helper()
	site := &rig.Site{Hub: w.Hub, Label: label, Dir: filepath.Join(w.T.TempDir(), label)}
	if _, err := connector.Join(w.T.Context(), connector.Enrolment{Dir: site.Dir, Hub: url, Invitation: w.invitation, Label: label}); err != nil {
		w.T.Fatal(err)
	}
	rig.WriteFile(w.T, filepath.Join(site.Dir, siteconfig.FileName), settings)
	return site
}

// embed is start with the connectors in this process, which makes a tag's worth of sites cheap.
func (w *world) embed(settings string, labels ...string) {
	w.T.Helper()
	w.embedWith(nil, settings, labels...)
}

// embedWith offers the hub other capabilities, as a connector of another version would.
func (w *world) embedWith(capabilities []string, settings string, labels ...string) {
	w.T.Helper()
	var sites []*rig.Site
	for _, label := range labels {
		site := w.join(w.URL, label, settings)
		running, err := connector.Open(connector.Options{Dir: site.Dir, Logger: slog.New(slog.DiscardHandler), Capabilities: capabilities})
		if err != nil {
			w.T.Fatal(err)
		}
		stopped := make(chan error, 1)
		go func() { stopped <- running.Run(w.T.Context()) }()
		w.T.Cleanup(func() {
			if err := <-stopped; err != nil {
				w.T.Error(err)
			}
		})
		sites = append(sites, site)
	}
	for _, site := range sites {
		site.AwaitConnected()
	}
}

// stopped leaves a site that has reported and is no longer connected.
func (w *world) stopped(label, settings string) {
	w.T.Helper()
	site := w.start(label, settings)
	site.Stop()
	w.awaitSite(label, "is not connected", func(view admin.SiteDetail) bool { return !view.Connected })
}

func (w *world) awaitSite(label, what string, holds func(admin.SiteDetail) bool) {
	w.T.Helper()
	rig.Eventually(w.T, label+" "+what, func() bool { return holds((&rig.Site{Hub: w.Hub, Label: label}).View()) })
}

func (w *world) token(person string, access events.Access) string {
	w.T.Helper()
	request := admin.TokenRequest{Person: person, Access: access}
	token, issued := w.tokens.Load(request)
	if !issued {
		token = rig.API[admin.Issued](w.Hub, http.MethodPost, "/tokens", request).Secret
		w.tokens.Store(request, token)
	}
	return token.(string)
}

// as connects an assistant with read-write access.
func (w *world) as(person string) *rig.Assistant {
	w.T.Helper()
	return w.Connect(w.token(person, events.ReadWrite), false)
}

// reading connects an assistant with read-only access.
func (w *world) reading(person string) *rig.Assistant {
	w.T.Helper()
	return w.Connect(w.token(person, events.ReadOnly), false)
}

func (w *world) revoke(role, tag string) {
	w.T.Helper()
	rig.API[admin.Changes](w.Hub, http.MethodDelete, "/roles/"+role+"/grants/"+tag, struct{}{})
}

// set changes the hub's settings until the rule ends. Such a rule cannot be parallel.
func (w *world) set(settings admin.Settings) {
	w.T.Helper()
	before := rig.API[admin.Settings](w.Hub, http.MethodGet, "/settings", struct{}{})
	rig.API[admin.Changes](w.Hub, http.MethodPatch, "/settings", settings)
	w.T.Cleanup(func() { w.Apply(string(encode(admin.Fleet{Settings: &before}))) })
}
