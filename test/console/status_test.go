package console

import (
	"testing"

	"sitehub/actors"
	"sitehub/test/rig"
)

func TestStatusIsWhatACallWouldMeet(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`{settings: {approveToolChanges: true}, sites: [{label: shop, tags: [West]}]}`)
	swarm := hub.Swarm(3, rig.Status)
	v := visit(t, hub, "admin")

	lacks(t, v.shows("sites/site-00000", "Needs attention", "all its tools wait for approval", "0 offered, 1 waiting"), ">Ready<")
	v.shows("explain?person=ana&site=site-00000", "cannot call", "hub tools show status", `href="/console/tools">Open`)
	rig.Contains(t, hub.Do("site", "list"), "connected, but all its tools wait for approval")
	rig.Contains(t, hub.Do("site", "show", "site-00000"), "needs attention", "Waiting for approval")
	hub.Apply(`settings: {approveToolChanges: false}`)

	v.shows("explain?person=ana&site=site-00000", "can call", "among its disabled users")
	rig.Contains(t, hub.Do("explain", "ana", "site-00000"), "ana can call", "among its disabled users")
	hub.Do("site", "untag", "site-00002", "East")
	v.shows("sites?tag=east", "Ready</span><b>2<", "Not joined</span><b><span", `value="East" selected`)
	v.shows("sites?tag=north", "There is no tag “north”")
	for _, kind := range []string{"site", "actor", "tool", "token", "invitation", "tag"} {
		v.shows(kind+"s?q=nothing", "No "+kind+" matches.")
	}

	hub.Kill()
	hub.Start()
	swarm.AwaitConnected()
	v = visit(t, hub, "admin")
	v.shows("sites/site-00000", "The Hub node was lost", `class="number">up to `)
	hub.Do("actors", "pause", "site-00001", "1h")
	rig.Contains(t, hub.Do("actors", "--match", "site-00001"), "paused", "an operator has paused it")

	b := newTab(t, hub)
	b.do(hub.ClickSignInLink("admin")...)
	b.open("sites")
	b.sees("#site-site-00002", "Needs attention", "no role holds the MCP grant")
	b.fitsAPhone("dashboard")
	b.open("actors?q=site-00001")
	b.await(`document.querySelector("details.actor")?.toggleAttribute("open", true)`)
	b.sees("details.actor", "paused")
	b.fitsAPhone("paused")
	b.press("details.actor", "Resume")
	b.sees("details.actor", "idle")
	b.open("explain?person=bob&site=site-00000")
	b.sees(".conditions", "hub grant Visitors East")
	b.fitsAPhone("explain")
	b.press(".conditions", "Open the role Visitors")
	b.await(`location.search === "?role=Visitors"`)
}

func TestASiteWhoseOnlyServerIsDownCannotBeCalled(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	server := rig.NewScripted(t, rig.Newest)
	server.Tool("status", rig.Reads, rig.Says("ok"))
	hub.NewSite("lab", server.Settings())
	v := visit(t, hub, "admin")
	v.shows("explain?person=ana&site=lab", "can call")
	server.Mute.Store(true)
	server.Crash()
	v.shows("explain?person=ana&site=lab", "cannot call", "Its server 'main' is not working")
}

func TestRestartsOutlastAnActorThatIsReplaced(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Swarm(2, waits)
	startJob(hub.Assistant("ana"), "wait", "East")
	for _, kind := range []string{"worker", "job"} {
		first := awaitActor(hub, "a "+kind+" runs", func(d actors.Description) bool { return d.Kind == kind && d.State != "idle" })
		hub.Do("actors", "restart", first.ID)
		awaitActor(hub, "its successor has the restart", func(d actors.Description) bool {
			succeeds := d.Name == first.Name && d.ID != first.ID
			return succeeds && d.Restarts == 1 && d.LastFailure == "restarted by an operator"
		})
	}
	visit(t, hub, "admin").shows("audit?type=OperatorActed&tool=wait", "of job wait across East at site-0000", "the actor of job wait")
}
