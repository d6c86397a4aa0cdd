package faults

import (
	"context"
	"sync"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/test/rig"
)

// A receipt can be logged before its call's end. A pruning between the two leaves only that end, which looks like a read's.
func TestAWriteWhoseStartWasPrunedIsNotTakenForARead(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 2)
	holder, caller := hub.Nodes[0].Direct(), hub.Nodes[1]
	hub.AwaitLinks()
	server := rig.NewServer(t)
	begun := make(chan struct{})
	server.Tool("write", false, func(context.Context, rig.ToolCall) string {
		close(begun)
		<-t.Context().Done()
		return ""
	})
	site := holder.NewSite("lab", server.Settings())
	ana := caller.Direct().Assistant("ana")

	var calling sync.WaitGroup
	calling.Go(func() { _, _ = ana.Try(t.Context(), "write", `{"site":"lab"}`) }) // only the log matters
	select {
	case <-begun:
	case <-time.After(rig.Patience):
		t.Fatal("the write never reached its server")
	}
	caller.Freeze()
	site.Kill()
	rig.Start(t, site.Command("run"))
	rig.Eventually(t, "the write is settled", func() bool { return len(hub.Events("--type", "CallSettled")) > 0 })
	call := rig.Decode[events.CallStarted](t, hub.Events("--type", "CallStarted")[0].Body).ID
	beforeItsEnd := time.Now()
	caller.Thaw()
	calling.Wait()

	rig.Must(t, holder.Command("prune", "--before", beforeItsEnd.Format(time.RFC3339Nano), "--archive", t.TempDir()))
	rig.Contains(t, stateOf(holder.Assistant("ana"), call), "prunes old calls", "may have run")
}
