package endpoint

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A table is a map that several requests share.
type table[V any] struct {
	mu      sync.Mutex
	entries map[string]V
}

func (t *table[V]) put(key string, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[string]V{}
	}
	t.entries[key] = value
}

func (t *table[V]) get(key string) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, ok := t.entries[key]
	return value, ok
}

// take removes an entry. Of several callers, one gets it.
func (t *table[V]) take(key string) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, ok := t.entries[key]
	delete(t.entries, key)
	return value, ok
}

// A pacer holds each person to the calls that they may make in a minute.
type pacer struct{ people table[*rate.Limiter] }

func (p *pacer) allow(personID string, perMinute int) bool {
	if perMinute == 0 {
		return true
	}
	limiter, ok := p.people.get(personID)
	if !ok || limiter.Burst() != perMinute {
		limiter = rate.NewLimiter(rate.Every(time.Minute/time.Duration(perMinute)), perMinute)
		p.people.put(personID, limiter)
	}
	return limiter.Allow()
}
