package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/hub/choose"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// This file tells of the answers at which an expression has no value.

const (
	maxReasons     = 3
	maxReasonBytes = 160
	glimpseBytes   = 600
)

// skipped counts the sites that are not held too, without their labels.
func skipped(record *projections.JobRecord, findings []*finding, hidden int) choose.Skipped {
	var gaps choose.Skipped
	sitesFor := map[string]int{}
	reasons := map[*finding]string{}
	for site, found := range findings {
		if found == nil || found.failed == nil {
			continue
		}
		if reasons[found] == "" {
			reasons[found] = found.reason()
		}
		gaps.Add(record.Sites[site].Label, found.failure)
		sitesFor[reasons[found]]++
	}
	if hidden > 0 {
		gaps.Count += hidden
		sitesFor["your role no longer holds the MCP grant there"] = hidden
	}
	gaps.Reason = commonest(sitesFor)
	return gaps
}

// reason blames the site's outcome before the expression.
func (f *finding) reason() string {
	if f.answer.Outcome == events.Done {
		return f.failed.argument + ": " + shorten(f.failure.Error(), maxReasonBytes)
	}
	said := cmp.Or(f.answer.Message, expr.TextOf(f.answer.Result))
	return string(f.answer.Outcome) + ": " + shorten(said, maxReasonBytes)
}

func commonest(sitesFor map[string]int) string {
	reasons := slices.SortedFunc(maps.Keys(sitesFor), func(a, b string) int {
		return cmp.Or(cmp.Compare(sitesFor[b], sitesFor[a]), strings.Compare(a, b))
	})
	if len(reasons) == 1 {
		return reasons[0]
	}
	var parts []string
	for _, reason := range reasons[:min(len(reasons), maxReasons)] {
		parts = append(parts, fmt.Sprintf("%s (at %d)", reason, sitesFor[reason]))
	}
	if len(reasons) > maxReasons {
		parts = append(parts, "and others")
	}
	return strings.Join(parts, "; ")
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return rawjson.Prefix(text, limit) + "…"
}

// refuseIfUseless refuses an expression that failed at every site that is done.
// The other sites prove nothing either way, since they have no data.
func (e *evaluation) refuseIfUseless(record *projections.JobRecord, findings []*finding) *projections.Refusal {
	for site, found := range findings {
		if found == nil || found.failed == nil || found.answer.Outcome != events.Done || e.worked[found.failed] {
			continue
		}
		refusal := projections.Refuse(events.ValidationFailed, "%s has no value at any site.", found.failed.argument)
		// What a site answered goes in Detail, which is never logged.
		refusal.Detail = fmt.Sprintf("At %s: %s.%s",
			record.Sites[site].Label, shorten(found.failure.Error(), glimpseBytes), glimpse(found.answer.Result))
		return refusal
	}
	return nil
}

func glimpse(result rawjson.Value) string {
	if result == nil {
		return ""
	}
	if data := expr.DataOf(result); data != nil {
		return " There data is " + shorten(string(outline(data, 4)), glimpseBytes)
	}
	return " There text is " + shorten(string(rawjson.String(expr.TextOf(result))), glimpseBytes)
}

// outline shortens lists and texts, so that the names after a long one still show.
func outline(value rawjson.Value, depth int) rawjson.Value {
	if text, isText := rawjson.Text(value); isText {
		return rawjson.String(shorten(text, 40))
	}
	switch kind := value.Kind(); {
	case kind != '{' && kind != '[':
		return value
	case depth == 0:
		return rawjson.Value("…")
	case kind == '{':
		members, _ := rawjson.ParseObject(value)
		for i := range members {
			members[i].Value = outline(members[i].Value, depth-1)
		}
		return members.JSON()
	}
	items, _ := rawjson.Decode[[]rawjson.Value](value)
	if len(items) > 1 {
		items = append(items[:1], rawjson.Value("…"))
	}
	if len(items) > 0 {
		items[0] = outline(items[0], depth-1)
	}
	return rawjson.Array(items)
}
