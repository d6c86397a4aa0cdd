// Package summary says in one line what an event says, for people.
package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// Of returns the line for a body. It says nothing of a credential's body.
func Of(body events.Body) string {
	return cmp.Or(ofDirectory(body), ofEnd(body), ofHub(body), ofSite(body), ofWebhook(body), ofCall(body), ofApproval(body), ofPruning(body))
}

var credentials = map[string]string{
	"TokenIssued":        "a token is issued",
	"TokenRevoked":       "a token is revoked",
	"InvitationIssued":   "an invitation is issued",
	"InvitationRevoked":  "an invitation is revoked",
	"LinkIssued":         "a one-time link is issued",
	"PasswordSet":        "a password is set",
	"PasswordRemoved":    "a password is removed",
	"ProviderVouched":    "a person signs in through single sign-on",
	"AssistantConnected": "a person connects an assistant",
	"AssistantRefreshed": "an assistant renews its tokens",
}

// OfCredential returns the line for an event of the credentials stream, from its type alone.
func OfCredential(eventType string) string {
	return cmp.Or(credentials[eventType], "a credential changes") + " (details withheld)"
}

func ofDirectory(body events.Body) string {
	switch e := body.(type) {
	case events.SiteRegistered:
		return fmt.Sprintf("add site %s (%s)", e.Site.Name, e.DisplayName)
	case events.SiteRenamed:
		return fmt.Sprintf("name site %s %q", e.Site.Name, e.DisplayName)
	case events.SiteEnabled:
		return "enable site " + e.Site.Name
	case events.SiteDisabled:
		return "disable site " + e.Site.Name
	case events.SiteTagged:
		return fmt.Sprintf("tag site %s with %s", e.Site.Name, e.Tag)
	case events.SiteUntagged:
		return fmt.Sprintf("take tag %s from site %s", e.Tag, e.Site.Name)
	case events.SiteAttributesChanged:
		return attributeChanges(e)
	case events.SiteJoined:
		return fmt.Sprintf("site %s joins with invitation %s", e.Site.Name, e.Invitation)
	case events.KeyRotationAsked:
		return "ask site " + e.Site.Name + " for a new key"
	case events.SiteKeyRotated:
		return "site " + e.Site.Name + " rotates its key"
	case events.SiteRemoved:
		return "remove site " + e.Site.Name
	case events.TagCreated:
		return "add tag " + e.Tag
	case events.TagRemoved:
		return "remove tag " + e.Tag
	case events.RoleCreated:
		return "add role " + e.Role
	case events.RulesSet:
		return "set the rules of role " + e.Role + ": " + describeRules(e.Rules)
	case events.ToolListChosen:
		return "give role " + e.Role + " the " + string(e.ToolList) + " tool list"
	case events.RoleRemoved:
		return "remove role " + e.Role
	case events.GrantGiven:
		return fmt.Sprintf("grant role %s MCP for tag %s", e.Role, e.Tag)
	case events.GrantRevoked:
		return fmt.Sprintf("revoke MCP for tag %s from role %s", e.Tag, e.Role)
	case events.PersonAdded:
		return fmt.Sprintf("add person %s (%s)", e.Person.Name, profile(e.Profile))
	case events.PersonChanged:
		return fmt.Sprintf("change person %s (%s)", e.Person.Name, profile(e.Profile))
	case events.PersonRemoved:
		return "remove person " + e.Person.Name
	}
	return ""
}

func attributeChanges(e events.SiteAttributesChanged) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(e.Set)) {
		parts = append(parts, fmt.Sprintf("set %s=%q", key, e.Set[key]))
	}
	for _, key := range e.Removed {
		parts = append(parts, "remove "+key)
	}
	return strings.Join(parts, ", ") + " at site " + e.Site.Name
}

func profile(p events.Profile) string {
	parts := []string{"no role"}
	if p.Role != "" {
		parts[0] = "role " + p.Role
	}
	if parts = append(parts, string(p.Console), p.Email); !p.Enabled {
		parts = append(parts, "disabled")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func ofHub(body events.Body) string {
	switch e := body.(type) {
	case events.HubCreated:
		return "the hub is created"
	case events.HubRestored:
		return "the hub is restored from a backup; later events are lost"
	case events.LossDetected:
		return fmt.Sprintf("the log has lost events: %s has a checkpoint over %d that it lacks", e.Site.Name, e.Count)
	case events.RollCalled:
		return "a hub on " + e.Host + " asks whether others are running"
	case events.RunAnswered:
		return "the hub on " + e.Host + " is running"
	case events.KeysCertified:
		return fmt.Sprintf("use working keys number %d", e.Number)
	case events.SettingsChanged:
		others := e.Settings
		others.RetentionDays, others.Archive = 0, "" // a path must keep its punctuation
		plain := strings.NewReplacer(`"`, "", "{", "", "}", "", ":", " ", ",", ", ")
		return "set " + plain.Replace(string(rawjson.Encode(others))) + ofRetention(e.Settings)
	case events.LicenseInstalled:
		return fmt.Sprintf("install license %s for %d sites", e.License.ID, e.License.Sites)
	case events.ChangeBegun:
		return "a large change begins; it takes effect when it is committed"
	case events.ChangeCommitted:
		return "the large change takes effect"
	case events.ChangeAbandoned:
		return "the unfinished change is discarded, and never took effect"
	case events.CheckInFailed:
		return "a license check-in failed: " + e.Reason
	case events.ConnectionsBlocked:
		return "site connections are blocked by failed check-ins"
	case events.CheckInRecovered:
		return "a license check-in succeeded"
	case events.RunStarted:
		return fmt.Sprintf("run %s of release %s starts on %s", e.Run, e.Release, e.Host)
	case events.RunStopped:
		return "run " + e.Run + " stops"
	case events.OperatorActed:
		return order(e)
	case events.RunLost:
		return "run " + e.Run + " was lost"
	case events.ToolDefined:
		return fmt.Sprintf("tool %s has definition %.12s", e.Tool, e.Hash)
	case events.ToolsetDefined:
		return fmt.Sprintf("toolset %.12s has %d tools", e.Hash, len(e.Tools))
	case events.ToolApproved:
		return fmt.Sprintf("approve definition %.12s of tool %s", e.ID(), e.Tool)
	case events.ToolApprovalRevoked:
		return fmt.Sprintf("revoke the approval of definition %.12s of tool %s", e.ID(), e.Tool)
	case events.Sealed:
		return fmt.Sprintf("seal the first %d events", e.Count)
	}
	return ""
}

func ofSite(body events.Body) string {
	switch e := body.(type) {
	case events.TunnelOpened:
		return fmt.Sprintf("connector %s on %s connects from %s", e.Tunnel.Connector, e.Tunnel.Host, e.Tunnel.Address)
	case events.TunnelClosed:
		return "the tunnel closes: " + e.Reason
	case events.CloneDetected:
		return fmt.Sprintf("%d connectors are running with one key", len(e.Nonces))
	case events.SettingsReported:
		r := e.Report
		var mapped []string
		for _, entry := range r.RoleMap {
			mapped = append(mapped, entry.HubRole+"="+entry.SiteRole)
		}
		settings := fmt.Sprintf("useHub %t, acceptMcpCalls %t, Role Map [%s], toolset %.12s", r.UseHub, r.AcceptMCPCalls, strings.Join(mapped, ", "), r.Toolset)
		return settings + describePolicy(r.Policy) + describeCondition(r.Condition)
	case events.HealthReported:
		var servers []string
		for _, server := range e.Servers {
			servers = append(servers, server.Name+": "+cmp.Or(server.Problem, "healthy"))
		}
		return "servers [" + strings.Join(servers, ", ") + "]"
	case events.ReportHeld:
		if len(e.Parts) == 0 {
			return "the hub has caught up with its reports"
		}
		return fmt.Sprintf("the hub holds back updates of its %v, which change too often", e.Parts)
	case events.ToolsChanged:
		return toolChanges(e)
	case events.SitePaused:
		if e.Resumed {
			return "resumed: the pause is over"
		}
		return "paused until " + e.Until.Format(time.RFC3339)
	case events.DoubtRaised:
		return "call " + e.Doubt.Call + " may still have run"
	case events.DoubtEnded:
		return "call " + e.Call + " is settled"
	case events.ReceiptUnmatched:
		return "a receipt for call " + e.Call + ", which the log does not have"
	}
	return ""
}

func order(e events.OperatorActed) string {
	line := e.Action + " " + cmp.Or(e.Site.Name, e.Target)
	switch {
	case e.Actor != "":
		line = "restart the actor of " + e.Actor
	case e.Action == "cancel job":
		line = "cancel the job of " + e.Tool
	case e.Tool != "":
		line = "cancel the call to " + e.Tool
	}
	if e.Tool != "" && e.Site.Name != "" {
		line += " at " + e.Site.Name
	}
	if e.Person.Name != "" {
		line += ", made by " + e.Person.Name
	}
	if len(e.CallingSites) > 0 {
		line += fmt.Sprintf(", with %d in flight", len(e.CallingSites))
	}
	if len(e.InFlight) > 0 {
		line += fmt.Sprintf(", with %d in flight", len(e.InFlight))
	}
	return line
}

func toolChanges(e events.ToolsChanged) string {
	var parts []string
	for _, change := range e.Changes {
		verb := "changes "
		if change.From.Definition == "" {
			verb = "adds "
		} else if change.To.Definition == "" {
			verb = "removes "
		}
		parts = append(parts, verb+change.Tool)
	}
	if e.More > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", e.More))
	}
	return "the site " + strings.Join(parts, ", ")
}
