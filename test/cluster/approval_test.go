package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestTwentyRacingRepeatsOnTwoNodesUseOneApprovalOnce(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 2)
	hub.Apply(`
roles:
  - {name: Operators, mcpTags: [East], rules: [{tools: [wipe], effect: approve, approvers: Leads}]}
  - {name: Leads, mcpTags: [East]}
people: [{name: lea, role: Leads}]`)
	var runs atomic.Int64
	server := rig.NewServer(t)
	server.Tool("wipe", false, func(context.Context, rig.ToolCall) string {
		runs.Add(1)
		return "wiped"
	})
	hub.NewSite("lab", server.Settings())
	assistants := []*rig.Assistant{hub.Nodes[0].Direct().Assistant("ana"), hub.Nodes[1].Direct().Assistant("ana")}

	race := func() []rig.Result {
		results := make([]rig.Result, 20)
		var racers sync.WaitGroup
		for i := range results {
			racers.Go(func() {
				var err error
				results[i], err = assistants[i%2].Try(t.Context(), "wipe", `{"site":"lab"}`)
				if err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		return results
	}

	asked := race()
	id := asked[0].Approval.ID
	for _, result := range asked {
		if id == "" || result.Approval.ID != id {
			t.Fatalf("a racing call did not join the request %q: %s", id, result.Raw)
		}
	}
	rig.Must(t, rig.Command(t, "hub", "--url", hub.URL, "--token", hub.Token("lea", events.AdminAccess), "approvals", "approve", id))

	answered := 0
	for _, result := range race() {
		if result.Text() == "wiped" {
			answered++
		} else if result.Code != events.PermissionDenied || result.MayHaveRun {
			t.Errorf("a repeat that lost got %s", result.Raw)
		}
	}
	uses := len(hub.Events("--type", "ApprovalUsed"))
	if answered != 1 || runs.Load() != 1 || uses != 1 {
		t.Errorf("%d repeats were answered, the tool ran %d times, and the log has %d uses", answered, runs.Load(), uses)
	}
}
