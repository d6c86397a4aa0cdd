package rig

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sitehub/internal/hub/admin"
	"sitehub/internal/hubhttp"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
)

// SwarmTool is a tool that every site of a Swarm has.
type SwarmTool struct {
	Name          string
	Writes, Whole bool
	// Run returns the answer's text. Its context ends with a cancel or the call's deadline.
	Run func(context.Context, ToolCall) string
}

// Status is a tool that reads, and answers "ok" at once.
var Status = SwarmTool{Name: "status", Run: func(context.Context, ToolCall) string { return "ok" }}

// Swarm is many light connectors in the test's process. They have real keys and
// tunnels and verify each statement, but no folder and no MCP server.
type Swarm struct {
	// Sites are labelled site-00000, site-00001 and so on, and carry the tag East.
	Sites []*SwarmSite

	journals atomic.Pointer[string] // their folder, if they keep any

	hub     *Hub
	client  *hubhttp.Client
	tools   map[string]SwarmTool
	listed  []tunnel.Tool
	toolset string
	ctx     context.Context
	tasks   sync.WaitGroup
}

// Swarm joins and connects that many sites, which take calls from Operators.
func (h *Hub) Swarm(sites int, tools ...SwarmTool) *Swarm {
	h.T.Helper()
	transport := &http.Transport{MaxIdleConnsPerHost: joinsAtOnce}
	s := &Swarm{hub: h, client: &hubhttp.Client{URL: h.URL, HTTP: &http.Client{Transport: transport}}, tools: map[string]SwarmTool{}}
	for _, tool := range tools {
		definition := fmt.Appendf(nil, `{"name":%q,"description":"A test's tool.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":%t}}`, tool.Name, !tool.Writes)
		if _, err := tooldef.Parse(definition); err != nil {
			h.T.Fatal(err)
		}
		s.tools[tool.Name] = tool
		s.listed = append(s.listed, tunnel.Tool{Definition: definition, ReadOnly: !tool.Writes, Whole: tool.Whole})
	}
	s.toolset = tunnel.ToolsetHash(s.listed)
	ctx, stop := context.WithCancel(context.Background())
	s.ctx = ctx
	h.T.Cleanup(func() {
		stop()
		s.tasks.Wait()
		transport.CloseIdleConnections()
	})
	s.Grow(sites)
	return s
}

const joinsAtOnce = 16

// Grow joins and connects more sites.
func (s *Swarm) Grow(more int) {
	s.hub.T.Helper()
	invitation := API[admin.Issued](s.hub, http.MethodPost, "/invitations", admin.InvitationRequest{Tag: "East", Uses: more})
	var joins errgroup.Group
	joins.SetLimit(joinsAtOnce)
	known := len(s.Sites)
	for range more {
		site := newSwarmSite(s, fmt.Sprintf("site-%05d", len(s.Sites)))
		s.Sites = append(s.Sites, site)
		joins.Go(func() error { return s.join(site, invitation.Secret) })
	}
	if err := joins.Wait(); err != nil {
		s.hub.T.Fatal(err)
	}
	for _, site := range s.Sites[known:] { // only now, since each join has the hub review its open tunnels
		s.tasks.Go(site.keepTunnel)
	}
	s.AwaitConnected()
}

func (s *Swarm) join(site *SwarmSite, invitation string) (err error) {
	request := tunnel.JoinRequest{Invitation: invitation, Label: site.Label, PublicKey: keyring.Public(site.key)}
	request.Signature = ed25519.Sign(site.key, request.Signed())
	site.identity, err = hubhttp.Call[tunnel.JoinResponse](s.ctx, s.client, http.MethodPost, tunnel.JoinPath, rawjson.Encode(request))
	return err
}

// Connected counts the sites that have a tunnel on which the hub has taken their report.
func (s *Swarm) Connected() (count int) {
	for _, site := range s.Sites {
		if site.Connected() {
			count++
		}
	}
	return count
}

// AwaitConnected waits until every site that is not Offline is connected.
func (s *Swarm) AwaitConnected() {
	s.hub.T.Helper()
	for _, site := range s.Sites {
		Eventually(s.hub.T, site.Label+" is connected", func() bool {
			mode, _ := site.state()
			return mode == Offline || site.Connected()
		})
	}
}
