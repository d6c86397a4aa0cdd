package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestKillingANodeInMidCall(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 3)
	server := newTally(t)
	site := hub.NewSite("lab", server.Settings())

	t.Run("that holds the tunnel", func(t *testing.T) {
		with, without := holder(t, hub, "lab")
		ana := without.Direct().Assistant("ana")
		results := inBackground(t, ana, "hold", `{"site":"lab","id":"first"}`)
		<-server.entered
		killed := time.Now()
		with.Kill()
		result := <-results
		t.Log("the call ended after", time.Since(killed))
		if !result.MayHaveRun || result.Code != events.OperationRefused {
			t.Fatalf("got %s", result.Raw)
		}
		// The broken connection ended the call, not the six seconds of silence or the call's deadline.
		if lost := hub.Events("--type", "RunLost"); len(lost) > 0 && lost[0].Time.Before(hub.Events("--stream", events.CallStream(result.CallID))[1].Time) {
			t.Error("the call ended only when the run was found lost")
		}
		rig.Contains(t, result.Text(), "may still have run")

		server.release <- struct{}{}
		if fate := awaitFate(t, ana, result.CallID); fate != "ran" || server.ran("first") != 1 {
			t.Errorf("get_call says %q, and it ran %d times", fate, server.ran("first"))
		}
		rig.Eventually(t, "the run is logged as lost", func() bool { return len(hub.Events("--type", "RunLost")) == 1 })
		with.Start()
		verify(t, hub)
	})

	t.Run("that took the call", func(t *testing.T) {
		site.AwaitConnected()
		with, without := holder(t, hub, "lab")
		inBackground(t, without.Direct().Assistant("ana"), "hold", `{"site":"lab","id":"second"}`)
		<-server.entered
		without.Kill()
		server.release <- struct{}{}
		started := hub.Events("--type", "CallStarted")
		call := rig.Decode[events.CallStarted](t, started[len(started)-1].Body).ID
		if fate := awaitFate(t, with.Direct().Assistant("ana"), call); fate != "ran" || server.ran("second") != 1 {
			t.Errorf("get_call says %q, and it ran %d times", fate, server.ran("second"))
		}
		verify(t, hub)
	})
}

func TestAFrozenNodeRunsNoExpiredCallAndStartsAnew(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 3)
	server := newTally(t)
	hub.NewSite("lab", server.Settings())
	with, without := holder(t, hub, "lab")
	ana, frozenRun := without.Direct().Assistant("ana"), with.Run()
	awaitCalls(t, ana, "lab")
	hub.Apply("settings: {siteAnswerSeconds: 1}")

	with.Freeze()
	result := ana.Call("write", `{"site":"lab","id":"late"}`)
	if !result.MayHaveRun {
		t.Fatalf("got %s", result.Raw)
	}
	rig.Eventually(t, "the run is logged as lost", func() bool { return len(hub.Events("--type", "RunLost")) > 0 })
	hub.Apply("settings: {siteAnswerSeconds: 60}")
	with.Thaw()

	rig.Eventually(t, "the node starts anew", func() bool { return with.Run() != frozenRun })
	if fate := awaitFate(t, ana, result.CallID); fate != "did not run" || server.ran("late") != 0 {
		t.Errorf("get_call says %q, and it ran %d times", fate, server.ran("late"))
	}
	for _, node := range hub.Nodes {
		awaitCalls(t, node.Direct().Assistant("ana"), "lab")
	}
	if lost := hub.Events("--type", "RunLost"); len(lost) != 1 || !strings.Contains(string(lost[0].Body), frozenRun) {
		t.Errorf("only the frozen run should be lost: %v", lost)
	}
	verify(t, hub)
}

func TestARollingRestartUnderLoadLosesNoEventAndRunsNoWriteTwice(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 3)
	server := newTally(t)
	labels := []string{"one", "two", "three"}
	for _, label := range labels {
		hub.NewSite(label, server.Settings())
	}
	hub.Apply("settings: {callsPerMinute: 0}")
	ana := hub.Assistant("ana")

	var results sync.Map // by the write's id
	var stop atomic.Bool
	var load sync.WaitGroup
	for _, label := range labels {
		load.Go(func() {
			for i, pace := 0, time.Tick(30*time.Millisecond); !stop.Load(); i++ {
				id := fmt.Sprint(label, i)
				if result, err := ana.Try(t.Context(), "write", fmt.Sprintf(`{"site":%q,"id":%q}`, label, id)); err == nil {
					results.Store(id, result)
				}
				<-pace
			}
		})
	}
	for _, node := range hub.Nodes {
		node.Stop()
		node.Start()
		for _, label := range labels {
			awaitCalls(t, ana, label)
		}
	}
	stop.Store(true)
	load.Wait()

	done := 0
	for id, value := range results.Range {
		switch result, ran := value.(rig.Result), server.ran(id.(string)); {
		case result.MayHaveRun:
			t.Errorf("a node that drains leaves no call in doubt: %s", result.Raw)
		case result.IsError && ran != 0, !result.IsError && ran != 1:
			t.Errorf("%s ran %d times: %s", id, ran, result.Raw)
		case !result.IsError:
			done++
		}
	}
	logged := 0
	for _, event := range hub.Events("--type", "CallFinished", "--tool", "write") {
		if rig.Decode[events.CallFinished](t, event.Body).Outcome == events.Done {
			logged++
		}
	}
	if done == 0 || logged != done || len(server.runs) != done {
		t.Errorf("%d writes were answered, %d ran and %d are logged", done, len(server.runs), logged)
	}
	if lost := hub.Events("--type", "RunLost"); len(lost) > 0 {
		t.Errorf("runs were lost: %v", lost)
	}
	verify(t, hub)
}

func TestANodeThatHasLostTheStoreRefusesCallsUntilItIsBack(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 2)
	server := newTally(t)
	hub.NewSite("lab", server.Settings())
	ana := hub.Assistant("ana")

	hub.Postgres.Stop()
	for _, node := range hub.Nodes {
		if status := readiness(node); status != http.StatusServiceUnavailable {
			t.Errorf("/readyz gave %d", status)
		}
	}
	if _, err := ana.Try(t.Context(), "write", `{"site":"lab","id":"stale"}`); err == nil || !strings.Contains(err.Error(), "cannot read its event log") || server.ran("stale") > 0 {
		t.Errorf("the call gave %v, and ran %d times", err, server.ran("stale"))
	}

	hub.Postgres.Restart()
	for _, node := range hub.Nodes {
		rig.Eventually(t, "the node is ready", func() bool { return readiness(node) == http.StatusOK })
		awaitCalls(t, node.Direct().Assistant("ana"), "lab")
	}
	verify(t, hub)
}
