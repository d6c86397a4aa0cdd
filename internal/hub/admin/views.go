package admin

import (
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// SiteView is a site as administrators see it.
type SiteView struct {
	Label          string   `json:"label"`
	DisplayName    string   `json:"displayName"`
	SiteIdentifier string   `json:"siteIdentifier"`
	Tags           []string `json:"tags"`
	Enabled        bool     `json:"enabled"`
	Joined         bool     `json:"joined"`
	Connected      bool     `json:"connected"`
	Cloned         bool     `json:"cloned,omitzero"`
	Connector      string   `json:"connector,omitzero"`
	Host           string   `json:"host,omitzero"`
	LastClose      string   `json:"lastClose,omitzero"`

	Attributes   map[string]string `json:"attributes,omitempty"`
	OfflineSince time.Time         `json:"offlineSince,omitzero"`
	// HeldBack are the parts of its report that change too often for the hub to apply each change at once.
	HeldBack []events.ReportPart `json:"heldBack,omitempty"`
	// Standing is what a call to the site would meet.
	Standing projections.Standing `json:"standing"`

	Condition events.Condition `json:"condition,omitzero"`
	Key       KeyView          `json:"key,omitzero"`
}

// KeyView is the key of a site that has joined.
type KeyView struct {
	Digest        string    `json:"digest"`
	Since         time.Time `json:"since"`
	RotationAsked time.Time `json:"rotationAsked,omitzero"` // if the site has yet to rotate it
}

func viewKey(site *projections.Site) KeyView {
	if site.PublicKey == nil {
		return KeyView{}
	}
	return KeyView{Digest: statement.Digest(site.PublicKey), Since: site.Keys.Since, RotationAsked: site.Keys.Asked}
}

// SiteDetail adds what the site has reported.
type SiteDetail struct {
	SiteView
	Report *events.Report `json:"report,omitzero"`
	Tools  []string       `json:"tools"`
	// Waiting are those of the Tools whose definitions await approval.
	Waiting []string `json:"waiting,omitempty"`
}

// ViewSite copies what administrators see of a site.
func ViewSite(survey *projections.Survey, site *projections.Site) SiteView {
	tunnel, connected := site.Tunnel()
	return SiteView{
		Label: site.Name, DisplayName: site.DisplayName, SiteIdentifier: site.ID, Tags: site.Tags, Enabled: site.Enabled,
		Joined: site.PublicKey != nil, Connected: connected, Cloned: site.Cloned(),
		Connector: tunnel.Connector, Host: tunnel.Host, LastClose: site.LastClose, HeldBack: tunnel.HeldBack,
		Attributes: site.Attributes, OfflineSince: site.OfflineSince,
		Standing: survey.Standing(site), Condition: site.Condition(), Key: viewKey(site),
	}
}

func viewSites(s *projections.State) (views []SiteView) {
	survey := s.Survey(time.Now())
	for site := range s.Sites("") {
		views = append(views, ViewSite(survey, site))
	}
	return views
}

func viewSiteDetail(s *projections.State, label string) (SiteDetail, error) {
	site := s.Site(label)
	if site == nil {
		return SiteDetail{}, missing("site", label)
	}
	detail := SiteDetail{SiteView: ViewSite(s.Survey(time.Now()), site), Report: s.ReportOf(site)}
	for _, tool := range s.ToolsAt(site) {
		detail.Tools = append(detail.Tools, tool.Name())
		if s.AwaitsApproval(tool) {
			detail.Waiting = append(detail.Waiting, tool.Name())
		}
	}
	return detail, nil
}

// TagView is a tag and how many sites carry it.
type TagView struct {
	Name  string `json:"name"`
	Sites int    `json:"sites"`
}

// ViewTags lists the tags, the built-in one first.
func ViewTags(s *projections.State) []TagView {
	views := []TagView{{projections.AllSites, s.SiteCount()}}
	for _, tag := range s.Tags() {
		views = append(views, TagView{tag, s.Count(projections.Selector{Scope: projections.WholeHub, Tag: tag})})
	}
	return views
}

// LicenseView is the licence and where the hub stands with it.
type LicenseView struct {
	License      events.License `json:"license,omitzero"`
	Registered   int            `json:"registeredSites"`
	FailingSince time.Time      `json:"checkInsFailingSince,omitzero"`
	Failure      string         `json:"checkInFailure,omitzero"`
	Lockdown     string         `json:"lockdown,omitzero"`
}

// ViewLicense describes the licence, if there is one.
func ViewLicense(s *projections.State) LicenseView {
	return LicenseView{s.Licensing.License, s.SiteCount(), s.Licensing.FailingSince, s.Licensing.Failure, s.Lockdown()}
}
