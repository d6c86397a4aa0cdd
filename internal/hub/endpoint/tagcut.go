package endpoint

import (
	"sort"

	"sitehub/actors"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
)

// A tagCut is one way to cut a tag answer.
type tagCut struct {
	share      int  // bytes for each site's result
	words      int  // bytes for each message and display name, if that is more than the share
	structured bool // the second copy, in structuredContent, stays
}

// usualWords holds any message that the hub writes itself.
const usualWords = 400

// cut gives every site the same, largest possible share of the Read Cap, and
// keeps each outcome and the cursor. When those alone are too much it gives up
// structuredContent, then leaves the last sites to the next call, and last of
// all shortens the messages and display names of the first four.
func (a *tagAnswer) cut(fullBytes int) rawjson.Value {
	readCap := a.plan.Settings.ReadCapBytes
	tooLong := func(c tagCut) bool { return len(a.cutTo(c, fullBytes)) > readCap-readcap.Envelope }
	c := tagCut{words: usualWords, structured: true}
	c.structured = !tooLong(c)
	for len(a.results) > actors.TagWorkers && tooLong(c) {
		a.results = a.results[:max(actors.TagWorkers, len(a.results)*9/10)]
	}
	for c.words > 0 && tooLong(c) {
		c.words /= 2
	}
	const step = 64 // bytes; finer is not worth building the answer again
	steps := sort.Search(readCap/step, func(n int) bool { return tooLong(tagCut{n * step, c.words, c.structured}) })
	c.share = max(0, steps-1) * step
	return a.cutTo(c, fullBytes)
}

func (a *tagAnswer) cutTo(c tagCut, fullBytes int) rawjson.Value {
	readCap, answer, words := a.plan.Settings.ReadCapBytes, a.json(), max(c.words, c.share)
	for i := range answer.Sites {
		site := &answer.Sites[i]
		site.Message, site.DisplayName = rawjson.Prefix(site.Message, words), rawjson.Prefix(site.DisplayName, words)
		if len(site.Result) > c.share {
			site.Result = readcap.Fit(site.Result, c.share, readCap)
		}
		if len(site.Result) > c.share { // there is no room even for the note
			site.Result = nil
		}
	}
	result := mcpwire.Structured(answer)
	note := readcap.Note(readCap, fullBytes) + " Run the tool at one site for more of its result."
	if !c.structured {
		result.StructuredContent, note = nil, note+" Left out whole: structuredContent."
	}
	result.Content = append(result.Content, mcpwire.Text(note).Content...)
	result.Meta = rawjson.Object{{Name: readcap.MetaCut, Value: rawjson.Encode(true)}, {Name: readcap.MetaFullBytes, Value: rawjson.Encode(fullBytes)}}.JSON()
	return result.JSON()
}
