package connector

import (
	"regexp"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A server's first changes are reported at once. It earns one such report back each hour.
	promptReports = 10
	// After those, it has as many more at once as the site's allowance pays for, and then one in each flapInterval.
	flapInterval = 10 * time.Second
	// toolsetEntryBytes is what each listed tool costs at the hub when any of them changes.
	toolsetEntryBytes = 128
)

// The bytes that all of a site's servers may cause at the hub in a day. Together they are under the hub's
// 8 MiB, past which a hub of release 0.1.0 closes the tunnel, and they leave room for edits of site.yaml.
const dailyToolBytes, dailyHealthBytes = 4 << 20, 2 << 20

func newDailyAllowance(bytes int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(float64(bytes)/(24*time.Hour).Seconds()), bytes)
}

// A pacer decides when the hub is told of one kind of change at one server. Changes that come while
// it waits go in the same report. Each server has its own, so one that flaps delays only its own news.
type pacer struct {
	prompt, turns *rate.Limiter
	allowance     *rate.Limiter // of bytes, shared with the site's other servers
	tell          func()

	mu      sync.Mutex
	waiting bool
}

func newPacer(allowance *rate.Limiter, tell func()) *pacer {
	return &pacer{
		prompt:    rate.NewLimiter(rate.Every(time.Hour), promptReports),
		turns:     rate.NewLimiter(rate.Every(flapInterval), promptReports),
		allowance: allowance,
		tell:      tell,
	}
}

// changed has the hub told of a change that costs it so many bytes. It returns the delay that it has put on that.
func (p *pacer) changed(bytes int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting {
		return 0
	}
	now := time.Now()
	delay := p.allowance.ReserveN(now, min(bytes, p.allowance.Burst())).DelayFrom(now)
	if p.prompt.AllowN(now, 1) {
		delay = 0
	} else {
		delay = max(delay, p.turns.ReserveN(now, 1).DelayFrom(now))
	}
	if delay == 0 {
		p.tell()
		return 0
	}
	p.waiting = true
	time.AfterFunc(delay, p.due)
	return delay
}

func (p *pacer) due() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = false
	p.tell()
}

// passingDetail matches what differs each time that one failure recurs: a UUID, a time of day, or a long number such as a port.
var passingDetail = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d\d:\d\d:\d\d(\.\d+)?|\d{4,}`)

// sameProblem reports whether two texts tell of the same failure.
func sameProblem(a, b string) bool {
	return passingDetail.ReplaceAllString(a, "#") == passingDetail.ReplaceAllString(b, "#")
}

// signal wakes the reader of a channel that has room for one, without waiting for it.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
