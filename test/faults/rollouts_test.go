package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// nodeFaults strike the node that runs a rollout, do something meanwhile, and end once the node serves again.
var nodeFaults = []struct {
	name string
	do   func(hub *rig.Hub, node *rig.Node, meanwhile func())
}{
	{"kill the node", killNode},
	{"stop the node", stopNode},
	{"freeze the node until it is given up", freezeUntilLost},
	{"restart PostgreSQL", restartPostgres},
}

func killNode(_ *rig.Hub, node *rig.Node, meanwhile func()) {
	node.Kill()
	meanwhile()
	node.Start()
}

func stopNode(hub *rig.Hub, node *rig.Node, meanwhile func()) {
	node.Signal(syscall.SIGTERM)
	meanwhile()
	rig.Eventually(hub.T, "the node stops", node.Exited)
	node.Start()
}

func freezeUntilLost(hub *rig.Hub, node *rig.Node, meanwhile func()) {
	awaitLinks(hub)
	run := node.Run()
	node.Freeze()
	meanwhile()
	rig.Eventually(hub.T, "the run is logged as lost", func() bool {
		return slices.ContainsFunc(hub.Events("--type", "RunLost"), func(lost rig.Event) bool {
			return rig.Decode[events.RunLost](hub.T, lost.Body).Run == run
		})
	})
	node.Thaw()
	rig.Eventually(hub.T, "the node starts anew", func() bool { return node.Run() != run })
}

// awaitLinks waits until each node has heard the others. A new node gives up if a running one has never answered it.
func awaitLinks(hub *rig.Hub) {
	for _, node := range hub.Nodes {
		rig.Eventually(hub.T, "the node hears the others", func() bool {
			trees := rig.API[[]actors.Tree](node.Direct(), http.MethodGet, "/actors", struct{}{})
			return len(trees) == len(hub.Nodes) && !slices.ContainsFunc(trees, func(tree actors.Tree) bool { return tree.Problem != "" })
		})
	}
}

func restartPostgres(hub *rig.Hub, _ *rig.Node, meanwhile func()) {
	hub.Postgres.Stop()
	meanwhile()
	hub.Postgres.Restart()
	for _, node := range hub.Nodes {
		rig.Eventually(hub.T, "the node reads the log", func() bool {
			return rig.Try(hub.T, node.Direct().Command("site", "list")).Status == 0
		})
	}
}

// In each round two rollouts, on two of three nodes, compete for the same sites.
// One fault strikes a node and another a site, while writes are at the servers.
func TestRolloutsUnderFaultsSayWhatTheServersRan(t *testing.T) {
	t.Parallel()
	const sites = 4
	rounds := setting(t, "SITEHUB_ROLLOUT_ROUNDS", 1)
	seed := setting(t, "SITEHUB_FAULT_SEED", 1)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	hub := rig.NewCluster(t, 3)
	hub.Apply("settings: {callsPerMinute: 0, siteAnswerSeconds: 10}")
	ran := &writeRecord{runs: map[write]int{}, running: map[write]bool{}}
	var victims []*victim
	for number := range sites {
		victims = append(victims, ran.victim(t, hub, fmt.Sprint("shop-", number)))
	}

	tally := map[events.Fate]int{}
	for round := range rounds {
		for _, v := range victims {
			v.AwaitConnected()
		}
		nodes := slices.Clone(hub.Nodes)
		random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		struck := fmt.Sprint("struck-", round)
		rival := fmt.Sprint("rival-", round)
		// The struck rollout cannot end before its fault, since one of its writes is held until then.
		reached, release := ran.hold(struck, 1+random.IntN(sites))
		ids := map[string]string{rival: startRollout(nodes[1], rival), struck: startRollout(nodes[0], struck)}
		rig.Eventually(t, "the write is at its server", reached)

		nodeFault := nodeFaults[round%len(nodeFaults)]
		siteFault := siteFaults[random.IntN(len(siteFaults))]
		v := victims[random.IntN(sites)]
		t.Logf("seed %d, round %d: %s, and %s (%s)", seed, round+1, nodeFault.name, siteFault.name, v.Label)
		nodeFault.do(hub, nodes[0], func() {
			siteFault.do(v)
			release()
		})

		for mark, id := range ids {
			for site, fate := range awaitFates(t, nodes[2].Direct().Assistant("ana"), id, sites) {
				tally[fate]++
				ran.check(t, write{mark, site}, fate)
			}
		}
	}
	t.Logf("%d rollouts: %v", 2*rounds, tally)
	if len(hub.Events("--type", "RolloutTakenOver")) == 0 {
		t.Error("no node took a rollout over, so the run shows nothing")
	}
	rig.Must(t, hub.Replay("verify"))
}

func startRollout(node *rig.Node, mark string) (id string) {
	assistant := node.Direct().Assistant("ana")
	assistant.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
		return rawjson.Value(`{"action":"accept","content":{"confirm":true}}`), nil
	}
	const plan = `{"tool":"write","arguments":{"mark":%q},"tag":"East","concurrency":2,"maxFailures":"100%%","waitForSitesSeconds":600}`
	return rig.Structured[rolloutPage](assistant, "start_rollout", fmt.Sprintf(plan, mark)).ID
}

type rolloutPage struct {
	ID    string          `json:"jobId"`
	State events.JobState `json:"state"`
	Note  string          `json:"note"`
	Rows  []struct {
		Site string      `json:"site"`
		Fate events.Fate `json:"value"`
	} `json:"rows"`
}

// awaitFates returns each site's fate once a rollout has ended. It outwaits a doubt that no receipt settles.
func awaitFates(t *testing.T, assistant *rig.Assistant, id string, sites int) map[string]events.Fate {
	reading := fmt.Sprintf(`{"jobId":%q,"waitSeconds":20,"value":"fate","limit":%d}`, id, sites)
	page := rolloutPage{State: events.JobRunning}
	for giveUp := time.Now().Add(4 * time.Minute); page.State == events.JobRunning && time.Now().Before(giveUp); {
		page = rig.Structured[rolloutPage](assistant, "get_job", reading)
	}
	if page.State != events.JobDone || len(page.Rows) != sites {
		t.Fatalf("the rollout did not end with every site accounted for: %+v", page)
	}
	fates := map[string]events.Fate{}
	for _, row := range page.Rows {
		fates[row.Site] = row.Fate
	}
	return fates
}

// A write is one rollout's call of the tool at one site.
type write struct{ mark, site string }

// A writeRecord is the servers' own account of what they ran.
type writeRecord struct {
	mu        sync.Mutex
	runs      map[write]int
	running   map[write]bool
	overtaken []write // that were still running when another began at their site

	heldMark  string
	untilHeld int // how many more of its writes begin, counting the one that is held
	released  chan struct{}
}

func (r *writeRecord) victim(t *testing.T, hub *rig.Hub, label string) *victim {
	server := rig.NewServer(t)
	server.Tool("write", false, r.run)
	toServer := newWire(t, server.URL)
	return newVictim(t, hub, label, "servers: {main: {url: '"+toServer.url+"'}}\n"+rig.AcceptRollouts, "", toServer.cut)
}

// hold keeps the nth write of a mark at its server until release.
func (r *writeRecord) hold(mark string, nth int) (reached func() bool, release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	released := make(chan struct{})
	r.heldMark = mark
	r.untilHeld = nth
	r.released = released
	reached = func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.untilHeld <= 0
	}
	return reached, func() { close(released) }
}

func (r *writeRecord) run(ctx context.Context, call rig.ToolCall) string {
	w := write{call.Arguments.Text("mark"), call.Site}
	if released := r.begin(w); released != nil {
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
	time.Sleep(rand.N(80 * time.Millisecond))
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, w)
	return "written"
}

// begin returns nil unless the write is to be held.
func (r *writeRecord) begin(w write) (released <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for other := range r.running {
		if other.site == w.site {
			r.overtaken = append(r.overtaken, other)
		}
	}
	r.runs[w]++
	r.running[w] = true
	if w.mark != r.heldMark {
		return nil
	}
	r.untilHeld--
	if r.untilHeld != 0 {
		return nil
	}
	return r.released
}

// check holds a site's fate against what its server ran.
func (r *writeRecord) check(t *testing.T, w write, fate events.Fate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := r.runs[w]
	isKnown := fate != events.FateUnknown
	for promise, broken := range map[string]bool{
		"a rollout runs at most once at a site":  runs > 1,
		"every site is accounted for":            fate == events.FatePending,
		"a fate that is known is true":           isKnown && (fate == events.FateRan) != (runs > 0),
		"a site that comes back is not given up": fate == events.FateSkipped,
		"two rollouts never write at once":       isKnown && slices.Contains(r.overtaken, w),
	} {
		if broken {
			t.Errorf("broken: %s.\n%s ran %d times at %s, whose fate is %q", promise, w.mark, runs, w.site, fate)
		}
	}
}
