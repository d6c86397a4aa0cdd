package rig

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sitehub/internal/rawjson"
)

// swarmPlanVariable holds a swarmPlan, and turns a test binary into a SwarmProcess.
const swarmPlanVariable = "SITEHUB_TEST_SWARM"

// A swarmPlan is what a SwarmProcess is to do.
type swarmPlan struct {
	Invitation string
	First      int // the number of its first site
	Sites      int
	Nodes      []string // the addresses of all
	Home       int      // the node that its sites dial while that is up
}

// The orders that a SwarmProcess takes, one to a line. It answers each with the count of its connected sites.
const (
	orderConnect = "connect"
	orderCount   = "count"
)

// A SwarmProcess is a Swarm with the tool Status in a process of its own, for a fleet that one process
// has too few open files for. Its sites dial the nodes themselves, since a proxy would need two files for each.
type SwarmProcess struct {
	*Process
	orders  io.Writer
	answers io.Reader
}

// SwarmProcesses joins that many sites for each node of a cluster, in a process for each node, and
// leaves them unconnected. The test binary's TestMain must call ServeSwarm.
func (h *Hub) SwarmProcesses(sitesEach int) []*SwarmProcess {
	h.T.Helper()
	plan := swarmPlan{Invitation: h.inviteEast(sitesEach * len(h.Nodes)), Sites: sitesEach}
	for _, node := range h.Nodes {
		plan.Nodes = append(plan.Nodes, strings.TrimPrefix(node.URL, "http://"))
	}
	var processes []*SwarmProcess
	for home := range h.Nodes {
		plan.Home = home
		plan.First = home * sitesEach
		process := startSwarmProcess(h.T, plan)
		process.Connected() // It answers once it has joined. Joins through several nodes would only conflict.
		processes = append(processes, process)
	}
	return processes
}

func startSwarmProcess(t testing.TB, plan swarmPlan) *SwarmProcess {
	t.Helper()
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), swarmPlanVariable+"="+string(rawjson.Encode(plan)))
	orders, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	answers, theirEnd, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer theirEnd.Close()
	t.Cleanup(func() { _ = answers.Close() })
	command.ExtraFiles = []*os.File{theirEnd}
	return &SwarmProcess{Process: Start(t, command), orders: orders, answers: bufio.NewReader(answers)}
}

// Connect has all the sites dial at once. It does not wait for them.
func (p *SwarmProcess) Connect() { p.order(orderConnect) }

// Connected is Swarm.Connected.
func (p *SwarmProcess) Connected() int { return p.order(orderCount) }

func (p *SwarmProcess) order(order string) (connected int) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.orders, order)
	if err == nil {
		_, err = fmt.Fscanln(p.answers, &connected)
	}
	if err != nil {
		p.t.Fatalf("the swarm's process does not answer: %v", err)
	}
	return connected
}

// ServeSwarm does not return if this process was started as a SwarmProcess.
func ServeSwarm() {
	plan := os.Getenv(swarmPlanVariable)
	if plan == "" {
		return
	}
	if err := serveSwarm(plan); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serveSwarm returns when the orders end, so it does not outlive the test.
func serveSwarm(text string) error {
	plan, err := rawjson.Decode[swarmPlan]([]byte(text))
	if err != nil {
		return err
	}
	balancer := newBalancer(plan)
	transport := &http.Transport{MaxIdleConnsPerHost: joinsAtOnce, DialContext: balancer.dial}
	swarm, err := newSwarm(context.Background(), "http://"+plan.Nodes[plan.Home], transport, []SwarmTool{Status})
	if err != nil {
		return err
	}
	if err := swarm.add(plan.Invitation, plan.First, plan.Sites); err != nil {
		return err
	}
	transport.CloseIdleConnections()

	answers := os.NewFile(3, "answers") // the first of ExtraFiles
	orders := bufio.NewScanner(os.Stdin)
	for orders.Scan() {
		if orders.Text() == orderConnect {
			swarm.connect(swarm.Sites)
		}
		if _, err := fmt.Fprintln(answers, swarm.Connected()); err != nil {
			return err
		}
	}
	return orders.Err()
}

// A balancer stands for the proxy in front of the nodes. It uses the home node until that refuses a connection.
type balancer struct {
	dialer   net.Dialer
	home     string
	others   []string
	homeDown atomic.Bool
}

// newBalancer dials from a loopback address of its own. With one address for all, the
// sites of a node would take more than half of the ephemeral ports, past which Linux is slow to find one.
func newBalancer(plan swarmPlan) *balancer {
	b := &balancer{home: plan.Nodes[plan.Home]}
	for _, node := range plan.Nodes {
		if node != b.home {
			b.others = append(b.others, node)
		}
	}
	b.dialer.LocalAddr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, byte(2+plan.Home))}
	b.dialer.Control = choosePortAtConnect
	return b
}

// choosePortAtConnect lets connections to different nodes share a port.
func choosePortAtConnect(_, _ string, socket syscall.RawConn) error {
	var setting error
	err := socket.Control(func(fd uintptr) {
		setting = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
	})
	return errors.Join(err, setting)
}

func (b *balancer) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	if !b.homeDown.Load() {
		conn, err := b.dialer.DialContext(ctx, network, b.home)
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return conn, err
		}
		b.homeDown.Store(true)
	}
	return b.dialer.DialContext(ctx, network, b.others[rand.N(len(b.others))])
}
