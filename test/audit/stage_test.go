package audit_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/stores"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// A step is how far a write has come when a fault strikes.
type step string

const (
	logged    step = "logged, and its statement not delivered"
	asking    step = "its question open"
	confirmed step = "confirmed, and the second statement not delivered"
	journaled step = "journaled, and the tool not reached"
	running   step = "the tool running"
	answered  step = "the tool done, and its answer not delivered"
	finished  step = "its outcome logged, and the site not told"
)

var steps = []step{logged, asking, confirmed, journaled, running, answered, finished}

// A stage is a hub and a site with a gate between them, where one write stands at each step.
type stage struct {
	t        *testing.T
	hub      *rig.Hub
	site     *rig.Site
	settings string
	token    string
	tunnel   *gate
	toServer *gate // in front of the server that has the tool change_far
	cues     map[step]chan struct{}
	calls    sync.WaitGroup

	mu      sync.Mutex
	runs    map[step]int
	asked   map[step]bool
	results map[step]rig.Result
	ids     map[step]string
}

func newStage(t *testing.T) *stage {
	s := &stage{t: t, hub: rig.NewHub(t), cues: map[step]chan struct{}{}, runs: map[step]int{}, asked: map[step]bool{}, results: map[step]rig.Result{}, ids: map[step]string{}}
	for _, at := range steps {
		s.cues[at] = make(chan struct{})
	}
	near, far := rig.NewServer(t), rig.NewServer(t)
	near.Tool("change", false, s.run)
	near.Tool("change_asking", false, s.run)
	far.Tool("change_far", false, s.run)
	s.tunnel, s.toServer = newGate(t, s.hub.URL), newGate(t, far.URL)
	s.settings = fmt.Sprintf("servers: {near: {url: '%s'}, far: {url: '%s'}}\ntools: {confirm: [change_asking]}\n%s", near.URL, s.toServer.URL, rig.MapOperators)
	s.hub.Do("site", "add", "east-lab", "--tag", "East")
	s.join()
	s.site.Start()
	s.token = s.hub.Token("ana", events.ReadWrite)
	t.Cleanup(s.calls.Wait)
	return s
}

// join gives the site a new folder, from which it reaches the hub through the gate.
func (s *stage) join() {
	s.site = &rig.Site{Hub: s.hub, Label: "east-lab", Dir: filepath.Join(s.t.TempDir(), "site")}
	rig.Must(s.t, s.site.Command("join", "--hub", s.tunnel.URL, "--invite", s.hub.Do("invite", "east-lab"), "--config", save(s.t, "site.yaml", s.settings)))
}

// run is every tool. Its effect comes first, and then it waits for its cue.
func (s *stage) run(ctx context.Context, call rig.ToolCall) string {
	at := step(call.Arguments.Text("step"))
	s.mu.Lock()
	s.runs[at]++
	s.mu.Unlock()
	select {
	case <-s.cues[at]:
	case <-ctx.Done():
	}
	return "changed"
}

// begin makes a call in the background, and returns once the log has it.
func (s *stage) begin(at step, tool string) {
	assistant := s.hub.Connect(s.token, false)
	assistant.Ask = func(ctx context.Context, _ rawjson.Value) (rawjson.Value, error) {
		s.mu.Lock()
		s.asked[at] = true
		s.mu.Unlock()
		select {
		case <-s.cues[at]:
		case <-ctx.Done():
		}
		return rawjson.Value(`{"action":"accept","content":{"confirm":true}}`), ctx.Err()
	}
	s.calls.Go(func() {
		if result, err := assistant.Try(s.t.Context(), tool, fmt.Sprintf(`{"site":"east-lab","step":%q}`, at)); err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.results[at] = result
		}
	})
	s.await(at, func() bool {
		log := history(readLog(s.t, stores.In(s.hub.Dir, "")))
		if number := log.number("CallStarted", string(at)); number > 0 {
			s.ids[at] = strings.TrimPrefix(log[number-1].Stream, "call-")
		}
		return s.ids[at] != ""
	})
}

func (s *stage) await(at step, holds func() bool) {
	s.t.Helper()
	rig.Eventually(s.t, "a call has "+string(at), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return holds()
	})
}

func (s *stage) statementsSent(at step) int {
	return bytes.Count(s.tunnel.seen(&s.tunnel.down), fmt.Appendf(nil, `{"call":%q,"statement"`, s.ids[at]))
}

// set brings a call to each step. The order is the one in which the gates allow it.
func (s *stage) set() {
	for _, at := range []step{finished, answered, running} {
		s.begin(at, "change")
		s.await(at, func() bool { return s.runs[at] > 0 })
	}
	s.toServer.hold(&s.toServer.up)
	s.begin(journaled, "change_far")
	s.await(journaled, func() bool { return bytes.Contains(s.toServer.seen(&s.toServer.up), []byte(journaled)) })
	for _, at := range []step{asking, confirmed} {
		s.begin(at, "change_asking")
		s.await(at, func() bool { return s.asked[at] })
	}

	s.tunnel.hold(&s.tunnel.down)
	close(s.cues[finished])
	s.await(finished, func() bool { return s.results[finished].Text() == "changed" })
	close(s.cues[confirmed])
	s.await(confirmed, func() bool { return s.statementsSent(confirmed) == 2 })
	s.begin(logged, "change")
	s.await(logged, func() bool { return s.statementsSent(logged) == 1 })

	s.tunnel.hold(&s.tunnel.up)
	close(s.cues[answered])
	s.await(answered, func() bool { return strings.Count(read(s.t, s.site.Dir, "journal.jsonl"), `"fate":"ran"`) == 2 })
}

// resume lets the calls that are still held go on.
func (s *stage) resume() {
	for _, at := range []step{logged, asking, journaled, running} {
		close(s.cues[at])
	}
	s.toServer.release(&s.toServer.up)
}

func (s *stage) states(assistant *rig.Assistant) map[step]string {
	states := map[step]string{}
	for at, id := range s.ids {
		states[at] = rig.Structured[struct {
			State string `json:"state"`
		}](assistant, "get_call", fmt.Sprintf(`{"callId":%q}`, id)).State
	}
	return states
}
