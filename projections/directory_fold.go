package projections

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sitehub/events"
)

// A change is a directory event, ready to take effect.
type change struct {
	body     events.Body
	revision int64
	time     time.Time
}

func (s *State) applyChange(c change) {
	switch c.body.(type) {
	case events.ChangeBegun:
		s.held, s.holding = nil, true
	case events.ChangeAbandoned:
		s.held, s.holding = nil, false
	case events.ChangeCommitted:
		for _, held := range s.held {
			s.evolve(held)
		}
		s.held, s.holding = nil, false
	default:
		if s.holding {
			s.held = append(s.held, c)
		} else {
			s.evolve(c)
		}
	}
}

func (s *State) evolve(c change) {
	s.toolsVersion++
	s.evolveHub(c)
	s.evolveSites(c)
	s.evolveAccess(c)
	s.evolveEnds(c)
}

func (s *State) evolveHub(c change) {
	switch e := c.body.(type) {
	case events.HubCreated:
		s.RootKey = e.RootKey
		s.Defaults = cmp.Or(e.Defaults, DefaultSettings)
		s.Settings = s.Defaults
	case events.KeysCertified:
		s.KeyNumber = e.Number
	case events.SettingsChanged:
		if e.Settings.ApproveToolChanges != s.Settings.ApproveToolChanges {
			s.catalogChanged()
		}
		e.Settings.OwnTokenDays = s.Settings.OwnTokenDays
		s.Settings = e.Settings
	case events.LicenseInstalled:
		s.Licensing = Licensing{License: e.License}
	case events.CheckInFailed:
		s.Licensing.FailingSince, s.Licensing.Failure = c.time, e.Reason
	case events.ConnectionsBlocked:
		s.Licensing.Blocked = true
	case events.CheckInRecovered:
		s.Licensing = Licensing{License: s.Licensing.License}
	}
}

func (s *State) evolveSites(c change) {
	switch e := c.body.(type) {
	case events.SiteRegistered:
		site := &Site{Ref: e.Site, DisplayName: e.DisplayName, Enabled: true, OfflineSince: c.time}
		s.sites = s.sites.with(site)
		s.sitesByID[site.ID] = site
	case events.SiteRemoved:
		s.removeSite(s.site(e.Site))
	case events.SiteRenamed:
		s.site(e.Site).DisplayName = e.DisplayName
	case events.SiteEnabled:
		s.site(e.Site).Enabled = true
	case events.SiteDisabled:
		s.site(e.Site).Enabled = false
	case events.SiteTagged:
		site := s.site(e.Site)
		s.retag(site, slices.Sorted(slices.Values(append(slices.Clip(site.Tags), e.Tag))))
	case events.SiteUntagged:
		site := s.site(e.Site)
		s.retag(site, without(site.Tags, func(tag string) bool { return tag == e.Tag }))
	case events.SiteAttributesChanged:
		s.site(e.Site).changeAttributes(e)
		s.vocabularyVersion++
	case events.KeyRotationAsked:
		s.site(e.Site).Keys.Asked = c.time
	case events.SiteKeyRotated:
		s.site(e.Site).rotateKey(e.PublicKey, c.time)
	case events.SiteJoined:
		if site := s.site(e.Site); !site.PublicKey.Equal(e.PublicKey) {
			if site.Opens > 0 {
				site.LastClose = "it has joined with a new key, and has not connected since"
				site.LastCloseCause = events.TunnelEnded
			}
			site.PublicKey, site.Tunnels = e.PublicKey, nil
			site.Keys = KeyHistory{Joins: site.Keys.Joins + 1, Since: c.time}
			site.notePresence(c.time)
		}
		s.uses[e.Invitation]++
	}
}

func (s *Site) changeAttributes(e events.SiteAttributesChanged) {
	next := make(map[string]string, len(s.Attributes)+len(e.Set))
	maps.Copy(next, s.Attributes)
	maps.Copy(next, e.Set)
	for _, key := range e.Removed {
		delete(next, key)
	}
	s.Attributes = next
}

func (s *State) removeSite(site *Site) {
	s.retag(site, nil)
	s.setReport(site, nil)
	s.sites = s.sites.without(site)
	delete(s.sitesByID, site.ID)
}

// retag replaces a site's tags, and keeps the indexes that go by them in step.
func (s *State) retag(site *Site, tags []string) {
	if site.ID == "" {
		return
	}
	s.countHolder(site, -1)
	for _, tag := range site.Tags {
		if slices.Contains(tags, tag) {
			continue
		}
		s.sitesByTag[tag] = s.sitesByTag[tag].without(site)
		if len(s.sitesByTag[tag]) == 0 {
			delete(s.sitesByTag, tag)
		}
	}
	for _, tag := range tags {
		s.sitesByTag[tag] = s.sitesByTag[tag].with(site)
	}
	site.Tags = tags
	s.vocabularyVersion++
	s.countHolder(site, +1)
}

func (s *State) evolveAccess(c change) {
	switch e := c.body.(type) {
	case events.TagCreated:
		s.tags[Key(e.Tag)] = e.Tag
	case events.TagRemoved:
		delete(s.tags, Key(e.Tag))
		s.endInvitationsFor(e.Tag)
	case events.RoleCreated:
		s.roles[Key(e.Role)] = &Role{Name: e.Role, ToolList: events.FullList, holders: map[string]int{}}
	case events.RoleRemoved:
		delete(s.roles, Key(e.Role))
	case events.RulesSet:
		if role := s.Role(e.Role); role != nil {
			role.setRules(e.Rules)
		}
	case events.ToolListChosen:
		if role := s.Role(e.Role); role != nil {
			role.ToolList = e.ToolList
			role.toolsVersion++
		}
	case events.GrantGiven:
		if role := s.Role(e.Role); role != nil {
			s.addGrant(role, Grant{Tag: e.Tag, Revision: c.revision})
		}
	case events.GrantRevoked:
		if role := s.Role(e.Role); role != nil {
			s.dropGrant(role, e.Tag)
		}
	case events.PersonAdded:
		s.putPerson(&Person{Ref: e.Person, Profile: e.Profile})
	case events.PersonChanged:
		s.putPerson(&Person{Ref: e.Person, Profile: e.Profile})
	case events.PersonRemoved:
		delete(s.people, Key(e.Person.Name))
		delete(s.peopleByID, e.Person.ID)
	}
}

func (s *State) putPerson(p *Person) {
	if earlier := s.peopleByID[p.ID]; earlier != nil {
		p.End = earlier.End
	}
	s.people[Key(p.Name)], s.peopleByID[p.ID] = p, p
	if !p.Enabled { // enabling them again must not revive their browser sign-ins and links
		account := s.accounts[p.ID]
		account.Epoch++
		s.accounts[p.ID] = account
	}
}

// site returns a site to change. A tunnel's last events can follow its site's
// removal; they change a site that nothing refers to.
func (s *State) site(ref events.Ref) *Site {
	if site := s.sitesByID[ref.ID]; site != nil {
		return site
	}
	return &Site{}
}

// without filters into a new slice. The fold never writes into a slice, so a
// copy of a Site or Role stays good after the state has moved on.
func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}
