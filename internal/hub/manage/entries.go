package manage

import (
	"cmp"
	"net/mail"
	"slices"
	"strings"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/projections"
)

// What each entry of a fleet file adds to a plan.

func (p *plan) settings(said *Settings) {
	said = cmp.Or(said, &Settings{})
	current, byDefault := p.state.Settings, p.state.Defaults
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
	p.retention(said, &next)
	days := within("ownTokenDays", said.OwnTokenDays, current.OwnTokenDays, byDefault.OwnTokenDays, 0, maxOwnTokenDays)
	if days != current.OwnTokenDays {
		p.add(events.TokenLimitSet{Days: days})
	}
	current.OwnTokenDays = 0 // SettingsChanged does not hold it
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
	seen := map[string]bool{}
	for _, tag := range tags {
		if p.hopeless() {
			break
		}
		name, known := p.tags[projections.Key(tag)]
		if projections.Key(tag) == projections.Key(projections.AllSites) {
			name, known = projections.AllSites, true
		}
		if !known {
			p.ok(invalid("%s: there is no tag %.100q; list it under tags, or run `hub tag add`", owner, tag))
		} else if !seen[name] {
			seen[name] = true
			resolved = append(resolved, name)
		}
	}
	return resolved
}

// notIn returns the tags of a that b lacks.
func notIn(a, b []string) []string {
	inB := make(map[string]bool, len(b))
	for _, tag := range b {
		inB[tag] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(tag string) bool { return inB[tag] })
}

func (p *plan) role(entry RoleEntry) {
	name := strings.TrimSpace(entry.Name)
	if !p.mention("role", name, checkName("role's name", name)) {
		return
	}
	var current []string
	if role := p.state.Role(name); role != nil {
		name, current = role.Name, role.AllTags()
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
	p.grantEnds(name, wanted, entry.MCPUntil)
	p.toolList(name, entry.ToolList)
}

func (p *plan) toolList(roleName string, said *string) {
	current := events.FullList
	if role := p.state.Role(roleName); role != nil {
		current = role.ToolList
	}
	text := pick(p, said, string(current), "")
	switch wanted := cmp.Or(events.ToolList(projections.Key(text)), events.FullList); wanted {
	case current:
	case events.FullList, events.CompactList:
		p.add(events.ToolListChosen{Role: roleName, ToolList: wanted})
	default:
		p.ok(invalid("role %s: toolList must be full or compact, not %.100q", roleName, text))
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
	if entry.Attributes != nil {
		p.attributes(site, p.cleanAttributes(label, *entry.Attributes))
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
	p.personEnd(person, entry.Until)
}
