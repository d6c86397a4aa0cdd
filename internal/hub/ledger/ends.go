package ledger

import (
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// passTime puts into effect the ends of access that have come. Every View begins with it, so that
// nobody reads a grant past its end. It does not wait for the follower, which the store may be holding up.
func (l *Ledger) passTime() {
	next := l.nextEnd.Load()
	if next == nil || time.Now().Before(*next) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.versions()
	l.passTimeLocked()
	l.announceLocked(before)
}

func (l *Ledger) passTimeLocked() {
	l.state.PassTime(time.Now())
	if next := l.state.NextEnd(); next.IsZero() {
		l.nextEnd.Store(nil)
	} else {
		l.nextEnd.Store(&next)
	}
}

// watchEnds wakes whatever is under way when an end comes. It polls, since a timer would miss a clock that is set forward.
func (l *Ledger) watchEnds() {
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ticks:
			l.passTime()
		case <-l.ctx.Done():
			return
		}
	}
}

// LogEnds tells the audit trail of the ends that have taken effect. Of several nodes, the first does. One goroutine may call it.
func (l *Ledger) LogEnds(by events.Cause) error {
	passed := Get(l, func(s *projections.State) int { return s.EndsPassed() })
	if passed == l.endsLogged {
		return nil
	}
	waits := false
	_, err := l.Change(events.Directory, by, func(s *projections.State) ([]events.Body, error) {
		waits = s.ChangeOpen() // appending would abandon another node's large change
		if waits {
			return nil, nil
		}
		return s.UnloggedEnds(), nil
	})
	if err == nil && !waits {
		l.endsLogged = passed
	}
	return err
}
