package bench

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"sitehub/events"
	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

func TestMain(m *testing.M) {
	rig.ServeSwarm()
	os.Exit(m.Run())
}

// A cluster is three nodes on PostgreSQL. Each has an assistant, and a process full of sites.
type cluster struct {
	postgres   *pgtest.Server
	nodes      []*rig.Hub
	assistants []*rig.Assistant
	swarms     []*rig.SwarmProcess
	sitesEach  int
}

// BenchmarkThreeNodes measures three nodes with 10,000 sites each, and then kills one.
// A node needs an open file for each of the 15,000 sites that it then has.
func BenchmarkThreeNodes(b *testing.B) {
	c := &cluster{postgres: pgtest.Start(b), sitesEach: setting(b, "SITES", 10_000)}
	c.postgres.MakeDurable()
	hub := rig.NewClusterOn(b, c.postgres.URL(b), 3)
	hub.Apply("settings: {callsPerMinute: 0}")
	token := hub.Token("ana", events.ReadWrite)
	for _, node := range hub.Nodes {
		direct := node.Direct()
		c.nodes = append(c.nodes, direct)
		c.assistants = append(c.assistants, direct.Connect(token, false))
	}

	joining := timed(func() { c.swarms = hub.SwarmProcesses(c.sitesEach) })
	report(b, "join", figures{"sites": float64(c.sites()), "s": joining.Seconds()})
	report(b, "connect", c.measure(b, func() { c.connect(b) }))
	b.Run("idle", c.idle)
	b.Run("job", c.job)
	b.Run("kill", c.kill)
}

func (c *cluster) sites() int { return c.sitesEach * len(c.nodes) }

// connect has all the sites dial at once, as they would not if a hub had asked them to spread.
func (c *cluster) connect(b *testing.B) {
	for _, swarm := range c.swarms {
		swarm.Connect()
	}
	for _, swarm := range c.swarms {
		c.awaitConnected(b, swarm)
	}
}

func (c *cluster) awaitConnected(b *testing.B, swarm *rig.SwarmProcess) {
	for began := time.Now(); swarm.Connected() < c.sitesEach; time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > 3*time.Minute {
			b.Fatalf("only %d of a process's sites are connected", swarm.Connected())
		}
	}
}

func (c *cluster) idle(b *testing.B) {
	time.Sleep(10 * time.Second) // for the tunnels to be sealed
	resting := c.measure(b, func() { time.Sleep(idleFor) })
	resting["node-rss-MB"] = usageOf(b, c.nodes[1].PID()).resident / megabyte
	resting["node-live-MB"] = liveBytes(c.nodes[1]) / megabyte
	report(b, "all", resting)
}

func (c *cluster) job(b *testing.B) {
	run := func() { runJob(b, c.assistants[0], c.sites()) }
	medians := interleaveRounds(setting(b, "ROUNDS", 3), func() figures { return c.measure(b, run) })
	report(b, "all", medians[0])
	profile(b, c.nodes[0], "node1", run)
}

// kill times the return of the last node's sites. Meanwhile every call to the other sites must succeed.
func (c *cluster) kill(b *testing.B) {
	var millis []float64
	var profiling sync.WaitGroup
	defer profiling.Wait()
	returning := c.measure(b, func() {
		stopCalling := c.keepCallingSurvivors(b)
		defer func() { millis = stopCalling() }()
		profiling.Go(func() { saveProfile(b, c.nodes[1], "node2", cpuProfile) })
		c.nodes[2].Process.Kill()
		rig.Eventually(b, "the sites notice", func() bool { return c.swarms[2].Connected() < c.sitesEach/2 })
		c.awaitConnected(b, c.swarms[2])
	})
	returning["calls"] = float64(len(millis))
	returning["call-p50-ms"] = percentile(millis, 50)
	returning["call-p99-ms"] = percentile(millis, 99)
	returning["node-peak-MB"] = usageOf(b, c.nodes[1].PID()).peak / megabyte
	report(b, "return", returning)

	// The job shows that the hub, too, takes every site to be back.
	report(b, "job", figures{"s": timed(func() { runJob(b, c.assistants[0], c.sites()) }).Seconds()})
}

// keepCallingSurvivors calls the sites of the first two nodes, through both, twenty times
// a second. stop returns the milliseconds that each call took.
func (c *cluster) keepCallingSurvivors(b *testing.B) (stop func() []float64) {
	var mu sync.Mutex
	var millis []float64
	var calls sync.WaitGroup
	stopping := make(chan struct{})
	calls.Go(func() {
		for i, ticks := 0, time.Tick(50*time.Millisecond); ; i++ {
			calls.Go(func() {
				took := timed(func() { call(b, c.assistants[i%2], "status", rig.SwarmLabel(i*7919%(2*c.sitesEach))) })
				mu.Lock()
				defer mu.Unlock()
				millis = append(millis, took.Seconds()*1e3)
			})
			select {
			case <-ticks:
			case <-stopping:
				return
			}
		}
	})
	return func() []float64 {
		close(stopping)
		calls.Wait()
		return millis
	}
}

// measure returns how long an action takes, and the CPU seconds that each part spends meanwhile.
func (c *cluster) measure(b *testing.B, action func()) figures {
	before := c.cpu(b)
	took := timed(action)
	spent := c.cpu(b)
	for part := range spent {
		spent[part] -= before[part]
	}
	spent["s"] = took.Seconds()
	return spent
}

func (c *cluster) cpu(b *testing.B) figures {
	cpu := figures{"postgres-cpu-s": familyCPU(b, c.postgres.PID())}
	for i, node := range c.nodes {
		if !node.Exited() {
			cpu[fmt.Sprintf("node%d-cpu-s", i+1)] = usageOf(b, node.PID()).cpu
		}
	}
	for _, swarm := range c.swarms {
		cpu["sites-cpu-s"] += usageOf(b, swarm.PID()).cpu
	}
	return cpu
}

// familyCPU is the CPU seconds of a process and its children, ended or not.
func familyCPU(b *testing.B, pid int) (seconds float64) {
	const ticksPerSecond = 100
	processes, err := procfs.AllProcs()
	if err != nil {
		b.Fatal(err)
	}
	for _, process := range processes {
		stat, err := process.Stat()
		if err == nil && (stat.PID == pid || stat.PPID == pid) { // another process may have ended meanwhile
			seconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		}
	}
	return seconds
}
