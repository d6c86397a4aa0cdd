package audit

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

func TestFindings(t *testing.T) {
	ran := statement.Receipt{Site: lab.ID, Call: "a", Fate: statement.Ran}
	for want, forge := range map[string]func(*history) (kept []string){
		"event 5 (stream seals, revision 1, 2026-03-01T00:00:05.000Z): no certified seal key signed it": func(h *history) []string {
			h.sealWith(1, testKey(9))
			return nil
		},
		"the root key did not sign its certificate": func(h *history) []string {
			h.certify(2, testKey(9), testKey(9))
			return nil
		},
		"it creates the hub a second time": func(h *history) []string {
			h.add(events.Directory, events.HubCreated{RootKey: public(rootKey)})
			return nil
		},
		"its receipt is not signed by a key that site lab joined with": func(h *history) []string {
			h.settle("a", "ran", ran, sealKey)
			return nil
		},
		"event 6 (stream call-a, revision 2, 2026-03-01T00:00:06.000Z): it does not say what its receipt says": func(h *history) []string {
			h.settle("a", "ran", ran, siteKey)
			h.settle("a", "did not run", ran, siteKey)
			h.settle("b", "ran", ran, siteKey)
			return nil
		},
		"which is not the event before it": func(h *history) []string {
			declaration := must(h.head().Declare(1, sealKey))
			h.add(events.Directory, events.TagCreated{Tag: "slipped in"})
			h.add(events.Directory, events.HubRestored{Declaration: declaration})
			return nil
		},
		"history was rewritten between events 1 and 5": func(h *history) []string {
			// The operator drops an event, calls it a restore, and puts the later events back with their old times.
			h.add(events.Directory, events.TagCreated{Tag: "embarrassing"})
			then := h.now
			kept := h.seal()
			h.restore(4)
			h.now = then.Add(-time.Second)
			h.add(events.Directory, events.TagCreated{Tag: "harmless"})
			return []string{kept}
		},
		"history was rewritten between events 1 and 4": func(h *history) []string {
			kept := h.seal()
			h.log[3].ID = "changed before the gap"
			h.restore(4)
			return []string{kept}
		},
		"it has been altered": func(h *history) []string { return []string{strings.Replace(h.seal(), "2026", "2025", 1)} },
	} {
		h := newHistory()
		_, err := h.verify(t, forge(h)...)
		if finding, _ := errors.AsType[Finding](err); !strings.Contains(string(finding), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAVerdictCountsWhatIsNotYetSealed(t *testing.T) {
	h := newHistory()
	first := h.seal()
	h.certify(2, testKey(4), rootKey)
	h.settle("a", "unknown", statement.Receipt{Site: lab.ID, Call: "a", Fate: statement.DidNotRun}, siteKey)
	h.sealWith(2, testKey(4))
	h.add(events.Directory, events.TagCreated{})
	h.now = h.now.Add(-time.Hour)
	h.add(events.Directory, events.TagRemoved{})
	v, err := h.verify(t, first)
	got := []int64{v.Events, v.Sealed, v.Unsealed, v.Seals, v.Receipts, v.Witnessed}
	if want := []int64{10, 7, 2, 2, 1, 4}; err != nil || !slices.Equal(got, want) || len(v.Setbacks) != 1 || v.Setbacks[0].Event != 10 {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestADeclaredGapAccountsForTheCheckpointsInIt(t *testing.T) {
	h := newHistory()
	before := h.seal()
	h.certify(2, testKey(4), rootKey)
	h.add(events.Directory, events.TagCreated{})
	lost := h.sealWith(2, testKey(4))
	h.restore(5)
	v, err := h.verify(t, h.seal(), lost, before)
	if want := []Gap{{After: 5, From: h.log[4].Time, Restored: h.log[5].Time.Add(-time.Second), Lost: 2}}; err != nil || v.Checkpoints != 2 || !slices.Equal(v.Gaps, want) {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestAChainIsCheckedAfterItsHeadWasLetGo(t *testing.T) {
	defer func(was int) { recentStreams = was }(recentStreams)
	recentStreams = 2
	h := newHistory()
	for i := range 10 {
		h.add(events.CallStream(fmt.Sprint(i)), events.CallStarted{})
	}
	h.add(events.CallStream("0"), events.CallFinished{})
	if _, err := h.verify(t); err != nil {
		t.Error(err)
	}
	h.log[4].ID = "changed"
	if _, err := h.verify(t); err == nil || !strings.Contains(err.Error(), "event 15 (stream call-0, revision 2") {
		t.Errorf("got %v", err)
	}
}

func TestAFailureToReadIsNoFinding(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, source := range map[context.Context]Source{
		t.Context(): Bundle(filepath.Join(t.TempDir(), "missing")),
		interrupted: saved(t, newHistory().bundle(t)),
	} {
		_, err := Verify(ctx, source, Trust{})
		if _, found := errors.AsType[Finding](err); err == nil || found {
			t.Errorf("got %v", err)
		}
	}
}
