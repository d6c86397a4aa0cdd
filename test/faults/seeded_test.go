// Package faults breaks a running hub and its sites, and checks what they promise.
//
// A longer run of the seeded test, with a seed of your own:
//
//	SITEHUB_FAULTS=200 SITEHUB_FAULT_SEED=7 go test ./test/faults -run Seeded -v -timeout 1h
//	SITEHUB_ROLLOUT_ROUNDS=40 SITEHUB_FAULT_SEED=7 go test ./test/faults -run Rollouts -v -timeout 1h
package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/test/rig"
)

// A victim is a site, with the means to break it and to see what it ran.
type victim struct {
	*rig.Site
	witness     witness
	tunnel      *wire
	breakServer func()
	answered    atomic.Int64
}

type fault struct {
	name string
	// local faults may leave a site unable to tell what became of a call.
	local bool
	do    func(*victim)
}

var faults = slices.Concat(hubFaults, siteFaults)

var hubFaults = []fault{
	{"kill the hub", false, func(v *victim) { v.Hub.Kill(); v.Hub.Start() }},
	{"stop the hub", false, func(v *victim) { v.Hub.Stop(); v.Hub.Start() }},
}

var siteFaults = []fault{
	{"cut the tunnel", false, func(v *victim) { v.tunnel.cut() }},
	{"lose answers", false, func(v *victim) { v.tunnel.loseOutbound() }},
	{"lose calls", false, func(v *victim) { v.tunnel.loseInbound() }},
	{"leave the tunnel half open", false, func(v *victim) { v.tunnel.leaveHalfOpen() }},
	{"kill the connector", true, func(v *victim) { v.Kill(); v.run() }},
	{"stop the connector", true, func(v *victim) { v.Stop(); v.run() }},
	{"break the server", true, func(v *victim) { v.breakServer() }},
}

func TestSeededFaultsBreakNoPromise(t *testing.T) {
	t.Parallel()
	count, seed := setting(t, "SITEHUB_FAULTS", len(faults)), setting(t, "SITEHUB_FAULT_SEED", 1)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	hub := rig.NewHub(t)
	hub.Apply("settings: {callsPerMinute: 0, siteAnswerSeconds: 5}")
	// The first is spared local faults, so it must account for every call.
	victims := []*victim{stdioVictim(t, hub, "spared"), stdioVictim(t, hub, "stdio"), httpVictim(t, hub, "http")}
	assistant := hub.Assistant("ana")
	stopLoad := startLoad(t, assistant, victims)

	var deck []int // each kind comes up once before any comes again
	for number := range count {
		if len(deck) == 0 {
			deck = random.Perm(len(faults))
		}
		fault, v := faults[deck[0]], victims[random.IntN(len(victims))]
		if deck = deck[1:]; fault.local {
			v = victims[1+random.IntN(len(victims)-1)]
		}
		if number == 0 || random.IntN(4) > 0 { // the rest strike during a recovery
			v.awaitAnswers(t)
		}
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		t.Logf("seed %d, fault %d: %s (%s)", seed, number+1, fault.name, v.Label)
		fault.do(v)
	}
	for _, v := range victims {
		v.awaitAnswers(t)
	}
	attempts := stopLoad()
	rig.Eventually(t, "every doubt is settled", func() bool { return hub.Metrics()["sitehub_calls_in_doubt"] == 0 })
	checkPromises(t, hub, assistant, victims, attempts)
	hub.Stop()
	rig.Must(t, hub.Replay("verify"))
}

func setting(t *testing.T, name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

func stdioVictim(t *testing.T, hub *rig.Hub, label string) *victim {
	w := witness(t.TempDir())
	return newVictim(t, hub, label, w.settings(t), w, func() { w.crash(t) })
}

func httpVictim(t *testing.T, hub *rig.Hub, label string) *victim {
	w, server := witness(t.TempDir()), rig.NewServer(t)
	w.equip(server)
	toServer := newWire(t, server.URL)
	server.URL = toServer.url
	return newVictim(t, hub, label, server.Settings(), w, toServer.cut)
}

func newVictim(t *testing.T, hub *rig.Hub, label, settings string, w witness, breakServer func()) *victim {
	v := &victim{witness: w, tunnel: newWire(t, hub.URL), breakServer: breakServer}
	throughWire := *hub
	throughWire.URL = v.tunnel.url
	v.Site = throughWire.Join(label, settings)
	v.Hub = hub
	v.run()
	return v
}

// run starts the connector, and waits only until it would stop cleanly.
func (v *victim) run() {
	v.Process = rig.Start(v.Hub.T, v.Command("run"))
	v.Await("the server is ready")
}

// awaitAnswers waits for more answers than can have been on their way.
func (v *victim) awaitAnswers(t *testing.T) {
	before := v.answered.Load()
	rig.Eventually(t, v.Label+" answers again", func() bool { return v.answered.Load() > before+callersPerSite })
}

// An attempt is one call as the assistant saw it.
type attempt struct {
	site, tool, mark string
	result           rig.Result
	err              error // the hub never answered
}

const callersPerSite = 3

// startLoad calls every site until stop, which returns what the callers saw.
func startLoad(t *testing.T, assistant *rig.Assistant, victims []*victim) (stop func() []attempt) {
	var callers sync.WaitGroup
	loading, cancel := context.WithCancel(t.Context())
	t.Cleanup(callers.Wait)
	seen := make([][]attempt, callersPerSite*len(victims))
	for caller := range seen {
		v, tool := victims[caller/callersPerSite], "write"
		if caller%callersPerSite == 0 {
			tool = "read"
		}
		callers.Go(func() {
			for loading.Err() == nil {
				a := attempt{site: v.Label, tool: tool, mark: fmt.Sprintf("%d-%d", caller, len(seen[caller]))}
				a.result, a.err = assistant.Try(t.Context(), tool, fmt.Sprintf(`{"site":%q,"mark":%q}`, a.site, a.mark))
				if seen[caller] = append(seen[caller], a); a.err != nil || a.result.IsError {
					time.Sleep(50 * time.Millisecond)
				} else {
					v.answered.Add(1)
				}
			}
		})
	}
	return func() []attempt {
		cancel()
		callers.Wait()
		return slices.Concat(seen...)
	}
}
