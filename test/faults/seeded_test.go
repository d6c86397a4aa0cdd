// Package faults breaks a running hub and its sites, and checks what they promise.
//
// A longer run of the seeded test, with a seed of your own:
//
//	SITEHUB_FAULTS=200 SITEHUB_FAULT_SEED=7 go test ./test/faults -run Seeded/three -v -timeout 1h
package faults

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/webhook"
	"sitehub/test/rig"
)

func TestSeededFaultsBreakNoPromise(t *testing.T) {
	t.Parallel()
	count := setting(t, "SITEHUB_FAULTS", 0)
	t.Run("one node on SQLite", func(t *testing.T) {
		t.Parallel()
		hub := rig.NewHub(t)
		newTrial(t, hub).run(count, hubFaults(hub), siteFaults)
	})
	t.Run("three nodes on PostgreSQL", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t)
		if count == 0 {
			newTrial(t, c.Hub).run(count, c.briefFaults(), nil)
		} else {
			newTrial(t, c.Hub).run(count, slices.Concat(c.briefFaults(), c.lastingFaults()), siteFaults)
		}
	})
}

func setting(t *testing.T, name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

// answerTime is the fleet's siteAnswerSeconds.
const answerTime = 5 * time.Second

const trialFleet = `
settings: {callsPerMinute: 0, siteAnswerSeconds: 5}
roles:
  - {name: Operators, mcpTags: [East], rules: [{tools: [wipe], effect: approve, approvers: Leads}]}
  - {name: Leads, mcpTags: [East]}
  - {name: Temps}
people: [{name: lea, role: Leads}]`

// A trial is a hub under load, with its sites. The seed decides the faults and their order, and not their timing.
type trial struct {
	t       *testing.T
	hub     *rig.Hub
	nodes   []*rig.Hub // the hub as each of its nodes serves it
	victims []*victim  // the first is spared local faults, so it must account for every call
	siem    *rig.Receiver
	archive string
	random  *rand.Rand
	struck  int

	mu       sync.Mutex
	attempts []attempt
	fates    map[deed]events.Fate // as rollouts gave them
	checks   []func(testimony)    // for the end
	tally    map[string]int
}

func newTrial(t *testing.T, hub *rig.Hub) *trial {
	seed := setting(t, "SITEHUB_FAULT_SEED", 1)
	tr := &trial{
		t: t, hub: hub, siem: rig.NewReceiver(t), archive: filepath.Join(t.TempDir(), "archive"),
		random: rand.New(rand.NewPCG(uint64(seed), 0)), fates: map[deed]events.Fate{}, tally: map[string]int{},
	}
	for _, node := range hub.Nodes {
		tr.nodes = append(tr.nodes, node.Direct())
	}
	if tr.nodes == nil {
		tr.nodes = []*rig.Hub{hub}
	}
	hub.Apply(trialFleet)
	everything := webhook.Request{Name: "siem", URL: tr.siem.URL, Kinds: []events.WebhookKind{events.OnEveryEvent}}
	rig.API[webhook.Created](hub, http.MethodPost, "/webhooks", everything)
	tr.victims = []*victim{stdioVictim(t, hub, "spared"), stdioVictim(t, hub, "stdio"), httpVictim(t, hub, "http")}
	for _, v := range tr.victims {
		v.AwaitConnected()
	}
	return tr
}

// run strikes with every fault once, in a random order, and again until it has reached a count.
func (tr *trial) run(count int, ofHub []hubFault, ofSites []siteFault) {
	var deck []func()
	for _, fault := range ofHub {
		deck = append(deck, func() { tr.strikeHub(fault) })
	}
	for _, fault := range ofSites {
		deck = append(deck, func() { tr.strikeSite(fault, tr.awaitMoment) })
	}
	stopLoad := tr.startLoad()
	for _, i := range tr.random.Perm(len(deck)) {
		deck[i]()
	}
	for tr.wantsMore(count) {
		for _, i := range tr.random.Perm(len(deck)) {
			if tr.wantsMore(count) {
				deck[i]()
			}
		}
	}
	stopLoad()
	tr.checkPromises()
	tr.t.Logf("%d faults and %d calls", tr.struck, len(tr.attempts))
	for _, what := range slices.Sorted(maps.Keys(tr.tally)) {
		tr.t.Logf("%6d %s", tr.tally[what], what)
	}
}

// wantsMore leaves time for the checks before the test's -timeout.
func (tr *trial) wantsMore(count int) bool {
	deadline, limited := tr.t.Deadline()
	return tr.struck < count && (!limited || time.Until(deadline) > 2*rig.Patience)
}

// strikeHub also strikes a site while the hub's fault lasts.
func (tr *trial) strikeHub(fault hubFault) {
	tr.awaitMoment(tr.victims[tr.random.IntN(len(tr.victims))])
	node := tr.random.IntN(len(tr.nodes))
	tr.announce(fault.name, tr.nodes[node].URL)
	fault.do(node, func() { tr.strikeSite(siteFaults[tr.random.IntN(len(siteFaults))], func(*victim) {}) })
	tr.hub.AwaitLinks()
}

func (tr *trial) strikeSite(fault siteFault, await func(*victim)) {
	exposed := tr.victims
	if fault.local {
		exposed = exposed[1:]
	}
	v := exposed[tr.random.IntN(len(exposed))]
	await(v)
	tr.announce(fault.name, v.Label)
	fault.do(v)
}

// awaitMoment mostly waits until a site is busy. The other faults strike during a recovery.
func (tr *trial) awaitMoment(v *victim) {
	if tr.struck == 0 || tr.random.IntN(4) > 0 {
		v.awaitAnswers(tr.t)
	}
	time.Sleep(time.Duration(tr.random.IntN(100)) * time.Millisecond)
}

func (tr *trial) announce(fault, target string) {
	tr.struck++
	tr.count("fault: " + fault)
	tr.t.Logf("%s fault %d: %s (%s)", time.Now().Format("15:04:05.000"), tr.struck, fault, target)
}

func (tr *trial) count(what string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.tally[what]++
}
