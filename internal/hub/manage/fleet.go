package manage

import (
	"sitehub/internal/rules"
	"sitehub/internal/when"
	"sitehub/projections"
)

// Fleet is the fleet file. A nil member is one that the file does not mention.
type Fleet struct {
	Settings *Settings     `yaml:"settings,omitempty" json:"settings,omitzero"`
	Tags     []string      `yaml:"tags" json:"tags"`
	Sites    []SiteEntry   `yaml:"sites" json:"sites"`
	Roles    []RoleEntry   `yaml:"roles" json:"roles"`
	People   []PersonEntry `yaml:"people" json:"people"`
}

// Settings are the hub's, each optional.
type Settings struct {
	RequestTimeoutSeconds *int  `yaml:"requestTimeoutSeconds,omitempty" json:"requestTimeoutSeconds,omitzero"`
	ReadCapBytes          *int  `yaml:"readCapBytes,omitempty" json:"readCapBytes,omitzero"`
	MaxPageSize           *int  `yaml:"maxPageSize,omitempty" json:"maxPageSize,omitzero"`
	SiteAnswerSeconds     *int  `yaml:"siteAnswerSeconds,omitempty" json:"siteAnswerSeconds,omitzero"`
	CallsPerMinute        *int  `yaml:"callsPerMinute,omitempty" json:"callsPerMinute,omitzero"`
	ApproveToolChanges    *bool `yaml:"approveToolChanges,omitempty" json:"approveToolChanges,omitzero"`
	OwnTokenDays          *int  `yaml:"ownTokenDays,omitempty" json:"ownTokenDays,omitzero"`

	RetentionDays *int    `yaml:"retentionDays,omitempty" json:"retentionDays,omitzero"`
	Archive       *string `yaml:"archive,omitempty" json:"archive,omitzero"`
}

// SiteEntry is a site in a fleet file.
type SiteEntry struct {
	Label       string    `yaml:"label" json:"label"`
	DisplayName *string   `yaml:"displayName,omitempty" json:"displayName,omitzero"`
	Tags        *[]string `yaml:"tags,omitempty,flow" json:"tags,omitzero"`
	Enabled     *bool     `yaml:"enabled,omitempty" json:"enabled,omitzero"`
	// Attributes are all that the site is to have. If nil they stay, even in a
	// prune: the file may have been written, or exported, by a release that had none.
	Attributes *map[string]string `yaml:"attributes,omitempty" json:"attributes,omitzero"`
}

// RoleEntry is a role in a fleet file.
type RoleEntry struct {
	Name    string    `yaml:"name" json:"name"`
	MCPTags *[]string `yaml:"mcpTags,omitempty,flow" json:"mcpTags,omitzero"`
	// MCPUntil says, by tag, when grants end. The ends of other grants stay as they are.
	MCPUntil map[string]string `yaml:"mcpUntil,omitempty,flow" json:"mcpUntil,omitempty"`
	ToolList *string           `yaml:"toolList,omitempty" json:"toolList,omitzero"`
	Rules    *[]rules.Rule     `yaml:"rules,omitempty" json:"rules,omitzero"`
}

// PersonEntry is a person in a fleet file. An empty string clears a member, except Until.
type PersonEntry struct {
	Name    string  `yaml:"name" json:"name"`
	Role    *string `yaml:"role,omitempty" json:"role,omitzero"`
	Email   *string `yaml:"email,omitempty" json:"email,omitzero"`
	Console *string `yaml:"console,omitempty" json:"console,omitzero"`
	Enabled *bool   `yaml:"enabled,omitempty" json:"enabled,omitzero"`
	// Until is when their access ends: a time, a date or never. If nil it stays, even in a prune.
	Until *string `yaml:"until,omitempty" json:"until,omitzero"`
}

// Export returns the fleet file that describes the state in full.
func Export(s *projections.State) Fleet {
	fleet := Fleet{Settings: ExportSettings(s), Tags: s.Tags(), Roles: ExportRoles(s), People: ExportPeople(s)}
	for site := range s.Sites("") {
		fleet.Sites = append(fleet.Sites, SiteEntry{
			Label: site.Name, DisplayName: new(site.DisplayName), Tags: new(site.Tags), Enabled: new(site.Enabled),
			Attributes: new(site.Attributes),
		})
	}
	return fleet
}

// ExportRoles returns the roles as a fleet file lists them.
func ExportRoles(s *projections.State) (roles []RoleEntry) {
	for _, role := range s.Roles() {
		entry := RoleEntry{Name: role.Name, MCPTags: new(role.AllTags()), MCPUntil: exportGrantEnds(role)}
		if role.Compact() {
			entry.ToolList = new(string(role.ToolList))
		}
		if len(role.Rules) > 0 {
			entry.Rules = new(rules.FromEvents(role.Rules))
		}
		roles = append(roles, entry)
	}
	return roles
}

// ExportPeople returns the people as a fleet file lists them.
func ExportPeople(s *projections.State) (people []PersonEntry) {
	optional := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	for _, p := range s.People() {
		entry := PersonEntry{
			Name: p.Name, Role: optional(p.Role), Email: optional(p.Email), Console: optional(string(p.Console)), Enabled: new(p.Enabled),
		}
		if !p.Until.IsZero() {
			entry.Until = new(when.EndText(p.Until))
		}
		people = append(people, entry)
	}
	return people
}

// ExportSettings returns a copy of the settings, each of them given.
func ExportSettings(state *projections.State) *Settings {
	s := state.Settings
	return &Settings{
		&s.RequestTimeoutSeconds, &s.ReadCapBytes, &s.MaxPageSize, &s.SiteAnswerSeconds, &s.CallsPerMinute, &s.ApproveToolChanges,
		&s.OwnTokenDays, &s.RetentionDays, &s.Archive,
	}
}
