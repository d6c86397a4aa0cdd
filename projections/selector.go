package projections

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A Scope is the sites that someone may know of. The zero Scope has none, so
// that a Selector which forgets its Scope reveals nothing.
type Scope struct {
	wholeHub bool
	role     *Role
}

// WholeHub is the Scope of administrators and auditors.
var WholeHub = Scope{wholeHub: true}

// Scope is the sites where the role holds the MCP grant. A nil role has none.
func (r *Role) Scope() Scope { return Scope{role: r} }

// ScopeOf is the sites where a person holds the MCP grant. A disabled person has none.
func (d *Directory) ScopeOf(personID string) Scope { return d.RoleOf(personID).Scope() }

// Has reports whether a site, which may be nil, is in the scope.
func (s Scope) Has(site *Site) bool {
	return site != nil && (s.wholeHub || s.role.Covers(site))
}

// A LabelSet limits a Selector to some labels. The zero LabelSet sets no limit,
// while Only() takes no site, so an empty list can never come to mean every site.
type LabelSet struct {
	limited bool
	sorted  []string
}

// Only returns the set of these labels, which may be in any case or order.
func Only(labels ...string) LabelSet {
	sorted := make([]string, len(labels))
	for i, label := range labels {
		sorted[i] = Key(label)
	}
	slices.Sort(sorted)
	return LabelSet{limited: true, sorted: slices.Compact(sorted)}
}

// Has reports whether the set lets a site's label through.
func (l LabelSet) Has(label string) bool {
	_, found := slices.BinarySearch(l.sorted, label)
	return found || !l.limited
}

// And returns the labels that both sets let through.
func (l LabelSet) And(other LabelSet) LabelSet {
	if !l.limited {
		return other
	}
	return LabelSet{limited: true, sorted: without(l.sorted, func(label string) bool { return !other.Has(label) })}
}

// A Selector says which sites. A site must meet every member that is given.
type Selector struct {
	Scope Scope
	Tag   string // spelled as Directory.Tag gives it
	Text  string // part of a label or display name, in any case
	From  string // the label to start at
	// Labels are sites that were named, or that package choose found by an expression.
	Labels LabelSet
}

// Matches reports whether the selector takes a site.
func (s Selector) Matches(site *Site) bool {
	switch {
	case !s.Scope.Has(site) || !s.Labels.Has(site.Name):
		return false
	case s.Tag != "" && !site.Carries(s.Tag):
		return false
	case s.Text != "" && !site.mentions(Key(s.Text)):
		return false
	}
	return site.Name >= s.From
}

func (s *Site) mentions(text string) bool {
	return strings.Contains(s.Name, text) || strings.Contains(strings.ToLower(s.DisplayName), text)
}

// Select yields the sites that a selector takes, in label order.
func (d *Directory) Select(selector Selector) iter.Seq[*Site] {
	return func(yield func(*Site) bool) {
		for site := range merge(d.candidates(selector), selector.From) {
			if selector.Matches(site) && !yield(site) {
				return
			}
		}
	}
}

// Count returns how many sites a selector takes.
func (d *Directory) Count(selector Selector) int {
	if tag, ok := selector.onlyTag(); ok {
		return len(d.carrying(tag).from(selector.From))
	}
	count := 0
	for range d.Select(selector) {
		count++
	}
	return count
}

// onlyTag returns the tag whose sites are just those that the selector takes, if that is plain without a visit to each.
func (s Selector) onlyTag() (tag string, ok bool) {
	if s.Text != "" || s.Labels.limited {
		return "", false
	}
	tag = cmp.Or(s.Tag, AllSites)
	if s.Scope.wholeHub {
		return tag, true
	}
	if s.Scope.role == nil {
		return "", false
	}
	granted := s.Scope.role.Tags()
	if tag == AllSites && len(granted) == 1 {
		return granted[0], true
	}
	return tag, slices.Contains(granted, tag) || slices.Contains(granted, AllSites)
}

// Any reports whether a selector takes any site.
func (d *Directory) Any(selector Selector) bool {
	for range d.Select(selector) {
		return true
	}
	return false
}

// candidates returns the shortest lists that hold every site of a selector.
func (d *Directory) candidates(selector Selector) []siteList {
	narrowest := d.sites
	if selector.Tag != "" {
		narrowest = d.carrying(selector.Tag)
	}
	if selector.Labels.limited && len(selector.Labels.sorted) < len(narrowest) {
		narrowest = d.labelled(selector.Labels.sorted)
	}
	if selector.Scope.wholeHub {
		return []siteList{narrowest}
	}
	if selector.Scope.role == nil {
		return nil
	}

	var granted []siteList
	total := 0
	for _, grant := range selector.Scope.role.Grants {
		sites := d.carrying(grant.Tag)
		granted = append(granted, sites)
		total += len(sites)
	}
	if total < len(narrowest) {
		return granted
	}
	return []siteList{narrowest}
}

func (d *Directory) labelled(sorted []string) siteList {
	sites := make(siteList, 0, len(sorted))
	for _, label := range sorted {
		if i, found := d.sites.search(label); found {
			sites = append(sites, d.sites[i])
		}
	}
	return sites
}

func (d *Directory) carrying(tag string) siteList {
	if tag == AllSites {
		return d.sites
	}
	return d.sitesByTag[tag]
}

// A siteList is in label order.
type siteList []*Site

func (l siteList) search(label string) (int, bool) {
	return slices.BinarySearchFunc(l, label, func(s *Site, label string) int { return strings.Compare(s.Name, label) })
}

func (l siteList) from(label string) siteList {
	i, _ := l.search(label)
	return l[i:]
}

func (l siteList) with(site *Site) siteList {
	i, found := l.search(site.Name)
	if found {
		return l
	}
	return slices.Insert(l, i, site)
}

func (l siteList) without(site *Site) siteList {
	i, found := l.search(site.Name)
	if !found {
		return l
	}
	return slices.Delete(l, i, i+1)
}

// merge yields each site of the lists once, in label order, starting at the label from. It uses up lists.
func merge(lists []siteList, from string) iter.Seq[*Site] {
	return func(yield func(*Site) bool) {
		for i := range lists {
			lists[i] = lists[i].from(from)
		}
		for {
			var first *Site
			for _, list := range lists {
				if len(list) > 0 && (first == nil || list[0].Name < first.Name) {
					first = list[0]
				}
			}
			if first == nil || !yield(first) {
				return
			}
			for i, list := range lists {
				if len(list) > 0 && list[0] == first {
					lists[i] = list[1:]
				}
			}
		}
	}
}
