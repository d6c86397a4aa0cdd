package manage

import (
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// The changes that are made one at a time. Most are a fleet file of one entry.

// provided applies a fleet if check finds nothing wrong.
func provided(check func(*projections.State) error, fleet Fleet) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		if err := check(s); err != nil {
			return nil, err
		}
		return Apply(fleet)(s)
	}
}

// expect returns an error unless a thing's existing is as wanted.
func expect(wanted, exists bool, kind, name string) error {
	switch {
	case wanted && !exists:
		return missing(kind, name)
	case !wanted && exists:
		return taken(kind, name)
	}
	return nil
}

func putSite(entry SiteEntry, exists bool) ledger.Decision {
	check := func(s *projections.State) error {
		return expect(exists, s.Site(entry.Label) != nil, "site", entry.Label)
	}
	return provided(check, Fleet{Sites: []SiteEntry{entry}})
}

// AddSite registers a site.
func AddSite(entry SiteEntry) ledger.Decision { return putSite(entry, false) }

// ChangeSite sets what entry mentions.
func ChangeSite(entry SiteEntry) ledger.Decision { return putSite(entry, true) }

func putPerson(entry PersonEntry, exists bool) ledger.Decision {
	check := func(s *projections.State) error {
		return expect(exists, s.Person(entry.Name) != nil, "person", entry.Name)
	}
	return provided(check, Fleet{People: []PersonEntry{entry}})
}

// AddPerson adds a Hub user.
func AddPerson(entry PersonEntry) ledger.Decision { return putPerson(entry, false) }

// ChangePerson sets what entry mentions.
func ChangePerson(entry PersonEntry) ledger.Decision { return putPerson(entry, true) }

// AddRole adds a Hub role.
func AddRole(entry RoleEntry) ledger.Decision {
	check := func(s *projections.State) error { return expect(false, s.Role(entry.Name) != nil, "role", entry.Name) }
	return provided(check, Fleet{Roles: []RoleEntry{entry}})
}

// ChangeRole sets what entry mentions.
func ChangeRole(entry RoleEntry) ledger.Decision {
	check := func(s *projections.State) error { return expect(true, s.Role(entry.Name) != nil, "role", entry.Name) }
	return provided(check, Fleet{Roles: []RoleEntry{entry}})
}

// AddTag adds a tag.
func AddTag(name string) ledger.Decision {
	return provided(func(s *projections.State) error {
		_, exists := s.Tag(name)
		return expect(false, exists, "tag", name)
	}, Fleet{Tags: []string{name}})
}

// toggled returns tags with or without one that the hub has.
func toggled(s *projections.State, tags []string, tag string, on bool) (*[]string, error) {
	name, exists := s.Tag(tag)
	if !exists {
		return nil, missing("tag", tag)
	}
	if tags = notIn(tags, []string{name}); on {
		tags = append(tags, name)
	}
	return &tags, nil
}

// SetSiteTag gives a site a tag, or takes it away.
func SetSiteTag(label, tag string, on bool) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		site := s.Site(label)
		if site == nil {
			return nil, missing("site", label)
		}
		if name, _ := s.Tag(tag); name == projections.AllSites && !on {
			return nil, invalid("every site carries the tag %s", name)
		}
		tags, err := toggled(s, site.Tags, tag, on)
		if err != nil {
			return nil, err
		}
		return Apply(Fleet{Sites: []SiteEntry{{Label: label, Tags: tags}}})(s)
	}
}

// SetSitesTag is SetSiteTag for several sites. It changes all of them or none.
func SetSitesTag(labels []string, tag string, on bool) ledger.Decision {
	return atEachSite(labels, func(label string) ledger.Decision { return SetSiteTag(label, tag, on) })
}

// SetSitesEnabled enables or disables several sites. It changes all of them or none.
func SetSitesEnabled(labels []string, enabled bool) ledger.Decision {
	return atEachSite(labels, func(label string) ledger.Decision { return ChangeSite(SiteEntry{Label: label, Enabled: &enabled}) })
}

// atEachSite joins decisions that each touch one site, and so do not depend on each other.
func atEachSite(labels []string, decision func(label string) ledger.Decision) ledger.Decision {
	keys := make([]string, len(labels))
	for i, label := range labels {
		keys[i] = projections.Key(label)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return func(s *projections.State) ([]events.Body, error) {
		if len(keys) == 0 {
			return nil, invalid("select one or more sites first")
		}
		var all []events.Body
		for _, label := range keys {
			facts, err := decision(label)(s)
			if err != nil {
				return nil, err
			}
			all = append(all, facts...)
		}
		return all, nil
	}
}

// SetGrant gives a role the MCP grant for a tag, or revokes it.
func SetGrant(roleName, tag string, on bool) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		role := s.Role(roleName)
		if role == nil {
			return nil, missing("role", roleName)
		}
		if err := checkNotEnded(s, role, tag); on && err != nil {
			return nil, err
		}
		tags, err := toggled(s, role.AllTags(), tag, on)
		if err != nil {
			return nil, err
		}
		return Apply(Fleet{Roles: []RoleEntry{{Name: roleName, MCPTags: tags}}})(s)
	}
}

// RemoveSite removes a site and closes its tunnel.
func RemoveSite(label string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		if site := s.Site(label); site != nil {
			return []events.Body{events.SiteRemoved{Site: site.Ref}}, nil
		}
		return nil, missing("site", label)
	}
}

// RemovePerson removes a Hub user, whose tokens then stop working.
func RemovePerson(name string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		person, p := s.Person(name), newPlan(s, false)
		if person == nil {
			return nil, missing("person", name)
		}
		p.removePerson(person)
		return p.result()
	}
}

// RemoveRole removes a role that nobody has.
func RemoveRole(name string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		role, p := s.Role(name), newPlan(s, false)
		if role == nil {
			return nil, missing("role", name)
		}
		for _, person := range s.People() {
			if person.Role == role.Name {
				return nil, refuse(Conflict, "%s still has the role %s; give them another first", person.Name, role.Name)
			}
		}
		if err := checkNotApprovers(s, role); err != nil {
			return nil, err
		}
		p.removeRole(role)
		return p.result()
	}
}

// RemoveTag removes a tag, from its sites and grants too.
func RemoveTag(name string) ledger.Decision {
	return func(s *projections.State) (facts []events.Body, err error) {
		tag, exists := s.Tag(name)
		if !exists {
			return nil, missing("tag", name)
		} else if tag == projections.AllSites {
			return nil, invalid("the tag %s is built in", tag)
		}
		for _, role := range s.Roles() {
			if err := checkNotInRules(s, role, tag); err != nil {
				return nil, err
			}
			if slices.Contains(role.AllTags(), tag) {
				facts = append(facts, events.GrantRevoked{Role: role.Name, Tag: tag})
			}
		}
		for site := range s.Select(projections.Selector{Scope: projections.WholeHub, Tag: tag}) {
			facts = append(facts, events.SiteUntagged{Site: site.Ref, Tag: tag})
		}
		return append(facts, events.TagRemoved{Tag: tag}), nil
	}
}
