package projections

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/glob"
	"sitehub/internal/rawjson"
	"sitehub/internal/rules"
	"sitehub/internal/wire/tooldef"
)

// The causes of the conditions that a site checks. The hub sends such a call all the same, and the site refuses it.
const (
	CauseDisabledAtSite Cause = "disabled at the site"
	CauseSiteRole       Cause = "site role"
	CauseSiteRule       Cause = "site rule"
	CauseSiteDemands    Cause = "site demands approval"
)

// RequestFor is RequestBy for one tool, under its own name or its alias. With
// nil arguments it asks about any call of it, and with no tool it is RequestBy.
func (s *State) RequestFor(person *Person, site *Site, tool string, arguments rawjson.Object, at time.Time) Request {
	request := RequestBy(person, site, at)
	request.Tool = tool
	if arguments != nil {
		request.Arguments = arguments.With(tooldef.Site, rawjson.String(site.Name))
	}
	request.Call = s.Resolve(request.Call)
	return request
}

// A SitePolicy says what a site will make of a call, by its last report. It does
// not refer to the State. Use it with no lock held, since a site wrote its rules, and from one goroutine.
type SitePolicy struct {
	site     Site // its label and report
	tools    *toolset
	compiled map[string]*rules.Set // by site role
}

// PolicyOf returns the policy that a site has reported.
func (s *State) PolicyOf(site *Site) *SitePolicy {
	policy := &SitePolicy{site: Site{Ref: site.Ref, Report: site.Report}, tools: &toolset{}, compiled: map[string]*rules.Set{}}
	if site.Report != nil {
		policy.tools = cmp.Or(s.toolsets[site.Report.Toolset], policy.tools)
	}
	return policy
}

// SiteReview is the conditions that a site checks, as far as it has told them.
type SiteReview struct {
	// Role is nil if the site has not told the caller's site role, and then there are no Conditions.
	Role       *events.SiteRole
	Conditions []Condition
	Ruling     Ruling
}

// Reason returns why the site will refuse the call, or "".
func (r SiteReview) Reason() string {
	for _, condition := range r.Conditions {
		if !condition.Met {
			return condition.Reason
		}
	}
	return ""
}

func (r *SiteReview) add(cause Cause, name, unmetBecause, remedy string) {
	condition := Condition{Condition: name, Cause: cause, Met: unmetBecause == "", Reason: unmetBecause}
	if !condition.Met {
		condition.Remedy = remedy
	}
	r.Conditions = append(r.Conditions, condition)
}

// Review lists the site's conditions of a request by someone with a Hub role.
func (p *SitePolicy) Review(request Request, hubRole string) SiteReview {
	role := p.roleFor(hubRole)
	review := SiteReview{Role: role}
	if role == nil {
		return review
	}
	person := request.Caller.Person
	disabled := ""
	if rules.IsAmong(p.site.Report.Policy.DisabledUsers, person.Name, person.ID) {
		disabled = "they are disabled at the site"
	}
	review.add(CauseDisabledAtSite, "The person is not disabled at the site", disabled,
		"Enable them with `site settings`, or under hubSignIn.disabledUsers in site.yaml.")

	tool, has := p.tools.tools[request.Tool]
	if !has {
		return review
	}
	const seeRole = "At the site, see the Role Map, and the role under siteRoles in site.yaml."
	named := p.tools.ruleTool(tool)
	rights := rules.Rights{Role: role.Name, Writes: role.Writes, Administrator: role.Administrator, Allow: role.Allow, Deny: role.Deny}
	needs := rules.Needs{
		Names:         []string{tool.Name(), named.Name},
		Writes:        !tool.ReadOnly,
		Administrator: slices.Contains(p.tools.adminOnly, tool.Definition),
	}
	review.add(CauseSiteRole, "The site role may run the tool", rights.Forbid(needs), seeRole)
	if slices.Contains(p.site.Report.Policy.NeedsApproval, tool.Name()) {
		review.add(CauseSiteDemands, "The call has the approval that the site demands", "the site runs it only with a second person's approval",
			"A rule of the Hub role with effect: approve has the call ask for one.")
	}
	if len(role.Rules) == 0 {
		return review
	}

	call := rules.Call{Tool: named, Site: &expr.Site{Label: p.site.Name}, Call: expr.Call{Person: person.Name, Role: hubRole, Time: request.Time}}
	if request.Arguments != nil {
		call.Arguments = tool.definition.SiteArguments(request.Arguments).JSON()
	}
	var denied string
	review.Ruling, denied = p.judge(role, call)
	review.add(CauseSiteRule, "The site role's rules let the call through", denied, seeRole)
	return review
}

func (p *SitePolicy) roleFor(hubRole string) *events.SiteRole {
	name := p.site.SiteRole(hubRole)
	if name == "" {
		return nil
	}
	for _, role := range p.site.Report.Policy.SiteRoles {
		if glob.Same(role.Name, name) {
			return &role
		}
	}
	return nil
}

func (p *SitePolicy) judge(role *events.SiteRole, call rules.Call) (_ Ruling, deniedBecause string) {
	set, known := p.compiled[role.Name]
	if !known {
		set, _ = rules.AtSite(rules.FromEvents(role.Rules))
		p.compiled[role.Name] = set
	}
	if set == nil {
		return Ruling{Unreadable: true}, "" // a later connector may know functions that this release does not
	}

	var verdict rules.Verdict
	certain := true
	if call.Arguments == nil {
		verdict, certain = set.ForeseeCall(call)
	} else {
		verdict = set.Judge(call)
	}
	if !certain {
		return Ruling{DependsOnArguments: true}, ""
	}
	ruling := Ruling{Ruling: events.Ruling{Rule: verdict.Number, Effect: string(verdict.Effect), Failed: verdict.Failure != nil}}
	switch {
	case verdict.Lets():
		return ruling, ""
	case verdict.Failure != nil:
		return ruling, verdict.AtSiteRole(role.Name) + ": " + rawjson.Prefix(verdict.Failure.Error(), 500)
	}
	return ruling, verdict.AtSiteRole(role.Name)
}

// Describe says in a few words what the rules make of a call, or nothing if none matches.
func (r Ruling) Describe() string {
	switch {
	case r.DependsOnArguments:
		return "the arguments decide"
	case r.Unreadable:
		return "this release cannot read the rules"
	}
	return r.Ruling.Describe()
}

// ReadArguments reads the arguments that someone has typed into a question about a tool. It returns nil for none.
func ReadArguments(tool, text string) (rawjson.Object, error) {
	if Key(text) == "" {
		return nil, nil
	}
	if tool == "" {
		return nil, errors.New("arguments go with a tool; name one")
	}
	arguments, err := rawjson.ParseObject([]byte(text))
	if err != nil || !rawjson.Value(text).IsValid() {
		return nil, errors.New(`the arguments must be one JSON object that has each name once, such as {"path": "/data/a.txt"}`)
	}
	return append(rawjson.Object{}, arguments...), nil
}
