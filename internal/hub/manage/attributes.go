package manage

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// Limits on a site's attributes.
const (
	MaxAttributes      = 32
	MaxAttributeLength = 256 // characters
)

var attributeKey = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,63}$`)

// SetAttributes sets some of a site's attributes, and leaves the rest. An empty value removes its key.
func SetAttributes(label string, values map[string]string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		site := s.Site(label)
		if site == nil {
			return nil, missing("site", label)
		}
		p := newPlan(s, false)
		p.attributes(site, overlaid(site.Attributes, p.cleanAttributes(site.Name, values)))
		return p.result()
	}
}

func overlaid(current, values map[string]string) map[string]string {
	all := make(map[string]string, len(current)+len(values))
	maps.Copy(all, current)
	maps.Copy(all, values)
	return all
}

// cleanAttributes returns the valid keys and values as they are stored, and reports the others.
func (p *plan) cleanAttributes(label string, given map[string]string) map[string]string {
	clean := make(map[string]string, len(given))
	for _, typed := range slices.Sorted(maps.Keys(given)) {
		key := projections.Key(typed)
		value := strings.TrimSpace(given[typed])
		_, repeated := clean[key]
		switch {
		case !attributeKey.MatchString(key):
			const advice = "use up to 64 letters a to z, digits and underscores, and no digit first"
			p.ok(invalid("site %s: %.100q is not a valid attribute key: %s", label, typed, advice))
		case repeated:
			p.ok(invalid("site %s: the attribute %s is given twice", label, key))
		case utf8.RuneCountInString(value) > MaxAttributeLength:
			p.ok(invalid("site %s: the attribute %s is past the limit of %d characters", label, key, MaxAttributeLength))
		case strings.ContainsFunc(value, isUnreadable):
			p.ok(invalid("site %s: the attribute %s holds a control character or broken text", label, key))
		default:
			clean[key] = value
		}
	}
	return clean
}

// attributes leaves a site with those of the wanted attributes that are not empty, and no others.
func (p *plan) attributes(site *projections.Site, wanted map[string]string) {
	change := events.SiteAttributesChanged{Site: site.Ref, Set: map[string]string{}}
	count := 0
	for key, value := range wanted {
		if value == "" {
			continue
		}
		count++
		if value != site.Attributes[key] {
			change.Set[key] = value
		}
	}
	for key := range site.Attributes {
		if wanted[key] == "" {
			change.Removed = append(change.Removed, key)
		}
	}
	slices.Sort(change.Removed)

	if count > MaxAttributes {
		p.ok(invalid("site %s would have %d attributes, past the limit of %d", site.Name, count, MaxAttributes))
	} else if len(change.Set)+len(change.Removed) > 0 {
		p.add(change)
	}
}
