package prune

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/archive"
	"sitehub/internal/audit"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/testkit/biglog"
	"sitehub/internal/testkit/s3test"
	"sitehub/internal/wire/checkpoint"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a hub with four days of calls, and an empty archive.
type fixture struct {
	Hub
	t       *testing.T
	folder  string
	archive *archive.Archive
	whole   []events.Event // the log before any pruning
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	f := &fixture{t: t, folder: filepath.Join(dir, "archive")}
	biglog.Write(t, dir, "", biglog.Shape{Events: 600, EventsPerDay: 150, Sites: 3, People: 2})
	var err error
	f.Store, err = stores.In(dir, "").Open(t.Context())
	check(t, err)
	f.Log = events.NewLog(f.Store)
	t.Cleanup(func() {
		f.Log.Close()
		_ = f.Store.Close()
	})
	f.Keys, err = keyring.Open(filepath.Join(dir, "keys"))
	check(t, err)
	f.archive, err = archive.Open(f.folder)
	check(t, err)
	f.Seal = f.seal
	f.segmentBytes = 200 << 10
	f.whole = f.read(f.Store, events.Query{})
	return f
}

func (f *fixture) seal() (string, error) {
	return f.Log.Seal(context.Background(), events.ByHub("run"), f.sign)
}

func (f *fixture) sign(count int64, root events.Hash) (string, error) {
	keys := f.Keys.Current()
	return checkpoint.Checkpoint{Hub: f.Keys.HubID, Count: count, Root: tlog.Hash(root), Time: time.Now()}.Sign(keys.Number, keys.Seal)
}

func (f *fixture) read(source audit.Source, query events.Query) (log []events.Event) {
	f.t.Helper()
	for event, err := range source.Read(f.t.Context(), query) {
		check(f.t, err)
		log = append(log, event)
	}
	return log
}

// order is for the events before one of the original log's.
func (f *fixture) order(before int, into *archive.Archive) Order {
	return Order{Before: f.whole[before-1].Time, Archive: into, By: events.ByHub("run")}
}

func (f *fixture) prune(before int, into *archive.Archive) Progress {
	f.t.Helper()
	progress, err := f.Prune(f.t.Context(), f.order(before, into), func(Progress) {})
	check(f.t, err)
	return progress
}

func (f *fixture) verify(source audit.Source, checkpoints ...string) audit.Verdict {
	f.t.Helper()
	verdict, err := audit.Verify(f.t.Context(), source, audit.Trust{Root: f.Keys.Root, Checkpoints: checkpoints})
	check(f.t, err)
	check(f.t, audit.CheckSelection(f.t.Context(), source, verdict))
	return verdict
}

// checkNothingIsLost checks that the store verifies alone, and that with the archive it is the original log.
func (f *fixture) checkNothingIsLost() {
	f.t.Helper()
	f.verify(f.Store)
	whole := archive.Whole(f.Store, f.archive)
	if verdict := f.verify(whole); verdict.Omitted > 0 {
		f.t.Fatalf("with the archive, %d events are missing", verdict.Omitted)
	}
	if !reflect.DeepEqual(f.read(whole, events.Query{})[:len(f.whole)], f.whole) {
		f.t.Fatal("the archive and the store do not add up to the log")
	}
}

func (f *fixture) segments() []string {
	paths, err := filepath.Glob(filepath.Join(f.folder, "*"))
	check(f.t, err)
	return paths
}

// checkpointAt returns one that a site might have kept.
func (f *fixture) checkpointAt(count int) string {
	var tree events.Tree
	for _, event := range f.whole[:count] {
		tree.Add(event.Hash())
	}
	kept := checkpoint.Checkpoint{Hub: f.Keys.HubID, Count: tree.Count, Root: tlog.Hash(tree.Root()), Time: f.whole[count-1].Time}
	signed, err := kept.Sign(f.Keys.Current().Number, f.Keys.Current().Seal)
	check(f.t, err)
	return signed
}

func TestPruningsAddUpToTheWholeLog(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.prune(300, f.archive)
	second := f.prune(590, f.archive)
	f.checkNothingIsLost()

	old := f.checkpointAt(201)
	alone := f.verify(f.Store, old)
	if alone.Omitted != first.Events+second.Events || alone.Omitted < 570 || alone.Pruned.Gaps > 3 || alone.Uncompared != 1 {
		t.Errorf("after %+v and %+v, the verdict is %+v", first, second, alone)
	}
	if full := f.verify(archive.Whole(f.Store, f.archive), old); full.Checkpoints != 1 {
		t.Errorf("with the archive, the old checkpoint was not compared: %+v", full)
	}
	if again := f.prune(590, f.archive); again.Events > 0 || len(f.segments()) != first.Segments+second.Segments {
		t.Errorf("the same pruning again did %+v", again)
	}
	for count, want := range map[int64]bool{500: true, alone.Sealed: false} {
		if pruned, err := events.SealIsPruned(t.Context(), f.Store, count); pruned != want || err != nil {
			t.Errorf("the seal over %d events is pruned: %t, %v", count, pruned, err)
		}
	}

	copied, err := stores.In(t.TempDir(), "").Open(t.Context())
	check(t, err)
	defer copied.Close()
	check(t, audit.BeginCopy(t.Context(), copied))
	for range 2 { // the second goes on from a copy that is complete
		_, err = audit.Copy(t.Context(), f.Store, copied, true)
		check(t, err)
	}
	if all := (events.Query{Omissions: true}); !reflect.DeepEqual(f.read(copied, all), f.read(f.Store, all)) {
		t.Error("the copy differs from the pruned log")
	}
}

// A dyingStore fails every write from some number on, as if its process had been killed.
type dyingStore struct {
	events.Pruner
	writesLeft int
}

var errKilled = errors.New("killed")

func (s *dyingStore) Append(ctx context.Context, appends ...[]events.Event) []error {
	if s.writesLeft--; s.writesLeft < 0 {
		return slices.Repeat([]error{errKilled}, len(appends))
	}
	return s.Pruner.Append(ctx, appends...)
}

func (s *dyingStore) Omit(ctx context.Context, omissions ...events.Omission) error {
	if s.writesLeft--; s.writesLeft < 0 {
		return errKilled
	}
	return s.Pruner.Omit(ctx, omissions...)
}

func TestAPruningCanBeKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	kills := 0
	for err := errKilled; err != nil; kills++ {
		store := &dyingStore{f.Store.(events.Pruner), kills}
		doomed := *f
		doomed.Store, doomed.Log = store, events.NewLog(store)
		doomed.Seal = doomed.seal
		_, err = doomed.Prune(t.Context(), f.order(590, f.archive), func(Progress) {})
		doomed.Log.Close()
		if err != nil && !errors.Is(err, errKilled) {
			t.Fatal(err)
		}
		f.checkNothingIsLost()
	}
	if verdict := f.verify(f.Store); kills < 5 || verdict.Omitted < 570 {
		t.Errorf("after %d tries, %d events are pruned", kills, verdict.Omitted)
	}
}

func TestNothingIsDeletedUnlessItIsSafe(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	try := func(hub Hub, order Order, want string) {
		t.Helper()
		progress, err := hub.Prune(t.Context(), order, func(Progress) {})
		if !strings.Contains(fmt.Sprint(err, progress.HeldBy), want) || progress.Events > 0 || f.verify(f.Store).Omitted > 0 {
			t.Errorf("got %+v and %v, not %q", progress, err, want)
		}
	}
	unmounted, err := archive.Open(filepath.Join(f.folder, "disk", "archive"))
	check(t, err)
	try(f.Hub, f.order(590, unmounted), "cannot be written")

	for want, change := range map[string]func(*events.Event){
		"event 100 is not as it was written": func(e *events.Event) { e.Body = []byte("{}") },
		"do not match their seal":            func(e *events.Event) { e.ID = "another" },
	} {
		hub := f.Hub
		hub.Store = changedStore{f.Store.(events.Pruner), 100, change}
		try(hub, f.order(590, nil), want)
	}

	hub := f.Hub
	hub.Awaited = func(context.Context) (int64, string, error) { return 3, "webhook siem", nil }
	try(hub, f.order(590, nil), "webhook siem")

	hub = f.Hub
	hub.Store = struct{ events.Store }{f.Store}
	try(hub, f.order(590, nil), "KurrentDB")

	// Another node declares a pruning once this one has begun.
	hub = f.Hub
	hub.Awaited = func(ctx context.Context) (int64, string, error) {
		rival := f.Hub
		rival.Store = &dyingStore{Pruner: f.Store.(events.Pruner)}
		_, err := rival.Prune(ctx, f.order(100, nil), func(Progress) {})
		if !errors.Is(err, errKilled) {
			t.Errorf("the rival ended with %v", err)
		}
		return 0, "", nil
	}
	try(hub, f.order(590, nil), "another pruning is under way")
}

// A changedStore shows one event changed.
type changedStore struct {
	events.Pruner
	position events.Position
	change   func(*events.Event)
}

func (s changedStore) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for event, err := range s.Pruner.Read(ctx, query) {
			if event.Position == s.position {
				s.change(&event)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

func TestAnErasureReachesSegmentsAndKeepsTheirSeals(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	erase := func(e *events.Event) { e.Salt, e.Body = nil, []byte(`{"erased":true}`) }

	// Event 100 is erased from the store after its segment was written, and before that was declared.
	hub := f.Hub
	hub.Store = changedStore{f.Store.(events.Pruner), 100, func(e *events.Event) {
		if len(f.segments()) > 0 {
			erase(e)
		}
	}}
	// Event 101 is erased while the segment is being written again.
	reads := 0
	hub.Store = changedStore{hub.Store.(events.Pruner), 101, func(e *events.Event) {
		if len(f.segments()) > 0 {
			reads++
		}
		if reads > 1 {
			erase(e)
		}
	}}
	_, err := hub.Prune(t.Context(), f.order(590, f.archive), func(Progress) {})
	check(t, err)

	leftOver := f.segments()[0] + ".unfinished-1"
	check(t, os.WriteFile(leftOver, nil, 0o600))
	for hubID, want := range map[string]int{"another hub": 0, f.Keys.HubID: 1} {
		erased, err := f.archive.Erase(t.Context(), hubID, func(e *events.Event) bool {
			if e.Position == 400 {
				erase(e)
			}
			return e.Position == 400
		})
		if erased != want || err != nil || slices.Contains(f.segments(), leftOver) {
			t.Errorf("%d events of %s were erased: %v", erased, hubID, err)
		}
	}
	for i, event := range f.read(archive.Whole(f.Store, f.archive), events.Query{})[:len(f.whole)] {
		erased := slices.Contains([]int{100, 101, 400}, i+1)
		if event.Header != f.whole[i].Header || bytes.Equal(event.Body, f.whole[i].Body) == erased {
			t.Errorf("event %d is %+v", i+1, event)
		}
	}
}

func TestDiscardedEventsAreReportedBesideArchivedOnes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	discarded, archived := f.prune(200, nil), f.prune(590, f.archive)
	whole := archive.Whole(f.Store, f.archive)
	if verdict := f.verify(whole); verdict.Pruned.Discarded != discarded.Events || discarded.Segments > 0 {
		t.Errorf("after %+v, the verdict is %+v", discarded, verdict)
	}
	if more := len(f.read(whole, events.Query{})) - len(f.read(f.Store, events.Query{})); int64(more) != archived.Events {
		t.Errorf("the archive adds %d events, not %d", more, archived.Events)
	}
}

// service runs on a node that takes every run but "lost" for open.
func (f *fixture) service(run string) *Service {
	isOpen := func(run string) bool { return run != "lost" }
	service := NewService(&f.Hub, Node{Run: run, IsOpen: isOpen, Logger: slog.New(slog.DiscardHandler)})
	f.t.Cleanup(service.Close)
	return service
}

func TestNodesPruneOneAtATime(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	one, two := f.service("one"), f.service("two")
	start := func(ctx context.Context, service *Service) (<-chan Status, error) {
		return service.Start(ctx, f.whole[300].Time, f.folder, events.ByHub("run"))
	}
	f.prune(20, f.archive) // from now on, a hold has its effect
	release, err := events.Hold(t.Context(), f.Store)
	check(t, err)
	asking, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended, err := start(asking, one)
	check(t, err)
	for _, service := range []*Service{one, two} {
		if _, err := start(t.Context(), service); !errors.Is(err, ErrBusy) {
			t.Errorf("a second pruning got %v", err)
		}
	}
	interrupt()
	<-ended
	release()
	if seen, err := two.Latest(t.Context()); err != nil || seen.Running || seen.Events > 0 || seen.Failure != errInterrupted.Error() {
		t.Errorf("the other node sees %+v, %v", seen, err)
	}

	check(t, one.note(Status{Run: "lost", Running: true}, events.AnyRevision))
	ended, err = start(t.Context(), two)
	check(t, err)
	if status := <-ended; status.Failure != "" || status.Events < 250 {
		t.Errorf("after a lost node's pruning, the next did %+v", status)
	}
	f.checkNothingIsLost()
}

func TestTheDailyPruningFollowsTheSettings(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	service := f.service("one")
	now := time.Now()
	daily := func(days int, where string, at time.Time) Status {
		service.Daily(events.Settings{RetentionDays: days, Archive: where}, at)
		return service.Own()
	}
	if status := daily(0, f.folder, now); status != (Status{}) {
		t.Errorf("with retention off, it did %+v", status)
	}
	where := filepath.Join(f.folder, "on-a-disk")
	failed := daily(2, where, now)
	check(t, os.Mkdir(f.folder, 0o700))
	if soon := daily(2, where, now); failed.Failure == "" || soon != failed {
		t.Errorf("after %+v, it did %+v at once", failed, soon)
	}
	later := now.Add(2 * dailyRetry)
	done := daily(2, where, later)
	if done.Events == 0 || done.Failure != "" || later.Sub(done.Before) < 2*day || later.Sub(done.Before) > 3*day {
		t.Errorf("hours later, it did %+v", done)
	}
	other := f.service("two")
	other.Daily(events.Settings{RetentionDays: 2, Archive: where}, later)
	if other.Own() != (Status{}) {
		t.Errorf("another node did it again: %+v", other.Own())
	}
	if again, next := daily(2, where, later), daily(2, where, later.Add(day)); again != done || next.Events == 0 {
		t.Errorf("the same day it did %+v, and the next %+v", again, next)
	}
}

func TestAnArchiveInS3(t *testing.T) {
	server := s3test.Start(t)
	f := newFixture(t)
	open := func(bucket string) *archive.Archive {
		opened, err := archive.Open(server.URL(bucket, "hubs/one"))
		check(t, err)
		return opened
	}
	if progress, err := f.Prune(t.Context(), f.order(1, open("missing")), func(Progress) {}); err == nil || progress.Events > 0 {
		t.Errorf("to a bucket that is not there, it did %+v", progress)
	}
	f.archive = open(s3test.Bucket)
	progress := f.prune(590, f.archive)
	f.checkNothingIsLost()

	rewritten, err := f.archive.Erase(t.Context(), f.Keys.HubID, func(*events.Event) bool { return true })
	if int64(rewritten) != progress.Events || err != nil {
		t.Errorf("%d of %d events were rewritten: %v", rewritten, progress.Events, err)
	}
	elsewhere, err := archive.Open(server.URL(s3test.Bucket, "hubs/two"))
	check(t, err)
	f.expectFinding(archive.Whole(f.Store, elsewhere), "is in no archive that was given")
	f.verify(archive.Whole(f.Store, elsewhere, f.archive))
}
