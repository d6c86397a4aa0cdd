package auth

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

// enrol decides which person the provider speaks of, adding them if a mapped
// group lets them in, and returns the directory events that set their roles.
func (p *Provider) enrol(state *projections.State, said testimony) (events.Ref, []events.Body, error) {
	person, err := recognise(state, said)
	if err != nil {
		return events.Ref{}, nil, err
	}
	entry := manage.PersonEntry{Role: mapped(p.HubRoles, said.Groups), Console: mapped(p.ConsoleRoles, said.Groups)}
	if p.missingRole(state, said) != "" { // refusing would leave them the role that they had before
		entry.Role = new("")
	}
	switch {
	case person == nil:
		return p.add(state, said, entry)
	case person.Ended:
		return events.Ref{}, nil, problem(http.StatusForbidden, "The access of %s to this Hub has ended.", person.Name)
	case !person.Enabled:
		return events.Ref{}, nil, problem(http.StatusForbidden, "%s is disabled at this Hub.", person.Name)
	}
	entry.Name = person.Name
	facts, err := manage.ChangePerson(entry)(state)
	return person.Ref, facts, err
}

// missingRole returns the Hub role that the groups map to, if the hub has no such role.
func (p *Provider) missingRole(state *projections.State, said testimony) string {
	if role, _ := match(p.HubRoles, said.Groups); state.Role(role) == nil {
		return role
	}
	return ""
}

// recognise goes by identity or, the first time, by verified email address.
// It never goes by name, which people can choose for themselves at many providers.
func recognise(state *projections.State, said testimony) (*projections.Person, error) {
	address := cmp.Or(said.Email, said.Unchecked)
	if person := state.PersonWith(said.Identity); person != nil || address == "" {
		return person, nil
	}
	people := slices.DeleteFunc(state.People(), func(person *projections.Person) bool { return !sameAddress(person.Email, address) })
	switch {
	case len(people) == 0:
		return nil, nil
	case said.Unchecked != "": // it may be this person, whom a second account would free of an end or a disabling
		return nil, errProviderFailed
	case len(people) == 1:
		return people[0], checkIdentity(state, people[0].Ref, said.Identity)
	}
	return nil, problem(http.StatusForbidden, "Several people at this Hub have the address %s. Ask a Hub administrator to leave it to one.", said.Email)
}

// sameAddress ignores the case of ASCII letters only: Unicode folds the Kelvin sign to k, which takes more bytes.
func sameAddress(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// checkIdentity keeps an address that has passed to someone new from opening its former holder's account.
func checkIdentity(state *projections.State, person events.Ref, identity events.Identity) error {
	if known := state.Account(person.ID).Identity; known.Issuer == identity.Issuer && known != identity {
		return problem(http.StatusForbidden, "At this Hub your email address belongs to someone who signs in with another account. Ask a Hub administrator.")
	}
	return nil
}

func (p *Provider) add(state *projections.State, said testimony, entry manage.PersonEntry) (events.Ref, []events.Body, error) {
	if _, member := match(slices.Concat(p.HubRoles, p.ConsoleRoles), said.Groups); !member {
		return events.Ref{}, nil, problem(http.StatusForbidden, "You signed in, but none of your groups has a role at this Hub, and nobody here has your verified email address. Ask a Hub administrator.")
	}
	if entry.Name, entry.Email = cmp.Or(said.Name, said.Email, said.Subject), &said.Email; state.Person(entry.Name) != nil {
		return events.Ref{}, nil, problem(http.StatusForbidden, "This Hub already has a person named %s. If that is you, ask a Hub administrator to give that person your verified email address.", entry.Name)
	}
	facts, err := manage.AddPerson(entry)(state)
	var person events.Ref
	for _, fact := range facts {
		if added, ok := fact.(events.PersonAdded); ok {
			person = added.Person
		}
	}
	return person, facts, err
}

// mapped returns the role that groups give, which may be none, or nil if there are no mappings.
func mapped(mappings []Mapping, groups []string) *string {
	if len(mappings) == 0 {
		return nil
	}
	role, _ := match(mappings, groups)
	return &role
}

func match(mappings []Mapping, groups []string) (role string, found bool) {
	for _, mapping := range mappings {
		if mapping.Group == "*" || slices.Contains(groups, mapping.Group) {
			return mapping.Role, true
		}
	}
	return "", false
}
