package faults

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
	"sitehub/test/rig"
)

// checkPromises holds what assistants were told, and what the log says, against what the servers ran.
func checkPromises(t *testing.T, hub *rig.Hub, assistant *rig.Assistant, victims []*victim, attempts []attempt) {
	runs := map[string]int{}
	for _, v := range victims {
		maps.Copy(runs, v.witness.runs(t))
	}
	stories, tally := storiesByMark(t, hub), map[string]int{}
	for _, a := range attempts {
		story, ran := stories[a.mark], runs[a.mark] > 0
		fate, _ := story.Fate()
		answered, write := a.err == nil && !a.result.IsError, a.tool == "write"
		inDoubt := story.Started != nil && (a.err != nil || a.result.MayHaveRun)
		for promise, broken := range map[string]bool{
			"a call runs at most once":              runs[a.mark] > 1,
			"an answer is the call's own":           answered && (!ran || a.result.Text() != a.site+" "+a.mark),
			"an outcome is durable before it shows": answered && (story.Finished == nil || story.Finished.Outcome != events.Done),
			"a write is durable before it is sent":  write && ran && story.Started == nil,
			"'Nothing was sent' is certain":         ran && strings.Contains(a.result.Text(), "Nothing was sent"),
			"a write that ran is not plain refused": write && ran && a.result.IsError && !a.result.MayHaveRun,
			"every write is accounted for":          story.Started != nil && fate == projections.Pending,
			"'ran' is true":                         fate == string(statement.Ran) && !ran,
			"'did not run' is true":                 write && fate == string(statement.DidNotRun) && ran,
			"a sound site can always tell":          write && fate == string(statement.Unknown) && a.site == victims[0].Label,
			"get_call agrees with the log":          inDoubt && stateOf(assistant, story.Call.ID) != fate,
		} {
			if broken {
				t.Errorf("broken: %s.\n%s %s at %s ran %d times; the assistant had %q (%v); the log says %s: %s",
					promise, a.tool, a.mark, a.site, runs[a.mark], a.result.Text(), a.err, fate, rawjson.Encode(story))
			}
		}
		if answered {
			tally["answered"]++
		} else if inDoubt {
			tally["settled as "+fate]++
		}
	}
	t.Logf("%d calls: %v", len(attempts), tally)
	if len(tally) < 2 {
		t.Error("no fault caught a write in flight, so the run shows nothing")
	}
}

func stateOf(assistant *rig.Assistant, callID string) string {
	type answer struct {
		State string `json:"state"`
	}
	return rig.Structured[answer](assistant, "get_call", fmt.Sprintf(`{"callId":%q}`, callID)).State
}

// storiesByMark folds each call's events, as replay prints them.
func storiesByMark(t *testing.T, hub *rig.Hub) map[string]projections.Story {
	byID := map[string]projections.Story{}
	for _, printed := range hub.Events() {
		if !strings.HasPrefix(printed.Stream, events.CallCategory) {
			continue
		}
		id := rig.Decode[events.Call](t, printed.Body).ID
		story := byID[id]
		if err := story.Apply(&events.Event{Header: printed.Header, Body: printed.Body}); err != nil {
			t.Fatal(err)
		}
		byID[id] = story
	}
	byMark := map[string]projections.Story{}
	for _, story := range byID {
		arguments, _ := rawjson.ParseObject([]byte(story.Request().Arguments)) // counted refusals have none
		byMark[arguments.Text("mark")] = story
	}
	return byMark
}
