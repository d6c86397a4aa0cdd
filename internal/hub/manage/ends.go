package manage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/when"
	"sitehub/projections"
)

// An end changes only where an entry names it, even in a prune: silence must never lengthen someone's access.

// readEnd takes no blank for never, since that is what an unset variable leaves in a file.
func readEnd(text string) (time.Time, error) {
	if strings.TrimSpace(text) == "" {
		return time.Time{}, errors.New("it is empty; give a time, a date or never")
	}
	return when.End(text)
}

func (p *plan) personEnd(person *projections.Person, said *string) {
	if said == nil {
		return
	}
	until, err := readEnd(*said)
	if err != nil {
		p.ok(invalid("person %s: until: %v", person.Name, err))
		return
	}
	p.ends[person.ID] = until
	if !until.Equal(person.Until) {
		p.add(events.PersonEndSet{Person: person.Ref, Until: until})
	}
}

// grantEnds plans the ends of a role's grants. granted are the tags that it is to have.
func (p *plan) grantEnds(role string, granted []string, said map[string]string) {
	for _, spelled := range slices.Sorted(maps.Keys(said)) {
		index := slices.IndexFunc(granted, func(tag string) bool { return projections.Key(tag) == projections.Key(spelled) })
		if index < 0 {
			p.ok(invalid("role %s: mcpUntil names the tag %.100q, which is not among its mcpTags", role, spelled))
			continue
		}
		tag := granted[index]
		if !p.mention("in mcpUntil of role "+role+", the tag", tag, nil) {
			continue
		}
		until, err := readEnd(said[spelled])
		if err != nil {
			p.ok(invalid("role %s: mcpUntil: %s: %v", role, tag, err))
			continue
		}
		current, _ := p.state.Role(role).GrantFor(tag)
		if !until.Equal(current.Until) {
			p.add(events.GrantEndSet{Role: role, Tag: tag, Until: until})
		}
	}
}

// endless reports whether a person's access will have no end.
func (p *plan) endless(person *projections.Person) bool {
	if until, changes := p.ends[person.ID]; changes {
		return until.IsZero()
	}
	return person.Until.IsZero()
}

// GrantUntil gives a role the MCP grant for a tag if it lacks it, and sets or lifts the grant's end.
func GrantUntil(roleName, tag, until string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		role := s.Role(roleName)
		if role == nil {
			return nil, missing("role", roleName)
		}
		if strings.TrimSpace(until) == "" {
			return nil, invalid("until is missing; give a time, a date or never")
		}
		tags, err := toggled(s, role.AllTags(), tag, true)
		if err != nil {
			return nil, err
		}
		entry := RoleEntry{Name: roleName, MCPTags: tags, MCPUntil: map[string]string{tag: until}}
		return Apply(Fleet{Roles: []RoleEntry{entry}})(s)
	}
}

// LiftGrantEnd lets a grant last. It gives none, so it cannot undo a revocation that its asker has not seen.
func LiftGrantEnd(roleName, tag string) ledger.Decision {
	return ChangeRole(RoleEntry{Name: roleName, MCPUntil: map[string]string{tag: when.Never}})
}

// checkNotEnded keeps a plain grant from passing for a renewal.
func checkNotEnded(s *projections.State, role *projections.Role, tag string) error {
	name, _ := s.Tag(tag)
	grant, _ := role.GrantFor(name)
	if !grant.Ended {
		return nil
	}
	const message = "the grant of %s for %s ended on %s; to renew it, say for how long: --for 4h, or --until never"
	return refuse(Conflict, message, role.Name, name, when.EndText(grant.Until))
}

func exportGrantEnds(role *projections.Role) map[string]string {
	var ends map[string]string
	for _, grant := range role.AllGrants() {
		if grant.Until.IsZero() {
			continue
		}
		if ends == nil {
			ends = map[string]string{}
		}
		ends[grant.Tag] = when.EndText(grant.Until)
	}
	return ends
}

func hasPassed(until, now time.Time) bool { return !until.IsZero() && !until.After(now) }

func endsAtOnce(what string, until, now time.Time) string {
	if !hasPassed(until, now) {
		return ""
	}
	return fmt.Sprintf("%s has passed, so %s ends at once.", when.EndText(until), what)
}

func tokensRenewedBy(s *projections.State, set events.PersonEndSet, now time.Time) string {
	person := s.PersonByID(set.Person.ID)
	if person == nil || !person.Ended || hasPassed(set.Until, now) {
		return ""
	}
	revived := revivable(s, person.ID, now)
	if revived == 0 {
		return ""
	}
	const warning = "Renewing the access of %s makes %s of theirs work again, counting those of connected assistants."
	return fmt.Sprintf(warning, person.Name, counted(revived, "token"))
}

// stillEnded warns that enabling a person is not enough.
func stillEnded(s *projections.State, changed events.PersonChanged, facts []events.Body) string {
	person := s.PersonByID(changed.Person.ID)
	renewed := slices.ContainsFunc(facts, func(fact events.Body) bool {
		set, isSet := fact.(events.PersonEndSet)
		return isSet && set.Person.ID == person.ID
	})
	if person.Enabled || !changed.Profile.Enabled || !person.Ended || renewed {
		return ""
	}
	return fmt.Sprintf("The access of %s ended on %s, and enabling them does not renew it.", person.Name, when.EndText(person.Until))
}

// endsThatDoNotBind warns of each person whom a change leaves an administrator with an end to come.
func endsThatDoNotBind(s *projections.State, facts []events.Body, now time.Time) (sentences []string) {
	changed := map[events.Ref]*projections.Person{}
	edit := func(who events.Ref) *projections.Person {
		if changed[who] == nil {
			changed[who] = new(*cmp.Or(s.PersonByID(who.ID), &projections.Person{}))
		}
		return changed[who]
	}
	for _, fact := range facts {
		switch e := fact.(type) {
		case events.PersonAdded:
			edit(e.Person).Profile = e.Profile
		case events.PersonChanged:
			edit(e.Person).Profile = e.Profile
		case events.PersonEndSet:
			edit(e.Person).Until = e.Until
		}
	}
	isUnbound := func(person *projections.Person) bool {
		return person != nil && person.Console == events.Administrator && person.Until.After(now)
	}
	for who, person := range changed {
		if isUnbound(person) && !isUnbound(s.PersonByID(who.ID)) {
			const warning = "%s is an administrator, and so can lift their own end, or make tokens for other people that outlive it."
			sentences = append(sentences, fmt.Sprintf(warning, who.Name))
		}
	}
	slices.Sort(sentences)
	return sentences
}

// endForgottenBy warns that a single sign-on adds a removed person anew.
func endForgottenBy(s *projections.State, removed events.PersonRemoved) string {
	person := s.PersonByID(removed.Person.ID)
	if person == nil || person.Until.IsZero() || s.Account(person.ID).Identity == (events.Identity{}) {
		return ""
	}
	const warning = "Removing %s forgets the end of their access. If their groups have a role here, their next single sign-on adds them with no end."
	return fmt.Sprintf(warning, person.Name)
}

const maxOwnTokenDays = 3650

// OwnTokenLife returns the longest life of a token that someone makes, or 0 if they are under no limit.
func OwnTokenLife(s *projections.State, by events.Cause) time.Duration {
	if administers(s, by) {
		return 0
	}
	return time.Duration(s.Settings.OwnTokenDays) * 24 * time.Hour
}

func checkTokenLife(s *projections.State, by events.Cause, expires, now time.Time) error {
	longest := OwnTokenLife(s, by)
	if longest == 0 || !expires.IsZero() && !expires.After(now.Add(longest)) {
		return nil
	}
	const message = "a token that you make for yourself lasts at most %s; choose a shorter life, or ask an administrator"
	return invalid(message, counted(s.Settings.OwnTokenDays, "day"))
}
