package projections

import (
	"fmt"
	"time"

	"sitehub/events"
)

// Status sorts sites by what a call to them would meet.
type Status string

// The statuses of a site.
const (
	StatusReady        Status = "ready"
	StatusAttention    Status = "needs attention" // connected, but some or all calls are refused
	StatusNotConnected Status = "not connected"
	StatusDisabled     Status = "disabled"
	StatusNotJoined    Status = "not joined"
)

// Standing is how a site stands for the role that fares best there.
type Standing struct {
	Status Status `json:"status"`
	// Cause is that of the refusal which every call gets, if there is one.
	Cause Cause `json:"cause,omitzero"`
	// Reason explains the refusal or, without one, which calls may still fail.
	Reason string `json:"reason,omitzero"`
}

// A Survey gives the Standing of many sites at one moment. It holds until the State changes.
type Survey struct {
	judgment judgment
	roles    []*Role
}

// Survey starts a survey, for one goroutine.
func (s *State) Survey(now time.Time) *Survey {
	request := Request{Call: Call{Caller: Caller{Access: events.ReadWrite}}, Time: now, AnyToken: true}
	return &Survey{judgment{Request: request, state: s, waitingByToolset: map[string]int{}}, s.Roles()}
}

// Standing judges a site by the conditions of Authorize.
func (v *Survey) Standing(site *Site) Standing {
	j := &v.judgment
	j.site = site
	j.Site = site.Name
	switch {
	case j.fails(CauseSiteDisabled):
		return Standing{Status: StatusDisabled, Cause: CauseSiteDisabled}
	case !j.fails(CauseNotConnected), j.fails(CauseCloned):
	case site.PublicKey == nil && site.Opens == 0:
		return Standing{Status: StatusNotJoined, Cause: CauseNotConnected}
	default:
		return Standing{StatusNotConnected, CauseNotConnected, site.absence()}
	}
	if refusal := v.refusalOfEveryRole(); refusal != nil {
		return Standing{StatusAttention, refusal.Cause, j.brief(refusal)}
	}
	if trouble := site.troubles(); len(trouble) > 0 {
		return Standing{Status: StatusAttention, Reason: trouble[0]}
	}
	return Standing{Status: StatusReady, Reason: j.someWaiting()}
}

// refusalOfEveryRole returns the refusal of the role that gets furthest, or nil if one gets through.
func (v *Survey) refusalOfEveryRole() *Refusal {
	j := &v.judgment
	if j.fails(CauseUnknownEvent) {
		return j.refusal(CauseUnknownEvent)
	}
	j.role = nil
	for _, role := range v.roles {
		if !role.Covers(j.site) {
			continue
		}
		j.role = role
		j.roleName = role.Name
		if !j.fails(CauseRoleNotMapped) {
			break // no other condition depends on the role
		}
	}
	return j.firstRefusal(aboutHub | aboutGrant | aboutSite | aboutOffer | aboutTunnel)
}

// brief words a refusal for a list of sites, where no one person is meant.
func (j *judgment) brief(refusal *Refusal) string {
	switch refusal.Cause {
	case CauseLockdown:
		return "the Hub is in a lockdown"
	case CauseNoGrant:
		return "no role holds the MCP grant there"
	case CauseUseHubOff:
		return "'Use Hub' is off"
	case CauseOldVersion:
		return "its version does not take MCP calls"
	case CauseCallsOff:
		return "'Accept MCP calls through the Hub' is off"
	case CauseRoleNotMapped:
		return "no granted role is in its Role Map"
	case CauseCloned:
		return "two connectors are running with its key"
	}
	return refusal.Reason
}

// absence says why a site that has joined is not connected.
func (s *Site) absence() string {
	if len(s.Tunnels) > 0 {
		return "it is connecting, and has yet to report its settings"
	}
	if s.LastClose == "" {
		return "it has joined, but its connector has never connected"
	}
	return "its last tunnel closed: " + s.LastClose
}

// troubles are the faults that stop some of a site's calls, and not all.
func (s *Site) troubles() (found []string) {
	for _, server := range s.Report.Servers {
		if !server.Healthy {
			found = append(found, serverDown(server))
		}
	}
	found = append(found, s.conditionTroubles()...)
	if tunnel, _ := s.Tunnel(); len(tunnel.HeldBack) > 0 {
		found = append(found, "its updates come too often, and are held back")
	}
	return found
}

func serverDown(server events.Server) string {
	return "its server '" + server.Name + "' is not working"
}

// Caveats lists why some calls to a site may fail although the site takes calls.
func (s *State) Caveats(site *Site) []string {
	if site.Report == nil {
		return nil
	}
	caveats := site.troubles()
	j := judgment{state: s, site: site}
	if waiting := j.someWaiting(); waiting != "" {
		caveats = append(caveats, waiting)
	}
	return caveats
}

// AwaitsApproval reports whether calls to a tool are refused until its definition is approved.
func (s *State) AwaitsApproval(tool Tool) bool { return !s.usable(tool) }

func (j *judgment) someWaiting() string {
	waiting := j.waitingTools()
	if waiting == 0 {
		return ""
	}
	return fmt.Sprintf("approval is awaited for %d of its %d tools", waiting, len(j.state.toolsOf(j.site)))
}

// waitingTools counts the site's tools that await approval.
func (j *judgment) waitingTools() int {
	if !j.state.Settings.ApproveToolChanges {
		return 0
	}
	waiting, counted := j.waitingByToolset[j.site.Report.Toolset]
	if counted {
		return waiting
	}
	for _, tool := range j.state.toolsOf(j.site) {
		if j.state.AwaitsApproval(tool) {
			waiting++
		}
	}
	if j.waitingByToolset != nil {
		j.waitingByToolset[j.site.Report.Toolset] = waiting
	}
	return waiting
}

func (j *judgment) fails(cause Cause) bool { return j.refusal(cause) != nil }

// refusal checks the one condition with a cause.
func (j *judgment) refusal(cause Cause) *Refusal {
	for i := range conditions {
		c := &conditions[i]
		if c.cause != cause || !j.concerns(c) || c.needsReport && j.site.Report == nil {
			continue
		}
		if refusal := c.check(j); refusal != nil {
			refusal.Cause = cause
			return refusal
		}
	}
	return nil
}
