package faults

import (
	"context"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/test/rig"
)

// fillDisk makes every write that a process makes to a file fail, until free.
func fillDisk(t *testing.T, process *rig.Process) (free func()) {
	prlimit := func(set, get *unix.Rlimit) {
		if err := unix.Prlimit(process.PID(), unix.RLIMIT_FSIZE, set, get); err != nil {
			t.Fatal(err)
		}
	}
	var before unix.Rlimit
	prlimit(nil, &before)
	prlimit(&unix.Rlimit{Cur: 0, Max: before.Max}, nil)
	return func() { prlimit(&before, nil) }
}

// onAFullDisk is fillDisk from the start of a command.
func onAFullDisk(command *exec.Cmd) *exec.Cmd {
	command.Args = append([]string{"sh", "-c", `ulimit -f 0 && exec "$@"`, "sh"}, command.Args...)
	command.Path = "/bin/sh"
	return command
}

func TestAHubWithAFullDiskRefusesAndRecovers(t *testing.T) {
	t.Parallel()
	var writes atomic.Int64
	release := make(chan struct{})
	s := newStage(t, 2, rig.SwarmTool{Name: "write", Writes: true, Run: func(ctx context.Context, _ rig.ToolCall) string {
		writes.Add(1)
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "written"
	}})
	underWay := make(chan rig.Result, 1)
	go func() { underWay <- s.call(t.Context(), "write", s.sites[0], "") }()
	rig.Eventually(t, "a write is running", func() bool { return writes.Load() == 1 })

	free := fillDisk(t, s.Process)
	close(release)
	sent := <-underWay
	rig.Contains(t, sent.Text(), "internal_error: ", "cannot write its event log", "may still have run")
	rig.Contains(t, s.call(t.Context(), "write", s.sites[0], "").Text(), "internal_error: ", "cannot write its event log", "Nothing was sent")
	rig.Contains(t, s.call(t.Context(), "status", s.sites[0], "").Text(), "internal_error: ", "cannot write its event log")
	rig.Contains(t, rig.Try(t, s.Command("tag", "add", "North")).Stderr, "event log cannot be written")
	s.sites[1].Drop()
	rig.Eventually(t, "a new tunnel is turned away", func() bool { return s.sites[1].Refusals() > 0 })
	if failures := s.Metrics()["sitehub_log_failures_total"]; failures < 4 {
		t.Errorf("sitehub_log_failures_total is %v", failures)
	}

	free()
	rig.Eventually(t, "the write under way is settled", func() bool { return stateOf(s.assistant, sent.CallID) == string(statement.Ran) })
	s.mustRecover()
	s.Do("tag", "add", "North")
	if writes.Load() != 1 {
		t.Errorf("%d writes ran, and one was logged", writes.Load())
	}
	s.Stop()
	rig.Must(t, s.Replay("verify"))
}

func TestASiteWithAFullDiskStillReads(t *testing.T) {
	t.Parallel()
	hub, server, w := rig.NewHub(t), rig.NewServer(t), witness(t.TempDir())
	w.equip(server)
	site, assistant := hub.NewSite("full", server.Settings()), hub.Assistant("ana")
	free := fillDisk(t, site.Process)
	refused := assistant.Call("write", `{"site":"full","mark":"refused"}`)
	if refused.Code != events.InternalError || refused.MayHaveRun || !strings.Contains(refused.Text(), "journal cannot be written") {
		t.Errorf("a write got %s", refused.Raw)
	}
	rig.Contains(t, assistant.Call("read", `{"site":"full","mark":"read"}`).Text(), "full read")
	rig.Eventually(t, "the hub knows", func() bool { return site.View().Condition.DiskError != "" })
	rig.Contains(t, hub.Do("site", "list", "--where", "site.diskFull"), "its disk is full")
	if checked := rig.Try(t, onAFullDisk(site.Command("check"))); checked.Status != 1 || !strings.Contains(checked.Stdout, "FAIL disk") {
		t.Errorf("site check: %+v", checked)
	}

	free()
	rig.Contains(t, assistant.Call("write", `{"site":"full","mark":"later"}`).Text(), "full later")
	runs := hear(t, map[string]witness{"full": w}).runs
	if runs[deed{"full", "refused"}] != 0 || runs[deed{"full", "later"}] != 1 {
		t.Errorf("the server ran %v", runs)
	}

	site.Stop()
	site.Process = rig.Start(t, onAFullDisk(site.Command("run")))
	site.Await("connected to the hub")
	site.AwaitConnected()
	rig.Contains(t, assistant.Call("read", `{"site":"full","mark":"restarted"}`).Text(), "full restarted")
	rig.Contains(t, assistant.Call("write", `{"site":"full","mark":"restarted"}`).Text(), "journal cannot be written")
}
