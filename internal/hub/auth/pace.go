package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"sitehub/events"
	"sitehub/projections"
)

const maxPacedKeys = 10_000

// A pacer limits how often something happens on this node, for each key.
type pacer struct {
	every time.Duration
	burst int

	mu              sync.Mutex
	recent, earlier map[string]*rate.Limiter // a key that stays quiet through two turnovers is forgotten
}

func newPacer(every time.Duration, burst int) *pacer {
	return &pacer{every: every, burst: burst, recent: map[string]*rate.Limiter{}}
}

func (p *pacer) allow(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	limiter := p.recent[key]
	if limiter == nil {
		if limiter = p.earlier[key]; limiter == nil {
			limiter = rate.NewLimiter(rate.Every(p.every), p.burst)
		}
		if len(p.recent) == maxPacedKeys {
			p.recent, p.earlier = map[string]*rate.Limiter{}, p.recent
		}
		p.recent[key] = limiter
	}
	return limiter.Allow()
}

// network is a pacer's key for a client: its address or, since IPv6 gives everyone many, its /64.
func (s *Service) network(r *http.Request) string {
	text := s.config.ClientAddress(r)
	if address, err := netip.ParseAddr(text); err == nil && address.Unmap().Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return text
}

// Wrong passwords for one name, on all nodes together.
const (
	maxGuesses  = 10
	guessWindow = 15 * time.Minute
)

const guessMade, guessRight = "GuessMade", "GuessRight"

// guess counts an attempt before its password is looked at, so that attempts
// made at once cannot pass the limit. Calling right starts the count again,
// and so does a new password, since each password's hash has a count of its own.
func (s *Service) guess(ctx context.Context, name, passwordHash string) (right func() error, err error) {
	began := time.Now().Truncate(guessWindow)
	target := s.config.Keys.MAC("guesses", []byte(projections.Key(name)+passwordHash))
	stream := events.PassingStream(fmt.Sprintf("guesses-%x-%d", target, began.Unix()))
	add := func(kind string, expected int64) error {
		return s.config.Ledger.Log.Append(stream, expected, events.Passing(kind, []byte("{}"), 2*guessWindow))
	}
	for revision, lastRight := int64(0), int64(0); ; {
		for event, err := range s.config.Ledger.Store.ReadStream(ctx, stream, revision) {
			if err != nil {
				return nil, err
			}
			if revision = event.Revision; event.Type == guessRight {
				lastRight = revision
			}
		}
		if revision-lastRight >= maxGuesses {
			wait := time.Until(began.Add(guessWindow)).Truncate(time.Minute) + time.Minute
			return nil, problem(http.StatusTooManyRequests, "Too many wrong passwords for this name. Try again in %.0f min.", wait.Minutes())
		}
		if err := add(guessMade, revision); !errors.Is(err, events.ErrConflict) {
			return func() error { return add(guessRight, events.AnyRevision) }, err
		}
	}
}
