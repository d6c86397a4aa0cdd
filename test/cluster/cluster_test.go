// Package cluster_test runs several hub processes on one store.
package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

// A tally is a site's server, which counts how often each write has run.
type tally struct {
	*rig.Server
	entered, release chan struct{} // of hold

	mu   sync.Mutex
	runs map[string]int
}

func newTally(t testing.TB) *tally {
	s := &tally{Server: rig.NewServer(t), entered: make(chan struct{}, 1), release: make(chan struct{}), runs: map[string]int{}}
	write := func(_ context.Context, call rig.ToolCall) string {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.runs[call.Arguments.Text("id")]++
		return "written"
	}
	s.Tool("status", true, func(_ context.Context, call rig.ToolCall) string { return call.Site })
	s.Tool("write", false, write)
	s.Tool("hold", false, func(ctx context.Context, call rig.ToolCall) string {
		s.entered <- struct{}{}
		select {
		case <-s.release:
		case <-t.Context().Done():
		}
		return write(ctx, call)
	})
	return s
}

func (s *tally) ran(id string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[id]
}

// holder returns the node with a site's tunnel, and one without.
func holder(t testing.TB, hub *rig.Hub, label string) (with, without *rig.Node) {
	t.Helper()
	opened := hub.Events("--type", "TunnelOpened", "--site", label)
	run := rig.Decode[events.TunnelOpened](t, opened[len(opened)-1].Body).Tunnel.Run
	for _, node := range hub.Nodes {
		if node.Run() == run {
			with = node
		} else {
			without = node
		}
	}
	if with == nil {
		t.Fatalf("no node has the run %s", run)
	}
	return with, without
}

func inBackground(t *testing.T, assistant *rig.Assistant, tool, arguments string) <-chan rig.Result {
	results := make(chan rig.Result, 1)
	go func() {
		result, _ := assistant.Try(t.Context(), tool, arguments) // an error leaves it empty
		results <- result
	}()
	return results
}

func awaitFate(t *testing.T, assistant *rig.Assistant, callID string) (fate string) {
	t.Helper()
	rig.Eventually(t, "the call is settled", func() bool {
		fate = rig.Structured[struct {
			State string `json:"state"`
		}](assistant, "get_call", fmt.Sprintf(`{"callId":%q}`, callID)).State
		return fate != "pending"
	})
	return fate
}

func awaitCalls(t *testing.T, assistant *rig.Assistant, label string) {
	t.Helper()
	rig.Eventually(t, label+" takes calls", func() bool {
		result, err := assistant.Try(t.Context(), "status", fmt.Sprintf(`{"site":%q}`, label))
		return err == nil && result.Text() == label
	})
}

func readiness(node *rig.Node) int {
	response, err := http.Get(node.URL + "/readyz")
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func verify(t *testing.T, hub *rig.Hub) {
	t.Helper()
	hub.Do("checkpoint")
	if report := rig.Must(t, hub.Replay("verify")); !strings.Contains(report, "sealed") {
		t.Errorf("replay verify said: %s", report)
	}
}
