package projections

import (
	"cmp"
	"time"
)

// DefaultPageSize is how many sites list_sites returns when given no limit.
const DefaultPageSize = 100

// SiteQuery is the arguments of list_sites.
type SiteQuery struct {
	Limit int    // 0 for the default
	From  string // the label to start at
	Tag   string
	Query string // part of a label or display name
	// Labels are the sites at which its where holds.
	Labels LabelSet
}

// ListedSite is a site as list_sites gives it.
type ListedSite struct {
	Site           string   `json:"site"`
	DisplayName    string   `json:"displayName"`
	SiteIdentifier string   `json:"siteIdentifier"`
	Tags           []string `json:"tags"`
	Connected      bool     `json:"connected"`
	TakesMCPCalls  bool     `json:"takesMcpCalls"`
	Reason         string   `json:"reason,omitzero"`

	// OfflineSince is left out for a site that has never joined.
	OfflineSince  time.Time         `json:"offlineSince,omitzero"`
	Attributes    map[string]string `json:"attributes,omitempty"`
	BrokenServers []BrokenServer    `json:"brokenServers,omitempty"`
}

func (s *Site) missedSince() time.Time {
	if !s.Joined() {
		return time.Time{}
	}
	return s.OfflineSince.Truncate(time.Second)
}

// BrokenServer is one of a site's MCP servers that was not working when the site last reported.
type BrokenServer struct {
	Name    string `json:"name"`
	Problem string `json:"problem"`
}

func (s *Site) brokenServers() (broken []BrokenServer) {
	if s.Report == nil {
		return nil
	}
	for _, server := range s.Report.Servers {
		if !server.Healthy {
			broken = append(broken, BrokenServer{server.Name, server.Problem})
		}
	}
	return broken
}

// SitePage is one page of list_sites.
type SitePage struct {
	Sites []ListedSite
	Next  string // the first label of the next page, if there is one
	Note  string
	Total int // on all the pages
}

// SelectorOf returns the selector of a query's sites, on all its pages.
func (s *State) SelectorOf(personID string, query SiteQuery) Selector {
	tag, exists := s.Tag(cmp.Or(query.Tag, AllSites))
	if !exists {
		tag = query.Tag // which no site carries
	}
	return Selector{Scope: s.ScopeOf(personID), Tag: tag, Text: query.Query, Labels: query.Labels}
}

// ListSites answers list_sites for a person.
func (s *State) ListSites(personID string, query SiteQuery) (SitePage, *Refusal) {
	if _, exists := s.Tag(cmp.Or(query.Tag, AllSites)); !exists {
		return SitePage{}, noSuchTag(query.Tag)
	}
	limit := query.Limit
	if limit <= 0 {
		limit = DefaultPageSize
	}
	limit = min(limit, s.Settings.MaxPageSize)

	selector := s.SelectorOf(personID, query)
	page := SitePage{Sites: []ListedSite{}, Total: s.Count(selector)}
	selector.From = query.From
	role := s.RoleOf(personID)
	for site := range s.Select(selector) {
		if len(page.Sites) == limit {
			page.Next = site.Name
			break
		}
		reason := site.Reason(role.Name)
		page.Sites = append(page.Sites, ListedSite{
			Site: site.Name, DisplayName: site.DisplayName, SiteIdentifier: site.ID, Tags: append([]string{}, site.Tags...),
			Connected: site.Connected(), TakesMCPCalls: reason == "", Reason: reason, BrokenServers: site.brokenServers(),
			Attributes: site.Attributes, OfflineSince: site.missedSince(),
		})
	}
	if len(page.Sites) == 0 && !s.Any(Selector{Scope: role.Scope()}) {
		page.Note = NoGrantNote
	} else if lockdown := s.Lockdown(); lockdown != "" {
		page.Note = "The Hub is in a lockdown and sends no calls: " + lockdown + "."
	}
	return page, nil
}
