// Package jobs tests jobs and the tool catalog through the built programs.
package jobs

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// page is an answer of get_job.
type page struct {
	State      events.JobState        `json:"state"`
	Total      int                    `json:"total"`
	Finished   int                    `json:"finished"`
	Counts     map[events.Outcome]int `json:"counts"`
	Groups     []group                `json:"groups"`
	NextCursor string                 `json:"nextCursor"`
	Note       string                 `json:"note"`
}

type group struct {
	Outcome   events.Outcome `json:"outcome"`
	Count     int            `json:"count"`
	Sites     []string       `json:"sites"`
	MoreSites string         `json:"moreSites"`
	Result    rawjson.Value  `json:"result"`
	Message   string         `json:"message"`
	Cut       bool           `json:"cut"`
}

// listed is an answer of start_job or cancel_job, or an entry of list_jobs.
type listed struct {
	JobID    string          `json:"jobId"`
	State    events.JobState `json:"state"`
	Total    int             `json:"total"`
	Finished int             `json:"finished"`
	Note     string          `json:"note"`
}

type jobList struct {
	Jobs       []listed `json:"jobs"`
	NextCursor string   `json:"nextCursor"`
}

// A job is one as its person reaches it.
type job struct {
	t         testing.TB
	assistant *rig.Assistant
	id        string
}

// start runs a tool across East. more is further members of start_job's arguments.
func start(t testing.TB, assistant *rig.Assistant, tool string, more ...string) job {
	t.Helper()
	members := append([]string{fmt.Sprintf(`"tool":%q,"tag":"East"`, tool)}, more...)
	return job{t, assistant, rig.Structured[listed](assistant, "start_job", "{"+strings.Join(members, ",")+"}").JobID}
}

func (j job) arguments(more ...string) string {
	return "{" + strings.Join(append([]string{fmt.Sprintf(`"jobId":%q`, j.id)}, more...), ",") + "}"
}

func (j job) get(more ...string) page {
	j.t.Helper()
	return rig.Structured[page](j.assistant, "get_job", j.arguments(more...))
}

func (j job) cancel() listed {
	j.t.Helper()
	return rig.Structured[listed](j.assistant, "cancel_job", j.arguments())
}

// await waits for the job to end in a state.
func (j job) await(state events.JobState) page {
	j.t.Helper()
	ended := j.get(`"waitSeconds":60`)
	if ended.State != state {
		j.t.Fatalf("the job is %s, not %s: %+v", ended.State, state, ended)
	}
	return ended
}

func (j job) awaitFinished(sites int) {
	j.t.Helper()
	rig.Eventually(j.t, fmt.Sprintf("%d sites have finished", sites), func() bool { return j.get().Finished == sites })
}

func cursor(text string) string { return fmt.Sprintf(`"cursor":%q`, text) }

// everything follows every cursor, and returns the groups with all their sites.
func (j job) everything() (groups []group) {
	j.t.Helper()
	for next := j.get(); ; next = j.get(cursor(next.NextCursor)) {
		for _, g := range next.Groups {
			for g.MoreSites != "" {
				more := j.get(cursor(g.MoreSites)).Groups[0]
				g.Sites, g.MoreSites = append(g.Sites, more.Sites...), more.MoreSites
			}
			groups = append(groups, g)
		}
		if next.NextCursor == "" {
			return groups
		}
	}
}

// expectEachOnce fails unless the job names every site of a swarm exactly once, as done.
func (j job) expectEachOnce(swarm *rig.Swarm) {
	j.t.Helper()
	seen := map[string]int{}
	for _, g := range j.everything() {
		if g.Outcome != events.Done || g.Count != len(g.Sites) {
			j.t.Errorf("a group is %+v", g)
		}
		for _, label := range g.Sites {
			seen[label]++
		}
	}
	for _, site := range swarm.Sites {
		if seen[site.Label] != 1 {
			j.t.Errorf("%s appears %d times", site.Label, seen[site.Label])
		}
	}
}

func label(n int) string { return fmt.Sprintf("site-%05d", n) }

// A gate is a tool that answers at once at the first sites, and at the rest once it is opened.
type gate struct {
	rig.SwarmTool
	open func()

	mu      sync.Mutex
	calls   map[string]int // by site
	waiting int
}

func newGate(name string, atOnce int) *gate {
	opened := make(chan struct{})
	g := &gate{open: sync.OnceFunc(func() { close(opened) }), calls: map[string]int{}}
	g.SwarmTool = rig.SwarmTool{Name: name, Run: func(ctx context.Context, call rig.ToolCall) string {
		g.count(call.Site, 1, 1)
		defer g.count(call.Site, 0, -1)
		if call.Site >= label(atOnce) {
			select {
			case <-opened:
			case <-ctx.Done():
			}
		}
		return "ok " + string(call.Arguments.JSON())
	}}
	return g
}

func (g *gate) count(site string, calls, waiting int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.calls[site] += calls
	g.waiting += waiting
}

func (g *gate) callsAt(site string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.calls[site]
}

func (g *gate) awaitWaiting(t testing.TB, calls int) {
	t.Helper()
	rig.Eventually(t, fmt.Sprintf("%d calls of %s are at their sites", calls, g.Name), func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.waiting == calls
	})
}

func expectRefusal(t testing.TB, result rig.Result, code events.Code, parts ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("want %s, got %.500s", code, result.Raw)
	}
	rig.Contains(t, result.Text(), parts...)
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, not %v", what, got, want)
	}
}

// outline gives groups in short, as "3 done, 1 refused".
func outline(groups []group) string {
	var parts []string
	for _, g := range groups {
		parts = append(parts, fmt.Sprint(g.Count, " ", g.Outcome))
	}
	return strings.Join(parts, ", ")
}

// courseOf gives the types of the events in a job's stream.
func courseOf(hub *rig.Hub, j job) string {
	var types []string
	for _, event := range hub.Events("--stream", events.JobStream(j.id)) {
		types = append(types, event.Type)
	}
	return strings.Join(types, " ")
}
