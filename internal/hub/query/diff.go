package query

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// maxDiffDepth bounds the work, since each level is parsed again.
const maxDiffDepth = 32

// A Change is one place where a group differs from the largest. From is absent for what was added, and To for what was removed.
type Change struct {
	Path  jsontext.Pointer `json:"path,omitzero"`
	From  rawjson.Value    `json:"from,omitzero"`
	To    rawjson.Value    `json:"to,omitzero"`
	Lines string           `json:"lines,omitzero"` // in their place for text of several lines: a unified diff
}

// Changes returns how a group differs from the largest that is done. It is nil
// unless the request asks for diff, and for a group that has nothing to be compared with.
func (r *Result) Changes(index int) []Change {
	isComparable := func(g projections.Group) bool { return g.Outcome == events.Done && g.Result != nil }
	if !r.Request.Diff || !isComparable(r.Groups[index]) {
		return nil
	}
	largest := r.Groups[slices.IndexFunc(r.Groups, isComparable)]
	return appendChanges(nil, "", largest.Result, r.Groups[index].Result, maxDiffDepth)
}

func appendChanges(found []Change, at jsontext.Pointer, from, to rawjson.Value, depth int) []Change {
	if from != nil && to != nil && bytes.Equal(rawjson.Canonical(from), rawjson.Canonical(to)) {
		return found
	}
	if lines := changedLines(from, to); lines != "" {
		return append(found, Change{Path: at, Lines: lines})
	}
	before := childrenOf(from)
	after := childrenOf(to)
	if from.Kind() != to.Kind() || before == nil || after == nil || depth == 0 {
		return append(found, Change{Path: at, From: from, To: to})
	}
	added := map[string]rawjson.Value{}
	for _, child := range after {
		added[child.Name] = child.Value
	}
	for _, child := range before {
		found = appendChanges(found, at.AppendToken(child.Name), child.Value, added[child.Name], depth-1)
		delete(added, child.Name)
	}
	for _, child := range after {
		if added[child.Name] != nil {
			found = append(found, Change{Path: at.AppendToken(child.Name), To: child.Value})
		}
	}
	return found
}

// childrenOf returns an object's members, or a list's items named by their indexes.
func childrenOf(value rawjson.Value) rawjson.Object {
	children, _ := membersOf(value)
	items, _ := itemsOf(value)
	for i, item := range items {
		children = append(children, rawjson.Member{Name: strconv.Itoa(i), Value: item})
	}
	return children
}

// changedLines returns "" unless both values are text, and one has several lines.
func changedLines(from, to rawjson.Value) string {
	before, wasText := rawjson.Text(from)
	after, isText := rawjson.Text(to)
	if !wasText || !isText || !strings.Contains(before, "\n") && !strings.Contains(after, "\n") {
		return ""
	}
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") { // which is then no difference, and needs no remark
		before += "\n"
		after += "\n"
	}
	unified, _ := udiff.ToUnified("", "", before, udiff.Lines(before, after), 1) // the edits are those of before
	_, hunks, _ := strings.Cut(unified, "+++ \n")
	return hunks
}
