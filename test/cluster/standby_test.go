package cluster_test

import (
	"testing"

	"sitehub/events"
	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

func TestARevocationIsAcknowledgedOnlyOnceTheStandbyHasIt(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	url := primary.URL(t)
	standby := primary.StartStandby()
	hub := rig.NewClusterOn(t, primary.WithStandby(url, standby), 2)
	first := hub.Nodes[0].Direct()
	second := hub.Nodes[1].Direct()

	standby.Stop()
	stop := primary.CancelWaits()
	// The first leaves a commit on the primary, so the others find nothing to change.
	for _, node := range []*rig.Hub{first, first, second} {
		refused(t, node, "cannot be written", "revoke", "Operators", "East")
	}
	first.Await("synchronous standby")
	stop()
	standby.Restart()
	second.Do("revoke", "Operators", "East")

	primary.Stop()
	standby.Promote()
	if revoked := hub.Events("--type", "GrantRevoked"); len(revoked) != 1 {
		t.Errorf("the standby has %d revocations", len(revoked))
	}
	rig.Eventually(t, "the hub goes on", func() bool { return rig.Try(t, first.Command("checkpoint")).Status == 0 })
	verify(t, hub)
}

func TestAWriteWhoseStartIsStoredButNotAcknowledgedEndsAsNotRun(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	url := primary.URL(t)
	standby := primary.StartStandby()
	hub := rig.NewClusterOn(t, url, 1)
	server := newTally(t)
	hub.NewSite("lab", server.Settings())
	ana := hub.Assistant("ana")

	standby.Stop()
	stop := primary.CancelWaits()
	rig.Contains(t, ana.Call("write", `{"site":"lab","id":"held"}`).Text(), "cannot write its event log", "Nothing was sent")
	stop()
	standby.Restart()
	call := rig.Decode[events.CallStarted](t, hub.Events("--type", "CallStarted")[0].Body).ID
	if fate := awaitFate(t, ana, call); fate != "did not run" || server.ran("held") > 0 {
		t.Errorf("get_call says %q, and it ran %d times", fate, server.ran("held"))
	}
	verify(t, hub)
}

func TestAHubStopsWhenItsLogLosesSealedEventsUnderIt(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	url := primary.URL(t)
	standby := primary.StartStandby()
	store := primary.WithStandby(url, standby)
	hub := soloOn(t, t.TempDir(), store)
	hub.Apply(rig.Fleet)

	standby.Stop()
	primary.StopWaiting()
	hub.Do("revoke", "Operators", "East")
	hub.Do("checkpoint")
	primary.Stop()
	standby.Restart()
	standby.Promote()

	hub.Await("hub declare-gap")
	rig.Eventually(t, "the hub stops", hub.Exited)
	refused(t, hub, "has lost events", "serve", "--listen", "127.0.0.1:0", "--store", store)
	hub.Do("declare-gap", "--store", store)
	soloOn(t, hub.Dir, store).Stop()
	rig.Contains(t, rig.Must(t, hub.Replay("verify", "--store", store)), "Declared gap")
}
