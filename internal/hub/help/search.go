// Package help searches the manual and writes example code for tools.
package help

import (
	"cmp"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"sitehub/docs"
	"sitehub/internal/rawjson"
)

// Passage is a part of the manual, or a tool's description.
type Passage struct {
	Source string `json:"source"` // a page of the manual, or "tool"
	Title  string `json:"title"`
	Text   string `json:"text"`
}

const (
	maxResults = 6
	maxPassage = 2000 // bytes
	maxQuery   = 1000
	// titleWeight is how many words of text one word of a title counts for.
	titleWeight = 3
)

type document struct {
	Passage
	terms  map[string]float64
	length float64
}

func index(p Passage) document {
	d := document{Passage: p, terms: map[string]float64{}}
	for _, term := range terms(strings.Repeat(p.Title+" ", titleWeight) + p.Text) {
		d.terms[term]++
		d.length++
	}
	return d
}

var spellings = strings.NewReplacer("licenc", "licens")

// terms splits text into lower-case words, without the commonest English endings.
func terms(text string) []string {
	words := strings.FieldsFunc(spellings.Replace(strings.ToLower(text)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i := range words {
		for _, ending := range []string{"s", "ing", "ed", "e"} {
			if stem := strings.TrimSuffix(words[i], ending); len(stem) > 2 {
				words[i] = stem
			}
		}
	}
	return words
}

var manual = sync.OnceValue(func() (all []document) {
	pages, _ := fs.Glob(docs.Pages, "*.md") // embedded, so it cannot fail
	for _, page := range pages {
		text, _ := docs.Pages.ReadFile(page)
		for _, passage := range passages(page, string(text)) {
			all = append(all, index(passage))
		}
	}
	return all
})

// passages cuts a page at its headings, and a long section at a line. The rest of a table gets its head again.
func passages(page, text string) (all []Passage) {
	current, inCode := Passage{Source: "docs/" + page}, false
	var previous, tableHead string
	flush := func() {
		if current.Text = strings.TrimSpace(current.Text); current.Text != "" {
			all = append(all, current)
		}
		current.Text = ""
	}
	for line := range strings.Lines(text) {
		if !inCode && strings.HasPrefix(line, "#") {
			flush()
			current.Title = strings.Trim(line, "# \r\n")
			continue
		}
		if strings.HasPrefix(line, "|--") {
			tableHead = previous + line
		} else if !strings.HasPrefix(line, "|") {
			tableHead = ""
		}
		if previous = line; !inCode && len(current.Text)+len(line) > maxPassage {
			flush()
			current.Text = strings.TrimSuffix(tableHead, line)
		}
		current.Text, inCode = current.Text+line, inCode != strings.HasPrefix(line, "```")
	}
	flush()
	return all
}

// Search ranks the manual and the given tool definitions by BM25.
func Search(query string, tools []rawjson.Value) []Passage {
	documents := slices.Clone(manual())
	for _, definition := range tools {
		tool, _ := rawjson.ParseObject(definition)
		documents = append(documents, index(Passage{"tool", tool.Text("name"), rawjson.Prefix(tool.Text("description"), maxPassage)}))
	}
	scores := score(documents, queryTerms(query))
	var ranked []int
	for i, score := range scores {
		if score > 0 {
			ranked = append(ranked, i)
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	var best []Passage
	for _, i := range ranked[:min(len(ranked), maxResults)] {
		best = append(best, documents[i].Passage)
	}
	return best
}

func queryTerms(query string) []string {
	return slices.Compact(slices.Sorted(slices.Values(terms(rawjson.Prefix(query, maxQuery)))))
}

var camelHump = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// ScoreTools says how well each tool, given as its name and description, matches a query: 0 for not at all.
// The tool of that very name comes before any other, and a part of a name is enough to match.
func ScoreTools(query string, tools []Passage) []float64 {
	documents := make([]document, len(tools))
	for i, tool := range tools {
		words := tool.Title + " " + camelHump.ReplaceAllString(tool.Title, "$1 $2")
		documents[i] = index(Passage{Title: words, Text: rawjson.Prefix(tool.Text, maxPassage)})
	}
	scores := score(documents, queryTerms(query))
	query = strings.ToLower(strings.TrimSpace(query))
	for i, tool := range tools {
		name := strings.ToLower(tool.Title)
		if name == query {
			scores[i] = math.Inf(1)
		} else if strings.Contains(name, query) {
			scores[i]++
		}
	}
	return scores
}

func score(documents []document, query []string) []float64 {
	const saturation, lengthWeight = 1.2, 0.75 // BM25's usual k1 and b
	count, meanLength := float64(len(documents)), 0.0
	for _, d := range documents {
		meanLength += d.length / count
	}
	scores := make([]float64, len(documents))
	for _, term := range query {
		holders := 0.0
		for _, d := range documents {
			holders += min(d.terms[term], 1)
		}
		rarity := math.Log(1 + (count-holders+0.5)/(holders+0.5))
		for i, d := range documents {
			n := d.terms[term]
			scores[i] += rarity * n * (saturation + 1) / (n + saturation*(1-lengthWeight+lengthWeight*d.length/meanLength))
		}
	}
	return scores
}
