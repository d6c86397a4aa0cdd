package calllog

import (
	"sync"
	"time"

	"sitehub/events"
)

// FlushInterval is how often Flush should be called.
const FlushInterval = 5 * time.Second

// singly is how many refusals of one kind get events of their own between two flushes.
const singly = 100

// floods counts like refusals, so that a looping assistant cannot fill the log.
type floods struct {
	mu     sync.Mutex
	counts map[floodKey]*flood
}

type floodKey struct {
	by   events.Cause
	code events.Code
}

type flood struct {
	logged, absorbed int
	since            time.Time
}

// absorbs reports whether a refusal is to be counted rather than logged.
func (f *floods) absorbs(by events.Cause, code events.Code) bool {
	return f.count(floodKey{by, code}, singly)
}

func (f *floods) count(key floodKey, allowance int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.counts == nil {
		f.counts = map[floodKey]*flood{}
	}
	if f.counts[key] == nil {
		f.counts[key] = &flood{since: time.Now().UTC()}
	}
	flood := f.counts[key]
	if flood.logged < allowance {
		flood.logged++
		return false
	}
	flood.absorbed++
	return true
}

// Unauthenticated counts a request whose token does not work. by is the zero
// Cause for a token that the hub never issued.
func (r *Recorder) Unauthenticated(by events.Cause) {
	if by.ID == "" {
		by = events.ByHub(r.run)
	}
	r.floods.count(floodKey{by, events.PermissionDenied}, 0)
}

// Flush logs the refusals that have been counted.
func (r *Recorder) Flush() {
	r.floods.mu.Lock()
	counts := r.floods.counts
	r.floods.counts = nil
	r.floods.mu.Unlock()

	for key, flood := range counts {
		if flood.absorbed == 0 {
			continue
		}
		counted := events.RefusalsCounted{Code: key.code, Count: flood.absorbed, Since: flood.since}
		if key.by != events.ByHub(r.run) {
			counted.Person = events.Ref{ID: key.by.ID, Name: key.by.Name}
		}
		if err := r.log.Append(events.CallsStream(r.run, time.Now()), events.AnyRevision, events.Encode(key.by, counted)); err != nil {
			r.logger.Error("counted refusals could not be logged", "count", flood.absorbed, "error", err)
		}
	}
}
