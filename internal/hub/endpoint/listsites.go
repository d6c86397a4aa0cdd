package endpoint

import (
	"fmt"
	"math"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

func init() {
	own("list_sites", ownTool{
		title: "List sites",
		description: "Lists the sites where your role holds the MCP grant, in label order, with their tags, attributes, whether each is " +
			"connected and whether it takes your calls. `site` is the label that every site tool takes. `total` counts all pages. " +
			`Which are offline: {"where":"!site.connected","labelsOnly":true}.`,
		teaches: true,
		properties: `{"limit":{"type":"integer","minimum":1,"description":"Sites to a page: 100 by default, at most the Hub's Max Page Size."},
			"cursor":{"type":"string","description":"The nextCursor of the previous page."},
			"tag":{"type":"string","description":"Only sites that carry this tag."},
			"query":{"type":"string","description":"Only sites with this in their label or display name."},
			"where":{"type":"string","description":"CEL over site.label, displayName, tags, attributes (all text), connected, ` +
			`offlineSeconds, tools, connectorVersion, platform, settingsHash, settingsError, diskFull: ` +
			`'East' in site.tags && version(site.attributes.KEY) < version('4.10')"},
			"labelsOnly":{"type":"boolean","description":"Give just the labels, a few hundred to a page."},
			"countOnly":{"type":"boolean","description":"Give just the total."},
			"countBy":{"type":"string","description":"Give just a count for each value of this CEL: site.attributes.region"}}`,
	}, listSites)
}

type sitesArguments struct {
	Limit      *float64 `json:"limit"`
	Cursor     string   `json:"cursor"`
	Tag        string   `json:"tag"`
	Query      string   `json:"query"`
	Where      string   `json:"where"`
	LabelsOnly bool     `json:"labelsOnly"`
	CountOnly  bool     `json:"countOnly"`
	CountBy    string   `json:"countBy"`
}

// A sitesAnswer has at most one of Sites, Labels and Groups.
type sitesAnswer struct {
	Total      int                      `json:"total"`
	Skipped    choose.Skipped           `json:"skipped,omitzero"`
	NextCursor string                   `json:"nextCursor,omitzero"`
	Note       string                   `json:"note,omitzero"`
	Sites      []projections.ListedSite `json:"sites,omitzero"`
	Labels     []string                 `json:"labels,omitzero"`
	Groups     []choose.Group           `json:"groups,omitzero"`
}

// shortAnswerBytes is for labels or groups when no limit is given. It leaves the rest of an answer room within 4 KB.
const shortAnswerBytes = 3000

func listSites(c ownCall, arguments sitesArguments) (sitesAnswer, *projections.Refusal) {
	query, refusal := arguments.query()
	if refusal != nil {
		return sitesAnswer{}, refusal
	}
	listing := arguments.listing(c)
	var ok bool
	if query.From, ok = listing.from(strings.TrimSpace(arguments.Cursor)); !ok {
		return sitesAnswer{}, projections.Refuse(events.ValidationFailed,
			"cursor is not a nextCursor that list_sites gave you for this tag, query and where; leave it out to start from the first site.")
	}

	person := c.Caller.Person.ID
	among := func(s *projections.State) projections.Selector { return s.SelectorOf(person, query) }
	choice, refusal := choose.Sites(c.ctx, c.Ledger, arguments.Where, among)
	if refusal != nil {
		return sitesAnswer{}, refusal
	}
	query.Labels = choice.Labels
	page, refusal := ledger.Get2(c.Ledger, func(s *projections.State) (projections.SitePage, *projections.Refusal) {
		return s.ListSites(person, query)
	})
	if refusal != nil {
		return sitesAnswer{}, refusal
	}

	answer := sitesAnswer{Total: page.Total, Skipped: choice.Skipped, Note: page.Note}
	next := page.Next
	switch {
	case strings.TrimSpace(arguments.CountBy) != "":
		groups, skipped, refusal := choose.CountBy(c.ctx, c.Ledger, arguments.CountBy, among)
		answer.Skipped.Join(skipped)
		answer.setGroups(groups, arguments.room(), query.Limit)
		return answer, refusal
	case arguments.CountOnly:
		return answer, nil
	case arguments.LabelsOnly:
		answer.Labels, next = labelsOf(page, arguments.room())
	default:
		answer.Sites = page.Sites
	}
	if next != "" {
		answer.NextCursor = listing.cursor(next)
	}
	return answer, nil
}

func (a sitesArguments) query() (projections.SiteQuery, *projections.Refusal) {
	query := projections.SiteQuery{Tag: strings.TrimSpace(a.Tag), Query: a.Query}
	switch {
	case a.Limit != nil && (*a.Limit < 1 || *a.Limit != math.Trunc(*a.Limit)): // To JSON Schema, 2.0 is an integer too.
		return query, projections.Refuse(events.ValidationFailed, "limit must be a whole number, 1 or more.")
	case a.Limit != nil:
		query.Limit = int(min(*a.Limit, math.MaxInt32))
	case a.LabelsOnly:
		query.Limit = math.MaxInt32
	}
	return query, nil
}

// room is how many bytes labels or groups may take.
func (a sitesArguments) room() int {
	if a.Limit != nil {
		return 256 << 10
	}
	return shortAnswerBytes
}

func (a sitesArguments) listing(c ownCall) listing {
	identity := []string{c.Caller.Person.ID, c.Tool, projections.Key(a.Tag), projections.Key(a.Query)}
	if where := strings.TrimSpace(a.Where); where != "" { // Without one, a cursor works on nodes of any release.
		identity = append(identity, where)
	}
	return newListing(c.Keys, identity...)
}

// labelsOf returns the labels of a page that fit in room, and the one to go on from.
func labelsOf(page projections.SitePage, room int) (labels []string, next string) {
	labels = []string{}
	for _, site := range page.Sites {
		room -= len(site.Site) + len(`"",`)
		if room < 0 {
			return labels, site.Site
		}
		labels = append(labels, site.Site)
	}
	return labels, page.Next
}

// setGroups keeps the largest groups that fit in room and, unless it is 0, limit.
func (a *sitesAnswer) setGroups(groups []choose.Group, room, limit int) {
	a.Groups = groups
	for i, group := range groups {
		room -= len(group.Value) + len(`{"value":,"count":10000},`)
		if room < 0 || limit > 0 && i == limit {
			a.Groups = groups[:i]
			a.Note = strings.TrimSpace(fmt.Sprintf("%s These are the largest %d of %d groups; limit gives more.", a.Note, i, len(groups)))
			return
		}
	}
}
