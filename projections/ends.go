package projections

import (
	"slices"
	"time"

	"sitehub/events"
)

// An End is when a person's access or a grant stops. The zero End never comes.
type End struct {
	Until time.Time
	// Ended is set once the state knows that Until has come, from PassTime or from the log.
	Ended  bool
	logged bool
}

func (e End) reached(now time.Time) bool { return e.Ended || hasExpired(e.Until, now) }

func (e End) text() string { return e.Until.UTC().Format(time.RFC3339) }

// Active reports whether the person, who may be nil, is enabled and their access has not ended.
func (p *Person) Active() bool { return p != nil && p.Enabled && !p.Ended }

// AllGrants returns the role's grants, and then those that have ended and are not revoked.
func (r *Role) AllGrants() []Grant { return slices.Concat(r.Grants, r.endedGrants) }

// AllTags returns the tags of AllGrants.
func (r *Role) AllTags() []string {
	tags := r.Tags()
	for _, grant := range r.endedGrants {
		tags = append(tags, grant.Tag)
	}
	return tags
}

// GrantFor returns the grant for a tag, ended or not. A nil role has none.
func (r *Role) GrantFor(tag string) (Grant, bool) {
	if r == nil {
		return Grant{}, false
	}
	for _, grant := range r.AllGrants() {
		if grant.Tag == tag {
			return grant, true
		}
	}
	return Grant{}, false
}

// coversAt is Covers by the clock, for a state whose time may not have been passed yet.
func (r *Role) coversAt(site *Site, now time.Time) bool {
	if r == nil || site == nil {
		return false
	}
	return slices.ContainsFunc(r.Grants, func(g Grant) bool { return site.Carries(g.Tag) && !g.reached(now) })
}

// whyNoGrant is for a site that the role does not cover.
func (r *Role) whyNoGrant(site *Site) string {
	if r != nil && site != nil {
		for _, grant := range r.AllGrants() {
			if site.Carries(grant.Tag) {
				return "their role's grant for the tag " + grant.Tag + " ended on " + grant.text()
			}
		}
	}
	return "their role holds it for none of the site's tags"
}

// NextEnd returns a time before which PassTime has nothing to do. It is zero if no end is to come.
func (d *Directory) NextEnd() time.Time { return d.nextEnd }

func (d *Directory) expectEnd(end End) {
	if end.Until.IsZero() || end.Ended {
		return
	}
	if d.nextEnd.IsZero() || end.Until.Before(d.nextEnd) {
		d.nextEnd = end.Until
	}
}

// PassTime puts into effect the ends that have come by now, so that scopes, tool lists and all else that is
// read without a clock leave them out. It needs no event. Like Apply it writes to the State, and it loses
// nothing: an event that moves or lifts an end has the same effect before it as after.
func (s *State) PassTime(now time.Time) {
	if !hasExpired(s.nextEnd, now) {
		return
	}
	s.nextEnd = time.Time{}
	for _, person := range s.peopleByID {
		if !person.Ended && person.reached(now) {
			s.setPersonEnd(person.ID, End{Until: person.Until, Ended: true})
		} else {
			s.expectEnd(person.End)
		}
	}
	for _, role := range s.roles {
		for _, grant := range role.Grants {
			s.setGrantEnd(role, grant.Tag, End{Until: grant.Until, Ended: grant.reached(now)})
		}
	}
}

// UnloggedEnds returns an event for each end that has taken effect, and that the log does not tell of yet.
func (s *State) UnloggedEnds() []events.Body {
	var facts []events.Body
	for _, person := range s.People() {
		if person.Ended && !person.logged {
			facts = append(facts, events.PersonEnded{Person: person.Ref, Until: person.Until})
		}
	}
	for _, role := range s.Roles() {
		for _, grant := range role.endedGrants {
			if !grant.logged {
				facts = append(facts, events.GrantEnded{Role: role.Name, Tag: grant.Tag, Until: grant.Until})
			}
		}
	}
	return facts
}

// EndsPassed rises whenever an end takes effect.
func (d *Directory) EndsPassed() int { return d.endsPassed }

func (s *State) evolveEnds(c change) {
	switch e := c.body.(type) {
	case events.PersonEndSet:
		s.endSignIns(e.Person.ID, c.time)
		s.setPersonEnd(e.Person.ID, End{Until: e.Until})
	case events.PersonEnded:
		s.setPersonEnd(e.Person.ID, End{Until: e.Until, Ended: true, logged: true})
	case events.GrantEndSet:
		s.setGrantEnd(s.Role(e.Role), e.Tag, End{Until: e.Until})
	case events.GrantEnded:
		s.setGrantEnd(s.Role(e.Role), e.Tag, End{Until: e.Until, Ended: true, logged: true})
	case events.TokenLimitSet:
		s.Settings.OwnTokenDays = e.Days
	}
}

// endSignIns keeps new access from reviving the browser sign-ins and links of access that has ended.
// It goes by the events alone, since every node must count the same epochs.
func (s *State) endSignIns(personID string, at time.Time) {
	person := s.peopleByID[personID]
	if person == nil || !person.logged && !hasExpired(person.Until, at) {
		return
	}
	account := s.accounts[personID]
	account.Epoch++
	s.accounts[personID] = account
}

func (s *State) setPersonEnd(personID string, end End) {
	person := s.peopleByID[personID]
	if person == nil {
		return
	}
	next := &Person{Ref: person.Ref, Profile: person.Profile, End: end}
	s.people[Key(next.Name)] = next
	s.peopleByID[next.ID] = next
	s.noteEnd(end)
}

func (s *State) setGrantEnd(role *Role, tag string, end End) {
	grant, exists := role.GrantFor(tag)
	if !exists {
		return
	}
	s.noteEnd(end)
	if grant.End == end {
		return
	}
	s.dropGrant(role, tag)
	grant.End = end
	s.addGrant(role, grant)
}

func (s *State) noteEnd(end End) {
	s.expectEnd(end)
	if end.Ended {
		s.endsPassed++
		s.toolsVersion++
	}
}

// addGrant keeps the grants in the order in which they were given.
func (s *State) addGrant(role *Role, grant Grant) {
	with := func(grants []Grant) []Grant {
		earlier := without(grants, func(g Grant) bool { return g.Revision > grant.Revision })
		return slices.Concat(earlier, []Grant{grant}, grants[len(earlier):])
	}
	if grant.Ended {
		role.endedGrants = with(role.endedGrants)
		return
	}
	s.countUngranted(role, grant.Tag, +1)
	role.Grants = with(role.Grants)
	s.vocabularyVersion++
}

func (s *State) dropGrant(role *Role, tag string) {
	isIt := func(g Grant) bool { return g.Tag == tag }
	role.endedGrants = without(role.endedGrants, isIt)
	if slices.ContainsFunc(role.Grants, isIt) {
		role.Grants = without(role.Grants, isIt)
		s.vocabularyVersion++
		s.countUngranted(role, tag, -1)
	}
}

// CauseAccessEnded refuses a person whose access has ended.
const CauseAccessEnded Cause = "access ended"

func checkPersonEnd(j *judgment) *Refusal {
	if !j.person.reached(j.Time) {
		return nil
	}
	refusal := Unsent(events.PermissionDenied, "The person's access ended on %s.", j.person.text())
	return refusal.reason("their access ended on " + j.person.text())
}
