package projections

// DefaultPageSize is how many sites list_sites returns when given no limit.
const DefaultPageSize = 100

// SiteQuery is the arguments of list_sites.
type SiteQuery struct {
	Limit int    // 0 for the default
	From  string // the label to start at
	Tag   string
	Query string // part of a label or display name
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

	BrokenServers []BrokenServer `json:"brokenServers,omitempty"`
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
}

// ListSites answers list_sites for a person.
func (s *State) ListSites(personID string, query SiteQuery) (SitePage, *Refusal) {
	tag := AllSites
	if query.Tag != "" {
		var exists bool
		if tag, exists = s.Tag(query.Tag); !exists {
			return SitePage{}, noSuchTag(query.Tag)
		}
	}
	limit := query.Limit
	if limit <= 0 {
		limit = DefaultPageSize
	}
	limit = min(limit, s.Settings.MaxPageSize)

	page := SitePage{Sites: []ListedSite{}}
	role := s.RoleOf(personID)
	for site := range s.Select(Selector{Scope: role.Scope(), Tag: tag, Text: query.Query, From: query.From}) {
		if len(page.Sites) == limit {
			page.Next = site.Name
			break
		}
		reason := site.Reason(role.Name)
		page.Sites = append(page.Sites, ListedSite{
			Site: site.Name, DisplayName: site.DisplayName, SiteIdentifier: site.ID, Tags: append([]string{}, site.Tags...),
			Connected: site.Connected(), TakesMCPCalls: reason == "", Reason: reason, BrokenServers: site.brokenServers(),
		})
	}
	if len(page.Sites) == 0 && !s.Any(Selector{Scope: role.Scope()}) {
		page.Note = NoGrantNote
	} else if lockdown := s.Lockdown(); lockdown != "" {
		page.Note = "The Hub is in a lockdown and sends no calls: " + lockdown + "."
	}
	return page, nil
}
