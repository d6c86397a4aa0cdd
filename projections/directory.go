package projections

import (
	"crypto/ed25519"
	"iter"
	"maps"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/rules"
)

// AllSites is the built-in tag that every site carries.
const AllSites = "All sites"

const allSitesKey = "all sites"

// DefaultSettings are those of a hub whose HubCreated names none.
var DefaultSettings = events.Settings{
	RequestTimeoutSeconds: 60, ReadCapBytes: 256 << 10, MaxPageSize: 500, SiteAnswerSeconds: 60, CallsPerMinute: 6000,
}

// Directory is who and what the hub knows.
type Directory struct {
	RootKey   ed25519.PublicKey
	KeyNumber int // of the newest working keys
	Settings  events.Settings
	Defaults  events.Settings // that the hub began with
	Licensing Licensing

	sites      siteList
	sitesByTag map[string]siteList
	sitesByID  map[string]*Site
	tags       map[string]string // name by Key
	roles      map[string]*Role
	people     map[string]*Person // by Key of the name
	peopleByID map[string]*Person

	vocabularyVersion uint64

	held    []change // of a change that has begun and not ended
	holding bool

	nextEnd    time.Time
	endsPassed int
}

// Role is a Hub role.
type Role struct {
	Name     string
	Grants   []Grant // that have not ended
	ToolList events.ToolList
	Rules    []events.Rule

	rules       *rules.Set // nil if it has none
	endedGrants []Grant

	// holders counts the role's sites by the toolset that they last reported,
	// so that its tool list takes no visit to every site.
	holders      map[string]int
	toolsVersion uint64
}

// Grant is the MCP grant for one tag.
type Grant struct {
	Tag      string
	Revision int64 // of the directory event that gave it
	End
}

// Person is a Hub user.
type Person struct {
	events.Ref
	events.Profile
	End
}

// Licensing is the licence, if any, and how its check-ins are going.
type Licensing struct {
	License      events.License
	FailingSince time.Time
	Failure      string
	Blocked      bool
}

func newDirectory() Directory {
	return Directory{
		Settings: DefaultSettings, Defaults: DefaultSettings,
		sitesByTag: map[string]siteList{}, sitesByID: map[string]*Site{},
		tags: map[string]string{}, roles: map[string]*Role{},
		people: map[string]*Person{}, peopleByID: map[string]*Person{},
	}
}

// ChangeOpen reports whether a change has begun and not ended.
func (d *Directory) ChangeOpen() bool { return d.holding }

// Site returns the site with a label, or nil.
func (d *Directory) Site(label string) *Site {
	if i, found := d.sites.search(Key(label)); found {
		return d.sites[i]
	}
	return nil
}

// SiteRef names the site with a label in an event. It has no id if there is no such site.
func (d *Directory) SiteRef(label string) events.Ref {
	if site := d.Site(label); site != nil {
		return site.Ref
	}
	return events.Ref{Name: Clip(label)}
}

// SiteByID returns the site with an identifier, or nil.
func (d *Directory) SiteByID(id string) *Site { return d.sitesByID[id] }

// SiteCount is the number of registered sites.
func (d *Directory) SiteCount() int { return len(d.sites) }

// Sites yields the sites in label order, starting at the label from.
func (d *Directory) Sites(from string) iter.Seq[*Site] {
	return slices.Values(d.sites.from(from))
}

// Tag returns a tag's name as it was created, and whether there is such a tag.
func (d *Directory) Tag(name string) (string, bool) {
	if Key(name) == allSitesKey {
		return AllSites, true
	}
	name, ok := d.tags[Key(name)]
	return name, ok
}

// Tags returns the names of the tags that people made, in order.
func (d *Directory) Tags() []string { return inKeyOrder(d.tags) }

// Role returns the role with a name, or nil.
func (d *Directory) Role(name string) *Role { return d.roles[Key(name)] }

// Roles returns the roles in order.
func (d *Directory) Roles() []*Role { return inKeyOrder(d.roles) }

// Person returns the person with a name, or nil.
func (d *Directory) Person(name string) *Person { return d.people[Key(name)] }

// PersonByID returns the person with an id, or nil.
func (d *Directory) PersonByID(id string) *Person { return d.peopleByID[id] }

// People returns the people in order.
func (d *Directory) People() []*Person { return inKeyOrder(d.people) }

func inKeyOrder[V any](byKey map[string]V) []V {
	values := make([]V, 0, len(byKey))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		values = append(values, byKey[key])
	}
	return values
}

// GrantAt returns a grant of the role that covers site. A nil role has none.
func (r *Role) GrantAt(site *Site) (Grant, bool) {
	if r != nil && site != nil {
		for _, grant := range r.Grants {
			if site.Carries(grant.Tag) {
				return grant, true
			}
		}
	}
	return Grant{}, false
}

// GrantsAt returns every grant of the role that covers site.
func (r *Role) GrantsAt(site *Site) []Grant {
	return without(r.Grants, func(g Grant) bool { return !site.Carries(g.Tag) })
}

// Covers reports whether the role holds the MCP grant at site.
func (r *Role) Covers(site *Site) bool {
	_, ok := r.GrantAt(site)
	return ok
}

// Compact reports whether the role, which may be nil, has the compact tool list.
func (r *Role) Compact() bool { return r != nil && r.ToolList == events.CompactList }

// Tags returns the tags that the role holds the MCP grant for.
func (r *Role) Tags() []string {
	tags := make([]string, len(r.Grants))
	for i, grant := range r.Grants {
		tags[i] = grant.Tag
	}
	return tags
}

// RoleOf returns the role of an Active person, or nil.
func (d *Directory) RoleOf(personID string) *Role {
	if person := d.peopleByID[personID]; person.Active() {
		return d.Role(person.Role)
	}
	return nil
}
