package endpoint

import (
	"strconv"
	"strings"

	"sitehub/projections"
)

// An assistant reads the vocabulary at every turn, so each part has only this many bytes.
const keysRoom, samplesRoom, tagsRoom = 400, 400, 300

// teach tells an assistant what its expressions can name. Administrators wrote the values and tags, so they are quoted.
func teach(v projections.Vocabulary) string {
	var text string
	if len(v.Keys) > 0 {
		keys, more := firstThatFit(v.Keys, keysRoom)
		text += " Keys of site.attributes at your sites: " + strings.Join(withSamples(keys, v.Samples), ", ") + more + "."
	}
	if len(v.Tags) > 0 {
		tags, more := firstThatFit(quoted(v.Tags), tagsRoom)
		text += " Their tags: " + strings.Join(tags, ", ") + more + "."
	}
	return text
}

// firstThatFit gives no count of the rest, which would change the list with each new one.
func firstThatFit(names []string, room int) (first []string, more string) {
	for i, name := range names {
		room -= len(name) + len(", ")
		if room < 0 {
			return names[:i], " and more"
		}
	}
	return names, ""
}

func withSamples(keys []string, samples map[string][]string) (shown []string) {
	room := samplesRoom
	for _, key := range keys {
		if values := samples[key]; len(values) > 0 {
			example := " (e.g. " + strings.Join(quoted(values), ", ") + ")"
			room -= len(example)
			if room >= 0 {
				key += example
			}
		}
		shown = append(shown, key)
	}
	return shown
}

func quoted(texts []string) []string {
	all := make([]string, len(texts))
	for i, text := range texts {
		all[i] = strconv.Quote(text)
	}
	return all
}
