package query

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// group makes a record of just the matches, with what is to be compared as their answers, and has it group them.
func (r *Result) group(record projections.JobRecord, held []bool, matches []match) {
	ignored := newIgnored(r.Request)
	record.Answers = nil
	record.Visits = nil
	type source struct {
		answer *projections.JobAnswer
		value  string
	}
	indexes := map[source]int{}
	for _, m := range matches {
		from := source{m.answer, string(m.value)}
		if _, known := indexes[from]; !known {
			indexes[from] = len(record.Answers)
			record.Answers = append(record.Answers, r.Request.compared(m.finding, ignored))
		}
		record.Visits = append(record.Visits, projections.SiteAnswer{Site: m.site, Answer: indexes[from]})
	}
	groupBy := r.Request.GroupBy
	if r.Request.unwraps() {
		groupBy = "" // it has been followed
	}
	r.Groups = record.Groups(held, groupBy)
	for _, pointer := range ignored {
		if !pointer.used && len(matches) > 0 {
			r.Unused = append(r.Unused, string(pointer.given))
		}
	}
}

// compared returns what stands for an answer in its group.
func (r Request) compared(found *finding, ignored []*ignoredPointer) projections.JobAnswer {
	value := found.value
	if value == nil && r.unwraps() {
		value = r.pick(*found.answer)
	}
	if value == nil {
		return *found.answer
	}
	for _, pointer := range ignored {
		value = pointer.removeFrom(value, pointer.tokens)
	}
	outcome := found.answer.Outcome
	digest := sha256.Sum256(append([]byte(outcome), rawjson.Canonical(value)...))
	return projections.JobAnswer{Digest: digest, Outcome: outcome, Result: value}
}

// pick returns the value at groupBy, or else the answer's Gist. It is nil for an answer with no result.
func (r Request) pick(answer projections.JobAnswer) rawjson.Value {
	if answer.Result == nil {
		return nil
	}
	if r.GroupBy == "" {
		return Gist(answer.Result)
	}
	switch value := answer.At(r.GroupBy); {
	case value != nil:
		return value
	case answer.Outcome == events.Done:
		return rawjson.Value("null")
	}
	return Gist(answer.Result)
}

// Gist is a tool's result without its wrapping: its data, or else its text. One that has more than text stays whole.
func Gist(result rawjson.Value) rawjson.Value {
	wrapped, err := rawjson.Decode[mcpwire.ToolResult](result)
	hasMedia := slices.ContainsFunc(wrapped.Content, func(block mcpwire.TextBlock) bool { return block.Type != "text" })
	if err != nil || hasMedia {
		return result
	}
	if data := expr.DataOf(result); data != nil {
		return rawjson.Compact(data)
	}
	return rawjson.String(expr.TextOf(result))
}

const anyToken = "*"

type ignoredPointer struct {
	given  jsontext.Pointer
	tokens []string
	used   bool
}

// wrapping is how a pointer into a whole result, as groupBy's is, gets to its data.
var wrapping = regexp.MustCompile(`^/(structuredContent|content/0/text)/`)

func newIgnored(request Request) (ignored []*ignoredPointer) {
	for _, given := range request.Ignore {
		pointer := given
		if request.Value == "" && request.GroupBy == "" {
			pointer = jsontext.Pointer(wrapping.ReplaceAllString(string(given), "/"))
		}
		ignored = append(ignored, &ignoredPointer{given: given, tokens: slices.Collect(pointer.Tokens())})
	}
	return ignored
}

// removeFrom returns a value without what the tokens lead to. An item of a list becomes null, so the rest keep their places.
func (p *ignoredPointer) removeFrom(value rawjson.Value, tokens []string) rawjson.Value {
	if len(tokens) == 0 {
		p.used = true
		return nil
	}
	follow := func(name string, child rawjson.Value) rawjson.Value {
		if tokens[0] != name && tokens[0] != anyToken {
			return child
		}
		return p.removeFrom(child, tokens[1:])
	}
	if members, isObject := membersOf(value); isObject {
		for i, member := range members {
			members[i].Value = follow(member.Name, member.Value)
		}
		return slices.DeleteFunc(members, func(member rawjson.Member) bool { return member.Value == nil }).JSON()
	}
	if items, isList := itemsOf(value); isList {
		for i, item := range items {
			items[i] = follow(strconv.Itoa(i), item)
			if items[i] == nil {
				items[i] = rawjson.Value("null")
			}
		}
		return rawjson.Array(items)
	}
	return value
}

func membersOf(value rawjson.Value) (rawjson.Object, bool) {
	if value.Kind() != '{' {
		return nil, false
	}
	members, err := rawjson.ParseObject(value)
	return members, err == nil
}

func itemsOf(value rawjson.Value) ([]rawjson.Value, bool) {
	if value.Kind() != '[' {
		return nil, false
	}
	items, err := rawjson.Decode[[]rawjson.Value](value)
	return items, err == nil
}
