package events

import (
	"crypto/ed25519"
	"time"
)

// The events of the directory stream.
type (
	// HubCreated is the log's first event.
	HubCreated struct {
		fact
		RootKey ed25519.PublicKey `json:"rootKey"`
		// Defaults are the settings that the hub begins with, so that a later release's do not change it. Release 0.1.0 logged none.
		Defaults Settings `json:"defaults,omitzero"`
	}
	// KeysCertified puts a set of working keys into use.
	KeysCertified struct {
		fact
		Number      int    `json:"number"`
		Certificate string `json:"certificate"`
	}
	// HubRestored declares that the events after a backup were lost.
	HubRestored struct {
		fact
		Declaration string    `json:"declaration"` // a note signed with the seal key
		Until       time.Time `json:"until"`       // of the backup's last event
	}
	// SettingsChanged holds all the settings as they now are, but OwnTokenDays.
	SettingsChanged struct {
		fact
		Settings Settings `json:"settings"`
	}

	// SiteRegistered adds a site, enabled and without tags.
	SiteRegistered struct {
		fact
		Site        Ref    `json:"site"`
		DisplayName string `json:"displayName"`
	}
	// SiteRenamed changes a site's display name.
	SiteRenamed struct {
		fact
		Site        Ref    `json:"site"`
		DisplayName string `json:"displayName"`
	}
	// SiteEnabled lets calls go to a site again.
	SiteEnabled struct {
		fact
		Site Ref `json:"site"`
	}
	// SiteDisabled stops calls to a site.
	SiteDisabled struct {
		fact
		Site Ref `json:"site"`
	}
	// SiteTagged gives a site a tag.
	SiteTagged struct {
		fact
		Site Ref    `json:"site"`
		Tag  string `json:"tag"`
	}
	// SiteUntagged takes a tag from a site.
	SiteUntagged struct {
		fact
		Site Ref    `json:"site"`
		Tag  string `json:"tag"`
	}
	// SiteAttributesChanged sets some of a site's attributes and removes others. The rest stay.
	SiteAttributesChanged struct {
		fact
		Site    Ref               `json:"site"`
		Set     map[string]string `json:"set,omitempty"`
		Removed []string          `json:"removed,omitempty"`
	}
	// SiteJoined sets a site's key and counts as one use of an invitation.
	SiteJoined struct {
		fact
		Site       Ref               `json:"site"`
		PublicKey  ed25519.PublicKey `json:"publicKey"`
		Invitation string            `json:"invitation"` // its id
	}
	// SiteRemoved frees a site's label.
	SiteRemoved struct {
		fact
		Site Ref `json:"site"`
	}

	// TagCreated adds a tag.
	TagCreated struct {
		fact
		Tag string `json:"tag"`
	}
	// TagRemoved removes a tag that no site or grant still has.
	TagRemoved struct {
		fact
		Tag string `json:"tag"`
	}
	// RoleCreated adds a Hub role.
	RoleCreated struct {
		fact
		Role string `json:"role"`
	}
	// RoleRemoved removes a role that no person or grant still has.
	RoleRemoved struct {
		fact
		Role string `json:"role"`
	}
	// ToolListChosen sets what a role's assistants are listed. It changes nobody's access.
	ToolListChosen struct {
		fact
		Role     string   `json:"role"`
		ToolList ToolList `json:"toolList"`
	}
	// GrantGiven gives a role the MCP grant at the sites that carry a tag.
	GrantGiven struct {
		fact
		Role string `json:"role"`
		Tag  string `json:"tag"`
	}
	// GrantRevoked undoes a GrantGiven.
	GrantRevoked struct {
		fact
		Role string `json:"role"`
		Tag  string `json:"tag"`
	}

	// PersonAdded adds a Hub user.
	PersonAdded struct {
		fact
		Person  Ref     `json:"person"`
		Profile Profile `json:"profile"`
	}
	// PersonChanged holds a person's whole profile as it now is.
	PersonChanged struct {
		fact
		Person  Ref     `json:"person"`
		Profile Profile `json:"profile"`
	}
	// PersonRemoved frees a person's name and ends their tokens.
	PersonRemoved struct {
		fact
		Person Ref `json:"person"`
	}

	// LicenseInstalled replaces the hub's licence.
	LicenseInstalled struct {
		fact
		License License `json:"license"`
	}
	// CheckInFailed is the first failure after a check-in that succeeded.
	CheckInFailed struct {
		fact
		Reason string `json:"reason"`
	}
	// ConnectionsBlocked says that check-ins have failed past the grace.
	ConnectionsBlocked struct{ fact }
	// CheckInRecovered is the first success after a failure.
	CheckInRecovered struct{ fact }

	// ChangeBegun holds back the events after it, for a change that takes several appends.
	ChangeBegun struct{ fact }
	// ChangeCommitted puts the held events into effect at once.
	ChangeCommitted struct{ fact }
	// ChangeAbandoned discards the held events.
	ChangeAbandoned struct{ fact }
)

// Settings are the hub's own.
type Settings struct {
	RequestTimeoutSeconds int  `json:"requestTimeoutSeconds"`
	ReadCapBytes          int  `json:"readCapBytes"`
	MaxPageSize           int  `json:"maxPageSize"`
	SiteAnswerSeconds     int  `json:"siteAnswerSeconds"`
	CallsPerMinute        int  `json:"callsPerMinute"`
	ApproveToolChanges    bool `json:"approveToolChanges"`
	// OwnTokenDays limits the life of tokens that people make for themselves; 0 sets no limit.
	// Only TokenLimitSet changes it, so that the SettingsChanged of a node that does not know it cannot lift it.
	OwnTokenDays int `json:"ownTokenDays,omitzero"`
	// RetentionDays, unless it is 0, has what is older pruned daily to the Archive: a location, or NoArchive.
	RetentionDays int    `json:"retentionDays,omitzero"`
	Archive       string `json:"archive,omitzero"`
}

// ToolList is the form of a role's tool list.
type ToolList string

// The forms of a tool list.
const (
	FullList    ToolList = "full"    // the hub's tools and every site tool
	CompactList ToolList = "compact" // the hub's tools, among them those that find and run site tools
)

// Profile is what can change about a person.
type Profile struct {
	Role    string      `json:"role,omitzero"`
	Email   string      `json:"email,omitzero"`
	Console ConsoleRole `json:"console,omitzero"`
	Enabled bool        `json:"enabled"`
}

// ConsoleRole is what a person may do at the hub itself.
type ConsoleRole string

// The console roles. Most people have none.
const (
	Administrator ConsoleRole = "administrator"
	Operator      ConsoleRole = "operator"
	Auditor       ConsoleRole = "auditor"
)

// License is the terms of an installed licence.
type License struct {
	ID              string `json:"id"`
	IssuedAt        int64  `json:"issuedAt"` // Unix milliseconds
	Sites           int    `json:"sites"`
	CheckInURL      string `json:"checkInUrl,omitzero"`
	IntervalSeconds int    `json:"intervalSeconds,omitzero"`
	GraceSeconds    int    `json:"graceSeconds,omitzero"`
}
