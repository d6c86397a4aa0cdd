package audit

import (
	"slices"
	"testing"
	"time"

	"sitehub/events"
)

func TestAFastClockHidesNothingFromAMoment(t *testing.T) {
	h := newHistory()
	ahead := func(stream string, body events.Body) {
		h.now = h.now.Add(time.Hour)
		h.add(stream, body)
		h.now = h.now.Add(-time.Hour)
	}
	ahead(events.Nodes, events.RunStarted{Run: "fast"})
	h.add(events.Directory, events.TagCreated{Tag: "after another stream's"})
	first := h.now
	ahead(events.Directory, events.TagCreated{Tag: "dated ahead"})
	h.add(events.Directory, events.TagCreated{Tag: "after its own stream's"})
	second := h.now
	h.add(events.Directory, events.TagCreated{Tag: "later"})

	for at, want := range map[time.Time][]string{
		first:  {"after another stream's"},
		second: {"after another stream's", "after its own stream's", "dated ahead"},
	} {
		state := must(StateAt(t.Context(), h, at))
		got := slices.DeleteFunc(slices.Clone(state.Tags()), func(tag string) bool { return tag == "All sites" })
		if !slices.Equal(got, want) || len(state.OpenRuns()) > 0 {
			t.Errorf("at %v: tags %q and runs %q, want %q and none", at, got, state.OpenRuns(), want)
		}
	}
}
