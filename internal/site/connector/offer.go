package connector

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
)

// An offer is the settings and tools of a site at one moment. It never changes.
type offer struct {
	config *siteconfig.Config
	tools  map[string]*tool
	all    []*tool // withheld ones too, in order

	report  tunnel.Report
	listed  []tunnel.Tool
	toolset string

	instructionBytes int // that the servers' instructions add to the hub's log
}

// A tool is one of a server's, or one of the connector's own.
type tool struct {
	siteconfig.Class
	name       string
	ownName    string  // at its server, without the prefix
	server     *server // nil for the connector's own
	definition rawjson.Value
	hash       string
	withheld   string
}

// reconsider works out the offer again, with new settings if there are any.
// Calls are judged by it at once, however long the hub waits to be told.
func (c *Connector) reconsider(config *siteconfig.Config) *offer {
	c.offering.Lock()
	defer c.offering.Unlock()
	if config == nil {
		config = c.offer.Load().config
	} else if perMinute := config.Limits.CallsPerMinute; perMinute > 0 {
		if c.pace.Load().Burst() != perMinute {
			c.pace.Store(rate.NewLimiter(rate.Every(time.Minute/time.Duration(perMinute)), perMinute))
		}
	} else {
		c.pace.Store(rate.NewLimiter(rate.Inf, 0))
	}
	current := newOffer(config, c.servers)
	c.offer.Store(current)
	return current
}

func newOffer(config *siteconfig.Config, servers []*server) *offer {
	signIn := config.HubSignIn
	o := &offer{config: config, tools: map[string]*tool{}, report: tunnel.Report{
		UseHub: signIn.UseHub, AcceptMCPCalls: signIn.AcceptMCPCalls, RequireClientConfirmation: signIn.RequireClientConfirmation,
	}}
	for _, entry := range signIn.RoleMap {
		o.report.RoleMap = append(o.report.RoleMap, tunnel.RoleMapEntry(entry))
	}
	bytes := 0
	for _, definition := range ownDefinitions {
		o.add(nil, rawjson.Value(definition), &bytes)
	}
	for _, server := range servers {
		status := server.status()
		o.report.Servers = append(o.report.Servers, tunnel.Server{Name: server.name, Healthy: status.problem == "", Problem: status.problem})
		first := len(o.listed)
		for _, definition := range status.tools {
			o.add(server, definition, &bytes)
		}
		o.instruct(o.listed[first:], status.instructions)
	}
	o.toolset = tunnel.ToolsetHash(o.listed)
	return o
}

// maxWithheld is as many as the hub keeps.
const maxWithheld = 200

func (o *offer) add(from *server, definition rawjson.Value, bytes *int) {
	members, _ := rawjson.ParseObject(definition)
	t := &tool{ownName: members.Text("name"), server: from}
	serverName := ""
	if t.name = t.ownName; from != nil {
		serverName = from.name
		if t.name = from.settings.Prefix + t.ownName; t.name != t.ownName {
			definition = members.With("name", rawjson.String(t.name)).JSON()
		}
	}
	t.definition = rawjson.Compact(definition)
	parsed, err := tooldef.Parse(t.definition)
	if err == nil {
		t.Class, t.hash = o.config.Classify(serverName, parsed, t.ownName), tooldef.Hash(t.definition)
	}
	switch {
	case err != nil:
		t.withheld = err.Error()
	case t.LocalOnly:
		t.withheld = "it is only for use at the site (tools.localOnly in site.yaml)"
	case o.tools[t.name] != nil:
		t.withheld = fmt.Sprintf("another tool has its name; give server '%s' a prefix", serverName)
	case len(o.listed) == tooldef.MaxSiteTools || *bytes+len(t.definition) > tooldef.MaxSiteBytes:
		t.withheld = "the site is at the limit of 1,000 tools or 8 MiB of definitions"
	default:
		o.tools[t.name], *bytes = t, *bytes+len(t.definition)
		o.listed = append(o.listed, tunnel.Tool{Definition: t.definition, ReadOnly: t.ReadOnly, Confirm: t.Confirm, Asks: t.Asks, Whole: t.Whole})
	}
	o.all = append(o.all, t)
	if t.withheld != "" && len(o.report.Withheld) < maxWithheld {
		o.report.Withheld = append(o.report.Withheld, tunnel.Withheld{Tool: rawjson.Prefix(t.name, 128), Reason: rawjson.Prefix(t.withheld, 300)})
	}
}
