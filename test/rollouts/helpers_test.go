// Package rollouts tests rollouts through the built programs.
package rollouts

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

// page is an answer of get_job, start_rollout, resume_rollout or cancel_job.
type page struct {
	JobID    string              `json:"jobId"`
	State    events.JobState     `json:"state"`
	Total    int                 `json:"total"`
	Finished int                 `json:"finished"`
	Failures int                 `json:"failures"`
	Fates    map[events.Fate]int `json:"fates"`
	Note     string              `json:"note"`
	Plan     rawjson.Value       `json:"plan"`
	Groups   []struct {
		Fate    events.Fate        `json:"fate"`
		Check   events.CheckResult `json:"check"`
		Count   int                `json:"count"`
		Sites   []string           `json:"sites"`
		Message string             `json:"message"`
		Result  rawjson.Value      `json:"result"`
	} `json:"groups"`
	Rows []struct {
		Site  string        `json:"site"`
		Value rawjson.Value `json:"value"`
	} `json:"rows"`
}

// A person answers each form with one reply, and remembers the last.
type person struct {
	*rig.Assistant
	t testing.TB

	mu          sync.Mutex
	reply, form string
	asked       int
}

const (
	yes = `{"action":"accept","content":{"confirm":true}}`
	no  = `{"action":"decline"}`
)

func confirming(t testing.TB, assistant *rig.Assistant) *person {
	p := &person{Assistant: assistant, t: t, reply: yes}
	assistant.Ask = func(_ context.Context, form rawjson.Value) (rawjson.Value, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.asked++
		p.form = string(form)
		return rawjson.Value(p.reply), nil
	}
	return p
}

func (p *person) replies(reply string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reply = reply
}

func (p *person) saw() (lastForm string, forms int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.form, p.asked
}

func object(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

// setting gives the arguments of start_rollout that set a value.
func setting(value string, more ...string) string {
	return object(append(more, `"tool":"set"`, `"tag":"East"`, fmt.Sprintf(`"arguments":{"value":%q,"password":"hunter2"}`, value))...)
}

func (p *person) start(value string, more ...string) string {
	p.t.Helper()
	return rig.Structured[page](p.Assistant, "start_rollout", setting(value, more...)).JobID
}

func (p *person) do(tool, id string, more ...string) page {
	p.t.Helper()
	return rig.Structured[page](p.Assistant, tool, object(append(more, fmt.Sprintf(`"jobId":%q`, id))...))
}

func (p *person) await(id string, state events.JobState) page {
	p.t.Helper()
	rested := p.do("get_job", id, `"waitSeconds":60`)
	if rested.State != state {
		p.t.Fatalf("the rollout is %s, not %s: %+v", rested.State, state, rested)
	}
	return rested
}

// shops are the servers of some sites. They count each write by its value and site.
type shops struct {
	mu      sync.Mutex
	values  map[string]string
	runs    map[[2]string]int
	writing map[string]int
	clashes int
	// during, if set, runs in each write.
	during func(context.Context, rig.ToolCall)
}

func newShops() *shops {
	return &shops{values: map[string]string{}, runs: map[[2]string]int{}, writing: map[string]int{}}
}

func (s *shops) tools() []rig.SwarmTool {
	return []rig.SwarmTool{{Name: "set", Writes: true, Run: s.set}, {Name: "get", Run: s.get}}
}

func (s *shops) set(ctx context.Context, call rig.ToolCall) string {
	value := call.Arguments.Text("value")
	s.mu.Lock()
	s.runs[[2]string{value, call.Site}]++
	s.values[call.Site] = value
	s.clashes += s.writing[call.Site]
	s.writing[call.Site]++
	during := s.during
	s.mu.Unlock()
	if during != nil {
		during(ctx, call)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writing[call.Site]--
	return "set"
}

// fading is a value that is spoilt once it has been read.
const fading = "fading"

func (s *shops) get(_ context.Context, call rig.ToolCall) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	value := s.values[call.Site]
	if value == fading {
		s.values[call.Site] = "spoilt"
	}
	return fmt.Sprintf(`{"value":%q}`, value)
}

func (s *shops) spoil(site string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values[site] = "spoilt"
}

func (s *shops) inWrites(during func(context.Context, rig.ToolCall)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.during = during
}

// hold keeps the writes of a value at their sites until release.
func (s *shops) hold(value string) (release func()) {
	released := make(chan struct{})
	s.inWrites(func(ctx context.Context, call rig.ToolCall) {
		if call.Arguments.Text("value") == value {
			select {
			case <-released:
			case <-ctx.Done():
			}
		}
	})
	return sync.OnceFunc(func() { close(released) })
}

// ran returns how often a value was written, at one site or, for "", at all.
func (s *shops) ran(value, site string) (times int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, runs := range s.runs {
		if key[0] == value && (site == "" || key[1] == site) {
			times += runs
		}
	}
	return times
}

func (s *shops) awaitRan(t testing.TB, value string, times int) {
	t.Helper()
	rig.Eventually(t, fmt.Sprintf("%s is written %d times", value, times), func() bool { return s.ran(value, "") >= times })
}

// audit fails unless a rollout's fates are what the servers really ran, and no two writes met at a site.
func (s *shops) audit(p *person, id, value string) {
	p.t.Helper()
	fates := p.do("get_job", id, `"value":"fate"`, `"limit":100`)
	expect(p.t, "the number of sites accounted for", len(fates.Rows), fates.Total)
	for _, row := range fates.Rows {
		fate, runs := rig.Decode[events.Fate](p.t, row.Value), s.ran(value, row.Site)
		if runs > 1 || fate == events.FatePending || fate != events.FateUnknown && (fate == events.FateRan) != (runs == 1) {
			p.t.Errorf("%s is said to be %s, and ran %s %d times", row.Site, fate, value, runs)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	expect(p.t, "the number of writes that met another", s.clashes, 0)
}

func checking(value string) string {
	return fmt.Sprintf(`"check":{"tool":"get","expect":"data.value == '%s'"}`, value)
}

func label(n int) string { return fmt.Sprintf("site-%05d", n) }

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, not %v", what, got, want)
	}
}

func expectRefusal(t testing.TB, result rig.Result, code events.Code, parts ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("want %s, got %.500s", code, result.Raw)
	}
	rig.Contains(t, result.Text(), parts...)
}
