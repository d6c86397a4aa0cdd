package query

import (
	"cmp"
	"fmt"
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
	maxReasons     = 3 // of those that blame an expression
	maxReasonBytes = 160
	glimpseBytes   = 600
)

// skipped counts the sites that are not held too, without their labels.
func skipped(record *projections.JobRecord, findings []*finding, hidden int) choose.Skipped {
	var gaps choose.Skipped
	sitesOf := map[*finding]int{}
	for site, found := range findings {
		if found != nil && found.failure != nil {
			gaps.Add(record.Sites[site].Label, found.failure)
			sitesOf[found]++
		}
	}
	gaps.Count += hidden
	gaps.Reason = explain(sitesOf, hidden)
	return gaps
}

// A cause is why some sites are gaps.
type cause struct {
	reason string
	sites  int
}

// explain accounts for every gap in a line. It blames a site's outcome before the expression.
func explain(sitesOf map[*finding]int, hidden int) string {
	byOutcome := map[string]int{}
	messages := map[string]string{} // by outcome; empty unless its sites share a short one
	byFailure := map[string]int{}
	for found, sites := range sitesOf {
		if found.answer.Outcome == events.Done {
			byFailure[found.failed.argument+": "+Shorten(found.failure.Error(), maxReasonBytes)] += sites
			continue
		}
		outcome := cmp.Or(string(found.answer.Outcome), string(found.answer.Fate))
		message := shortMessage(found.answer)
		if byOutcome[outcome] > 0 && messages[outcome] != message {
			message = ""
		}
		messages[outcome] = message
		byOutcome[outcome] += sites
	}

	causes := commonestFirst(byOutcome)
	advice := ""
	for i, outcome := range causes {
		if message := messages[outcome.reason]; message != "" {
			causes[i].reason += ": " + message
		} else {
			advice = `. For each site's message, ask with only the filter outcome != "done"`
		}
	}
	causes = append(causes, foldRarest(commonestFirst(byFailure))...)
	if hidden > 0 {
		causes = append(causes, cause{"your role no longer holds the MCP grant there", hidden})
	}
	if len(causes) == 1 {
		return causes[0].reason + advice
	}
	parts := make([]string, len(causes))
	for i, c := range causes {
		parts[i] = fmt.Sprintf("%s (%s)", c.reason, projections.CountSites(c.sites))
	}
	return strings.Join(parts, "; ") + advice
}

// shortMessage is what a site that is not done said, if that can be given whole.
func shortMessage(answer *projections.JobAnswer) string {
	message := cmp.Or(answer.Message, expr.TextOf(answer.Result))
	message = projections.Unnamed(strings.TrimSuffix(message, projections.NothingSent))
	if len(message) > maxReasonBytes {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSpace(message), ".")
}

func commonestFirst(sitesFor map[string]int) (causes []cause) {
	for reason, sites := range sitesFor {
		causes = append(causes, cause{reason, sites})
	}
	slices.SortFunc(causes, func(a, b cause) int {
		return cmp.Or(cmp.Compare(b.sites, a.sites), strings.Compare(a.reason, b.reason))
	})
	return causes
}

// foldRarest leaves at most maxReasons causes, the last of which counts all the rest.
func foldRarest(causes []cause) []cause {
	if len(causes) <= maxReasons {
		return causes
	}
	rarest := causes[maxReasons-1:]
	rest := cause{reason: fmt.Sprintf("no value, for %d other reasons", len(rarest))}
	for _, c := range rarest {
		rest.sites += c.sites
	}
	return append(causes[:maxReasons-1], rest)
}

// Shorten cuts a text to about limit bytes, after a whole word if one ends in the second half.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start := rawjson.Prefix(text, limit)
	if space := strings.LastIndexByte(start, ' '); space > limit/2 {
		start = start[:space]
	}
	return start + "…"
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
			record.Sites[site].Label, Shorten(found.failure.Error(), glimpseBytes), glimpse(found.answer.Result))
		return refusal
	}
	return nil
}

func glimpse(result rawjson.Value) string {
	if result == nil {
		return ""
	}
	if data := expr.DataOf(result); data != nil {
		return " There data is " + Shorten(string(outline(data, 4)), glimpseBytes)
	}
	return " There text is " + Shorten(string(rawjson.String(expr.TextOf(result))), glimpseBytes)
}

// outline shortens lists and texts, so that the names after a long one still show.
func outline(value rawjson.Value, depth int) rawjson.Value {
	if text, isText := rawjson.Text(value); isText {
		return rawjson.String(Shorten(text, 40))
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
