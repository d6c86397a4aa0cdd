package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// sharedHistory has calls at lab among those of bob at shop, an erasure of both, and a rotation. It returns an early checkpoint.
func sharedHistory() (_ *history, early string) {
	h := newHistory()
	bob, shop := events.Ref{ID: "bob-id", Name: "bob"}, events.Ref{ID: "shop-id", Name: "shop"}
	others := func(count int) {
		for range count {
			h.read(fmt.Sprint("other-", len(h.log)), bob, shop)
		}
	}
	h.add(events.Directory, events.SiteJoined{Site: shop, PublicKey: public(testKey(7))})
	h.read("first", ana, lab)
	others(7)
	early = h.seal()
	others(5)
	h.erase(sealKey, h.read("erased", ana, lab), h.read("other", bob, shop))
	h.settle("write", "ran", statement.Receipt{Site: lab.ID, Call: "write", Fate: statement.Ran}, siteKey)
	h.certify(2, testKey(4), rootKey)
	others(3)
	h.sealWith(2, testKey(4))
	h.read("unsealed", ana, lab)
	return h, early
}

func part(t *testing.T, source Source, filter Filter, checkpoints ...string) (inMemory, Shared) {
	var out bytes.Buffer
	shared := must(must(NewShare(t.Context(), source, filter, checkpoints)).Write(t.Context(), &out))
	return out.Bytes(), shared
}

func TestAPartVerifiesAndHoldsNothingOfOthers(t *testing.T) {
	h, early := sharedHistory()
	bundle, shared := part(t, h, Filter{Site: "lab"}, early)
	v, err := Verify(t.Context(), bundle, Trust{Root: public(rootKey), Checkpoints: []string{early}})
	got := []int64{v.Events - v.Omitted, v.Receipts, v.Erased, v.Witnessed}
	if err != nil || !slices.Equal(got, []int64{4, 1, 1, 13}) || v.Part.Selection != "site lab" || shared != (Shared{Written: 4, Unsealed: 1}) {
		t.Errorf("got %+v and %+v, %v", shared, v, err)
	}
	for _, word := range []string{"bob-id", "shop", "other-", "she asked", "unsealed"} {
		if bytes.Contains(bundle, []byte(word)) {
			t.Errorf("the part has %q:\n%s", word, bundle)
		}
	}
	if fromBundle, _ := part(t, inMemory(h.bundle(t)), Filter{Site: "lab"}, early); !bytes.Equal(fromBundle, bundle) {
		t.Errorf("the part of the bundle differs:\n%s", fromBundle)
	}
}

func TestEverySpanOfTimeGivesAPartThatVerifies(t *testing.T) {
	h, _ := sharedHistory()
	for first := 0; first < len(h.log)-2; first += 2 {
		for last := first + 1; last < len(h.log); last += 5 {
			bundle, _ := part(t, h, Filter{Since: h.log[first].Time, Until: h.log[last].Time})
			if _, err := Verify(t.Context(), bundle, Trust{Root: public(rootKey)}); err != nil {
				t.Fatalf("events %d to %d: %v\n%s", first+1, last+1, err, bundle)
			}
		}
	}
}

func TestAPartIsComparedWithTheCheckpointsThatItWasCutFor(t *testing.T) {
	h, early := sharedHistory()
	uncut, _ := part(t, h, Filter{Site: "lab"})
	if v, err := Verify(t.Context(), uncut, Trust{Checkpoints: []string{early}}); err != nil || v.Uncompared != 1 || v.Witnessed != 0 {
		t.Errorf("got %+v, %v", v, err)
	}

	rewritten := newHistory()
	for range 20 {
		rewritten.read("harmless", ana, lab)
	}
	rewritten.seal()
	forged, _ := part(t, rewritten, Filter{Site: "lab"}, early)
	_, err := Verify(t.Context(), forged, Trust{Checkpoints: []string{early}})
	expectFinding(t, err, "history was rewritten")
}

func TestNoSignedByteOfAPartCanChange(t *testing.T) {
	h, _ := sharedHistory()
	bundle, _ := part(t, h, Filter{Site: "lab"})
	for at := bytes.Index(bundle, []byte(`"rootKey"`)); at < len(bundle); at += 17 {
		changed := slices.Clone(bundle)
		changed[at] ^= 0x20 // in base64, a lower bit can be padding
		if _, err := Verify(t.Context(), changed, Trust{Root: public(rootKey)}); err == nil {
			t.Errorf("it verifies with byte %d changed: …%s", at, changed[at-20:at+1])
		}
	}
}

func TestAPartNeedsEachOfItsLines(t *testing.T) {
	h, _ := sharedHistory()
	bundle, _ := part(t, h, Filter{Site: "lab"})
	lines := slices.Collect(strings.Lines(string(bundle)))
	for i := range lines {
		without := strings.Join(slices.Delete(slices.Clone(lines), i, i+1), "")
		if _, err := Verify(t.Context(), inMemory(without), Trust{}); err == nil {
			t.Errorf("it verifies without %.60s", lines[i])
		}
	}
	_, err := Verify(t.Context(), bundle, Trust{Root: public(siteKey)})
	expectFinding(t, err, "not of the key given")
}

func TestAWholeLogCannotLeaveEventsOut(t *testing.T) {
	h := newHistory()
	dropped := h.read("embarrassing", ana, lab)
	kept := h.seal()
	omission := &events.Omission{First: int64(dropped + 1)}
	omission.Add(h.log[dropped].Hash())
	h.log[dropped] = events.Event{Omitted: omission}
	_, err := h.verify(t, kept)
	expectFinding(t, err, "left out")
}

func TestAPartDoesNotPassForTheWhole(t *testing.T) {
	h, _ := sharedHistory()
	bundle, _ := part(t, h, Filter{Until: h.log[9].Time})
	_, folding := StateAt(t.Context(), bundle, time.Time{})
	_, exporting := Export(t.Context(), bundle, io.Discard)
	_, sharing := NewShare(t.Context(), bundle, Filter{Site: "lab"}, nil)
	for _, err := range []error{folding, exporting, sharing} {
		if !errors.Is(err, ErrPart) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := NewShare(t.Context(), h, Filter{Site: "nowhere"}, nil); !errors.Is(err, ErrNothingSelected) {
		t.Errorf("a part without events: %v", err)
	}
}

func TestAPartTellsOfARestore(t *testing.T) {
	h := newHistory()
	h.read("kept", ana, lab)
	h.read("lost", ana, lab)
	lost := h.seal()
	h.restore(5)
	h.seal()
	bundle, _ := part(t, h, Filter{Person: "ana"}, lost)
	if v, err := Verify(t.Context(), bundle, Trust{Checkpoints: []string{lost}}); err != nil || len(v.Gaps) != 1 || v.Gaps[0].Lost != 1 {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestARestoreInAPartExcusesNoCheckpointOverItsEvents(t *testing.T) {
	h := newHistory()
	early := h.head()
	h.read("rewritten", ana, lab)
	h.add(events.Directory, events.HubRestored{Declaration: must(early.Declare(1, sealKey))})
	h.seal()
	bundle, _ := part(t, h, Filter{Person: "ana"})
	_, err := Verify(t.Context(), bundle, Trust{})
	expectFinding(t, err, "it declares a restore after event 4")
}

func TestAPartVerifiesAfterASiteHasChangedItsKey(t *testing.T) {
	h := newHistory()
	change := tunnel.NewKeyChange(lab.ID, siteKey, testKey(9))
	h.add(events.Directory, events.SiteKeyRotated{Site: lab, PublicKey: change.PublicKey, OldSignature: change.OldSignature})
	rotated := h.now
	h.settle("write", "ran", statement.Receipt{Site: lab.ID, Call: "write", Fate: statement.Ran}, testKey(9))
	h.seal()
	for _, filter := range []Filter{{Call: "write"}, {Since: rotated, Until: rotated}} {
		bundle, _ := part(t, h, filter)
		if _, err := Verify(t.Context(), bundle, Trust{}); err != nil {
			t.Errorf("%s: %v", filter.words(), err)
		}
	}
}
