package rollouts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/legible"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const (
	namedSites  = 10
	shownGroups = 8
)

// ShownPlan is a plan as an assistant sees it. It stays small, however many sites it has.
type ShownPlan struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"` // masked
	// Sites take part. Offline are those of them that were not connected.
	Sites   SomeSites   `json:"sites"`
	Offline SomeSites   `json:"offline,omitzero"`
	Skipped []SomeSites `json:"skipped,omitempty"`

	Stages              []int                `json:"stages"`
	Concurrency         int                  `json:"concurrency"`
	MaxFailures         int                  `json:"maxFailures"`
	TimeoutSeconds      int                  `json:"timeoutSeconds,omitzero"`
	Check               *events.RolloutCheck `json:"check,omitzero"`
	SoakSeconds         int                  `json:"soakSeconds,omitzero"`
	PauseAfter          []int                `json:"pauseAfterStages,omitempty"`
	WaitForSitesSeconds int                  `json:"waitForSitesSeconds,omitzero"`
}

// SomeSites is a number of sites, and the labels of the first.
type SomeSites struct {
	Reason string   `json:"reason,omitzero"`
	Count  int      `json:"count"`
	First  []string `json:"first"`
}

func (s *SomeSites) add(label string) {
	s.Count++
	if len(s.First) < namedSites {
		s.First = append(s.First, label)
	}
}

func (s SomeSites) String() string {
	if s.Count == 0 {
		return "no site"
	}
	text := projections.CountSites(s.Count) + ": " + strings.Join(s.First, ", ")
	if more := s.Count - len(s.First); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Show returns the plan of a rollout.
func Show(r *projections.Rollout) ShownPlan {
	plan := r.Plan
	shown := ShownPlan{
		Tool: r.Tool, Arguments: plan.Request.Arguments, Stages: plan.Stages, Concurrency: plan.Concurrency, MaxFailures: plan.MaxFailures,
		TimeoutSeconds: plan.Request.TimeoutSeconds, Check: plan.Check, SoakSeconds: plan.SoakSeconds, PauseAfter: plan.PauseAfter,
		WaitForSitesSeconds: plan.WaitForSitesSeconds,
	}
	if plan.Request.ArgumentsCut {
		shown.Arguments += fmt.Sprintf(" … (cut; the arguments are %d bytes)", plan.Request.ArgumentsBytes)
	}
	for _, site := range r.Sites {
		if site.Skip != "" {
			shown.skip(site.PlannedSite)
			continue
		}
		shown.Sites.add(site.Label)
		if site.Offline {
			shown.Offline.add(site.Label)
		}
	}
	return shown
}

// ShowRest returns the plan of a resume: the sites that are still to be called, and the limit that is asked for.
func ShowRest(r *projections.Rollout) ShownPlan {
	rest := Show(r)
	rest.MaxFailures = r.MaxFailures
	if r.Question != nil {
		rest.MaxFailures = r.Question.MaxFailures
	}
	rest.Sites = SomeSites{}
	rest.Offline = SomeSites{}
	for _, site := range r.Sites {
		if !site.Queued() {
			continue
		}
		rest.Sites.add(site.Label)
		if site.Offline {
			rest.Offline.add(site.Label)
		}
	}
	return rest
}

func (p *ShownPlan) skip(site events.PlannedSite) {
	for i := range p.Skipped {
		if p.Skipped[i].Reason == site.Skip || i == shownGroups {
			p.Skipped[i].add(site.Label)
			return
		}
	}
	group := SomeSites{Reason: site.Skip}
	if len(p.Skipped) == shownGroups {
		group.Reason = "other reasons"
	}
	group.add(site.Label)
	p.Skipped = append(p.Skipped, group)
}

// Question is what the person is asked to confirm, in words, with any notes on its sites. The rollout must have one.
// lastFailure is from LastFailure.
func Question(r *projections.Rollout, hubURL, lastFailure string, notes ...string) string {
	page := hubURL + projections.RolloutPath(r.ID)
	plan := Show(r)
	if r.Question.Resume {
		plan = ShowRest(r)
	}
	plan.Arguments = shorten(plan.Arguments, page)
	if plan.Check != nil {
		plan.Check = new(*plan.Check)
		plan.Check.Arguments = shorten(plan.Check.Arguments, page)
	}
	plan.MaxFailures = r.Question.MaxFailures
	lines := []string{fmt.Sprintf("Run %s at %s?", plan.Tool, projections.CountSites(plan.Sites.Count))}
	if r.Question.Resume {
		lines = []string{
			fmt.Sprintf("Resume the rollout of %s, which is %s because %s?", plan.Tool, r.Hold.State, projections.Unnamed(r.Hold.Reason)),
			strings.TrimSpace(fmt.Sprintf("Failures so far: %d. %s", r.Failures, lastFailure)),
		}
	}
	lines = slices.Concat(lines, plan.Lines(), notes)
	if r.Approval != nil {
		lines = append(lines, r.Approval.Approver.Name+" has approved it.")
	}
	return legible.Lines(lines) // the assistant has written some of this, and the sites some more
}

// shorten fits masked arguments into a form, and says which page has all of them.
func shorten(arguments, page string) string {
	if len(arguments) <= calllog.MaxShown || !strings.HasSuffix(arguments, "}") {
		return arguments // short, or already cut
	}
	start, _ := calllog.MaskForQuestion(rawjson.Value(arguments))
	return fmt.Sprintf("%s … (cut; read all %d bytes at %s before you confirm)", start, len(arguments), page)
}

// Lines puts the plan in words.
func (p ShownPlan) Lines() (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	add("Arguments: %s", p.Arguments)
	add("To be changed, %s", p.Sites)
	if p.WaitForSitesSeconds > 0 {
		add("Offline sites (%d) are waited for up to %v.", p.Offline.Count, time.Duration(p.WaitForSitesSeconds)*time.Second)
	}
	for _, skipped := range p.Skipped {
		add("Skipped (%s), %s", projections.Unnamed(skipped.Reason), skipped)
	}
	add("Stages, as running totals of sites: %s; up to %d sites at once.", numbers(p.Stages), p.Concurrency)
	if p.MaxFailures == 0 {
		add("It halts at the first failure.")
	} else {
		add("It halts when failures pass %d.", p.MaxFailures)
	}
	if others := min(p.Concurrency, p.Sites.Count) - 1; others > 0 {
		add("By then it may be running at up to %s more, where it is not stopped.", projections.CountSites(others))
	}
	if p.TimeoutSeconds > 0 {
		add("Each site has %d seconds.", p.TimeoutSeconds)
	}
	if check := p.Check; check != nil {
		add("Each site is then checked with %s %s, expecting %s", check.Tool, check.Arguments, strings.Join(strings.Fields(check.Expect), " "))
	}
	if p.SoakSeconds > 0 {
		add("Each stage soaks for %v.", time.Duration(p.SoakSeconds)*time.Second)
	}
	if len(p.PauseAfter) > 0 {
		add("It pauses after stage %s.", numbers(p.PauseAfter))
	}
	return lines
}

func numbers(some []int) string {
	return strings.Join(strings.Fields(strings.Trim(fmt.Sprint(some), "[]")), ", ")
}
