package projections

import (
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
)

// The causes that only a rollout's call meets.
const (
	CauseOldForRollouts    Cause = "too old for rollouts"
	CauseRolloutsOff       Cause = "rollouts off"
	CauseDefinitionChanged Cause = "definition changed"
)

// CauseSiteRefused marks a refusal that is the site's own, and not the hub's.
const CauseSiteRefused Cause = "the site refused"

// InRollout marks a Call as a rollout's write.
type InRollout struct {
	ID          string
	ConfirmedBy events.Ref
	// Definition is the tool's at this site when the plan was made. It is empty while the plan is being made.
	Definition string
}

// PlanRolloutAt makes the checks of a rollout that need no site, and lists those of a tag's sites that are
// among some labels. tools is the ToolList of the caller's role, and check is nil if the rollout has none.
func (s *State) PlanRolloutAt(call Call, check *Call, tag string, labels LabelSet, tools ToolList, now time.Time) ([]JobSite, *Refusal) {
	if call.Caller.Access != events.ReadWrite {
		return nil, Unsent(events.PermissionDenied, "A rollout may change something, and this token's access is read-only.")
	}
	across, refusal := s.PlanTag(call.Caller, tag, "", now)
	if refusal != nil {
		return nil, refusal
	}
	var sites []JobSite
	for _, site := range across.Sites {
		if labels.Has(site.Label) {
			sites = append(sites, JobSite{ID: site.ID, Label: site.Label})
		}
	}
	if len(sites) == 0 {
		note := "None of your sites meets all that was given."
		if across.Note == NoGrantNote {
			note = NoGrantNote
		}
		return nil, Unsent(events.NotFound, "%s", note)
	}
	if refusal := s.checkRolloutCall(call, "arguments", tools); refusal != nil {
		return nil, refusal
	}
	if tools[call.Tool].Asks {
		return nil, Unsent(events.ValidationFailed, "The server of '%s' asks the person by itself, so it runs at one site at a time.", call.Tool)
	}
	if check == nil {
		return sites, nil
	}
	if refusal := s.checkRolloutCall(*check, "check.arguments", tools); refusal != nil {
		return nil, refusal
	}
	if tool := tools[check.Tool]; !tool.TakesTag() {
		return nil, tool.advise(Unsent(events.ValidationFailed, "check.tool must be a tool that takes tag, which '%s' does not.", check.Tool))
	}
	return sites, nil
}

func (s *State) checkRolloutCall(call Call, argument string, tools ToolList) *Refusal {
	tool, known := tools[call.Tool]
	if !known {
		if refusal := s.DeniedEverywhere(s.RoleOf(call.Caller.Person.ID), call.Tool); refusal != nil {
			return refusal
		}
		return Unsent(events.NotFound, "None of your sites offers a tool named '%s'.", Clip(call.Tool))
	}
	reserved := []string{tooldef.Site}
	if !tool.definition.OwnTag {
		reserved = append(reserved, tooldef.Tag, tooldef.SiteCursor)
	}
	switch {
	case len(call.Arguments.Without(reserved...)) < len(call.Arguments):
		return Unsent(events.ValidationFailed, "%s holds only the tool's own: leave out %s.", argument, strings.Join(reserved, ", "))
	case len(call.Arguments.JSON()) > maxJobArguments:
		return Unsent(events.ValidationFailed, "%s is past the limit of %d KiB for a rollout.", argument, maxJobArguments>>10)
	}
	return nil
}

// ReasonAt is a refusal as a rollout logs it: without the site's label, so that sites refused for one cause have one reason.
func (r *Refusal) ReasonAt(label string) string {
	reason := r.Reason
	if reason == "" {
		reason = strings.TrimSuffix(strings.TrimSuffix(r.Message, NothingSent), ".")
	}
	const maxReasonBytes = 400
	return rawjson.Prefix(strings.ReplaceAll(reason, "'"+label+"'", AnySite), maxReasonBytes)
}
