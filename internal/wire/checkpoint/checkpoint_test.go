package checkpoint

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

var (
	key   = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	first = Checkpoint{Hub: "hub", Count: 7, Root: tlog.RecordHash(nil), Time: start}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func verifier(number int) note.Verifier {
	return must(Verifier(number, key.Public().(ed25519.PublicKey)))
}

func TestOnlyItsOwnKeyOpensANote(t *testing.T) {
	signed := must(first.Sign(1, key))
	if got, err := Open(signed, verifier(2), verifier(1)); err != nil || got != first {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Open(signed, verifier(2)); err == nil {
		t.Error("a key with another number opened it")
	}
	if _, err := Open(strings.Replace(signed, "\n7\n", "\n8\n", 1), verifier(1)); err == nil {
		t.Error("a changed count passed")
	}
	if _, err := OpenDeclaration(signed, verifier(1)); err == nil {
		t.Error("a checkpoint passed for a declaration")
	}
	if got, err := OpenDeclaration(must(first.Declare(1, key)), verifier(1)); err != nil || got != first {
		t.Errorf("the declaration: got %+v, %v", got, err)
	}
}

func TestSplitTakesNotesAsPeopleSaveThem(t *testing.T) {
	notes := []string{must(first.Sign(1, key)), must(first.Declare(1, key))}
	file := "Dear auditor,\n# a comment\n" + notes[0] + "\n# another\n" + notes[1] + "Regards\n"
	for _, saved := range []string{file, strings.ReplaceAll(file, "\n", " \r\n  "), strings.ReplaceAll(file, "\n\n", "\n")} {
		if got := Split(saved); !slices.Equal(got, notes) {
			t.Errorf("%q gave %q", saved, got)
		}
	}
	if got := Split(notes[0][:60]); !slices.Equal(got, []string{""}) {
		t.Errorf("a note cut short gave %q", got)
	}
}

func TestAHistoryStaysSmallAndKeepsItsOldest(t *testing.T) {
	var history []Kept
	now := start
	for count := int64(1); now.Before(start.AddDate(3, 0, 0)); count++ {
		now = now.Add(3 * time.Hour)
		history = thin(append(history, Kept{Received: now, Count: count}), now)
	}
	before := slices.Clone(history[:100])
	for range 2000 { // a hub that floods the site to push the old ones out
		now = now.Add(time.Millisecond)
		history = thin(append(history, Kept{Received: now, Pinned: true}), now)
	}
	if len(history) > 300 || history[0].Count != 1 || !slices.Equal(history[:100], before) {
		t.Errorf("%d are kept, from count %d", len(history), history[0].Count)
	}
}

func TestTheLastCheckpointBeforeALogShrankIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "checkpoints.json")
	counts := []int64{10, 20, 30, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}
	for i, count := range counts {
		if err := Keep(path, Kept{Received: start.Add(time.Duration(i) * time.Second), Count: count, Note: fmt.Sprint(i)}); err != nil {
			t.Fatal(err)
		}
	}
	if history := must(ReadHistory(path)); history[0].Count != 10 || history[1].Count != 30 || len(history) != 2+keepNewest {
		t.Errorf("kept %+v", history)
	}
}

func TestADamagedHistoryIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "checkpoints.json")
	if err := os.WriteFile(path, []byte("[{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadHistory(path); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("reading it: %v", err)
	}
	if err := Keep(path, Kept{Received: start, Count: 1, Note: "n"}); err != nil {
		t.Fatal(err)
	}
	if aside := must(filepath.Glob(path + ".damaged-*")); len(aside) != 1 || len(must(ReadHistory(path))) != 1 {
		t.Errorf("set aside: %v", aside)
	}
}

// However a file of checkpoints is damaged, only what was signed comes out of it.
func FuzzCheckpointFile(f *testing.F) {
	f.Add("# kept\r\n" + must(first.Sign(1, key)) + must(first.Declare(1, key)))
	f.Add(must(Erasure{Hub: "hub", Remainders: []tlog.Hash{first.Root}}.Sign(1, key)))
	f.Fuzz(func(t *testing.T, file string) {
		for _, signed := range BySize(Split(file)) {
			if got, err := Open(signed, verifier(1)); err == nil && got != first {
				t.Fatalf("accepted %+v", got)
			}
		}
		_, notCheckpoint := Peek(file)
		if _, notErasure := PeekErasure(file); notErasure == nil && notCheckpoint == nil {
			t.Fatal("it is both a checkpoint and an erasure")
		}
	})
}
