package projections

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// A JobRecord is what a job asks and what its sites have answered. It is stored
// in parts, each a JobRecord that Add joins to those before it.
type JobRecord struct {
	Arguments rawjson.Value `json:"arguments,omitzero"`
	Meta      rawjson.Value `json:"meta,omitzero"`
	Sites     []JobSite     `json:"sites,omitempty"`
	Answers   []JobAnswer   `json:"answers,omitempty"` // each distinct one once
	Visits    []SiteAnswer  `json:"visits,omitempty"`  // one for each finished site, in the order that they finished
	// Approved has the Definitions of the job's approval, if it has one.
	Approved map[string]string `json:"approved,omitempty"`
}

// A SiteAnswer says which site gave which answer, by their indexes in the JobRecord.
type SiteAnswer struct {
	Site   int `json:"s"`
	Answer int `json:"a"`
}

type (
	// Sheet is another name for JobRecord.
	Sheet = JobRecord
	// Visit is another name for SiteAnswer.
	Visit = SiteAnswer
)

// JobAnswer is what a job came to at one or more sites.
type JobAnswer struct {
	Digest  events.Hash    `json:"digest"`
	Outcome events.Outcome `json:"outcome"`
	Result  rawjson.Value  `json:"result,omitzero"`
	// Message and Detail are a Refusal's, with AnySite for the site's label.
	Message string `json:"message,omitzero"`
	Detail  string `json:"detail,omitzero"`

	// These are a rollout's. They come from the log, and are not stored with the answer.
	Fate  events.Fate        `json:"fate,omitzero"`
	Stage int                `json:"stage,omitzero"`
	Check events.CheckResult `json:"check,omitzero"`
}

// Text is the whole message, for the person whose job it is.
func (a JobAnswer) Text() string { return (&Refusal{Message: a.Message, Detail: a.Detail}).Text("") }

// AnySite stands for a quoted label, so that sites refused for one reason have one message.
const AnySite = "'<site>'"

var siteUnnamer = strings.NewReplacer("Site "+AnySite, "The site", "site "+AnySite, "the site", AnySite, "the site")

// Unnamed words a message that has AnySite so that it reads well of any site.
func Unnamed(message string) string { return siteUnnamer.Replace(message) }

// Add joins the next part.
func (r *JobRecord) Add(part JobRecord) {
	if part.Arguments != nil {
		r.Arguments = part.Arguments
		r.Meta = part.Meta
	}
	if r.Approved == nil {
		r.Approved = part.Approved
	} else {
		maps.Copy(r.Approved, part.Approved)
	}
	r.Sites = append(r.Sites, part.Sites...)
	r.Answers = append(r.Answers, part.Answers...)
	r.Visits = append(r.Visits, part.Visits...)
}

// Unfinished returns the indexes of the sites that have no outcome, in order.
func (r *JobRecord) Unfinished() (sites []int) {
	finished := make([]bool, len(r.Sites))
	for _, given := range r.Visits {
		finished[given.Site] = true
	}
	for site := range r.Sites {
		if !finished[site] {
			sites = append(sites, site)
		}
	}
	return sites
}

// Held reports, for each site of a job, whether a person's role holds the MCP grant there now.
func (s *State) Held(personID string, record *JobRecord) []bool {
	held := make([]bool, len(record.Sites))
	scope := s.ScopeOf(personID)
	for i, site := range record.Sites {
		held[i] = scope.Has(s.SiteByID(site.ID))
	}
	return held
}

// A Group is the sites of a job that came to the same thing.
type Group struct {
	JobAnswer
	Count int
	Sites []string // their labels, in order
}

// Groups returns the record's groups, largest first. Sites that are not held are
// only counted. With a pointer, results are compared by the value there, which takes their place.
func (r *JobRecord) Groups(held []bool, groupBy jsontext.Pointer) []Group {
	var groups []*Group
	byKey := map[string]*Group{}
	byAnswer := make([]*Group, len(r.Answers))
	hidden := Group{JobAnswer: JobAnswer{Outcome: events.NotPermitted, Message: "Your role no longer holds the MCP grant at these sites."}}
	bySite := func(a, b SiteAnswer) int { return cmp.Compare(a.Site, b.Site) }
	for _, given := range slices.SortedFunc(slices.Values(r.Visits), bySite) {
		if !held[given.Site] {
			hidden.Count++
			continue
		}
		if byAnswer[given.Answer] == nil {
			answer, key := r.Answers[given.Answer].narrowed(groupBy)
			if byKey[key] == nil {
				byKey[key] = &Group{JobAnswer: answer}
				groups = append(groups, byKey[key])
			}
			byAnswer[given.Answer] = byKey[key]
		}
		group := byAnswer[given.Answer]
		group.Count++
		group.Sites = append(group.Sites, r.Sites[given.Site].Label)
	}
	if hidden.Count > 0 {
		groups = append(groups, &hidden)
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(b.Count, a.Count) })
	sorted := make([]Group, len(groups))
	for i, group := range groups {
		if len(group.Sites) == 1 {
			label := "'" + group.Sites[0] + "'"
			group.Message = strings.ReplaceAll(group.Message, AnySite, label)
			group.Detail = strings.ReplaceAll(group.Detail, AnySite, label)
		}
		sorted[i] = *group
	}
	return sorted
}

// narrowed returns the part of an answer that it is grouped by, and a key that equal parts share.
func (a JobAnswer) narrowed(groupBy jsontext.Pointer) (_ JobAnswer, key string) {
	if groupBy == "" || a.Result == nil {
		return a, a.Digest.String()
	}
	value := valueAt(a.Result, groupBy)
	switch {
	case value != nil:
		return JobAnswer{Outcome: a.Outcome, Result: value}, string(a.Outcome) + " " + string(rawjson.Canonical(value))
	case a.Outcome == events.Done:
		return JobAnswer{Outcome: a.Outcome, Message: "The result has nothing at groupBy."}, "nothing"
	}
	return a, a.Digest.String() // an error seldom has the shape of an answer, and its text matters
}

// At returns the value at a JSON Pointer into the result, as Groups finds it, or nil.
func (a JobAnswer) At(pointer jsontext.Pointer) rawjson.Value { return valueAt(a.Result, pointer) }

// valueAt follows a JSON Pointer, going on into any string that holds JSON. It returns nil if it leads nowhere.
func valueAt(value rawjson.Value, pointer jsontext.Pointer) rawjson.Value {
	for token := range pointer.Tokens() {
		if text, isText := rawjson.Text(value); isText {
			value = rawjson.Value(text)
		}
		switch value.Kind() {
		case '{':
			members, _ := rawjson.ParseObject(value) // text that is not JSON has none
			value = members.Get(token)
		case '[':
			items, err := rawjson.Decode[[]rawjson.Value](value)
			index, _ := strconv.Atoi(token)
			if err != nil || strconv.Itoa(index) != token || index < 0 || index >= len(items) {
				return nil
			}
			value = items[index]
		default:
			return nil
		}
	}
	return value
}
