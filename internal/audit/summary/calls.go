package summary

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

func ofCall(body events.Body) string {
	switch e := body.(type) {
	case events.CallStarted:
		return "started with " + e.Request.Arguments
	case events.CallConfirmed:
		return fmt.Sprintf("question %d: %s", e.Question, e.Action)
	case events.CallSettled:
		return strings.TrimSpace("the site's receipt: " + e.Fate + " " + string(e.Outcome))
	case events.AnswerUndelivered:
		return "the answer was not delivered: " + e.Failure.Words()
	case events.RefusalsCounted:
		return fmt.Sprintf("%d refusals with %s", e.Count, e.Code)
	case events.CallFinished:
		return finished(e)
	case events.RolloutEvent:
		return ofRollout(e)
	case events.JobStarted:
		line := fmt.Sprintf("job starts across %s (%d sites) with %s", e.Selected(), e.Total, e.Request.Arguments)
		if e.WaitForSitesSeconds > 0 {
			line += fmt.Sprintf(", and waits %v for offline sites", time.Duration(e.WaitForSitesSeconds)*time.Second)
		}
		return line
	case events.ArgumentsErased:
		return ofErasure(e)
	case events.JobResumed:
		return "run " + e.Run + " takes the job over"
	case events.JobEnded:
		return strings.TrimSuffix(fmt.Sprintf("job is %s after %d sites%s: %s", e.State, e.Finished, tally(e.Counts), e.Reason), ": ")
	}
	return ""
}

func finished(e events.CallFinished) string {
	if e.Cancelled {
		return fmt.Sprintf("cancelled across %s%s: %s", e.Request.Tag, tally(e.Counts), e.Reason)
	}
	if e.Code != "" && e.Fate == string(statement.Ran) {
		return fmt.Sprintf("ran, by the site's receipt, though the assistant got %s: %s", e.Code, e.Reason)
	}
	if e.Code != "" && e.MayHaveRun {
		return fmt.Sprintf("%s, %s, may have run: %s", e.Outcome, e.Code, e.Reason)
	} else if e.Code != "" {
		return fmt.Sprintf("%s, %s: %s", e.Outcome, e.Code, e.Reason)
	}
	line := fmt.Sprintf("%s in %v", e.Outcome, (time.Duration(e.Microseconds) * time.Microsecond).Round(100*time.Microsecond))
	if e.Request.Tag != "" && e.Parent == "" {
		line += " across " + e.Request.Tag + tally(e.Counts)
	}
	return line
}

func tally(counts map[events.Outcome]int) (text string) {
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf(", %d %s", counts[outcome], outcome)
	}
	return text
}
