package webhook

import (
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// The kinds of notice that nobody can subscribe to.
const (
	// onTest is sent when an administrator asks.
	onTest events.WebhookKind = "test"
	// onSiteHealthy is never sent. It is kept so that the site's next fault is news.
	onSiteHealthy events.WebhookKind = "site.healthy"
)

// maxPartBytes bounds the sites or events of one message. It leaves room within one append,
// and within the 1 MiB at which many receivers stop reading.
const maxPartBytes = 700 << 10

// A Notice is the body of a message in the format json.
type Notice struct {
	Type      events.WebhookKind `json:"type"`
	Timestamp time.Time          `json:"timestamp"`
	Data      Data               `json:"data"`
}

// Data is what a Notice says. Its Type decides which members it has.
type Data struct {
	// Link is the page of the console that says more.
	Link string `json:"link,omitzero"`

	// Total counts the sites of all the Parts, which are numbered from 1.
	Total int    `json:"total,omitzero"`
	Part  int    `json:"part,omitzero"`
	Parts int    `json:"parts,omitzero"`
	Sites []Site `json:"sites,omitempty"`

	Approval *Approval       `json:"approval,omitzero"`
	Rollout  *Rollout        `json:"rollout,omitzero"`
	Lockdown *Lockdown       `json:"lockdown,omitzero"`
	Events   []rawjson.Value `json:"events,omitempty"`
}

// Site is one of the sites that a Notice is about.
type Site struct {
	Label    string    `json:"site"`
	ID       string    `json:"siteIdentifier"`
	Since    time.Time `json:"since,omitzero"`
	Reason   string    `json:"reason,omitzero"`
	Problems []string  `json:"problems,omitempty"`

	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// MoreTools counts the changes past those listed.
	MoreTools int `json:"moreTools,omitzero"`
}

// Approval is a request that waits for a second person. It has no arguments: only approvers read those.
type Approval struct {
	ID        string              `json:"id"`
	Kind      events.ApprovalKind `json:"kind"`
	Person    string              `json:"person"`
	Tool      string              `json:"tool"`
	Site      string              `json:"site,omitzero"`
	Sites     int                 `json:"sites"`
	Approvers string              `json:"approvers"`
	Expires   time.Time           `json:"expires"`
}

// Rollout is one that has halted or ended.
type Rollout struct {
	ID       string              `json:"id"`
	Person   string              `json:"person"`
	Tool     string              `json:"tool"`
	State    events.JobState     `json:"state"`
	Reason   string              `json:"reason,omitzero"`
	Fates    map[events.Fate]int `json:"fates,omitempty"`
	Failures int                 `json:"failures,omitzero"`
}

// Lockdown is the start or the end of one.
type Lockdown struct {
	Active bool   `json:"active"`
	Reason string `json:"reason,omitzero"`
}

// aboutSites returns one notice about any number of sites, in as few parts as fit.
func aboutSites(kind events.WebhookKind, at time.Time, sites []Site) []Notice {
	var parts []Notice
	room := 0
	for _, site := range sites {
		size := len(rawjson.Encode(site)) + len(",")
		if size > room {
			parts = append(parts, Notice{Type: kind, Timestamp: at, Data: Data{Total: len(sites), Part: len(parts) + 1}})
			room = maxPartBytes
		}
		last := &parts[len(parts)-1].Data
		last.Sites = append(last.Sites, site)
		room -= size
	}
	for i := range parts {
		parts[i].Data.Parts = len(parts)
	}
	return parts
}

// page returns the path of the console's page for the notice.
func (n Notice) page() string {
	switch {
	case n.Data.Approval != nil:
		return "/console/approvals/" + n.Data.Approval.ID
	case n.Data.Rollout != nil:
		return "/console/rollouts/" + n.Data.Rollout.ID
	case n.Data.Lockdown != nil:
		return "/console/license"
	case n.Data.Total == 1:
		return "/console/sites/" + n.Data.Sites[0].Label
	case n.Type == events.OnToolChanged:
		return "/console/tools"
	case n.Type == events.OnEveryEvent:
		return "/console/audit"
	case n.Type == onTest:
		return "/console/webhooks"
	}
	return "/console/sites"
}
