package projections

import (
	"strings"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
)

// Call is a call of a site tool as the assistant sent it.
type Call struct {
	Caller    Caller
	Tool      string
	Arguments rawjson.Object
	// TimeoutSeconds, if set, is how long a site may take, in place of the hub's siteAnswerSeconds.
	TimeoutSeconds int
	// OnlyReads marks a call that the assistant made as a read, whatever its token allows.
	OnlyReads bool
	// Rollout is set for a rollout's write, but not for its check.
	Rollout *InRollout
	// Approved, if set, is a second person's approval of this very call.
	Approved *Approved
}

// Target is where a call is to run: at one site or across a tag.
type Target struct {
	Label  string
	Tag    string
	Cursor string
}

// TargetOf checks that the caller's access covers the tool, and then the hub's own arguments.
func (s *State) TargetOf(call Call) (Target, *Refusal) {
	return s.target(call, s.listedFor(call))
}

func (s *State) listedFor(call Call) func() (Tool, bool) {
	return func() (Tool, bool) { return s.ListedTool(s.RoleOf(call.Caller.Person.ID), call.Tool) }
}

// Target is TargetOf for one who has the ToolList of the caller's role at hand.
func (s *State) Target(call Call, tools ToolList) (Target, *Refusal) {
	return s.target(call, func() (Tool, bool) {
		tool, known := tools[call.Tool]
		return tool, known
	})
}

// toolFor returns the named site's own definition of the tool, and failing that the listed one.
func (s *State) toolFor(call Call, listed func() (Tool, bool)) (Tool, bool) {
	site := s.Site(call.Arguments.Text(tooldef.Site))
	tool, known := s.toolsOf(site)[call.Tool]
	if !known || !s.usable(tool) || !s.ScopeOf(call.Caller.Person.ID).Has(site) {
		return listed()
	}
	return tool, true
}

func (s *State) target(call Call, listed func() (Tool, bool)) (Target, *Refusal) {
	var target Target
	label, siteRefusal := textArgument(call, tooldef.Site)
	tool, known := s.toolFor(call, listed)
	if known && !tool.coveredBy(call.Caller.Access) {
		return target, tool.advise(readOnlyAccess(call.Tool))
	}
	if !known && label == "" {
		if refusal := s.DeniedEverywhere(s.RoleOf(call.Caller.Person.ID), call.Tool); refusal != nil {
			return target, refusal
		}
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
		return target, tool.advise(onlySite(call.Tool))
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

// advise adds to a refusal how the site can class the tool, if it is a write only for want of a hint.
func (t Tool) advise(refusal *Refusal) *Refusal {
	if !t.ReadOnly && !tooldef.SaysIfReadOnly(t.JSON()) {
		refusal.Message = strings.TrimSuffix(refusal.Message, NothingSent) + " " + tooldef.ReadOnlyAdvice + "." + NothingSent
	}
	return refusal
}

func readOnlyAccess(tool string) *Refusal {
	refusal := Unsent(events.PermissionDenied, "'%s' may change something, and this token's access is read-only.", tool)
	return refusal.because(CauseReadOnlyAccess, "it may change something, and the token's access is read-only")
}

func onlySite(tool string) *Refusal {
	return Unsent(events.ValidationFailed, "'%s' runs at one site at a time: send site, as list_sites gives it. Only tools that read, never ask and can be cut take tag.", tool)
}
