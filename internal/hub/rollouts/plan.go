package rollouts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/selection"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// sitesPerEvent keeps an event within one append, whatever the labels and reasons.
const sitesPerEvent = 1000

// A Request asks for a rollout.
type Request struct {
	// ID is that of the start_rollout call, and becomes the rollout's.
	ID string
	// Call has the tool as its sites name it, and the time for each.
	Call projections.Call
	Meta rawjson.Value
	// Check, if set, is read at each site after its write, and Expect must hold of its answer.
	Check  *projections.Call
	Expect string
	Sites  selection.Selection
	Limits
}

// Limits are the arguments of start_rollout that say how fast it goes and when it stops.
type Limits struct {
	Stages              []Amount      `json:"stages"`
	Concurrency         *int          `json:"concurrency"`
	MaxFailures         Amount        `json:"maxFailures"`
	SoakSeconds         int           `json:"soakSeconds"`
	PauseAfterStage     rawjson.Value `json:"pauseAfterStage"` // its number, or true for each
	WaitForSitesSeconds int           `json:"waitForSitesSeconds"`
}

// A Plan is a rollout that has not been started. It has no Sites to call if all would be skipped.
type Plan struct {
	*projections.Rollout
	Notes []string // on sites that the selection left out

	inputs    jobstore.RolloutInputs
	toApprove *approval.Subject // nil unless a rule asks for a second person
}

// Plan lists and judges the sites, and works out the stages. It logs nothing.
func (s *Service) Plan(ctx context.Context, request Request) (*Plan, *projections.Refusal) {
	caller := request.Call.Caller
	plan := &Plan{inputs: jobstore.RolloutInputs{Arguments: request.Call.Arguments.JSON(), Meta: request.Meta}}
	planned := events.RolloutPlanned{Token: caller.Token, Run: s.Run}
	if request.Check != nil {
		if refusal := s.checkExpect(request); refusal != nil {
			return nil, refusal
		}
		plan.inputs.CheckArguments = request.Check.Arguments.JSON()
		logged := s.Calls.Begin(*request.Check).Request
		if logged.ArgumentsCut {
			logged.Arguments += " … (cut)"
		}
		planned.Plan.Check = &events.RolloutCheck{Tool: request.Check.Tool, Arguments: logged.Arguments, Expect: request.Expect}
	}
	chosen, refusal, err := request.Sites.Resolve(ctx, s.Ledger, s.Jobs, caller.Person.ID)
	if err != nil {
		return nil, s.failed(err)
	} else if refusal != nil {
		return nil, refusal
	}
	asked := s.Calls.Begin(request.Call) // as the log shows the tool's own arguments
	asked.ID = request.ID
	asked.Request.Tag = chosen.Logged.Tag
	listed, refusal := ledger.Get2(s.Ledger, func(state *projections.State) ([]projections.JobSite, *projections.Refusal) {
		if role := state.RoleOf(caller.Person.ID); role != nil {
			asked.Request.Role = role.Name
		}
		asked.Request.DirectoryRevision = state.Revision(events.Directory)
		tools := s.Ledger.Tools(state, caller.Person.ID).List
		return state.PlanRolloutAt(request.Call, request.Check, chosen.Tag, chosen.Labels, tools, time.Now())
	})
	if refusal != nil {
		return nil, refusal
	}

	sites := make([]events.PlannedSite, len(listed))
	for i, site := range listed {
		sites[i] = s.judgeSite(request, site)
	}
	planned.Call = asked.Call
	planned.Plan.Request = asked.Request
	planned.Plan.Selection = chosen.Logged
	planned.Plan.Total = len(sites)
	if refusal := request.fill(&planned.Plan, countTakingPart(sites)); refusal != nil {
		return nil, refusal
	}
	plan.toApprove, refusal = s.toApprove(ctx, request, planned, sites)
	if refusal != nil {
		return nil, refusal
	}
	slices.SortStableFunc(sites, func(a, b events.PlannedSite) int { return cmp.Compare(turnOf(a), turnOf(b)) })
	waits := planned.Plan.WaitForSitesSeconds + planned.Plan.SoakSeconds*len(planned.Plan.Stages)
	planned.LifeSeconds = waits + int((projections.RolloutLife+projections.JobLife)/time.Second)
	plan.Rollout = projections.NewRollout(planned, sites, time.Now())
	plan.Notes = chosen.Notes
	return plan, nil
}

func (s *Service) checkExpect(request Request) *projections.Refusal {
	if strings.TrimSpace(request.Expect) == "" {
		return projections.Unsent(events.ValidationFailed, `check.expect is required: CEL over the check's answer, such as data.version == "2".`)
	}
	expect, err := expr.Answers.Condition(request.Expect)
	if err == nil && expect.NamesAny() {
		err = expect.Check(ledger.Get(s.Ledger, func(state *projections.State) expr.Known {
			return state.Known(state.ScopeOf(request.Call.Caller.Person.ID))
		}))
	}
	if err != nil {
		return choose.Refusal("check.expect", err)
	}
	return nil
}

// turnOf orders a plan's sites: those that are ready, the offline, and then the skipped.
func turnOf(site events.PlannedSite) int {
	switch {
	case site.Skip != "":
		return 2
	case site.Offline:
		return 1
	}
	return 0
}

// writeAt asks whether the rollout's tool could be sent to a site now.
func (r Request) writeAt(label string) projections.Request {
	write := projections.Request{Call: r.Call, Site: label, Time: time.Now(), AmongMany: true}
	write.Rollout = &projections.InRollout{}
	return write
}

func (s *Service) judgeSite(request Request, site projections.JobSite) events.PlannedSite {
	write := request.writeAt(site.Label)
	permit, refusal := s.Ledger.Authorize(write)
	if refusal != nil && refusal.Cause == projections.CauseNeedsApproval {
		write.ApprovedAs = permit.Ruling.Approvers // Start sees to that
		permit, refusal = s.Ledger.Authorize(write)
	}
	planned := events.PlannedSite{ID: site.ID, Label: site.Label, Definition: permit.Tool.Definition}
	if isLasting(refusal) {
		planned.Skip = refusal.ReasonAt(site.Label)
		return planned
	}
	if request.Check != nil {
		_, unfit := s.Ledger.Authorize(projections.Request{Call: *request.Check, Site: site.Label, Time: write.Time, AmongMany: true})
		if isLasting(unfit) {
			planned.Skip = "the check cannot run there: " + unfit.ReasonAt(site.Label)
			return planned
		}
	}
	planned.Offline = refusal != nil
	if planned.Offline && !s.isWorthWaitingFor(request, site) {
		planned.Skip = refusal.ReasonAt(site.Label)
	}
	return planned
}

// isLasting reports whether a refusal would stand if the site were connected.
func isLasting(refusal *projections.Refusal) bool {
	return refusal != nil && refusal.Cause != projections.CauseNotConnected
}

func (s *Service) isWorthWaitingFor(request Request, offline projections.JobSite) bool {
	return request.WaitForSitesSeconds > 0 || ledger.Get(s.Ledger, func(state *projections.State) bool {
		site := state.SiteByID(offline.ID)
		return site != nil && site.Returning()
	})
}

func countTakingPart(sites []events.PlannedSite) (count int) {
	for _, site := range sites {
		if site.Skip == "" {
			count++
		}
	}
	return count
}

// fill checks the limits, and writes them into the plan for a number of sites.
func (l Limits) fill(plan *events.RolloutPlan, sites int) (refusal *projections.Refusal) {
	const maxWait, maxSoak = int(projections.MaxRolloutWait / time.Second), int(projections.MaxRolloutSoak / time.Second)
	plan.Concurrency = projections.DefaultRolloutWorkers
	if l.Concurrency != nil {
		plan.Concurrency = *l.Concurrency
	}
	switch {
	case plan.Concurrency < 1 || plan.Concurrency > projections.MaxJobWorkers:
		return projections.Unsent(events.ValidationFailed, "concurrency must be 1 to %d.", projections.MaxJobWorkers)
	case l.WaitForSitesSeconds < 0 || l.WaitForSitesSeconds > maxWait:
		return projections.Unsent(events.ValidationFailed, "waitForSitesSeconds must be 0 to %d.", maxWait)
	case l.SoakSeconds < 0 || l.SoakSeconds > maxSoak:
		return projections.Unsent(events.ValidationFailed, "soakSeconds must be 0 to %d.", maxSoak)
	}
	plan.WaitForSitesSeconds = l.WaitForSitesSeconds
	plan.SoakSeconds = l.SoakSeconds
	plan.MaxFailures, refusal = failureLimit(l.MaxFailures, sites)
	if refusal != nil {
		return refusal
	}
	totals, refusal := stageTotals(l.Stages, sites)
	if refusal != nil {
		return refusal
	}
	pauses, refusal := pausesOf(l.PauseAfterStage, len(totals))
	plan.Stages, plan.PauseAfter = withoutEmptyStages(totals, pauses)
	return refusal
}

// withoutEmptyStages drops the stages that a small fleet leaves empty. Each pause still comes after the same sites.
func withoutEmptyStages(totals, pauses []int) (stages, pauseAfter []int) {
	stages = slices.Compact(slices.Clone(totals))
	for _, written := range pauses {
		stage := slices.Index(stages, totals[written-1]) + 1
		if stage < len(stages) {
			pauseAfter = append(pauseAfter, stage)
		}
	}
	return stages, slices.Compact(pauseAfter)
}

func pausesOf(given rawjson.Value, stages int) (after []int, _ *projections.Refusal) {
	switch {
	case rawjson.IsAbsent(given), given.Kind() == 'f':
		return nil, nil
	case given.Kind() == 't':
		for stage := 1; stage < stages; stage++ {
			after = append(after, stage)
		}
		return after, nil
	}
	stage, err := rawjson.Decode[int](given)
	if err != nil || stage < 1 || stage >= stages {
		const message = "pauseAfterStage must be the number of a stage before the last, counting from 1; the plan has %d."
		return nil, projections.Unsent(events.ValidationFailed, message, stages)
	}
	return []int{stage}, nil
}

// TakingPart returns how many of the plan's sites are not skipped.
func (p *Plan) TakingPart() int { return len(p.Sites) - p.Finished }

// Start stores a plan's arguments and logs it. The rollout is then waiting: nothing is sent before Confirm.
func (s *Service) Start(plan *Plan) (*projections.Rollout, *projections.Refusal) {
	if plan.TakingPart() == 0 {
		most := plan.Groups()[0]
		const message = "Every site would be skipped; at %s, such as '%s', because %s. dryRun lists them all."
		return nil, projections.Unsent(events.OperationRefused, message, projections.CountSites(len(most.Sites)), most.Sites[0], most.Reason)
	}
	room := func(state *projections.State) *projections.Refusal {
		return state.Rollouts.RoomFor(plan.Person.ID, time.Now())
	}
	refusal := ledger.Get(s.Ledger, room)
	if refusal != nil {
		return nil, refusal
	}
	if refusal := s.spendApproval(plan); refusal != nil {
		return nil, refusal
	}
	if err := s.Jobs.KeepRolloutInputs(plan.Rollout, plan.inputs); err != nil {
		s.returnApproval(plan)
		return nil, s.failed(err)
	}
	by := Requester{Cause: plan.Caller().Cause()}
	_, err := s.Ledger.Change(events.Rollouts, by.Cause, func(state *projections.State) ([]events.Body, error) {
		refusal = room(state)
		if refusal != nil {
			return nil, nil
		}
		return plan.events(), nil
	})
	if err != nil {
		return nil, s.failed(err)
	} else if refusal != nil {
		s.returnApproval(plan)
		return nil, refusal
	}
	return s.Find(by, plan.ID)
}

func (p *Plan) events() (all []events.Body) {
	for sites := range slices.Chunk(p.Sites, sitesPerEvent) {
		listed := events.RolloutSitesListed{OfRollout: p.OfRollout, From: sites[0].Site}
		for _, site := range sites {
			listed.Sites = append(listed.Sites, site.PlannedSite)
		}
		all = append(all, listed)
	}
	return append(all, p.RolloutPlanned)
}
