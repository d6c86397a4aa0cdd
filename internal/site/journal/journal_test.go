package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sitehub/internal/wire/statement"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load opens a journal whose file holds data.
func load(t *testing.T, data []byte) *Journal {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	check(t, os.WriteFile(path, data, 0o600))
	j, err := Load(path)
	check(t, err)
	t.Cleanup(j.Close)
	return j
}

func contents(t *testing.T, j *Journal) []byte {
	t.Helper()
	data, err := os.ReadFile(j.path)
	check(t, err)
	return data
}

func TestARefusedCallIsRememberedWithoutFillingTheJournal(t *testing.T) {
	j := load(t, nil)
	j.Open("tunnel")
	check(t, j.Begin("ran", "tunnel", 10, statement.Deed{}))
	j.End("ran", statement.Ran, "done")
	j.Decline(Entry{Call: "ran", Fate: statement.DidNotRun})
	for i := range Capacity {
		j.Decline(Entry{Call: fmt.Sprint("refused ", i), Fate: statement.DidNotRun})
	}
	check(t, j.Begin("later", "tunnel", 30, statement.Deed{}))

	j = load(t, contents(t, j))
	for call, want := range map[string]statement.Fate{"ran": statement.Ran, "refused 0": statement.DidNotRun} {
		if got := j.Inquire(call, "tunnel", 20, "tunnel").Fate; got != want {
			t.Errorf("%s: got %q, want %q", call, got, want)
		}
	}
}

func TestWhatItSaysOfACall(t *testing.T) {
	j := load(t, nil)
	expect := func(call string, sentAt int64, live string, want statement.Fate) {
		t.Helper()
		if got := j.Inquire(call, "tunnel", sentAt, live).Fate; got != want {
			t.Errorf("%s: got %q, want %q", call, got, want)
		}
	}
	expect("on a tunnel that it never had", 1, "", statement.Unknown)
	j.Open("tunnel")
	check(t, errors.Join(j.Begin("done", "tunnel", 10, statement.Deed{}), j.Begin("running", "tunnel", 20, statement.Deed{})))
	j.End("done", statement.Ran, "done")
	expect("done", 10, "tunnel", statement.Ran)
	expect("running", 20, "tunnel", "")
	expect("on its way", 30, "tunnel", "")

	check(t, j.Retire("tunnel"))
	expect("on its way", 30, "", statement.DidNotRun)
	if err := j.Begin("on its way", "tunnel", 30, statement.Deed{}); !errors.Is(err, ErrRetired) {
		t.Errorf("it began on a retired tunnel: %v", err)
	}
	j.Forget("done")
	j.Forget("running")

	id := j.ID()
	if j = load(t, contents(t, j)); j.ID() != id {
		t.Error("a restart made it another journal")
	}
	expect("done", 10, "", statement.Unknown) // as a hub restored from a backup would ask
	expect("running", 20, "", statement.Unknown)
	expect("on its way", 30, "", statement.DidNotRun)
}

func TestNoOldOrDamagedCopyDeniesACallThatBegan(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	j := load(t, nil)
	var begun []Entry
	var copies [][]byte
	for round := range 4 {
		nonce := fmt.Sprint("tunnel-", round)
		j.Open(nonce)
		for range 4 {
			entry := Entry{Call: fmt.Sprint("call-", len(begun)), Nonce: nonce, SentAt: 1 + random.Int64N(100)}
			check(t, j.Begin(entry.Call, nonce, entry.SentAt, statement.Deed{}))
			begun = append(begun, entry)
			if earlier := begun[random.IntN(len(begun))].Call; j.calls[earlier] != nil && random.IntN(2) == 0 {
				j.End(earlier, statement.Ran, "done")
				j.Forget(begun[random.IntN(len(begun))].Call)
			}
			copies = append(copies, contents(t, j))
		}
		check(t, j.Retire(nonce))
		copies = append(copies, contents(t, j))
	}
	last := contents(t, j)
	lines := slices.Collect(bytes.Lines(last))
	for i := range lines {
		flipped := bytes.Replace(lines[i], []byte("call-"), []byte("cell-"), 1)
		copies = append(copies, slices.Concat(lines[:i]...), last[:random.IntN(len(last))],
			slices.Concat(slices.Concat(lines[:i], lines[i+1:])...), slices.Concat(slices.Concat(lines[:i], [][]byte{flipped}, lines[i+1:])...))
	}
	for _, data := range copies {
		old := load(t, data)
		for _, call := range begun {
			if old.Inquire(call.Call, call.Nonce, call.SentAt, "").Fate == statement.DidNotRun {
				t.Fatalf("%s began, and this copy says that it did not run:\n%s", call.Call, data)
			}
		}
	}
}

func TestATornLastLineIsNotDamage(t *testing.T) {
	j := load(t, nil)
	j.Open("tunnel")
	check(t, errors.Join(j.Begin("call", "tunnel", 1, statement.Deed{}), j.Retire("tunnel")))
	j.End("call", statement.Ran, "done")
	data := contents(t, j)
	torn := load(t, data[:len(data)-10])
	if torn.ID() != j.ID() || torn.Inquire("call", "tunnel", 1, "").Fate != statement.Unknown || torn.Inquire("other", "tunnel", 2, "").Fate != statement.DidNotRun {
		t.Errorf("after a torn line:\n%s", contents(t, torn))
	}
}

// beginMany begins calls from many goroutines, so that they share syncs.
func beginMany(t *testing.T, j *Journal, count int, then func(call string)) {
	const workers = 250
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			for i := worker; i < count; i += workers {
				call := fmt.Sprintf("%036d", i)
				if err := j.Begin(call, "tunnel", int64(i), statement.Deed{}); err != nil {
					t.Error(err)
					return
				}
				j.End(call, statement.Ran, "done")
				then(call)
			}
		})
	}
	running.Wait()
}

func TestAFullJournalRefusesRatherThanForgets(t *testing.T) {
	j := load(t, nil)
	j.Open("tunnel")
	beginMany(t, j, Capacity, func(string) {})
	if err := j.Begin("one more", "tunnel", 1, statement.Deed{}); !errors.Is(err, ErrFull) || len(j.Ended()) != Capacity {
		t.Fatalf("got %v, with %d kept", err, len(j.Ended()))
	}
	j.Forget(j.Ended()[0].Call)
	check(t, j.Begin("one more", "tunnel", 1, statement.Deed{}))
}

func TestTheFileAndItsTunnelsStayBounded(t *testing.T) {
	j := load(t, nil)
	for i := range 2 * maxTunnels {
		j.Open(fmt.Sprint(i))
	}
	j.Open("tunnel")
	beginMany(t, j, 15_000, j.Forget) // some 6 MiB of records
	if size := len(contents(t, j)); size > maxGrowth || len(j.tunnels) != maxTunnels || len(j.calls) != 0 {
		t.Errorf("%d bytes, %d tunnels and %d calls", size, len(j.tunnels), len(j.calls))
	}
}

func TestACallDoesNotBeginUnlessItIsOnDisk(t *testing.T) {
	j := load(t, nil)
	j.Open("tunnel")
	j.Close() // as after a failed write
	dir := filepath.Dir(j.path)
	check(t, os.RemoveAll(dir))
	if err := j.Begin("first", "tunnel", 1, statement.Deed{}); err == nil || j.Inquire("first", "tunnel", 1, "tunnel").Fate != statement.DidNotRun {
		t.Errorf("without a folder: %v", err)
	}
	check(t, os.Mkdir(dir, 0o700))
	check(t, j.Begin("second", "tunnel", 2, statement.Deed{}))
	if ended := load(t, contents(t, j)).Ended(); len(ended) != 2 {
		t.Errorf("after it recovered, the file has %+v", ended)
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	check(t, os.WriteFile(path, []byte(`{"check":0,"record":{"format":2}}`+"\n"), 0o600))
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "upgrade Sitehub") {
		t.Errorf("got %v", err)
	}
}

// However its file is damaged, a journal never denies a call that began.
func FuzzJournal(f *testing.F) {
	began := Entry{Call: "began", Nonce: "tunnel", SentAt: 1}
	j := &Journal{}
	file := j.appendLine(nil, record{Format: format, Journal: "journal"})
	file = j.appendLine(file, record{Entry: &began})
	f.Add(j.appendLine(file, record{Tunnel: &tunnel{Nonce: began.Nonce, Retired: true}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "journal.jsonl")
		check(t, os.WriteFile(path, data, 0o600))
		damaged, err := Load(path)
		if err != nil {
			return // it claims a newer format
		}
		defer damaged.Close()
		if damaged.Inquire(began.Call, began.Nonce, began.SentAt, "").Fate == statement.DidNotRun {
			t.Fatal("it says that the call did not run")
		}
	})
}
