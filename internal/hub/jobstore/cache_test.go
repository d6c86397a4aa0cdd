package jobstore

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/query"
	"sitehub/projections"
)

// A countingStore counts the parts that are read from it.
type countingStore struct {
	events.Store
	parts int
}

func (c *countingStore) ReadStream(ctx context.Context, stream string, after int64) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for event, err := range c.Store.ReadStream(ctx, stream, after) {
			if event.Type == partType {
				c.parts++
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// countingNode returns another node of the same hub.
func (s *Store) countingNode(t *testing.T) (*Store, *countingStore) {
	counter := &countingStore{Store: s.ledger.Store}
	l, err := ledger.Open(t.Context(), counter)
	check(t, err)
	t.Cleanup(l.Close)
	return New(l, s.keys), counter
}

func TestAReadTakesOnlyNewPartsFromTheStore(t *testing.T) {
	s := nodes(t, 1)[0]
	s.start(t, 3, 3600)
	reader, counter := s.countingNode(t)
	expect := func(finished, parts int) Answers {
		t.Helper()
		counter.parts = 0
		got := reader.answers(t)
		if got.Finished() != finished || counter.parts != parts {
			t.Errorf("%d sites have finished, from %d parts; want %d from %d", got.Finished(), counter.parts, finished, parts)
		}
		return got
	}
	w := s.writer(t)
	check(t, w.Write(t.Context(), saying(0, "a")))
	earlier := expect(1, 3) // with the arguments and the sites
	expect(1, 0)
	check(t, w.Write(t.Context(), saying(1, "b"), saying(2, "a")))
	check(t, s.End(t.Context(), s.find(t), events.ByHub("test"), events.JobDone, ""))
	expect(3, 1)
	expect(3, 0)
	if earlier.Finished() != 1 {
		t.Error("a later read has changed an earlier one")
	}
}

func grouped(t testing.TB, answers Answers, held []bool, groupBy jsontext.Pointer) *query.Result {
	q, _ := query.Compile(query.Request{GroupBy: groupBy})
	result, refusal := answers.queryIn(t.Context(), q, query.View{Held: slices.Clone(held)})
	if refusal != nil {
		t.Fatal(refusal.Message)
	}
	return result
}

func TestAResultServesOnlyTheSameAnswersGrantsAndRequest(t *testing.T) {
	s := nodes(t, 1)[0]
	s.start(t, 3, 3600)
	check(t, s.writer(t).Write(t.Context(), saying(0, "a"), saying(1, "a"), saying(2, "secret")))
	held := []bool{true, true, true}
	whole := grouped(t, s.answers(t), held, "")
	if grouped(t, s.answers(t), held, "") != whole {
		t.Error("a second page groups the answers again")
	}
	if got := grouped(t, s.answers(t).AsOf(2), held, ""); len(got.Groups) != 1 {
		t.Errorf("the first two sites make %d groups", len(got.Groups))
	}
	if got := grouped(t, s.answers(t), held, "/content/0/type"); len(got.Groups) != 1 {
		t.Errorf("one value makes %d groups", len(got.Groups))
	}
	held[2] = false
	got := grouped(t, s.answers(t), held, "")
	if got.Hidden != 1 || got.Counts[events.NotPermitted] != 1 || got.Groups[1].Result != nil {
		t.Errorf("without the grant, the groups are %+v", got)
	}
}

func cachedIDs(c *cache) (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cached := range c.jobs {
		ids = append(ids, cached.id)
	}
	return ids
}

func jobExpiringIn(id string, life time.Duration) (job projections.Job) {
	job.ID = id
	job.Expires = time.Now().Add(life)
	return job
}

func TestTheCacheDropsTheLeastRecentlyReadJob(t *testing.T) {
	s := nodes(t, 1)[0]
	s.cache.limit = 25_000
	record := projections.JobRecord{Arguments: fmt.Appendf(nil, "%q", strings.Repeat("x", 10_000))}
	for _, id := range []string{"a", "b", "c"} {
		_, err := s.Start(events.JobStarted{Call: events.Call{ID: id}, LifeSeconds: 3600}, record)
		check(t, err)
	}
	for _, id := range []string{"a", "b", "a", "c"} {
		_, err := s.Read(t.Context(), jobExpiringIn(id, time.Hour))
		check(t, err)
	}
	if ids := cachedIDs(s.cache); !slices.Equal(ids, []string{"a", "c"}) {
		t.Errorf("the cache has %v", ids)
	}
}

func TestAJobLeavesMemoryWhenItExpiresOrIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(maxCachedBytes)
		c.find(jobExpiringIn("brief", time.Minute), nil)
		c.find(jobExpiringIn("idle", time.Hour), nil)
		c.find(jobExpiringIn("read", time.Hour), nil)
		time.Sleep(2 * time.Minute)
		c.find(jobExpiringIn("read", time.Hour), nil)
		if ids := cachedIDs(c); !slices.Equal(ids, []string{"idle", "read"}) {
			t.Errorf("after an expiry, the cache has %v", ids)
		}
		time.Sleep(cacheIdle - time.Second)
		if ids := cachedIDs(c); !slices.Equal(ids, []string{"read"}) {
			t.Errorf("after a pause, the cache has %v", ids)
		}
	})
}

// BenchmarkGroupFullJob is the worst that get_job has to read: 10,000 distinct answers, of 64 MiB together.
func BenchmarkGroupFullJob(b *testing.B) {
	const sites = 10_000
	s := nodes(b, 1)[0]
	s.start(b, sites, 3600)
	results := make([]SiteResult, sites)
	for site := range results {
		results[site] = saying(site, fmt.Sprint(site, strings.Repeat("x", 6500)))
	}
	check(b, s.writer(b).Write(b.Context(), results...))
	held := slices.Repeat([]bool{true}, sites)
	b.Run("first page", func(b *testing.B) {
		for b.Loop() {
			s.cache = newCache(maxCachedBytes)
			grouped(b, s.answers(b), held, "/content/0/text")
		}
	})
	b.Run("later page", func(b *testing.B) {
		for b.Loop() {
			grouped(b, s.answers(b), held, "/content/0/text")
		}
	})
}
