package admin

import (
	"cmp"
	"errors"
	"net/mail"
	"slices"
	"strings"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/ledger"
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

	facts    []events.Body
	problems []error
}

func newPlan(s *projections.State, prune bool) *plan {
	p := &plan{
		state: s, prune: prune, tags: map[string]string{}, roles: map[string]string{},
		mentioned: map[string]bool{}, profiles: map[string]*events.Profile{},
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

func (p *plan) ok(err error) bool {
	if err != nil && len(p.problems) < maxProblems {
		p.problems = append(p.problems, err)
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

func (p *plan) settings(said *Settings) {
	said = cmp.Or(said, &Settings{})
	current, byDefault := p.state.Settings, projections.DefaultSettings
	within := func(name string, said *int, current, byDefault, least, most int) int {
		value := pick(p, said, current, byDefault)
		if value < least || value > most {
			p.ok(invalid("%s must be %d to %d, not %d", name, least, most, value))
		}
		return value
	}
	next := events.Settings{
		RequestTimeoutSeconds: within("requestTimeoutSeconds", said.RequestTimeoutSeconds, current.RequestTimeoutSeconds, byDefault.RequestTimeoutSeconds, 1, 600),
		ReadCapBytes:          within("readCapBytes", said.ReadCapBytes, current.ReadCapBytes, byDefault.ReadCapBytes, 1<<10, 16<<20),
		MaxPageSize:           within("maxPageSize", said.MaxPageSize, current.MaxPageSize, byDefault.MaxPageSize, 1, 10_000),
		SiteAnswerSeconds:     within("siteAnswerSeconds", said.SiteAnswerSeconds, current.SiteAnswerSeconds, byDefault.SiteAnswerSeconds, 1, 60),
		CallsPerMinute:        within("callsPerMinute", said.CallsPerMinute, current.CallsPerMinute, byDefault.CallsPerMinute, 0, 100_000_000),
		ApproveToolChanges:    pick(p, said.ApproveToolChanges, current.ApproveToolChanges, byDefault.ApproveToolChanges),
	}
	if next != current {
		p.add(events.SettingsChanged{Settings: next})
	}
}

func (p *plan) tag(name string) {
	existing, exists := p.state.Tag(name)
	if !p.mention("tag", name, checkName("tag's name", name)) || existing == projections.AllSites {
		return
	}
	if p.tags[projections.Key(name)] = cmp.Or(existing, name); !exists {
		p.add(events.TagCreated{Tag: name})
	}
}

// resolve spells tags as they were created, and reports those that there will not be.
func (p *plan) resolve(owner string, tags []string) (resolved []string) {
	for _, tag := range tags {
		name, known := p.tags[projections.Key(tag)]
		if projections.Key(tag) == projections.Key(projections.AllSites) {
			name, known = projections.AllSites, true
		}
		if !known {
			p.ok(invalid("%s: there is no tag %.100q; list it under tags, or run `hub tag add`", owner, tag))
		} else if !slices.Contains(resolved, name) {
			resolved = append(resolved, name)
		}
	}
	return resolved
}

// notIn returns the tags of a that b lacks.
func notIn(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(tag string) bool { return slices.Contains(b, tag) })
}

func (p *plan) role(entry RoleEntry) {
	name := strings.TrimSpace(entry.Name)
	if !p.mention("role", name, checkName("role's name", name)) {
		return
	}
	var current []string
	if role := p.state.Role(name); role != nil {
		name, current = role.Name, role.Tags()
	} else {
		p.add(events.RoleCreated{Role: name})
	}
	p.roles[projections.Key(name)] = name
	wanted := p.resolve("role "+name, pick(p, entry.MCPTags, current, nil))
	for _, tag := range notIn(current, wanted) {
		p.add(events.GrantRevoked{Role: name, Tag: tag})
	}
	for _, tag := range notIn(wanted, current) {
		p.add(events.GrantGiven{Role: name, Tag: tag})
	}
}

func (p *plan) site(entry SiteEntry) {
	label := projections.Key(entry.Label)
	if !p.mention("site", label, checkLabel(label)) {
		return
	}
	site := p.state.Site(label)
	isNew := site == nil
	if isNew {
		site = &projections.Site{Ref: events.Ref{ID: uuid.NewString(), Name: label}, DisplayName: label, Enabled: true}
	}
	name := cmp.Or(strings.TrimSpace(pick(p, entry.DisplayName, site.DisplayName, label)), label)
	p.ok(checkName("display name", name))
	if isNew {
		p.add(events.SiteRegistered{Site: site.Ref, DisplayName: name})
	} else if name != site.DisplayName {
		p.add(events.SiteRenamed{Site: site.Ref, DisplayName: name})
	}

	wanted := notIn(p.resolve("site "+label, pick(p, entry.Tags, site.Tags, nil)), []string{projections.AllSites})
	for _, tag := range notIn(site.Tags, wanted) {
		p.add(events.SiteUntagged{Site: site.Ref, Tag: tag})
	}
	for _, tag := range notIn(wanted, site.Tags) {
		p.add(events.SiteTagged{Site: site.Ref, Tag: tag})
	}
	if enabled := pick(p, entry.Enabled, site.Enabled, true); enabled && !site.Enabled {
		p.add(events.SiteEnabled{Site: site.Ref})
	} else if !enabled && site.Enabled {
		p.add(events.SiteDisabled{Site: site.Ref})
	}
}

func (p *plan) person(entry PersonEntry) {
	name := strings.TrimSpace(entry.Name)
	if !p.mention("person", name, checkName("person's name", name)) {
		return
	}
	person := p.state.Person(name)
	isNew := person == nil
	if isNew {
		person = &projections.Person{Ref: events.Ref{ID: uuid.NewString(), Name: name}, Profile: events.Profile{Enabled: true}}
	}
	role := strings.TrimSpace(pick(p, entry.Role, person.Role, ""))
	profile := events.Profile{
		Role:    p.roles[projections.Key(role)],
		Email:   strings.TrimSpace(pick(p, entry.Email, person.Email, "")),
		Console: events.ConsoleRole(projections.Key(pick(p, entry.Console, string(person.Console), ""))),
		Enabled: pick(p, entry.Enabled, person.Enabled, true),
	}
	if role != "" && profile.Role == "" {
		p.ok(invalid("person %s: there is no role %.100q; list it under roles, or run `hub role add`", name, role))
	}
	if address, err := mail.ParseAddress(profile.Email); profile.Email != "" && (err != nil || address.Address != profile.Email || len(profile.Email) > 254) {
		p.ok(invalid("person %s: %.100q is not an email address", name, profile.Email))
	}
	if !slices.Contains([]events.ConsoleRole{"", events.Administrator, events.Operator, events.Auditor}, profile.Console) {
		p.ok(invalid("person %s: console must be administrator, operator or auditor, not %.100q", name, profile.Console))
	}
	if p.profiles[person.ID] = &profile; isNew {
		p.add(events.PersonAdded{Person: person.Ref, Profile: profile})
	} else if profile != person.Profile {
		p.add(events.PersonChanged{Person: person.Ref, Profile: profile})
	}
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
	for _, tag := range role.Tags() {
		p.add(events.GrantRevoked{Role: role.Name, Tag: tag})
	}
	p.add(events.RoleRemoved{Role: role.Name})
}

// keepAnAdministrator refuses a change that would leave none of today's administrators.
func (p *plan) keepAnAdministrator() {
	administers := func(profile *events.Profile) bool {
		return profile != nil && profile.Enabled && profile.Console == events.Administrator
	}
	var last string
	for _, person := range p.state.People() {
		if !administers(&person.Profile) {
			continue
		}
		if next, changes := p.profiles[person.ID]; !changes || administers(next) {
			return
		}
		last = person.Name
	}
	if last != "" {
		p.ok(invalid("%s is the hub's last administrator, and must stay enabled with console: administrator; make another one first", last))
	}
}
