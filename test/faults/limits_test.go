package faults

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

const mebibyte = 1 << 20

// A stage is a hub with a swarm, which must end a test with no more than it began with.
type stage struct {
	*rig.Hub
	sites     []*rig.SwarmSite
	assistant *rig.Assistant
	token     string

	goroutines int
	heap       float64
}

func newStage(t testing.TB, sites int, tools ...rig.SwarmTool) *stage {
	s := &stage{Hub: rig.NewHub(t)}
	s.Apply("settings: {callsPerMinute: 0}")
	s.sites, s.token = s.Swarm(sites, append(tools, rig.Status)...).Sites, s.Token("ana", events.ReadWrite)
	s.assistant = s.Connect(s.token, false)
	s.mustAnswer(s.sites[0])
	s.goroutines, s.heap = s.ownGoroutines(), s.LiveHeap()
	return s
}

func arguments(site *rig.SwarmSite, text string) string {
	return `{"site":"` + site.Label + `","text":"` + text + `"}`
}

// call may be used by any goroutine.
func (s *stage) call(ctx context.Context, tool string, site *rig.SwarmSite, text string) rig.Result {
	result, err := s.assistant.Try(ctx, tool, arguments(site, text))
	if err != nil && ctx.Err() == nil {
		s.T.Errorf("%s at %s: %v", tool, site.Label, err)
	}
	return result
}

func (s *stage) answers(site *rig.SwarmSite) bool {
	return s.call(s.T.Context(), "status", site, "").Text() == "ok"
}

func (s *stage) mustAnswer(site *rig.SwarmSite) {
	s.T.Helper()
	if text := s.call(s.T.Context(), "status", site, "").Text(); text != "ok" {
		s.T.Errorf("%s answered %q", site.Label, text)
	}
}

func (s *stage) awaitInFlight(calls int) {
	s.T.Helper()
	rig.Eventually(s.T, fmt.Sprint(calls, " calls are in flight"), func() bool { return s.Metrics()["sitehub_calls_in_flight"] == float64(calls) })
}

// goroutinesIn counts the hub's goroutines whose stack has text in it.
func (s *stage) goroutinesIn(text string) (count int) {
	profile, err := s.Get("/debug/pprof/goroutine?debug=1")
	if err != nil {
		s.T.Fatal(err)
	}
	_, stacks, _ := strings.Cut(string(profile), "\n")
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		if alike, _, _ := strings.Cut(stack, " @"); strings.Contains(stack, text) {
			number, _ := strconv.Atoi(alike)
			count += number
		}
	}
	return count
}

// ownGoroutines leaves out those of idle HTTP connections.
func (s *stage) ownGoroutines() int { return s.goroutinesIn("\tsitehub/") }

func (s *stage) heapIsWithin(mebibytes float64) bool {
	return s.LiveHeap() < s.heap+mebibytes*mebibyte
}

func (s *stage) mustRecover() {
	s.T.Helper()
	for _, site := range s.sites {
		rig.Eventually(s.T, site.Label+" answers again", func() bool { return s.answers(site) })
	}
	s.awaitInFlight(0)
	rig.Eventually(s.T, "no bytes are in flight", func() bool { return s.Metrics()["sitehub_bytes_in_flight"] == 0 })
	rig.Eventually(s.T, "the hub has no extra goroutines", func() bool { return s.ownGoroutines() <= s.goroutines })
	rig.Eventually(s.T, "the hub has let go of the memory", func() bool { return s.heapIsWithin(10) })
}

func TestASiteTakes256CallsAtOnce(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	s := newStage(t, 2, rig.SwarmTool{Name: "wait", Run: func(ctx context.Context, _ rig.ToolCall) string {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "released"
	}})
	var calls sync.WaitGroup
	t.Cleanup(calls.Wait)
	for range 256 {
		calls.Go(func() { rig.Contains(t, s.call(t.Context(), "wait", s.sites[0], "").Text(), "released") })
	}
	s.awaitInFlight(256)
	rig.Contains(t, s.call(t.Context(), "status", s.sites[0], "").Text(), "operation_refused: ", "256 calls in flight", "Nothing was sent")
	s.mustAnswer(s.sites[1])

	close(release)
	calls.Wait()
	s.mustRecover()
}
