package rig

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"sitehub/actors"
	"sitehub/internal/hub/admin"
	"sitehub/internal/testkit/pgtest"
)

// Node is one hub process of a cluster.
type Node struct {
	*Process
	URL, Dir string
	hub      *Hub
	flags    []string
	out      atomic.Bool
}

// NewCluster starts nodes on a PostgreSQL of their own, behind a round-robin
// proxy at the Hub's URL, with Fleet applied.
func NewCluster(t testing.TB, nodes int, flags ...string) *Hub {
	t.Helper()
	postgres := pgtest.Start(t)
	h := NewClusterOn(t, postgres.URL(t), nodes, flags...)
	h.Postgres = postgres
	return h
}

// NewClusterOn is NewCluster for a store that the test provides.
func NewClusterOn(t testing.TB, store string, nodes int, flags ...string) *Hub {
	t.Helper()
	return NewClusterVia(t, store, nodes, func(address string) string { return address }, flags...)
}

// NewClusterVia is NewClusterOn for nodes that dial each other through something.
// via is called for each node in turn, and returns the address that leads to its own.
func NewClusterVia(t testing.TB, store string, nodes int, via func(address string) string, flags ...string) *Hub {
	t.Helper()
	h := &Hub{T: t, Dir: filepath.Join(t.TempDir(), "hub"), address: FreeAddress(t)}
	h.URL = "http://" + h.address
	h.env = []string{"HUB_STORE=" + store, "HUB_URL=" + h.URL, "HUB_KEYS=" + filepath.Join(h.Dir, "keys")}
	for i := range nodes {
		address, link := FreeAddress(t), FreeAddress(t)
		node := &Node{URL: "http://" + address, Dir: h.Dir + strings.Repeat("+", i), hub: h}
		node.flags = slices.Concat([]string{
			"serve", "--data", node.Dir, "--listen", address, "--behind-proxy", "--public-url", h.URL,
			"--node-listen", link, "--node-advertise", via(link),
		}, flags)
		h.Nodes = append(h.Nodes, node)
	}
	h.startProxy()
	h.Start()
	h.applyFleet()
	return h
}

// clusterSize is how many nodes NewHub starts, so that any suite can be run against a cluster.
func clusterSize() int {
	nodes, _ := strconv.Atoi(os.Getenv("SITEHUB_TEST_NODES"))
	return nodes
}

// Start runs the node again after Kill or Stop.
func (n *Node) Start() {
	n.hub.T.Helper()
	n.Process = Start(n.hub.T, n.hub.Command(n.flags...))
	n.Await("the hub is ready")
	n.out.Store(false)
}

// Run is the id of the node's latest run.
func (n *Node) Run() string {
	log := n.Log()
	ready, _, _ := strings.Cut(log[strings.LastIndex(log, "the hub is ready"):], "\n")
	_, run, _ := strings.Cut(ready, "run=")
	return run
}

// Freeze stops the process where it is, and takes it out of the proxy's rotation until Thaw.
func (n *Node) Freeze() {
	n.out.Store(true)
	n.Signal(syscall.SIGSTOP)
}

// Thaw wakes a frozen node.
func (n *Node) Thaw() {
	n.Signal(syscall.SIGCONT)
	n.out.Store(false)
}

// Exclude has the proxy pass the node over while do runs.
func (n *Node) Exclude(do func()) {
	n.out.Store(true)
	defer n.out.Store(false)
	do()
}

// Direct returns the hub as it is reached through this node alone.
func (n *Node) Direct() *Hub {
	direct := *n.hub
	direct.URL, direct.Process, direct.env = n.URL, n.Process, append(slices.Clone(direct.env), "HUB_URL="+n.URL)
	return &direct
}

// AwaitLinks waits until each node reads the log and hears all the others.
func (h *Hub) AwaitLinks() {
	h.T.Helper()
	for _, node := range h.Nodes {
		Eventually(h.T, "the node at "+node.URL+" hears the others", func() bool {
			if node.Exited() {
				h.T.Fatalf("the node at %s has exited", node.URL)
			}
			page, err := node.Direct().Get(admin.Prefix + "/actors")
			if err != nil {
				return false
			}
			trees := Decode[[]actors.Tree](h.T, page)
			return len(trees) == len(h.Nodes) && !slices.ContainsFunc(trees, func(tree actors.Tree) bool { return tree.Problem != "" })
		})
	}
}

// HasLost reports whether a node has said that it logged a run as lost.
func (h *Hub) HasLost(run string) bool {
	return slices.ContainsFunc(h.Nodes, func(node *Node) bool { return strings.Contains(node.Log(), `cannot be reached" run=`+run) })
}

func (h *Hub) startProxy() {
	listener, err := net.Listen("tcp", h.address)
	if err != nil {
		h.T.Fatal(err)
	}
	var turn atomic.Int64
	// Each request gets a connection of its own, to the next node that takes one.
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		first := int(turn.Add(1))
		for i := range h.Nodes {
			if node := h.Nodes[(first+i)%len(h.Nodes)]; !node.out.Load() {
				if conn, err := new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(node.URL, "http://")); err == nil {
					return conn, nil
				}
			}
		}
		return nil, errors.New("no node is up")
	}
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", h.address
			r.SetXForwarded()
		},
		Transport:     ProxyTransport{&http.Transport{DialContext: dial, DisableKeepAlives: true, ExpectContinueTimeout: Patience}},
		FlushInterval: -1,
		ErrorLog:      server.ErrorLog,
	}
	go func() { _ = server.Serve(listener) }() // until Close
	h.T.Cleanup(func() { _ = server.Close() })
}
