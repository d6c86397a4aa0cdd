package rig

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"sitehub/internal/hub/admin"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
)

// Pieces of site.yaml.
const (
	SampleServer = "servers: {main: {command: [site, sample]}}\n"
	MapOperators = "hubSignIn: {roleMap: [{hubRole: Operators, siteRole: operator}]}\n"
	// AcceptRollouts is MapOperators for a site that takes part in rollouts.
	AcceptRollouts = "hubSignIn: {acceptRollouts: true, roleMap: [{hubRole: Operators, siteRole: operator}]}\n"
)

// Site is a site's folder and, once started, its connector.
type Site struct {
	*Process
	Hub        *Hub
	Label, Dir string
}

// Join registers a site with the tag East and joins it, with the given site.yaml.
func (h *Hub) Join(label, settings string) *Site {
	h.T.Helper()
	s := &Site{Hub: h, Label: label, Dir: filepath.Join(h.T.TempDir(), label)}
	API[admin.Changes](h, http.MethodPost, "/sites", admin.SiteEntry{Label: label, DisplayName: new(strings.ToUpper(label)), Tags: &[]string{"East"}})
	invitation := API[admin.Issued](h, http.MethodPost, "/invitations", admin.InvitationRequest{Label: label})
	template := WriteFile(h.T, s.Dir+".yaml", settings)
	Must(h.T, s.Command("join", "--hub", h.URL, "--invite", invitation.Secret, "--config", template))
	return s
}

// NewSite is Join, then Start.
func (h *Hub) NewSite(label, settings string) *Site {
	h.T.Helper()
	s := h.Join(label, settings)
	s.Start()
	return s
}

// Command is the site program, pointed at this site.
func (s *Site) Command(args ...string) *exec.Cmd {
	command := Command(s.Hub.T, "site", args...)
	command.Env = append(command.Env, "SITE_DIR="+s.Dir)
	return command
}

// Start runs the connector, and waits until the hub has its report.
func (s *Site) Start() {
	s.Hub.T.Helper()
	s.Process = Start(s.Hub.T, s.Command("run"))
	s.Await("connected to the hub")
	s.AwaitConnected()
}

// View is what the hub's API says of the site.
func (s *Site) View() admin.SiteDetail {
	s.Hub.T.Helper()
	return API[admin.SiteDetail](s.Hub, http.MethodGet, "/sites/"+s.Label, struct{}{})
}

// AwaitConnected waits until the hub has a tunnel to the site, and its report.
func (s *Site) AwaitConnected() {
	s.Hub.T.Helper()
	Eventually(s.Hub.T, s.Label+" is connected", func() bool {
		view := s.View()
		return view.Connected && view.Report != nil
	})
}

// Edit replaces site.yaml.
func (s *Site) Edit(settings string) { WriteFile(s.Hub.T, filepath.Join(s.Dir, "site.yaml"), settings) }

// API makes a request of the admin API that should succeed. It is quicker than a command.
func API[Answer, Body any](h *Hub, method, path string, body Body) Answer {
	h.T.Helper()
	return request[Answer](h, method, path, rawjson.Encode(body))
}

func request[Answer any](h *Hub, method, path string, body []byte) Answer {
	h.T.Helper()
	client := &hubhttp.Client{URL: h.URL, Token: h.AdminToken(), HTTP: http.DefaultClient}
	answer, err := hubhttp.Call[Answer](h.T.Context(), client, method, admin.Prefix+path, body)
	if err != nil {
		h.T.Fatalf("%s %s: %v", method, path, err)
	}
	return answer
}
