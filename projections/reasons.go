package projections

import (
	"fmt"
	"time"

	"sitehub/internal/glob"
)

// The quoted texts here are the interface: assistants and people match on them.
const (
	signInTab = "(System Configuration, Remote Management Hub, Hub Sign-In tab)"

	// NoGrantNote tells a person whose role holds the MCP grant nowhere how it is given.
	NoGrantNote = "Your role holds the MCP grant at no site at this Hub. Hub administrators hold it only through their role too: " +
		"a Hub administrator gives a role the MCP grant for tags in the Site Access section of the role, on the Manage Roles page."
)

// A siteRule is one thing that must hold for a site to take a person's calls.
type siteRule struct {
	condition string
	remedy    string
	onReport  bool // it cannot be judged without one
	// obstacle returns the reason that list_sites gives, or "" if the rule holds.
	obstacle func(site *Site, role string) string
}

func unless(holds bool, reason string) string {
	if holds {
		return ""
	}
	return reason
}

// siteRules are in the order in which their reasons apply.
var siteRules = []siteRule{{
	condition: "The site is enabled at the Hub",
	remedy:    "Run `hub site enable`.",
	obstacle:  func(s *Site, _ string) string { return unless(s.Enabled, "it is disabled at the Hub") },
}, {
	condition: "The site has reported its Hub settings",
	remedy:    "Run `site join` and `site run` at the site; it reports when its tunnel connects.",
	obstacle: func(s *Site, _ string) string {
		return unless(s.Report != nil, "it has not yet told the Hub its Hub settings")
	},
}, {
	condition: "'Use Hub' is on at the site",
	remedy:    "Turn it on with `site settings`, or set hubSignIn.useHub in site.yaml.",
	onReport:  true,
	obstacle: func(s *Site, _ string) string {
		return unless(s.Report.UseHub, "'Use Hub' is off at this site "+signInTab)
	},
}, {
	condition: "The site's version takes MCP calls",
	remedy:    "Upgrade the site's connector.",
	onReport:  true,
	obstacle: func(s *Site, _ string) string {
		return unless(s.Report.VersionTakesCalls, "This site's version does not take MCP calls from the Hub")
	},
}, {
	condition: "'Accept MCP calls through the Hub' is on at the site",
	remedy:    "Turn it on with `site settings`, or set hubSignIn.acceptMcpCalls in site.yaml.",
	onReport:  true,
	obstacle: func(s *Site, _ string) string {
		return unless(s.Report.AcceptMCPCalls, "'Accept MCP calls through the Hub' is off at this site "+signInTab)
	},
}, {
	condition: "The person has a Hub role",
	remedy:    "Give them one with `hub person set NAME --role ROLE`.",
	obstacle: func(_ *Site, role string) string {
		return unless(role != "", "The person has no Hub role, so no 'Role Map' entry at this site matches "+signInTab)
	},
}, {
	condition: "A 'Role Map' entry at the site matches the Hub role",
	remedy:    "Add one with `site settings` or under hubSignIn.roleMap in site.yaml, or give the person a role that is mapped.",
	onReport:  true,
	obstacle: func(s *Site, role string) string {
		if s.SiteRole(role) != "" {
			return ""
		}
		return "The Hub role '" + role + "' matches no 'Role Map' entry at this site " + signInTab
	},
}, {
	condition: "Only one connector is running with the site's key",
	remedy:    "Stop the copy, and let it join as a site of its own.",
	obstacle: func(s *Site, _ string) string {
		return unless(!s.Cloned(), "two connectors are running with this site's key, as happens when a disk is cloned; stop one of them")
	},
}}

// Reason returns why the site does not take calls from a person with this Hub
// role, or "" if it does as far as the hub knows.
func (s *Site) Reason(role string) string {
	for _, rule := range siteRules {
		if reason := rule.obstacle(s, role); reason != "" {
			return reason
		}
	}
	return ""
}

// SiteRole returns what the site's Role Map makes of a Hub role, or "".
func (s *Site) SiteRole(hubRole string) string {
	if s.Report != nil && hubRole != "" {
		for _, entry := range s.Report.RoleMap {
			if glob.Match(entry.HubRole, hubRole) {
				return entry.SiteRole
			}
		}
	}
	return ""
}

// Lockdown returns why the hub sends no calls at all, or "".
func (s *State) Lockdown() string {
	switch license := s.Licensing.License; {
	case license.ID != "" && len(s.sites) > license.Sites:
		return fmt.Sprintf("%d sites are registered and its license allows %d; remove sites or install a larger license", len(s.sites), license.Sites)
	case s.Licensing.Blocked:
		return "site connections are blocked because its license check-ins have failed past the grace period; they resume when one succeeds"
	}
	return ""
}

// Condition is one thing that a call needs.
type Condition struct {
	Condition string `json:"condition"`
	Met       bool   `json:"met"`
	Reason    string `json:"reason,omitzero"`
	Remedy    string `json:"remedy,omitzero"`
}

// NotPaused is the one condition of a call that depends on the time.
func (s *Site) NotPaused(now time.Time) Condition {
	if now.Before(s.PausedUntil) {
		return Condition{"The site is not paused", false, "an operator has paused it until " + s.PausedUntil.Format(time.RFC3339), "Run `hub actors resume`."}
	}
	return Condition{Condition: "The site is not paused", Met: true}
}

// Explain lists every other condition of a call by person to site, met or not.
func (s *State) Explain(person *Person, site *Site) []Condition {
	var conditions []Condition
	add := func(condition, reason, remedy string) {
		conditions = append(conditions, Condition{condition, reason == "", reason, unless(reason == "", remedy)})
	}
	add("The person is enabled", unless(person.Enabled, "they are disabled at the Hub"), "Run `hub person enable`.")
	add("The Hub is not in a lockdown", s.Lockdown(), "See `hub license show`.")
	add("The person's role holds the MCP grant at the site",
		unless(s.Role(person.Role).Covers(site), "their role holds it for none of the site's tags"),
		"Run `hub grant ROLE TAG` with one of the site's tags, or with 'All sites'.")
	for _, rule := range siteRules {
		if rule.onReport && site.Report == nil {
			add(rule.condition, "not known until the site reports", "")
		} else {
			add(rule.condition, rule.obstacle(site, person.Role), rule.remedy)
		}
	}
	add("The site's tunnel is connected", unless(site.Connected(), "it is not connected"), "Start `site run` at the site, and read its log.")
	return conditions
}
