package jobstore

import (
	"context"
	"slices"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/query"
	"sitehub/projections"
)

const (
	// maxCachedBytes bounds the records and results that a node keeps. It has room for three full jobs.
	maxCachedBytes = 256 << 20
	// cacheIdle is how long a job stays in memory after its last read.
	cacheIdle = 10 * time.Minute
	// maxResults is how many are kept of one job.
	maxResults = 4
	// maxLoading bounds the records that are being read, which the cache has yet to count.
	maxLoading = 4
)

// A cache keeps the jobs that were read last, decrypted. A record only ever
// grows, so what the cache has is never stale, only short.
type cache struct {
	limit   int64
	loading chan struct{} // holds a token for each read of the store

	mu   sync.Mutex
	jobs []*cachedJob // the least recently read first
}

type cachedJob struct {
	cache  *cache
	id     string
	expiry *time.Timer

	reading chan struct{} // holds a token while someone uses this group; unlike a mutex, it can be given up on
	stream  *stream
	record  projections.JobRecord

	// The cache's mutex guards these.
	recordBytes int64
	results     []keptResult // the oldest first
}

type keptResult struct {
	*query.Result
	key  string
	view query.View
	size int64
}

func newCache(limit int64) *cache {
	return &cache{limit: limit, loading: make(chan struct{}, maxLoading)}
}

// find returns a job's place in the cache. If it has none, it gets an empty one that reads from unread.
func (c *cache) find(job projections.Job, unread *stream) *cachedJob {
	c.mu.Lock()
	defer c.mu.Unlock()
	life := min(cacheIdle, time.Until(job.Expires))
	var cached *cachedJob
	if at := slices.IndexFunc(c.jobs, func(j *cachedJob) bool { return j.id == job.ID }); at >= 0 {
		cached = c.jobs[at]
		c.jobs = slices.Delete(c.jobs, at, at+1)
		cached.expiry.Reset(life)
	} else {
		cached = &cachedJob{cache: c, id: job.ID, reading: make(chan struct{}, 1), stream: unread}
		cached.expiry = time.AfterFunc(life, func() { c.drop(cached) })
	}
	c.jobs = append(c.jobs, cached)
	return cached
}

func (c *cache) drop(cached *cachedJob) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = slices.DeleteFunc(c.jobs, func(j *cachedJob) bool { return j == cached })
}

// trimLocked drops the least recently read jobs until the rest fit. Their readers keep what they have.
func (c *cache) trimLocked() {
	var total int64
	for _, cached := range c.jobs {
		total += cached.bytesLocked()
	}
	for total > c.limit {
		oldest := c.jobs[0]
		oldest.expiry.Stop()
		total -= oldest.bytesLocked()
		c.jobs = slices.Delete(c.jobs, 0, 1)
	}
}

func (j *cachedJob) bytesLocked() int64 {
	bytes := j.recordBytes
	for _, result := range j.results {
		bytes += result.size
	}
	return bytes
}

// read returns the record, brought up to date unless it has all that the job's end counts.
func (j *cachedJob) read(ctx context.Context, end *events.JobEnded) (projections.JobRecord, error) {
	if err := acquire(ctx, j.reading); err != nil {
		return projections.JobRecord{}, err
	}
	defer func() { <-j.reading }()
	hasSites := j.stream.revision > 0 && len(j.record.Sites) == j.stream.job.Total
	if hasSites && end != nil && len(j.record.Visits) >= end.Finished {
		return j.record, nil
	}

	if err := acquire(ctx, j.cache.loading); err != nil {
		return projections.JobRecord{}, err
	}
	defer func() { <-j.cache.loading }()
	err := j.stream.readInto(ctx, &j.record)

	j.cache.mu.Lock()
	defer j.cache.mu.Unlock()
	j.recordBytes = j.stream.bytes
	j.cache.trimLocked()
	return j.record, err
}

func acquire(ctx context.Context, tokens chan<- struct{}) error {
	select {
	case tokens <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *cachedJob) keptResults() []keptResult {
	j.cache.mu.Lock()
	defer j.cache.mu.Unlock()
	return slices.Clone(j.results)
}

func (j *cachedJob) keep(kept keptResult) {
	j.cache.mu.Lock()
	defer j.cache.mu.Unlock()
	j.results = append(j.results, kept)
	// A job gives up its older results before the cache has to give up the job.
	for len(j.results) > maxResults || len(j.results) > 1 && j.bytesLocked() > j.cache.limit {
		j.results = slices.Delete(j.results, 0, 1)
	}
	j.cache.trimLocked()
}
