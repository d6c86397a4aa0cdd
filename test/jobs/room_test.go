package jobs

import (
	"fmt"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/stores"
	"sitehub/projections"
	"sitehub/test/rig"
)

// logStoredJob logs, in a stopped hub, an ended job of a person that is said to keep so many bytes.
func logStoredJob(t *testing.T, hub *rig.Hub, bytes int64, name string) {
	t.Helper()
	store, err := stores.In(hub.Dir, "").Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	book, err := ledger.Open(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	person := ledger.Get(book, func(s *projections.State) events.Ref { return s.Person(name).Ref })
	call := events.Call{ID: calllog.NewID(), Person: person, Tool: "status"}
	started := events.JobStarted{Call: call, LifeSeconds: 3600}
	ended := events.JobEnded{Call: call, State: events.JobDone, Bytes: bytes}
	if err := book.Record(events.JobStream(call.ID), events.ByHub("earlier"), started, ended); err != nil {
		t.Fatal(err)
	}
}

func TestStoredAnswersAreLimitedForEachPersonAndForTheHub(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	if hub.Nodes != nil {
		t.Skip("it writes to a single node's SQLite file")
	}
	hub.Apply(`people: [{name: cy, role: Operators}]`)
	swarm := hub.Swarm(1, rig.Status)
	restartWith := func(bytes int64, name string) {
		hub.Stop()
		logStoredJob(t, hub, bytes, name)
		hub.Start()
	}
	arguments := fmt.Sprintf(`{"tool":%q,"tag":"East"}`, rig.Status.Name)

	restartWith(2<<30, "ana")
	swarm.AwaitConnected()
	expectRefusal(t, hub.Assistant("ana").Call("start_job", arguments), events.OperationRefused, "You are at the limit of 2 GiB", "Room comes back")
	own := start(t, hub.Assistant("cy"), rig.Status.Name)
	own.await(events.JobDone)
	if ended := hub.Events("--stream", events.JobStream(own.id), "--type", "JobEnded"); rig.Decode[events.JobEnded](t, ended[0].Body).Bytes == 0 {
		t.Error("a job's answers do not count toward the limits")
	}

	restartWith(8<<30, "bob")
	expectRefusal(t, hub.Assistant("cy").Call("start_job", arguments), events.OperationRefused, "The Hub is at its limit of 10 GiB")
}
