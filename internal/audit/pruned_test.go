package audit

import (
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/archive/declaration"
	"sitehub/internal/wire/statement"
)

// discarding is a sealed log in which whoever has the seal key has declared a run of events pruned, as of the event before it.
func (h *history) discarding(t *testing.T, first, last int64) inMemory {
	declared := declaration.Declaration{
		Hub: statement.HubID(public(rootKey)), Before: h.log[first-2].Time.Add(time.Millisecond),
		Runs: []declaration.Run{{First: first, Last: last}},
	}
	signed := must(declared.Sign(1, sealKey))
	h.add(events.Prunings, events.Pruned{Declaration: signed, Before: declared.Before, Events: declared.Count(), Through: last})
	h.seal()
	omission := events.Omission{First: first}
	for _, event := range h.log[first-1 : last] {
		omission.Add(event.Hash())
	}
	rest := append([]events.Event{{Omitted: &omission}}, h.log[last:]...)
	h.log = append(h.log[:first-1], rest...)
	return h.bundle(t)
}

func TestAGapCannotHideARevocationFromALaterCall(t *testing.T) {
	h := newHistory()
	h.add(events.Directory, events.GrantRevoked{})
	request := events.Request{DirectoryRevision: h.log[4].Revision}
	h.add(events.CallsStream("run", h.now), events.CallFinished{Request: request, Outcome: events.NotPermitted})
	kept := h.seal()
	_, err := Verify(t.Context(), h.discarding(t, 5, 5), Trust{Checkpoints: []string{kept}})
	expectFinding(t, err, "an event of directory was left out")
}

func TestAnOldPruningDoesNotExcuseARecentCheckpoint(t *testing.T) {
	h := newHistory()
	h.now = h.now.Add(24 * time.Hour)
	h.read("recent", ana, lab)
	kept := h.seal()
	_, err := Verify(t.Context(), h.discarding(t, 5, 6), Trust{Checkpoints: []string{kept}})
	expectFinding(t, err, "later ones were left out")
}

func TestTheVerdictSaysHowFarAGapMayReach(t *testing.T) {
	h := newHistory()
	h.now = h.now.Add(24 * time.Hour)
	h.read("recent", ana, lab)
	next := h.log[h.read("next", ana, lab)].Time
	v, err := Verify(t.Context(), h.discarding(t, 5, 5), Trust{})
	if err != nil || !v.Pruned.GapsEndBy.Equal(next) {
		t.Errorf("got %+v, %v", v.Pruned, err)
	}
}
