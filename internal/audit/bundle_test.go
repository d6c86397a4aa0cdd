package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

func saved(t testing.TB, data []byte) Bundle {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return Bundle(path)
}

// inMemory is a bundle that is not in a file.
type inMemory []byte

func (data inMemory) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		if err := readSelected(ctx, bytes.NewReader(data), query, yield); err != nil {
			yield(events.Event{}, err)
		}
	}
}

// sealedHistory ends with a seal, and returns its checkpoint.
func sealedHistory() (*history, Trust) {
	h := newHistory()
	h.settle("a", "ran", statement.Receipt{Site: lab.ID, Call: "a", Fate: statement.Ran}, siteKey)
	return h, Trust{Root: public(rootKey), Checkpoints: []string{h.seal()}}
}

// checkNoForgeryPasses holds for any bytes: if they verify, they hold the sealed events as they were.
func checkNoForgeryPasses(t *testing.T, data inMemory, original *history, trust Trust) {
	for _, format := range []string{"table", "csv", "jsonl"} {
		var out strings.Builder
		show := must(NewPrinter(format, &out))
		for event, err := range data.Read(t.Context(), events.Query{}) {
			if err == nil {
				_ = show(NewRecord(event))
			}
		}
		if strings.ContainsAny(out.String(), "\x00\x07\x1b\r\u009b\u202e") {
			t.Fatalf("%s has a control character: %q", format, out.String())
		}
	}
	verdict, err := Verify(t.Context(), data, trust)
	if err != nil {
		return
	}
	sealed := original.log[:len(original.log)-1]
	if verdict.Witnessed != int64(len(sealed)) {
		t.Fatalf("it verifies up to event %d only:\n%s", verdict.Witnessed, data)
	}
	for event, err := range data.Read(t.Context(), events.Query{}) {
		if i := int(event.Position) - 1; err != nil || i < len(sealed) && (event.Header != sealed[i].Header || !withheld(&event) && !bytes.Equal(event.Body, sealed[i].Body)) {
			t.Fatalf("it verifies with event %d changed:\n%s", event.Position, data)
		}
	}
}

func FuzzBundle(f *testing.F) {
	h, trust := sealedHistory()
	whole := h.bundle(f)
	f.Add(whole)
	random := rand.New(rand.NewPCG(8, 0))
	for range 100 {
		at, from := random.IntN(len(whole)), random.IntN(len(whole)-200)
		f.Add(slices.Concat(whole[:at], whole[from:from+random.IntN(200)], whole[min(at+random.IntN(200), len(whole)):]))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkNoForgeryPasses(t, data, h, trust) })
}

func TestNoSealedByteOfABundleCanChange(t *testing.T) {
	h, trust := sealedHistory()
	whole := h.bundle(t)
	if _, err := Verify(t.Context(), inMemory(whole), trust); err != nil {
		t.Fatal(err)
	}
	for at := bytes.IndexByte(whole, '\n') + 1; at < bytes.Index(whole, []byte(`{"number":6`)); at += 3 {
		changed := bytes.Clone(whole)
		changed[at] ^= []byte{0x01, 0x20}[at%2] // the second changes a letter's case
		if _, err := Verify(t.Context(), inMemory(changed), trust); err == nil {
			t.Errorf("it verifies with byte %d changed: …%s", at, changed[at-20:at+1])
		}
	}
}

func TestALineHasOneSpelling(t *testing.T) {
	h, trust := sealedHistory()
	whole := string(h.bundle(t))
	for old, replacement := range map[string]string{
		`"type":"SiteJoined"`: `"type":"TagCreated","type":"SiteJoined"`,
		`"revision":3`:        `"revision":3,"Body":{}`,
		`00:00:03Z`:           `00:00:03.0000009Z`,
		`T00:00:03Z`:          `T01:00:03+01:00`,
		`"invitation":""}}`:   `"invitation":""},"body":{}}`,
	} {
		_, err := Verify(t.Context(), inMemory(strings.Replace(whole, old, replacement, 1)), trust)
		if err == nil || !strings.Contains(err.Error(), "line 4, where event 3 belongs") {
			t.Errorf("%s: got %v", replacement, err)
		}
	}
}

func TestABundleKeepsOddBodiesAndWithholdsCredentials(t *testing.T) {
	h := newHistory()
	h.add(events.Catalog, events.ToolDefined{Definition: json.RawMessage("{\"a\":1.10,\"a\":\"\\ud800 \xff \\u00e9\",\"body\":{}}")})
	h.seal()
	whole := h.bundle(t)
	if verdict, err := Verify(t.Context(), saved(t, whole), Trust{}); err != nil || verdict.Withheld != 1 || bytes.Contains(whole, []byte("withheld-id")) {
		t.Errorf("got %+v, %v from\n%s", verdict, err, whole)
	}
}

func TestABundleSavedOnWindowsVerifies(t *testing.T) {
	h, trust := sealedHistory()
	crlf := bytes.ReplaceAll(h.bundle(t), []byte("\n"), []byte("\r\n"))
	for _, data := range [][]byte{crlf, append([]byte("\ufeff"), crlf...), must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf))} {
		if _, err := Verify(t.Context(), saved(t, data), trust); err != nil {
			t.Errorf("%q…: %v", data[:8], err)
		}
	}
}

func TestOtherFilesAreNamedAsSuch(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "not a bundle",
		`{"stream":"directory"}`:       "not a bundle",
		strings.Repeat("x", maxLine+1): "cannot be read",
		`{"format":"sitehub-bundle","formatVersion":3}`: "upgrade Sitehub",
	} {
		if _, err := Verify(t.Context(), inMemory(text), Trust{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v", text, err)
		}
	}
}
