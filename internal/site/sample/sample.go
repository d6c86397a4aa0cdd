// Package sample is a small MCP server with real state, an alarm system with
// zones and users. It shows how a server can act on the verified caller.
package sample

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/rawjson"
	"sitehub/internal/version"
	"sitehub/internal/wire/mcpwire"
)

// A caller is what the connector says of the person behind a call.
type caller struct {
	Person        string `json:"person"`
	SiteRole      string `json:"siteRole"`
	Administrator bool   `json:"administrator"`
	Confirmation  string `json:"confirmation"`
}

// callerOf takes a client that comes without a connector for the site's own administrator.
func callerOf(request *mcp.CallToolRequest) (caller, error) {
	said, throughHub := request.Params.Meta[mcpwire.MetaCaller]
	if !throughHub {
		return caller{Person: "local", SiteRole: "admin", Administrator: true}, nil
	}
	return rawjson.Decode[caller](rawjson.Encode(said))
}

var errNotAdministrator = errors.New("permission_denied: this needs an administrator at the site")

// NewServer returns a sample server. With a stateFile its state outlives it.
// The zones named by openDoors are disarmed, and cannot be armed.
func NewServer(seed, stateFile string, openDoors ...string) (*mcp.Server, error) {
	b, err := newBuilding(seed, stateFile)
	if err != nil {
		return nil, err
	}
	b.leaveOpen(openDoors)
	s := mcp.NewServer(&mcp.Implementation{Name: "sitehub-sample", Version: version.Number}, nil)
	reads, adds := &mcp.ToolAnnotations{ReadOnlyHint: true}, &mcp.ToolAnnotations{DestructiveHint: new(false)}
	// The hub lists no outputSchema, so a description names the fields that an expression needs.
	add(s, b, "get_zone_status", "Gives the state (armed, disarmed or bypassed) of one alarm zone, or of all that you may see: "+
		`{"zones":{"lobby":"armed","warehouse":"disarmed"}}.`, reads, b.getZoneStatus)
	add(s, b, "get_energy_use", `Gives the electricity that the building used yesterday: {"kwh":212.5}.`, reads, b.getEnergyUse)
	add(s, b, "get_object", "Gives the whole record of one zone.", reads, b.getObject)
	add(s, b, "export_configuration", "Exports the configuration of the zones that you may see.", reads, b.export)
	add(s, b, "restart_controller", "Restarts the alarm controller, which arms every bypassed zone. Needs an administrator.", adds, b.restart)
	add(s, b, "list_users", "Lists the site's own users.", reads, b.listUsers)
	add(s, b, "set_user_role", "Gives one of the site's own users a role, adding the user if need be.", adds, b.setUserRole)
	mcp.AddTool(s, &mcp.Tool{
		Name: "set_zone_state", Description: "Arms, disarms or bypasses an alarm zone. The person is asked to confirm.", InputSchema: zoneChangeSchema,
	}, b.setZoneState)
	return s, nil
}

func add[In, Out any](s *mcp.Server, b *building, name, description string, hints *mcp.ToolAnnotations, run func(caller, In) (Out, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: hints}
	mcp.AddTool(s, tool, func(_ context.Context, request *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, out Out, _ error) {
		who, err := callerOf(request)
		if err == nil {
			b.mu.Lock()
			defer b.mu.Unlock()
			out, err = run(who, in)
		}
		return nil, out, err
	})
}

type zoneQuery struct {
	Zone string `json:"zone,omitempty" jsonschema:"One zone's name, such as lobby"`
}

type zoneStatus struct {
	Zones map[string]string `json:"zones"`
}

func (b *building) getZoneStatus(who caller, in zoneQuery) (zoneStatus, error) {
	zones, status := b.zonesFor(who), zoneStatus{Zones: map[string]string{}}
	if in.Zone != "" {
		one, err := b.zone(in.Zone, who)
		if err != nil {
			return status, err
		}
		zones = []zone{*one}
	}
	for _, z := range zones {
		status.Zones[z.Name] = z.State
	}
	return status, nil
}

type energyUse struct {
	KWh float64 `json:"kwh" jsonschema:"Kilowatt-hours, in all"`
}

func (b *building) getEnergyUse(caller, struct{}) (energyUse, error) { return b.energy, nil }

type objectQuery struct {
	ID string `json:"id" jsonschema:"A zone's name, such as lobby"`
}

func (b *building) getObject(who caller, in objectQuery) (zone, error) {
	z, err := b.zone(in.ID, who)
	if err != nil {
		return zone{}, err
	}
	return *z, nil
}

type configuration struct {
	Zones    []zone `json:"zones"`
	Restarts int    `json:"restarts"`
}

func (b *building) export(who caller, _ struct{}) (configuration, error) {
	return configuration{b.zonesFor(who), b.Restarts}, nil
}

func (b *building) restart(who caller, _ struct{}) (configuration, error) {
	if !who.Administrator {
		return configuration{}, errNotAdministrator
	}
	for i := range b.Zones {
		if z := &b.Zones[i]; z.State == "bypassed" {
			z.State, z.ChangedBy = "armed", who.Person
		}
	}
	b.Restarts++
	return configuration{b.zonesFor(who), b.Restarts}, b.save()
}

type userList struct {
	Users []user `json:"users"`
}

func (b *building) listUsers(caller, struct{}) (userList, error) {
	return userList{slices.Clone(b.Users)}, nil
}

func (b *building) setUserRole(who caller, in user) (user, error) {
	if !who.Administrator {
		return user{}, errNotAdministrator
	}
	b.Users = append(slices.DeleteFunc(b.Users, func(u user) bool { return u.Name == in.Name }), in)
	return in, b.save()
}

type zoneChange struct {
	Zone  string `json:"zone"`
	State string `json:"state"`
}

var (
	zoneChangeSchema = json.RawMessage(`{"type":"object","required":["zone","state"],"additionalProperties":false,"properties":{
		"zone":{"type":"string","examples":["lobby"]},"state":{"type":"string","enum":["armed","disarmed","bypassed"]}}}`)
	confirmForm = &jsonschema.Schema{Type: "object", Required: []string{"confirm"}, Properties: map[string]*jsonschema.Schema{"confirm": {Type: "boolean"}}}
)

// setZoneState asks by itself, unless the connector has dealt with the confirmation.
func (b *building) setZoneState(_ context.Context, request *mcp.CallToolRequest, in zoneChange) (*mcp.CallToolResult, *zone, error) {
	who, err := callerOf(request)
	if err != nil {
		return nil, nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	z, err := b.zone(in.Zone, who)
	if err != nil {
		return nil, nil, err
	}
	if z.doorOpen && in.State == "armed" {
		return nil, nil, fmt.Errorf("operation_refused: a door of the zone '%s' is open", z.Name)
	}
	switch reply, replied := request.Params.InputResponses["confirm"].(*mcp.ElicitResult); {
	case who.Confirmation != "":
	case !replied:
		question := &mcp.ElicitParams{Message: fmt.Sprintf("Set the zone %s to %s?", z.Name, in.State), RequestedSchema: confirmForm}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"confirm": question}}, nil, nil
	case reply.Action == "cancel":
		return nil, nil, errors.New("confirmation_cancelled: nothing was changed")
	case reply.Action != "accept" || reply.Content["confirm"] != true:
		return nil, nil, errors.New("confirmation_declined: nothing was changed")
	}
	z.State, z.ChangedBy = in.State, who.Person
	return nil, new(*z), b.save()
}
