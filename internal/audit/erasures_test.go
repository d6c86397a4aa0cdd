package audit

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

var ana = events.Ref{ID: "ana-id", Name: "ana"}

// read logs a call with arguments, and returns its event's index.
func (h *history) read(id string, person, site events.Ref) int {
	call := events.Call{ID: id, Person: person, Site: site, Tool: "look"}
	request := events.Request{Arguments: `{"to":"Elm Street"}`}
	h.add(events.CallsStream("run", h.now), events.CallFinished{Call: call, Request: request, Outcome: events.Done})
	return len(h.log) - 1
}

// erase declares an erasure with a key, and carries it out.
func (h *history) erase(key ed25519.PrivateKey, indexes ...int) {
	var remainders []events.Event
	for _, index := range indexes {
		h.log[index], _ = h.log[index].Remainder()
		remainders = append(remainders, h.log[index])
	}
	account := events.ArgumentsErased{Person: ana, Reason: "she asked"}
	signer := SealKey{statement.HubID(public(rootKey)), 1, key}
	h.add(events.Erasures, must(DeclareErasure(events.ByHub("run"), account, remainders, signer)))
}

func expectFinding(t *testing.T, err error, want string) {
	t.Helper()
	if finding, _ := errors.AsType[Finding](err); !strings.Contains(string(finding), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAnErasedLogVerifiesAgainstAnEarlierCheckpoint(t *testing.T) {
	h := newHistory()
	first, second := h.read("a", ana, lab), h.read("b", ana, lab)
	kept := h.seal()
	if opening := `{"format":"sitehub-bundle","formatVersion":1}`; !bytes.HasPrefix(h.bundle(t), []byte(opening)) {
		t.Error("a log without erasures has left format 1")
	}
	h.erase(sealKey, first)
	h.erase(sealKey, second)
	bundle := h.bundle(t)
	for _, source := range []Source{h, inMemory(bundle)} {
		v, err := Verify(t.Context(), source, Trust{Checkpoints: []string{kept}})
		if err != nil || v.Erased != 2 || v.Checkpoints != 1 || len(v.Erasures) != 1 || v.Erasures[0].Reason != "she asked" {
			t.Errorf("got %+v, %v", v, err)
		}
	}
	if v, _ := h.verify(t); v.Erasures[0].Remainders != 2 || !v.Erasures[0].Until.Equal(h.now) {
		t.Errorf("the second erasure hides behind the first: %+v", v.Erasures)
	}
	if bytes.Contains(bundle, []byte("Elm")) || !bytes.Contains(bundle, []byte(`"formatVersion":2`)) {
		t.Errorf("the bundle is\n%s", bundle)
	}
}

func TestAnErasureExcusesOnlyWhatItDeclares(t *testing.T) {
	const undeclared = "event 5 (stream calls-run-202603, revision 1, 2026-03-01T00:00:05.000Z): its body has been changed, and no signed erasure"
	replace := func(e *events.Event, old, replacement string) {
		e.Body = bytes.Replace(e.Body, []byte(old), []byte(replacement), 1)
	}
	for name, c := range map[string]struct {
		forge func(h *history, call int)
		want  string
	}{
		"no erasure": {func(h *history, call int) { h.log[call], _ = h.log[call].Remainder() }, undeclared},
		"the erasure of another event": {func(h *history, call int) {
			h.erase(sealKey, h.read("b", ana, lab))
			h.log[call], _ = h.log[call].Remainder()
		}, undeclared},
		"a remainder changed afterwards": {func(h *history, call int) {
			h.erase(sealKey, call)
			replace(&h.log[call], `"done"`, `"refused"`)
		}, undeclared},
		"a remainder removed": {func(h *history, call int) {
			h.erase(sealKey, call)
			h.log[call].Body = nil
		}, "its body has been removed"},
		"other arguments put in": {func(h *history, call int) {
			h.log[call].Salt = nil
			replace(&h.log[call], "Elm", "Oak")
		}, "it holds what an erasure takes out"},
		"an event of the directory": {func(h *history, _ int) { h.erase(sealKey, 2) }, "no event of its kind is ever erased"},
		"another key":               {func(h *history, call int) { h.erase(siteKey, call) }, "no certified seal key signed it"},
		"another reason": {func(h *history, call int) {
			h.erase(sealKey, call)
			erasure := &h.log[len(h.log)-1]
			replace(erasure, "she asked", "routine")
			erasure.BodyHash = erasure.HashBody()
		}, "does not say what its declaration was signed for"},
		"a reason added after the declaration": {func(h *history, call int) {
			h.erase(sealKey, call)
			erasure := &h.log[len(h.log)-1]
			replace(erasure, `\n"}`, `\n","reason":"routine"}`)
			erasure.BodyHash = erasure.HashBody()
		}, "does not say what its declaration was signed for"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory()
			c.forge(h, h.read("a", ana, lab))
			_, err := h.verify(t)
			expectFinding(t, err, c.want)
		})
	}
}
