package jobstore

import (
	"errors"
	"fmt"
	"os"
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
func nodes(t testing.TB, count int) (all []*Store) {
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
		all = append(all, New(l, keys))
	}
	return all
}

func (s *Store) start(t testing.TB, sites, lifeSeconds int) projections.Job {
	record := projections.JobRecord{Arguments: rawjson.Value(`{}`)}
	for i := range sites {
		record.Sites = append(record.Sites, projections.JobSite{ID: strings.Repeat("i", 36), Label: fmt.Sprintf("%063d", i)})
	}
	refusal, err := s.Start(events.JobStarted{Call: events.Call{ID: "j"}, Total: sites, LifeSeconds: lifeSeconds, Run: "gone"}, record)
	if err != nil || refusal != nil {
		t.Fatal(err, refusal)
	}
	return s.find(t)
}

func (s *Store) find(t testing.TB) projections.Job {
	job, _, err := s.Find("j")
	check(t, err)
	return job
}

func (s *Store) writer(t testing.TB) *Writer {
	_, w, err := s.Open(t.Context(), s.find(t))
	check(t, err)
	return w
}

func (s *Store) answers(t testing.TB) Answers {
	answers, err := s.Read(t.Context(), s.find(t))
	check(t, err)
	return answers
}

func saying(site int, text string) SiteResult {
	return SiteResult{site, calllog.Result{Outcome: events.Done, Answer: mcpwire.Text(text).JSON()}}
}

func TestSitesAndAnswersLargerThanOneAppend(t *testing.T) {
	s := nodes(t, 1)[0]
	s.start(t, 8000, 3600)
	long := strings.Repeat("x", 1<<20)
	check(t, s.writer(t).Write(t.Context(), saying(0, long+"a"), saying(1, long+"b"), saying(2, long+"a")))
	got := s.answers(t)
	if len(got.Sites) != 8000 || fmt.Sprint(got.Visits) != "[{0 0} {1 1} {2 0}]" {
		t.Errorf("%d sites gave %v: answers that differ past the cut must stay apart", len(got.Sites), got.Visits)
	}
	if kept := got.Answers[0].Result; len(kept) > maxAnswerBytes || !strings.Contains(string(kept), readcap.MetaCut) {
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

func TestAFullJobKeepsWhatItHas(t *testing.T) {
	s := nodes(t, 1)[0]
	s.start(t, 3, 3600)
	w := s.writer(t)
	w.answerBytes = projections.MaxJobBytes - 1000
	same := strings.Repeat("a", 600)
	err := w.Write(t.Context(), saying(0, same), saying(1, same), saying(2, strings.Repeat("b", 600)))
	if finished := s.answers(t).Finished(); !errors.Is(err, ErrFull) || finished != 2 {
		t.Errorf("error %v with %d sites finished", err, finished)
	}
}

func TestOfTwoWritersOneIsRefused(t *testing.T) {
	all := nodes(t, 2)
	all[0].start(t, 2, 3600)
	old := all[0].writer(t)
	check(t, all[1].writer(t).Write(t.Context(), saying(0, "next")))
	err := old.Write(t.Context(), saying(0, "old"))
	if finished := all[0].answers(t).Finished(); !errors.Is(err, events.ErrConflict) || finished != 1 {
		t.Errorf("error %v with %d sites finished", err, finished)
	}
}

func TestAnAnswerAfterTheEndIsNotShown(t *testing.T) {
	all := nodes(t, 2)
	all[0].start(t, 2, 3600)
	w := all[0].writer(t)
	check(t, w.Write(t.Context(), saying(0, "early")))
	check(t, all[1].End(t.Context(), all[1].find(t), events.ByHub("other"), events.JobCancelled, ""))
	check(t, w.Write(t.Context(), saying(1, "late")))
	if finished := all[0].answers(t).Finished(); finished != 1 {
		t.Errorf("%d sites are shown", finished)
	}
}

func TestAJobsEndCountsWhatEveryNodeStoredForIt(t *testing.T) {
	all := nodes(t, 3)
	all[0].start(t, 3, 3600)
	long := strings.Repeat("x", 100_000)
	check(t, all[0].writer(t).Write(t.Context(), saying(0, long+"a")))
	check(t, all[1].writer(t).Write(t.Context(), saying(1, long+"b"), saying(2, long+"a")))
	check(t, all[2].End(t.Context(), all[2].find(t), events.ByHub("other"), events.JobDone, ""))
	if bytes := all[0].find(t).End.Bytes; bytes < 200_000 || bytes > 202_000 {
		t.Errorf("two distinct answers of 100,000 bytes count as %d", bytes)
	}
}

func TestAnswersStoredThroughOneNodeLimitJobsOnAnother(t *testing.T) {
	all := nodes(t, 2)
	job := all[0].start(t, 1, 3600)
	check(t, all[0].ledger.Record(events.JobStream(job.ID), events.ByHub("test"), events.JobEnded{Call: job.Call, Bytes: 2 << 30}))
	check(t, all[1].ledger.CatchUp())
	refusal, err := all[1].Start(events.JobStarted{Call: events.Call{ID: "next"}, LifeSeconds: 60}, projections.JobRecord{})
	check(t, err)
	if refusal == nil || !strings.Contains(refusal.Message, "2 GiB of stored job answers") {
		t.Errorf("the refusal is %+v", refusal)
	}
}

func TestOneNodeTakesAJobOver(t *testing.T) {
	all := nodes(t, 4)
	for i, s := range all {
		check(t, s.ledger.Record(events.Nodes, events.ByHub("test"), events.RunStarted{Run: fmt.Sprint(i)}))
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

func TestALateAnswerLeavesTheStoreWithItsJob(t *testing.T) {
	s := nodes(t, 1)[0]
	job := s.start(t, 1, 1)
	w := s.writer(t)
	time.Sleep(time.Until(job.Expires) / 2)
	check(t, w.Write(t.Context(), saying(0, "late")))
	s.answers(t)
	time.Sleep(time.Until(job.Expires) + 250*time.Millisecond) // an event's life counts from its commit
	if _, err := s.Read(t.Context(), job); !errors.Is(err, ErrGone) {
		t.Errorf("reading it gives %v", err)
	}
	for event, err := range s.ledger.Store.ReadStream(t.Context(), s.stream(job).name, 0) {
		t.Errorf("the store still has %s (%v)", event.Type, err)
	}
}

// The fixture is the stream of a job with three sites, of which the first release had finished two.
func TestAJobOfTheFirstReleaseOpensAndGoesOn(t *testing.T) {
	s := nodes(t, 1)[0]
	var err error
	s.keys, err = keyring.Open("../../../test/audit/testdata/0.1.0/hub/keys")
	check(t, err)
	fixture, err := os.ReadFile("testdata/0.1.0.txt")
	check(t, err)
	started := events.JobStarted{Call: events.Call{ID: "j"}, Total: 3, LifeSeconds: 3600}
	check(t, s.ledger.Record(events.JobStream("j"), events.ByHub("test"), started))
	var stored []events.Event
	for line := range strings.Lines(string(fixture)) {
		kind, body, _ := strings.Cut(strings.TrimSpace(line), " ")
		stored = append(stored, events.Passing(kind, []byte(body), time.Hour))
	}
	check(t, s.ledger.Log.Append("tmp-job-j", 0, stored...))

	tally, err := s.Tally(t.Context(), s.find(t))
	check(t, err)
	check(t, s.writer(t).Write(t.Context(), saying(1, "old")))
	got := s.answers(t)
	if tally.Finished != 2 || string(got.Arguments) != "{}" || fmt.Sprint(got.Visits) != "[{0 0} {2 1} {1 0}]" {
		t.Errorf("the tally is %+v, and the record %+v", tally, got.JobRecord)
	}
}
