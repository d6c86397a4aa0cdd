package projections

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/glob"
	"sitehub/internal/wire/tunnel"
)

// The quoted texts in this file are the interface: assistants and people match on them.
const (
	signInTab = "(System Configuration, Remote Management Hub, Hub Sign-In tab)"

	// NoGrantNote tells a person whose role holds the MCP grant nowhere how it is given.
	NoGrantNote = "Your role holds the MCP grant at no site at this Hub. Hub administrators hold it only through their role too: " +
		"a Hub administrator gives a role the MCP grant for tags in the Site Access section of the role, on the Manage Roles page."
)

// A subject is what a condition is about. Subjects combine with |.
type subject uint8

const (
	aboutCaller subject = 1 << iota
	aboutHub
	aboutGrant
	aboutSite
	aboutOffer // stands in for aboutTool when a request names no tool
	aboutTool
	aboutRules // which Authorize leaves to Authorization.Finish
	aboutTunnel
)

// A condition is one thing that must hold for a call to go to a site.
type condition struct {
	cause       Cause
	about       subject
	name        string
	remedy      remedy
	needsReport bool
	// check returns nil if the condition holds.
	check func(*judgment) *Refusal
}

// conditions are in the order in which their refusals apply. Nothing about a
// site comes before the grant, so a site without one looks like no site.
var conditions = []condition{{
	cause:  CauseUnknownEvent,
	about:  aboutCaller,
	name:   "This release can read every change of access",
	remedy: advise("Upgrade this Hub node."),
	check: func(j *judgment) *Refusal {
		return Unsent(events.OperationRefused, "This Hub node takes no calls: %v.", j.state.Unknown).reason(j.state.Unknown.Error())
	},
}, {
	cause:  CauseToken,
	about:  aboutCaller,
	name:   "The token works",
	remedy: runOnPerson("hub token create"),
	check: func(j *judgment) *Refusal {
		if err := j.state.CheckCaller(j.Caller, j.Time); err != nil {
			return Unsent(events.PermissionDenied, "The call was stopped: %v.", err).reason(err.Error())
		}
		return nil
	},
}, {
	cause:  CausePersonDisabled,
	about:  aboutCaller,
	name:   "The person is enabled",
	remedy: runOnPerson("hub person enable"),
	check: func(j *judgment) *Refusal {
		if j.person == nil || !j.person.Enabled {
			return Unsent(events.PermissionDenied, "The person is disabled at the Hub.").reason("they are disabled at the Hub")
		}
		return nil
	},
}, {
	cause:  CauseAccessEnded,
	about:  aboutCaller,
	name:   "The person's access has not ended",
	remedy: advise("Renew it with `hub person set NAME --for DURATION`, or on their page in the console."),
	check:  checkPersonEnd,
}, {
	cause:  CauseLockdown,
	about:  aboutHub,
	name:   "The Hub is not in a lockdown",
	remedy: advise("See `hub license show`."),
	check: func(j *judgment) *Refusal {
		lockdown := j.state.Lockdown()
		if lockdown == "" {
			return nil
		}
		what := cmp.Or(j.what, "Site '"+Clip(Key(j.Site))+"'")
		return Unsent(events.OperationRefused, "%s cannot be called while the Hub is in a lockdown: %s.", what, lockdown).reason(lockdown)
	},
}, {
	cause:  CauseNoGrant,
	about:  aboutGrant,
	name:   "The person's role holds the MCP grant at the site",
	remedy: giveGrant,
	check: func(j *judgment) *Refusal {
		if !j.role.coversAt(j.site, j.Time) {
			return noSuchSite(j.Site).reason(j.role.whyNoGrant(j.site))
		}
		return nil
	},
}, {
	cause:  CauseSiteDisabled,
	about:  aboutSite,
	name:   "The site is enabled at the Hub",
	remedy: runOnSite("hub site enable"),
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.site.Enabled, "it is disabled at the Hub")
	},
}, {
	cause:  CauseNoReport,
	about:  aboutSite,
	name:   "The site has reported its Hub settings",
	remedy: connectSite,
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.site.Report != nil, "it has not yet told the Hub its Hub settings")
	},
}, {
	cause:       CauseUseHubOff,
	about:       aboutSite,
	name:        "'Use Hub' is on at the site",
	remedy:      advise("Turn it on with `site settings`, or set hubSignIn.useHub in site.yaml."),
	needsReport: true,
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.site.Report.UseHub, "'Use Hub' is off at this site "+signInTab)
	},
}, {
	cause:       CauseOldVersion,
	about:       aboutSite,
	name:        "The site's version takes MCP calls",
	remedy:      advise("Upgrade the site's connector."),
	needsReport: true,
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.site.Report.VersionTakesCalls, "This site's version does not take MCP calls from the Hub")
	},
}, {
	cause:       CauseCallsOff,
	about:       aboutSite,
	name:        "'Accept MCP calls through the Hub' is on at the site",
	remedy:      advise("Turn it on with `site settings`, or set hubSignIn.acceptMcpCalls in site.yaml."),
	needsReport: true,
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.site.Report.AcceptMCPCalls, "'Accept MCP calls through the Hub' is off at this site "+signInTab)
	},
}, {
	cause:  CauseNoRole,
	about:  aboutSite,
	name:   "The person has a Hub role",
	remedy: giveRole,
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.roleName != "", "The person has no Hub role, so no 'Role Map' entry at this site matches "+signInTab)
	},
}, {
	cause:       CauseRoleNotMapped,
	about:       aboutSite,
	name:        "A 'Role Map' entry at the site matches the Hub role",
	remedy:      mapRole,
	needsReport: true,
	check: func(j *judgment) *Refusal {
		if j.site.SiteRole(j.roleName) == "" {
			return j.siteRefuses("The Hub role '" + j.roleName + "' matches no 'Role Map' entry at this site " + signInTab)
		}
		return nil
	},
}, {
	cause:  CauseCloned,
	about:  aboutSite,
	name:   "Only one connector is running with the site's key",
	remedy: advise("Stop the copy, and let it join as a site of its own."),
	check: func(j *judgment) *Refusal {
		const reason = "two connectors are running with this site's key, as happens when a disk is cloned; stop one of them"
		return j.siteRefusesUnless(!j.site.Cloned(), reason)
	},
}, {
	cause:  CauseOldForRollouts,
	about:  aboutSite,
	name:   "The site's version takes part in rollouts",
	remedy: advise("Upgrade the site's connector, and every Hub node."),
	check: func(j *judgment) *Refusal {
		const reason = "its connector, or the Hub node that it is connected to, is too old for rollouts"
		open, connected := j.site.Tunnel()
		return j.siteRefusesUnless(!connected || slices.Contains(open.Capabilities, tunnel.CapabilityRollouts), reason)
	},
}, {
	cause:       CauseRolloutsOff,
	about:       aboutSite,
	name:        "'Accept rollouts' is on at the site",
	remedy:      advise("Turn it on with `site settings`, or set hubSignIn.acceptRollouts in site.yaml."),
	needsReport: true,
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.site.Report.AcceptRollouts, "'Accept rollouts' (hubSignIn.acceptRollouts) is off at this site")
	},
}, {
	cause:       CauseServersDown,
	about:       aboutOffer,
	name:        "A server at the site is working",
	remedy:      advise("Run `site check` at the site, which says what is wrong with each server."),
	needsReport: true,
	check: func(j *judgment) *Refusal {
		servers := j.site.Report.Servers
		switch {
		case len(servers) == 0 || slices.ContainsFunc(servers, func(s events.Server) bool { return s.Healthy }):
			return nil
		case len(servers) == 1:
			return j.siteRefuses(serverDown(servers[0]))
		}
		return j.siteRefuses("none of its servers is working")
	},
}, {
	cause:       CauseNoTool,
	about:       aboutOffer,
	name:        "The site offers a tool",
	remedy:      seeSite,
	needsReport: true,
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(len(j.state.toolsOf(j.site)) > 0, "it offers no tools")
	},
}, {
	cause:       CauseToolNotApproved,
	about:       aboutOffer,
	name:        "Not all of the site's tools wait for approval",
	remedy:      approveTool,
	needsReport: true,
	check: func(j *judgment) *Refusal {
		waiting := j.waitingTools()
		return j.siteRefusesUnless(waiting == 0 || waiting < len(j.state.toolsOf(j.site)), "all its tools wait for approval")
	},
}, {
	cause:       CauseNoTool,
	about:       aboutTool,
	name:        "The site offers the tool",
	remedy:      seeSite,
	needsReport: true,
	check: func(j *judgment) *Refusal {
		if !j.hasTool {
			return j.state.lacksTool(j.site, j.Tool)
		}
		return nil
	},
}, {
	cause:  CauseToolNotApproved,
	about:  aboutTool,
	name:   "The tool's definition needs no approval",
	remedy: approveTool,
	check: func(j *judgment) *Refusal {
		if j.state.usable(j.tool) {
			return nil
		}
		const message = "Site '%s' has a new or changed definition of '%s', which a Hub administrator has not approved " +
			"(approveToolChanges; see `hub tools`)."
		return Unsent(events.OperationRefused, message, j.site.Name, j.Tool).reason("a Hub administrator has not approved it")
	},
}, {
	cause:  CauseDefinitionChanged,
	about:  aboutTool,
	name:   "The tool is the one that the rollout was planned with",
	remedy: advise("Start another rollout for the site."),
	check: func(j *judgment) *Refusal {
		return j.siteRefusesUnless(j.tool.Definition == j.Rollout.Definition, "the tool has changed there since the plan was made")
	},
}, {
	cause:  CauseReadOnlyAccess,
	about:  aboutTool,
	name:   "The token's access covers the tool",
	remedy: advise("Use a read-write token."),
	check: func(j *judgment) *Refusal {
		if !j.tool.coveredBy(j.Caller.Access) {
			return j.tool.advise(readOnlyAccess(j.Tool))
		}
		return nil
	},
}, {
	cause:  CauseNotARead,
	about:  aboutTool,
	name:   "The tool only reads, as the call says",
	remedy: advise("Use run_write_tool."),
	check: func(j *judgment) *Refusal {
		if j.tool.ReadOnly {
			return nil
		}
		const message = "Site '%s' classes '%s' as a tool that may change something, so run_read_tool does not run it; use run_write_tool."
		return Unsent(events.ValidationFailed, message, j.site.Name, j.Tool).reason("it may change something")
	},
}, {
	cause:  CauseOneSiteOnly,
	about:  aboutTool,
	name:   "The tool can run where it is asked to",
	remedy: advise("Run the tool at one site."),
	check: func(j *judgment) *Refusal {
		if j.Rollout != nil {
			return j.siteRefusesUnless(!j.tool.Asks, "the tool's server asks the person by itself")
		}
		if !j.AmongMany || j.tool.TakesTag() {
			return nil
		}
		const message = "Site '%s' does not run '%s' across a tag. Run the tool at that one site instead."
		return j.tool.advise(Unsent(events.OperationRefused, message, j.site.Name, j.Tool).reason("it runs at one site at a time"))
	},
}, {
	cause:  CauseGivenTwice,
	about:  aboutTool,
	name:   "Each argument is given once",
	remedy: advise("Give it under its alias or its own name."),
	check: func(j *judgment) *Refusal {
		const message = "Site '%s' was not called: the argument '%s' is also given under its own name. Send one of the two."
		refusal := Unsent(events.ValidationFailed, message, j.site.Name, j.tool.definition.GivenTwice(j.Arguments))
		return refusal.reason("an argument is given under both its names")
	},
}, {
	cause:  CauseRule,
	about:  aboutRules,
	name:   "The role's rules let the call through",
	remedy: advise("See the role's rules with `hub role rules`, or on the Manage Roles page."),
	check: func(j *judgment) *Refusal {
		_, refusal := j.ruleCheck().judge()
		return refusal
	},
}, {
	cause:  CausePaused,
	about:  aboutTunnel,
	name:   "The site is not paused",
	remedy: runOnSite("hub actors resume"),
	check: func(j *judgment) *Refusal {
		if !j.Time.Before(j.site.PausedUntil) {
			return nil
		}
		until := j.site.PausedUntil.Format(time.RFC3339)
		refusal := Unsent(events.OperationRefused, "Site '%s' is paused by an operator at the Hub until %s.", j.site.Name, until)
		return refusal.reason("an operator has paused it until " + until)
	},
}, {
	cause:  CauseNotConnected,
	about:  aboutTunnel,
	name:   "The site's tunnel is connected",
	remedy: connectSite,
	check: func(j *judgment) *Refusal {
		if !j.site.Connected() {
			return NotConnected(j.site.Name)
		}
		return nil
	},
}, {
	cause:  CauseNoLongCalls,
	about:  aboutTunnel,
	name:   "The site's version lets a call run for as long as is asked",
	remedy: advise("Upgrade the site's connector, and every Hub node."),
	check: func(j *judgment) *Refusal {
		const reason = "its connector, or the Hub node that it is connected to, is too old for a call of more than 60 seconds; " +
			"upgrade it, or give a timeoutSeconds of at most 60"
		open, _ := j.site.Tunnel()
		return j.siteRefusesUnless(slices.Contains(open.Capabilities, tunnel.CapabilityLongCalls), reason)
	},
}}

func (j *judgment) siteRefusesUnless(holds bool, reason string) *Refusal {
	if holds {
		return nil
	}
	return j.siteRefuses(reason)
}

func (j *judgment) siteRefuses(reason string) *Refusal {
	return Unsent(events.OperationRefused, "Site '%s' does not take this call from the Hub: %s.", j.site.Name, reason).reason(reason)
}

func (s *State) lacksTool(site *Site, name string) *Refusal {
	for _, withheld := range s.ReportOf(site).Withheld {
		if withheld.Tool == name {
			refusal := Unsent(events.NotFound, "Site '%s' does not offer '%s' through the Hub: %s.", site.Name, name, withheld.Reason)
			return refusal.reason(withheld.Reason)
		}
	}
	for _, server := range site.Report.Servers {
		if !server.Healthy {
			reason := serverDown(server)
			return Unsent(events.NotFound, "Site '%s' lists no tool named '%s'; %s.", site.Name, Clip(name), reason).reason(reason)
		}
	}
	return Unsent(events.NotFound, "Site '%s' has no tool named '%s'.", site.Name, Clip(name)).reason("it has no tool of that name")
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
		const message = "%d sites are registered and its license allows %d; remove sites or install a larger license"
		return fmt.Sprintf(message, len(s.sites), license.Sites)
	case s.Licensing.Blocked:
		return "site connections are blocked because its license check-ins have failed past the grace period; they resume when one succeeds"
	}
	return ""
}

// CauseNoLongCalls refuses a call that is given more time than the site's tunnel can carry.
const CauseNoLongCalls Cause = "no long calls"
