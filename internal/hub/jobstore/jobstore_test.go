package jobstore

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/events/sqlite"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
	"sitehub/projections"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// nodes returns several Stores over one log, as the nodes of a hub have.
func nodes(t testing.TB, count int) (all []Store) {
	dir := t.TempDir()
	check(t, keyring.Create(dir))
	keys, err := keyring.Open(dir)
	check(t, err)
	store, err := sqlite.Open(filepath.Join(dir, "hub.db"))
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	for range count {
		l, err := ledger.Open(t.Context(), store)
		check(t, err)
		t.Cleanup(l.Close)
		all = append(all, Store{l, keys})
	}
	return all
}

func (s Store) start(t testing.TB, sites, lifeSeconds int) projections.Job {
	sheet := projections.Sheet{Arguments: rawjson.Value(`{}`)}
	for i := range sites {
		sheet.Sites = append(sheet.Sites, projections.JobSite{ID: strings.Repeat("i", 36), Label: fmt.Sprintf("%063d", i)})
	}
	refusal, err := s.Start(events.JobStarted{Call: events.Call{ID: "j"}, Total: sites, LifeSeconds: lifeSeconds, Run: "gone"}, sheet)
	if err != nil || refusal != nil {
		t.Fatal(err, refusal)
	}
	return s.find(t)
}

func (s Store) find(t testing.TB) projections.Job {
	job, _, err := s.Find("j")
	check(t, err)
	return job
}

func (s Store) writer(t testing.TB) *Writer {
	_, w, err := s.Open(t.Context(), s.find(t))
	check(t, err)
	return w
}

func (s Store) sheet(t testing.TB) *projections.Sheet {
	sheet, release, err := s.Read(t.Context(), s.find(t))
	release()
	check(t, err)
	return sheet
}

func saying(text string) calllog.Result {
	return calllog.Result{Outcome: events.Done, Answer: mcpwire.Text(text).JSON()}
}

func TestSitesAndAnswersLargerThanOneAppend(t *testing.T) {
	s := nodes(t, 1)[0]
	s.start(t, 8000, 3600)
	w, long := s.writer(t), strings.Repeat("x", 1<<20)
	for site, text := range []string{long + "a", long + "b", long + "a"} {
		check(t, w.Add(site, saying(text)))
	}
	check(t, w.Flush())
	sheet := s.sheet(t)
	if len(sheet.Sites) != 8000 || fmt.Sprint(sheet.Visits) != "[{0 0} {1 1} {2 0}]" {
		t.Errorf("%d sites, and visits %v: answers that differ past the cut must stay apart", len(sheet.Sites), sheet.Visits)
	}
	if kept := sheet.Answers[0].Result; len(kept) > maxAnswerBytes || !strings.Contains(string(kept), readcap.MetaCut) {
		t.Errorf("%d bytes are kept of an answer", len(kept))
	}
}

func TestTheOrderOfMembersDoesNotSetAnswersApart(t *testing.T) {
	digest := func(text string) events.Hash {
		return answerOf("a", calllog.Result{Outcome: events.Done, Answer: rawjson.Value(text)}).Digest
	}
	if digest(`{"a":1,"b":"\u0041"}`) != digest(`{ "b":"A", "a":1 }`) || digest(`{"a":9007199254740993}`) == digest(`{"a":9007199254740992}`) {
		t.Error("answers are compared by their spelling, or by rounded numbers")
	}
}

func TestAFullSheetKeepsWhatItHas(t *testing.T) {
	s := nodes(t, 1)[0]
	s.start(t, 3, 3600)
	w := s.writer(t)
	w.bytes = maxSheetBytes - 1000
	check(t, w.Add(0, saying(strings.Repeat("a", 600))))
	check(t, w.Add(1, saying(strings.Repeat("a", 600))))
	if err := w.Add(2, saying(strings.Repeat("b", 600))); !errors.Is(err, ErrFull) || len(s.sheet(t).Visits) != 2 {
		t.Errorf("error %v with visits %v", err, s.sheet(t).Visits)
	}
}

func TestOfTwoWritersOneIsRefused(t *testing.T) {
	all := nodes(t, 2)
	all[0].start(t, 2, 3600)
	old, next := all[0].writer(t), all[1].writer(t)
	check(t, errors.Join(next.Add(0, saying("next")), next.Flush(), old.Add(0, saying("old"))))
	if err := old.Flush(); !errors.Is(err, events.ErrConflict) || len(all[0].sheet(t).Visits) != 1 {
		t.Errorf("error %v with visits %v", err, all[0].sheet(t).Visits)
	}
}

func TestAnAnswerAfterTheEndIsNotShown(t *testing.T) {
	all := nodes(t, 2)
	all[0].start(t, 2, 3600)
	w := all[0].writer(t)
	check(t, errors.Join(w.Add(0, saying("early")), w.Flush()))
	check(t, all[1].End(t.Context(), all[1].find(t), events.ByHub("other"), events.JobCancelled, ""))
	check(t, errors.Join(w.Add(1, saying("late")), w.Flush()))
	if visits := all[0].sheet(t).Visits; len(visits) != 1 {
		t.Errorf("visits are %v", visits)
	}
}

func TestOneNodeTakesAJobOver(t *testing.T) {
	all := nodes(t, 4)
	for i, s := range all {
		check(t, s.Ledger.Record(events.Nodes, events.ByHub("test"), events.RunStarted{Run: fmt.Sprint(i)}))
	}
	all[0].start(t, 1, 3600)
	var trying sync.WaitGroup
	for _, s := range all {
		s.find(t)
	}
	for i, s := range all {
		trying.Go(func() {
			if err := s.TakeOver("j", fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	trying.Wait()
	if job := all[0].find(t); job.Revision != 2 || job.Run == "gone" {
		t.Errorf("after %d events, run %s has the job", job.Revision, job.Run)
	}
}

func TestASheetLeavesTheStore(t *testing.T) {
	s := nodes(t, 1)[0]
	job := s.start(t, 1, 1)
	time.Sleep(time.Until(job.Expires) + 10*time.Millisecond) // the store's clock counts whole milliseconds
	_, release, err := s.Read(t.Context(), job)
	if release(); !errors.Is(err, ErrGone) {
		t.Errorf("reading it gives %v", err)
	}
}

// BenchmarkReadFullSheet is the worst that one get_job has to read.
func BenchmarkReadFullSheet(b *testing.B) {
	s := nodes(b, 1)[0]
	s.start(b, 5000, 3600)
	w := s.writer(b)
	for site := range 5000 {
		check(b, w.Add(site, saying(fmt.Sprint(site, strings.Repeat("x", 13000)))))
	}
	check(b, w.Flush())
	for b.Loop() {
		s.sheet(b)
	}
}
