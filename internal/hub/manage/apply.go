package manage

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// Apply makes the hub match what a fleet file mentions.
func Apply(fleet Fleet) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) { return newPlan(s, false).apply(fleet) }
}

// Prune makes the hub match a fleet file and nothing more: what the file does
// not mention is removed, or goes back to its default. The person who applies
// it stays, mentioned or not.
func Prune(fleet Fleet, applier string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		p := newPlan(s, true)
		p.applier = applier
		return p.apply(fleet)
	}
}

// A plan gathers the events of a change, and everything that is wrong with it.
type plan struct {
	state   *projections.State
	prune   bool
	applier string // a person's id

	tags, roles map[string]string          // that there will be: name by key
	mentioned   map[string]bool            // by kind and key
	profiles    map[string]*events.Profile // that change, by id; nil for a removal
	ends        map[string]time.Time       // of the people for whom one is said, by id

	facts    []events.Body
	problems []error
	place    string // starts each problem that is found, such as "row 4: "
}

func newPlan(s *projections.State, prune bool) *plan {
	p := &plan{
		state: s, prune: prune, tags: map[string]string{}, roles: map[string]string{},
		mentioned: map[string]bool{}, profiles: map[string]*events.Profile{}, ends: map[string]time.Time{},
	}
	if !prune {
		for _, tag := range s.Tags() {
			p.tags[projections.Key(tag)] = tag
		}
		for _, role := range s.Roles() {
			p.roles[projections.Key(role.Name)] = role.Name
		}
	}
	return p
}

func (p *plan) add(facts ...events.Body) { p.facts = append(p.facts, facts...) }

const maxProblems = 20

// hopeless reports whether the plan has all the problems that it would tell, so that the rest need not be looked at.
func (p *plan) hopeless() bool { return len(p.problems) >= maxProblems }

func (p *plan) ok(err error) bool {
	if err != nil && !p.hopeless() {
		p.problems = append(p.problems, fmt.Errorf("%s%w", p.place, err))
	}
	return err == nil
}

func (p *plan) apply(fleet Fleet) ([]events.Body, error) {
	p.settings(fleet.Settings)
	for _, tag := range fleet.Tags {
		p.tag(strings.TrimSpace(tag))
	}
	for _, role := range fleet.Roles {
		p.role(role)
	}
	for _, role := range fleet.Roles {
		p.rules(role)
	}
	for _, site := range fleet.Sites {
		p.site(site)
	}
	for _, person := range fleet.People {
		p.person(person)
	}
	if p.prune {
		p.removeUnmentioned()
	}
	return p.result()
}

func (p *plan) result() ([]events.Body, error) {
	if p.keepAnAdministrator(); len(p.problems) > 0 {
		return nil, invalid("%v", errors.Join(p.problems...))
	}
	return p.facts, nil
}

// mention notes a name, and reports whether it is valid and not listed before.
func (p *plan) mention(kind, name string, err error) bool {
	if p.hopeless() {
		return false
	}
	key := kind + " " + projections.Key(name)
	if err == nil && p.mentioned[key] {
		err = invalid("%s %q is listed twice", kind, name)
	}
	p.mentioned[key] = true
	return p.ok(err)
}

// pick returns what the file says or, where it is silent, what there is now; with prune, the default.
func pick[T any](p *plan, said *T, current, byDefault T) T {
	switch {
	case said != nil:
		return *said
	case p.prune:
		return byDefault
	}
	return current
}

func (p *plan) removeUnmentioned() {
	unmentioned := func(kind, name string) bool { return !p.mentioned[kind+" "+projections.Key(name)] }
	for _, person := range p.state.People() {
		switch {
		case !unmentioned("person", person.Name):
		case person.ID != p.applier:
			p.removePerson(person)
		case person.Role != "" && unmentioned("role", person.Role):
			profile := person.Profile
			profile.Role = ""
			p.add(events.PersonChanged{Person: person.Ref, Profile: profile})
		}
	}
	for site := range p.state.Sites("") {
		if unmentioned("site", site.Name) {
			p.add(events.SiteRemoved{Site: site.Ref})
		}
	}
	for _, role := range p.state.Roles() {
		if unmentioned("role", role.Name) {
			p.removeRole(role)
		}
	}
	for _, tag := range p.state.Tags() {
		if unmentioned("tag", tag) {
			p.add(events.TagRemoved{Tag: tag})
		}
	}
}

func (p *plan) removePerson(person *projections.Person) {
	p.profiles[person.ID] = nil
	p.add(events.PersonRemoved{Person: person.Ref})
}

func (p *plan) removeRole(role *projections.Role) {
	for _, tag := range role.AllTags() {
		p.add(events.GrantRevoked{Role: role.Name, Tag: tag})
	}
	p.add(events.RoleRemoved{Role: role.Name})
}

// keepAnAdministrator refuses a change that would leave none of today's administrators. One whose access has an end does not count.
func (p *plan) keepAnAdministrator() {
	administers := func(profile *events.Profile) bool {
		return profile != nil && profile.Enabled && profile.Console == events.Administrator
	}
	var last string
	for _, person := range p.state.People() {
		if !administers(&person.Profile) || !person.Until.IsZero() {
			continue
		}
		if next, changes := p.profiles[person.ID]; !changes || administers(next) && p.endless(person) {
			return
		}
		last = person.Name
	}
	if last != "" {
		const message = "%s is the hub's last administrator, and must stay enabled with console: administrator and no end; make another one first"
		p.ok(invalid(message, last))
	}
}
