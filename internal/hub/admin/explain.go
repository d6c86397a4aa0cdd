package admin

import (
	"cmp"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// Question asks whether a person can call a site. It may name a tool, and with that its arguments, as JSON.
type Question struct{ Person, Site, Tool, Arguments string }

// Explanation says whether a person can call a site, and why.
type Explanation struct {
	Person     string                  `json:"person"`
	Site       string                  `json:"site"`
	CanCall    bool                    `json:"canCall"`
	Conditions []projections.Condition `json:"conditions"`
	Role       string                  `json:"role,omitzero"`
	// Caveats say why a call may fail although the person can call the site.
	Caveats []string `json:"caveats,omitempty"`

	Tool       string             `json:"tool,omitzero"`       // by its name at the site
	Ruling     projections.Ruling `json:"ruling,omitzero"`     // of the Hub role's rules
	SiteRuling projections.Ruling `json:"siteRuling,omitzero"` // of the site role's
}

// Explain lists the conditions of a call: the hub's, and then those that the site has reported.
func Explain(l *ledger.Ledger, question Question) (Explanation, error) {
	tool := strings.TrimSpace(question.Tool)
	arguments, err := projections.ReadArguments(tool, question.Arguments)
	if err != nil {
		return Explanation{}, invalid("%v", err)
	}

	var request projections.Request
	var policy *projections.SitePolicy
	explanation, err := ledger.Get2(l, func(s *projections.State) (Explanation, error) {
		person := s.Person(question.Person)
		if person == nil {
			return Explanation{}, missing("person", question.Person)
		}
		site := s.Site(question.Site)
		if site == nil {
			return Explanation{}, missing("site", question.Site)
		}
		request = s.RequestFor(person, site, tool, arguments, time.Now())
		policy = s.PolicyOf(site)
		return explainAtHub(s, person, site, request), nil
	})
	if err != nil {
		return Explanation{}, err
	}
	explanation.addSite(policy.Review(request, explanation.Role))
	return explanation, nil
}

func explainAtHub(s *projections.State, person *projections.Person, site *projections.Site, request projections.Request) Explanation {
	permit, refusal := s.Authorize(request)
	e := Explanation{
		Person: person.Name, Role: person.Role, Site: site.Name, Tool: request.Tool,
		CanCall: refusal == nil, Conditions: s.Review(request), Ruling: permit.Ruling, Caveats: s.Caveats(site),
	}
	// An earlier refusal leaves the rules unjudged.
	judged := refusal == nil || permit.Ruling != projections.Ruling{}
	if role := s.Role(person.Role); role != nil && judged {
		e.nameRule(projections.CauseRule, permit.Ruling, role.Rules)
	}
	return e
}

func (e *Explanation) addSite(review projections.SiteReview) {
	e.Conditions = append(e.Conditions, review.Conditions...)
	e.SiteRuling = review.Ruling
	e.CanCall = e.CanCall && review.Reason() == ""
	if review.Role != nil {
		e.nameRule(projections.CauseSiteRule, review.Ruling, review.Role.Rules)
	}

	switch {
	case !e.CanCall:
		e.Caveats = nil
	case review.Role == nil:
		e.Caveats = append(e.Caveats, "the site has the last word: it does not tell the Hub whether "+e.Person+
			" is among its disabled users, or what its own rules allow")
	case e.SiteRuling.Unreadable:
		e.Caveats = append(e.Caveats, "the site has the last word, by rules that this release of the Hub cannot read")
	}
	if e.CanCall && (e.Ruling.DependsOnArguments || e.SiteRuling.DependsOnArguments) {
		e.Caveats = append(e.Caveats, "a rule may refuse some arguments; give them to see which rule decides")
	}
}

// nameRule adds the rule that decides to the condition about some rules.
func (e *Explanation) nameRule(cause projections.Cause, ruling projections.Ruling, rules []events.Rule) {
	for i := range e.Conditions {
		condition := &e.Conditions[i]
		if condition.Cause != cause {
			continue
		}
		if condition.Met {
			condition.Reason = cmp.Or(ruling.Describe(), "no rule matches")
		}
		if 0 < ruling.Rule && ruling.Rule <= len(rules) {
			condition.Rule = rules[ruling.Rule-1].String()
		}
	}
}

// Subject is what the explanation is about calling: the site, or a tool there.
func (e Explanation) Subject() string {
	if e.Tool == "" {
		return e.Site
	}
	return e.Tool + " at " + e.Site
}
