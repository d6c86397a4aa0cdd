package projections

import (
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
)

// Call is a call of a site tool as the assistant sent it.
type Call struct {
	Caller    Caller
	Tool      string
	Arguments rawjson.Object
}

// Target is where a call is to run: at one site or across a tag.
type Target struct {
	Label  string
	Tag    string
	Cursor string
}

// Target checks that the caller's access covers the tool, and then the hub's
// own arguments. tools is the ToolList of the caller's role.
func (s *State) Target(call Call, tools ToolList) (Target, *Refusal) {
	var target Target
	label, siteRefusal := textArgument(call, tooldef.Site)
	tool, known := tools[call.Tool]
	if site := s.Site(label); s.RoleOf(call.Caller.Person.ID).Covers(site) {
		if own, has := s.toolsOf(site)[call.Tool]; has && s.usable(own) {
			tool = own
		}
	}
	if known && !tool.coveredBy(call.Caller.Access) {
		return target, readOnlyAccess(call.Tool)
	}
	if siteRefusal != nil {
		return target, siteRefusal
	}
	target.Label = label
	if !known || !tool.definition.OwnTag {
		var refusal *Refusal
		if target.Tag, refusal = textArgument(call, tooldef.Tag); refusal != nil {
			return target, refusal
		}
		if target.Cursor, refusal = textArgument(call, tooldef.SiteCursor); refusal != nil {
			return target, refusal
		}
	}

	switch {
	case target.Label != "" && target.Tag != "":
		return target, Unsent(events.ValidationFailed, "Send site or tag, not both.")
	case target.Label == "" && known && !tool.TakesTag():
		return target, onlySite(call.Tool)
	case target.Label == "" && target.Tag == "" && !known:
		return target, Unsent(events.NotFound, "Neither the Hub nor any of your sites has a tool named '%s'.", Clip(call.Tool))
	case target.Label == "" && target.Tag == "":
		return target, Unsent(events.ValidationFailed, "Send site, the label of the site to run at, or tag; list_sites gives both.")
	case target.Label != "" && target.Cursor != "":
		return target, Unsent(events.ValidationFailed, "siteCursor goes with tag, not with site.")
	}
	return target, nil
}

// textArgument takes null and blank for absent, as assistants often send them.
func textArgument(call Call, name string) (string, *Refusal) {
	value := call.Arguments.Get(name)
	text, isText := rawjson.Text(value)
	if !isText && !rawjson.IsAbsent(value) {
		return "", Unsent(events.ValidationFailed, "%s must be a string.", name)
	}
	if Key(text) == "" {
		return "", nil
	}
	return text, nil
}

func readOnlyAccess(tool string) *Refusal {
	return Unsent(events.PermissionDenied, "'%s' may change something, and this token's access is read-only.", tool)
}

func onlySite(tool string) *Refusal {
	return Unsent(events.ValidationFailed, "'%s' runs at one site at a time: send site, as list_sites gives it. Only tools that read, never ask and can be cut take tag.", tool)
}

// Permit is the hub's leave for one call to go to one site. After a refusal it
// holds as much as was found.
type Permit struct {
	Role        string
	Site        events.Ref
	DisplayName string
	Tool        Tool
	Tunnel      events.Tunnel
	Settings    events.Settings
	Revision    int64 // of the directory
}

// Arguments returns what the tool itself is to be given.
func (p *Permit) Arguments(call Call) rawjson.Value {
	return p.Tool.definition.SiteArguments(call.Arguments).JSON()
}

// MayCall decides whether a call may go to the site with a label, judging it
// by that site's own definition of the tool.
func (s *State) MayCall(call Call, label string, acrossTag bool, now time.Time) (Permit, *Refusal) {
	permit := Permit{Site: s.SiteRef(label), Settings: s.Settings, Revision: s.Revision(events.Directory)}
	site, role := s.Site(label), s.RoleOf(call.Caller.Person.ID)
	if role != nil {
		permit.Role = role.Name
	}
	if refusal := s.mayCallAtAll(call.Caller, "Site", Key(label), now); refusal != nil {
		return permit, refusal
	}
	if !role.Covers(site) {
		return permit, noSuchSite(label)
	}
	permit.DisplayName = site.DisplayName
	if reason := site.Reason(role.Name); reason != "" {
		return permit, Unsent(events.OperationRefused, "Site '%s' does not take this call from the Hub: %s.", site.Name, reason)
	}
	tool, has := s.toolsOf(site)[call.Tool]
	tunnel, connected := site.Tunnel()
	permit.Tool, permit.Tunnel = tool, tunnel.Tunnel
	switch {
	case !has:
		return permit, lacksTool(site, call.Tool)
	case !s.usable(tool):
		return permit, Unsent(events.OperationRefused, "Site '%s' has a new or changed definition of '%s', which a Hub administrator has not approved (approveToolChanges; see `hub tools`).", site.Name, call.Tool)
	case !tool.coveredBy(call.Caller.Access):
		return permit, readOnlyAccess(call.Tool)
	case acrossTag && !tool.TakesTag():
		return permit, Unsent(events.OperationRefused, "Site '%s' does not run '%s' across a tag. Run the tool at that one site instead.", site.Name, call.Tool)
	case now.Before(site.PausedUntil):
		return permit, Unsent(events.OperationRefused, "Site '%s' is paused by an operator at the Hub until %s.", site.Name, site.PausedUntil.Format(time.RFC3339))
	case !connected:
		return permit, NotConnected(site.Name)
	}
	return permit, nil
}

func lacksTool(site *Site, name string) *Refusal {
	for _, withheld := range site.Report.Withheld {
		if withheld.Tool == name {
			return Unsent(events.NotFound, "Site '%s' does not offer '%s' through the Hub: %s.", site.Name, name, withheld.Reason)
		}
	}
	for _, server := range site.Report.Servers {
		if !server.Healthy {
			return Unsent(events.NotFound, "Site '%s' lists no tool named '%s'; its server '%s' is not working.", site.Name, Clip(name), server.Name)
		}
	}
	return Unsent(events.NotFound, "Site '%s' has no tool named '%s'.", site.Name, Clip(name))
}

func (s *State) mayCallAtAll(caller Caller, kind, name string, now time.Time) *Refusal {
	if s.Unknown != nil {
		return Unsent(events.OperationRefused, "This Hub node takes no calls: %v.", s.Unknown)
	}
	if err := s.CheckCaller(caller, now); err != nil {
		return Unsent(events.PermissionDenied, "The call was stopped: %v.", err)
	}
	if lockdown := s.Lockdown(); lockdown != "" {
		return Unsent(events.OperationRefused, "%s '%s' cannot be called while the Hub is in a lockdown: %s.", kind, Clip(name), lockdown)
	}
	return nil
}

// Holds reports whether the caller still has both their token and the MCP grant at a site.
func (s *State) Holds(caller Caller, siteID string, now time.Time) bool {
	return s.CheckCaller(caller, now) == nil && s.RoleOf(caller.Person.ID).Covers(s.SiteByID(siteID))
}
