package connector

import (
	"cmp"
	"fmt"
	"slices"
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
	bytes   int // of the listed definitions

	instructionBytes int // that the servers' instructions add to the hub's log
}

// A tool is one of a server's, or one of the connector's own.
type tool struct {
	siteconfig.Class
	name       string
	ownName    string    // at its server, without the prefix
	server     *server   // nil for the connector's own
	sources    []*server // whose resources or prompts it gives
	definition rawjson.Value
	asListed   rawjson.Value // by its server
	hash       string
	withheld   string
}

// reconsider works out the offer again. Calls are judged by it at once, however long the hub waits to be told.
func (c *Connector) reconsider() *offer {
	c.offering.Lock()
	defer c.offering.Unlock()
	return c.reconsiderLocked(nil)
}

// reconsiderLocked takes new settings, if there are any.
func (c *Connector) reconsiderLocked(config *siteconfig.Config) *offer {
	if config == nil {
		config = c.offer.Load().config
	} else if perMinute := config.Limits.CallsPerMinute; perMinute > 0 {
		if c.pace.Load().Burst() != perMinute {
			c.pace.Store(rate.NewLimiter(rate.Every(time.Minute/time.Duration(perMinute)), perMinute))
		}
	} else {
		c.pace.Store(rate.NewLimiter(rate.Inf, 0))
	}
	if config.RepairTools == nil {
		config = new(*config)
		config.RepairTools = new(c.member.Load().RepairTools)
	}
	current := newOffer(config, c.servers)
	current.report.Condition = c.condition
	c.offer.Store(current)
	return current
}

func newOffer(config *siteconfig.Config, servers []*server) *offer {
	signIn := config.HubSignIn
	o := &offer{config: config, tools: map[string]*tool{}, report: tunnel.Report{
		UseHub: signIn.UseHub, AcceptMCPCalls: signIn.AcceptMCPCalls, RequireClientConfirmation: signIn.RequireClientConfirmation,
		AcceptRollouts: signIn.AcceptRollouts,
	}}
	for _, entry := range signIn.RoleMap {
		o.report.RoleMap = append(o.report.RoleMap, tunnel.RoleMapEntry(entry))
	}
	states := make([]serverState, len(servers))
	theirs := make([][]*tool, len(servers))
	for i, server := range servers {
		states[i] = server.status()
		for _, definition := range states[i].tools {
			t := newTool(config, server.name, config.Servers[server.name].Prefix, definition)
			t.asListed = definition
			t.server = server
			theirs[i] = append(theirs[i], t)
		}
	}

	for _, definition := range ownDefinitions {
		own := newTool(config, "", "", rawjson.Value(definition))
		if !slices.ContainsFunc(slices.Concat(theirs...), own.givesWayTo) {
			o.add(own)
		}
	}
	for i, server := range servers {
		problem := states[i].problem
		o.report.Servers = append(o.report.Servers, tunnel.Server{Name: server.name, Healthy: problem == "", Problem: problem})
		first := len(o.listed)
		for _, t := range theirs[i] {
			o.add(t)
		}
		o.instruct(o.listed[first:], states[i].instructions)
	}
	for _, t := range offeringTools(config, servers) {
		o.add(t)
	}
	o.report.Policy = policyOf(config, o.needingApproval())
	o.toolset = tunnel.ToolsetHash(o.listed)
	return o
}

// newTool classes a definition by the rules for a server, and withholds one that is unusable or local.
func newTool(config *siteconfig.Config, serverName, prefix string, definition rawjson.Value) *tool {
	members, _ := rawjson.ParseObject(definition)
	t := &tool{ownName: members.Text("name")}
	t.name = prefix + t.ownName
	if prefix != "" {
		definition = members.With("name", rawjson.String(t.name)).JSON()
	}
	t.definition = rawjson.Compact(definition)
	parsed, err := tooldef.Parse(t.definition)
	if err != nil {
		t.withheld = err.Error()
		return t
	}
	if t.name == sendReport && parsed.ReadOnly { // a server's hint does not open that name to those who only read
		parsed.ReadOnly = false
		parsed.Destructive = false
	}
	t.Class = config.Classify(serverName, parsed, t.ownName)
	t.hash = tooldef.Hash(t.definition)
	asReleased := config.RepairTools != nil && !*config.RepairTools
	switch {
	case t.LocalByDefault:
		t.withheld = "it is only for use at the site, by default, as its name has the word user or role; " +
			fmt.Sprintf(`to offer it, add "!%s" to tools.localOnly in site.yaml`, t.name)
	case t.LocalOnly:
		t.withheld = "it is only for use at the site (tools.localOnly in site.yaml)"
	case asReleased && serverName != "" && slices.Contains(ownNames, t.name):
		t.withheld = "the connector's tool has its name, as in release 0.1.0; to run the server's, set repairTools: true in site.yaml"
	case asReleased && parsed.NewlyListable:
		t.withheld = "its name or schema needs a repair that release 0.1.0 did not make; to offer it, set repairTools: true in site.yaml"
	}
	return t
}

// givesWayTo reports whether a server's tool takes the place of this one of the connector's.
func (t *tool) givesWayTo(other *tool) bool { return other.name == t.name && other.withheld == "" }

// takenToWrite reports whether the tool is a write only because nobody has said what it is.
func (t *tool) takenToWrite() bool {
	return t.server != nil && !t.ReadOnly && !tooldef.SaysIfReadOnly(t.definition)
}

// maxWithheld is as many as the hub keeps.
const maxWithheld = 200

func (o *offer) add(t *tool) {
	holder := o.tools[t.name]
	switch {
	case t.withheld != "":
	case holder != nil:
		t.withheld = fmt.Sprintf("another tool has its name; give server '%s' a prefix", cmp.Or(t.server, holder.server).name)
	case len(o.listed) == tooldef.MaxSiteTools || o.bytes+len(t.definition) > tooldef.MaxSiteBytes:
		t.withheld = "the site is at the limit of 1,000 tools or 8 MiB of definitions"
	default:
		o.tools[t.name] = t
		o.bytes += len(t.definition)
		o.listed = append(o.listed, tunnel.Tool{
			Definition: t.definition, ReadOnly: t.ReadOnly, Confirm: t.Confirm, Asks: t.Asks, Whole: t.Whole,
			Prefix: t.prefix(), AdminOnly: t.AdminOnly, Unlogged: t.Unlogged,
		})
	}
	o.all = append(o.all, t)
	if t.withheld != "" && len(o.report.Withheld) < maxWithheld {
		o.report.Withheld = append(o.report.Withheld, tunnel.Withheld{Tool: rawjson.Prefix(t.name, 128), Reason: rawjson.Prefix(t.withheld, 300)})
	}
}
