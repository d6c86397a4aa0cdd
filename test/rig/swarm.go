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
	ctx, stop := context.WithCancel(context.Background())
	h.T.Cleanup(stop)
	s, err := newSwarm(ctx, h.URL, transport, tools)
	if err != nil {
		h.T.Fatal(err)
	}
	s.hub = h
	h.T.Cleanup(func() {
		stop()
		s.tasks.Wait()
		transport.CloseIdleConnections()
	})
	s.Grow(sites)
	return s
}

// newSwarm returns one without sites, which lasts as long as ctx.
func newSwarm(ctx context.Context, url string, transport *http.Transport, tools []SwarmTool) (*Swarm, error) {
	s := &Swarm{ctx: ctx, client: &hubhttp.Client{URL: url, HTTP: &http.Client{Transport: transport}}, tools: map[string]SwarmTool{}}
	for _, tool := range tools {
		definition := fmt.Appendf(nil, `{"name":%q,"description":"A test's tool.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":%t}}`, tool.Name, !tool.Writes)
		if _, err := tooldef.Parse(definition); err != nil {
			return nil, err
		}
		s.tools[tool.Name] = tool
		s.listed = append(s.listed, tunnel.Tool{Definition: definition, ReadOnly: !tool.Writes, Whole: tool.Whole})
	}
	s.toolset = tunnel.ToolsetHash(s.listed)
	return s, nil
}

const joinsAtOnce = 16

// SwarmLabel is the label of a Swarm's site with that number.
func SwarmLabel(number int) string { return fmt.Sprintf("site-%05d", number) }

// Grow joins and connects more sites.
func (s *Swarm) Grow(more int) {
	s.hub.T.Helper()
	known := len(s.Sites)
	if err := s.add(s.hub.inviteEast(more), known, more); err != nil {
		s.hub.T.Fatal(err)
	}
	s.connect(s.Sites[known:]) // only now, since each join has the hub review its open tunnels
	s.AwaitConnected()
}

func (h *Hub) inviteEast(sites int) string {
	h.T.Helper()
	return API[admin.Issued](h, http.MethodPost, "/invitations", admin.InvitationRequest{Tag: "East", Uses: sites}).Secret
}

// add joins sites, numbered from first.
func (s *Swarm) add(invitation string, first, count int) error {
	var joins errgroup.Group
	joins.SetLimit(joinsAtOnce)
	for i := range count {
		site := newSwarmSite(s, SwarmLabel(first+i))
		s.Sites = append(s.Sites, site)
		joins.Go(func() error { return s.join(site, invitation) })
	}
	return joins.Wait()
}

func (s *Swarm) connect(sites []*SwarmSite) {
	for _, site := range sites {
		s.tasks.Go(site.keepTunnel)
	}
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
