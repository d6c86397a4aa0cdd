package projections

import (
	"maps"
	"slices"
)

const (
	samplesPerKey  = 2
	maxSampleBytes = 24
)

// A Vocabulary is what the sites of a scope give an expression to name. Keys and Tags are in order.
type Vocabulary struct {
	Keys []string // of attributes
	Tags []string
	// Samples are the first few short values of each key, in the order of the sites' labels.
	Samples map[string][]string
}

// Vocabulary visits every site of a scope. Keep the result until VocabularyVersion changes.
func (d *Directory) Vocabulary(scope Scope) Vocabulary {
	samples := map[string][]string{}
	tags := map[string]bool{}
	for site := range d.Select(Selector{Scope: scope}) {
		for _, tag := range site.Tags {
			tags[tag] = true
		}
		for key, value := range site.Attributes {
			values, known := samples[key]
			switch {
			case len(values) < samplesPerKey && len(value) <= maxSampleBytes && !slices.Contains(values, value):
				samples[key] = append(values, value)
			case !known:
				samples[key] = nil
			}
		}
	}
	return Vocabulary{Keys: slices.Sorted(maps.Keys(samples)), Tags: slices.Sorted(maps.Keys(tags)), Samples: samples}
}

// VocabularyVersion changes whenever a role's Vocabulary may have: with tags, attributes and grants, and not as sites join or report.
func (d *Directory) VocabularyVersion() uint64 { return d.vocabularyVersion }
