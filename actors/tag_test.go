package actors

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A tagBench runs real supervisors and workers on synctest's clock, with a function in place of the sites.
type tagBench struct {
	calls    *Calls
	settings events.Settings
	labels   []string
	began    time.Time

	mu            sync.Mutex
	starts        map[string][]time.Duration
	running, most int
}

func onTagBench(t *testing.T, sites int, check func(*testing.T, *tagBench)) {
	synctest.Test(t, func(t *testing.T) {
		s := &Calls{host: newHost(Config{Logger: slog.New(slog.DiscardHandler)})}
		b := &tagBench{calls: s, settings: projections.DefaultSettings, began: time.Now(), starts: map[string][]time.Duration{}}
		for i := range sites {
			b.labels = append(b.labels, fmt.Sprintf("s%02d", i))
		}
		check(t, b)
		time.Sleep(time.Hour) // for the sites that were given up on
		if left := s.registry.all(); len(left) > 0 {
			t.Errorf("%d actors outlived their call", len(left))
		}
	})
}

// call runs one tag call, from the site with an index.
func (b *tagBench) call(ctx context.Context, from int, site func(ctx context.Context, label string) calllog.Result) []SiteResult {
	plan := projections.TagPlan{Tag: "East", Settings: b.settings}
	for _, label := range b.labels[from:] {
		plan.Sites = append(plan.Sites, projections.TagSite{Label: label})
	}
	return b.calls.superviseTag(ctx, events.Call{Tool: "read"}, plan, Assistant{}, func(ctx context.Context, at projections.TagSite, _ time.Time) calllog.Result {
		b.mu.Lock()
		b.running++
		b.most, b.starts[at.Label] = max(b.most, b.running), append(b.starts[at.Label], time.Since(b.began))
		b.mu.Unlock()
		defer func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.running--
		}()
		return site(ctx, at.Label)
	})
}

func answerAfter(wait time.Duration, bytes int) calllog.Result {
	time.Sleep(wait)
	return calllog.Result{Outcome: events.Done, Answer: rawjson.String(strings.Repeat("x", bytes))}
}

func wantOutcomes(t *testing.T, results []SiteResult, want string) {
	t.Helper()
	var got []string
	for i, result := range results {
		if got = append(got, string(result.Outcome)); i > 0 && result.Label <= results[i-1].Label {
			t.Errorf("%s comes after %s", result.Label, results[i-1].Label)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the outcomes are %q, want %q", got, want)
	}
}

func (b *tagBench) wantTime(t *testing.T, want time.Duration) {
	t.Helper()
	if took := time.Since(b.began); took != want {
		t.Errorf("it took %v, want %v", took, want)
	}
}

func TestTagSitesStartInOrderAsWorkersComeFree(t *testing.T) {
	onTagBench(t, 7, func(t *testing.T, b *tagBench) {
		takes := map[string]time.Duration{"s00": 9, "s01": 3, "s02": 1, "s03": 2, "s04": 5, "s05": 5, "s06": 5}
		results := b.call(t.Context(), 0, func(_ context.Context, label string) calllog.Result { return answerAfter(takes[label]*time.Second, 1) })
		wantOutcomes(t, results, "done done done done done done done")
		if got := fmt.Sprint(b.starts); got != "map[s00:[0s] s01:[0s] s02:[0s] s03:[0s] s04:[1s] s05:[2s] s06:[3s]]" || b.most != 4 {
			t.Errorf("the sites started at %s, %d at once", got, b.most)
		}
	})
}

func TestTwoTagCallsDoNotWaitForEachOther(t *testing.T) {
	onTagBench(t, 8, func(t *testing.T, b *tagBench) {
		go b.call(context.Background(), 0, func(context.Context, string) calllog.Result { return answerAfter(50*time.Second, 1) })
		synctest.Wait()
		results := b.call(t.Context(), 0, func(context.Context, string) calllog.Result { return answerAfter(time.Second, 1) })
		wantOutcomes(t, results, "done done done done done done done done")
		b.wantTime(t, 2*time.Second)
	})
}

func TestNoTagSiteStartsInTheLastFiveSeconds(t *testing.T) {
	for takes, want := range map[time.Duration]string{55*time.Second - 1: "done done done done done", 55 * time.Second: "done done done done"} {
		onTagBench(t, 5, func(t *testing.T, b *tagBench) {
			wantOutcomes(t, b.call(t.Context(), 0, func(_ context.Context, label string) calllog.Result {
				if label == "s04" {
					return answerAfter(0, 1)
				}
				return answerAfter(takes, 1)
			}), want)
		})
	}
}

func TestCrashedTagWorkersFailTheirSitesAndAreReplaced(t *testing.T) {
	// More than the ten failures after which Proto.Actor would give up on a child.
	onTagBench(t, 54, func(t *testing.T, b *tagBench) {
		results := b.call(t.Context(), 0, func(_ context.Context, label string) calllog.Result {
			if label < "s50" {
				panic("a bug")
			}
			return answerAfter(time.Second, 1)
		})
		wantOutcomes(t, results, strings.Repeat("failed ", 50)+"done done done done")
		b.wantTime(t, time.Second) // so there were four workers at the end
		if message := results[0].Refusal.Message; message != "The Hub's worker for site 's00' crashed." {
			t.Errorf("the message is %q", message)
		}
	})
}

func TestStuckTagWorkersFailTheirSitesAndLateAnswersAreIgnored(t *testing.T) {
	onTagBench(t, 6, func(t *testing.T, b *tagBench) {
		b.settings.SiteAnswerSeconds = 10
		const givenUp = 10*time.Second + silenceGrace + watchdogMargin
		results := b.call(t.Context(), 0, func(_ context.Context, label string) calllog.Result {
			switch label {
			case "s04": // its connector reports an overrun, within the grace
				time.Sleep(14 * time.Second)
				return calllog.Refused(projections.Refuse(events.OperationRefused, "overran"))
			case "s05":
				return answerAfter(time.Second, 1)
			}
			return answerAfter(givenUp+time.Second/2, 1)
		})
		wantOutcomes(t, results, "failed failed failed failed refused done")
		b.wantTime(t, givenUp+14*time.Second)
	})
}

func TestACancelledTagCallStopsItsSitesAndKeepsItsAnswers(t *testing.T) {
	onTagBench(t, 9, func(t *testing.T, b *tagBench) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		results := b.call(ctx, 0, func(ctx context.Context, label string) calllog.Result {
			if label != "s01" {
				<-ctx.Done()
			}
			return answerAfter(time.Second, 1)
		})
		wantOutcomes(t, results, "failed done failed failed failed")
		b.wantTime(t, 2*time.Second)
	})
}

// Whatever the sites do, calls that each go on from the first site not reached
// run every site once, four at a time, and stop only on time or on the cap.
func TestTagCallsLoseAndRepeatNoSite(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		onTagBench(t, random.IntN(40), func(t *testing.T, b *tagBench) {
			b.settings.RequestTimeoutSeconds, b.settings.ReadCapBytes = 1+random.IntN(30), 1024+random.IntN(8000)
			type fate struct {
				takes   time.Duration
				bytes   int
				crashes bool
			}
			fates := map[string]fate{}
			for _, label := range b.labels {
				fates[label] = fate{time.Duration(random.IntN(3)) * time.Duration(random.IntN(2500)) * time.Millisecond, random.IntN(3) * random.IntN(1500), random.IntN(10) == 0}
			}
			var reached []string
			for len(reached) < len(b.labels) {
				left, lastStart := len(b.labels)-len(reached), time.Since(b.began)+seconds(b.settings.RequestTimeoutSeconds)-startMargin
				results := b.call(t.Context(), len(reached), func(_ context.Context, label string) calllog.Result {
					result := answerAfter(fates[label].takes, fates[label].bytes)
					if fates[label].crashes {
						panic("a bug")
					}
					return result
				})
				gathered := 0
				for i, result := range results {
					start := b.starts[result.Label][0]
					earlier := 0 // bytes that had certainly come in by then
					for _, other := range results[:i] {
						if b.starts[other.Label][0]+fates[other.Label].takes < start {
							earlier += other.Size()
						}
					}
					if i >= TagWorkers && (start >= lastStart || earlier >= b.settings.ReadCapBytes) || (result.Outcome == events.Failed) != fates[result.Label].crashes {
						t.Fatalf("seed %d: %s started at %v with %d bytes gathered, and is %s", seed, result.Label, start, earlier, result.Outcome)
					}
					reached, gathered = append(reached, result.Label), gathered+result.Size()
				}
				mayStop := gathered >= b.settings.ReadCapBytes || time.Since(b.began) >= lastStart
				if len(results) < min(left, TagWorkers) || len(results) < left && !mayStop {
					t.Fatalf("seed %d: a call reached only %d of %d sites", seed, len(results), left)
				}
			}
			repeated := slices.ContainsFunc(b.labels, func(label string) bool { return len(b.starts[label]) != 1 })
			if !slices.Equal(reached, b.labels) || repeated || b.most > TagWorkers {
				t.Fatalf("seed %d: reached %v, started %v, %d at once", seed, reached, b.starts, b.most)
			}
		})
	}
}
