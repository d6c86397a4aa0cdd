package projections_test

import (
	"testing"

	"sitehub/events"
	"sitehub/projections"
)

func TestTheFateOfACall(t *testing.T) {
	started, lost := events.CallStarted{}, events.CallFinished{Outcome: events.Refused, MayHaveRun: true}
	refused := events.CallFinished{Outcome: events.Refused}
	for _, c := range []struct {
		name, want string
		given      []events.Body
	}{
		{"running", "pending", []events.Body{started}},
		{"answered", "ran", []events.Body{started, events.CallFinished{Outcome: events.ToolError}}},
		{"refused", "did not run", []events.Body{started, refused}},
		{"its answer lost", "pending", []events.Body{started, lost}},
		{"a read's answer lost", "unknown", []events.Body{lost}},
		{"settled", "did not run", []events.Body{started, lost, events.CallSettled{Fate: "did not run"}}},
		{"settled before the hub gave up", "ran", []events.Body{started, events.CallSettled{Fate: "ran"}, lost}},
		{"settled again by a journal that knows", "ran", []events.Body{started, lost, events.CallSettled{Fate: "unknown"}, events.CallSettled{Fate: "ran"}}},
		{"stopped in the middle", "unknown", []events.Body{started, events.CallFinished{Outcome: events.Refused, MayHaveRun: true, Fate: "unknown"}}},
		{"refused, with a receipt that says otherwise", "ran", []events.Body{started, events.CallFinished{Outcome: events.Refused, Fate: "ran"}}},
		{"refused, and a later receipt says otherwise", "ran", []events.Body{started, refused, events.CallSettled{Fate: "ran"}}},
	} {
		var story projections.Story
		for _, body := range c.given {
			if err := story.Apply(new(events.Encode(events.ByHub("run"), body))); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := story.Fate(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAnEndWithoutItsStartIsNoRead(t *testing.T) {
	ofARead := events.CallFinished{Request: events.Request{Access: events.ReadWrite, Class: "read"}}
	for _, c := range []struct {
		name     string
		end      events.CallFinished
		revision int64
		pruned   bool
	}{
		{"a read in doubt", ofARead, 1, false},
		{"a write that ended before the pruning", events.CallFinished{}, 3, true},
		{"a write that ended after it", events.CallFinished{}, 1, true},
	} {
		event := events.Encode(events.ByHub("run"), c.end)
		event.Revision = c.revision
		var story projections.Story
		if err := story.Apply(&event); err != nil || story.StartPruned != c.pruned {
			t.Errorf("%s: StartPruned is %t, and the error %v", c.name, story.StartPruned, err)
		}
	}
}
