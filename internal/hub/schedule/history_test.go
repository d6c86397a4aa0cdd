package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sitehub/events"
)

// A history plays a job's owner, sites and store at random, and checks each step against what it knows itself.
type history struct {
	t           *testing.T
	seed        uint64
	random      *rand.Rand
	now         time.Time
	concurrency int
	sites       []Site // Finished is the store's word
	presence    []Presence

	// These last as long as one Schedule, which is one node's turn at the job.
	schedule *Schedule
	share    int
	calling  []int
	storing  []int
	calls    []int  // by site
	answered []bool // by site, with an outcome that has to stand
	ended    bool
}

func (h *history) takeOver() {
	h.schedule = New(h.concurrency)
	h.calling = nil
	h.storing = nil
	h.calls = make([]int, len(h.sites))
	h.answered = make([]bool, len(h.sites))
	h.reshare()
	h.give(Opened{Sites: slices.Clone(h.sites)})
}

func (h *history) reshare() {
	h.share = 1 + h.random.IntN(8)
	h.give(Shared{Calls: h.share})
}

func (h *history) give(event Event) {
	world := World{Now: h.now, Presence: func(site int) Presence { return h.presence[site] }}
	for _, step := range h.schedule.Next(event, world) {
		h.require(!h.ended, "a step follows the end")
		switch step := step.(type) {
		case Call:
			h.calling = append(h.calling, step.Site)
			h.calls[step.Site]++
			h.require(!h.sites[step.Site].Finished && !h.answered[step.Site], "a site with an outcome is called")
			h.require(h.calls[step.Site] <= 2, "a site is waited for twice")
			h.require(len(h.calling) <= min(h.concurrency, h.share), "too many calls are under way")
		case Store:
			h.require(h.storing == nil, "two stores are under way")
			h.storing = step.Sites
			for _, site := range step.Sites {
				h.require(h.calls[site] > 0 && !slices.Contains(h.calling, site), "a site with no outcome is stored")
			}
		case LogEnd:
			h.ended = true
			h.require(step.State == events.JobDone, "the job ends early")
			h.require(!slices.ContainsFunc(h.sites, func(site Site) bool { return !site.Finished }), "the job is done with a site left")
		}
	}
}

func (h *history) require(holds bool, otherwise string) {
	if !holds {
		h.t.Fatalf("seed %d: %s", h.seed, otherwise)
	}
}

func (h *history) answer() {
	at := h.random.IntN(len(h.calling))
	site := h.calling[at]
	h.calling = slices.Delete(h.calling, at, at+1)
	notConnected := h.presence[site].Tunnel == "" || h.random.IntN(10) == 0
	h.answered[site] = !notConnected
	h.give(Answered{Site: site, NotConnected: notConnected})
}

func (h *history) commit() {
	for _, site := range h.storing {
		h.require(!h.sites[site].Finished, "a site is stored twice")
		h.sites[site].Finished = true
	}
	h.storing = nil
}

func (h *history) randomPresence() Presence {
	tunnel := Presence{Tunnel: fmt.Sprint(h.random.Int())}
	return []Presence{tunnel, tunnel, tunnel, {Returning: true}, {Returning: true}, {}, {Removed: true}}[h.random.IntN(7)]
}

// disturb does something that the job has not asked for.
func (h *history) disturb() {
	switch h.random.IntN(8) {
	case 0:
		if h.random.IntN(2) == 0 {
			h.commit() // the node is lost after its append, and before it hears so
		}
		h.takeOver()
	case 1, 2:
		h.reshare()
	default:
		h.now = h.now.Add(time.Duration(h.random.IntN(20)) * time.Second)
		h.presence[h.random.IntN(len(h.sites))] = h.randomPresence()
		h.give(Changed{})
	}
}

// proceed does something that the job has asked for, of which there must always be one.
func (h *history) proceed() {
	switch {
	case h.storing != nil && (len(h.calling) == 0 || h.random.IntN(3) == 0):
		h.commit()
		h.give(Stored{})
	case len(h.calling) > 0:
		h.answer()
	default:
		deadline := h.schedule.Deadline()
		h.require(h.schedule.State() == Waiting && !deadline.IsZero(), "the job is stuck")
		h.require(deadline.Sub(h.now) <= ReturnGrace, "a wait is too long")
		if deadline.After(h.now) {
			h.now = deadline
		}
		h.give(Changed{})
	}
}

func TestEverySiteIsStoredOnceWhateverHappens(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := &history{t: t, seed: seed, random: random, now: began, concurrency: 1 + random.IntN(6)}
		for range 1 + random.IntN(30) {
			h.sites = append(h.sites, Site{WasConnected: random.IntN(5) > 0})
			h.presence = append(h.presence, h.randomPresence())
		}
		h.takeOver()
		for turns := 0; !h.ended; turns++ {
			h.require(turns < 10_000, "the job never ends")
			if random.IntN(4) == 0 {
				h.disturb()
			} else {
				h.proceed()
			}
		}
	}
}
