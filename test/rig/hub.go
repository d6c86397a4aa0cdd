package rig

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/internal/testkit/pgtest"
)

// Fleet is a small fleet file: ana may call the East sites, and bob has a role with no grant.
const Fleet = `
tags: [East, West]
roles:
  - {name: Operators, mcpTags: [East]}
  - {name: Visitors}
people:
  - {name: ana, role: Operators}
  - {name: bob, role: Visitors}
`

// Hub is a running hub. In a cluster, its Process and Dir are the first node's.
type Hub struct {
	*Process
	T          testing.TB
	URL, Dir   string
	Nodes      []*Node        // of a cluster
	Postgres   *pgtest.Server // of a cluster
	address    string
	flags, env []string
}

// NewHub starts a hub with Fleet applied. The flags are added to hub serve.
// It is a cluster if SITEHUB_TEST_NODES gives a number of nodes.
func NewHub(t testing.TB, flags ...string) *Hub {
	t.Helper()
	if nodes := clusterSize(); nodes > 0 {
		return NewCluster(t, nodes, flags...)
	}
	h := &Hub{T: t, Dir: filepath.Join(t.TempDir(), "hub"), address: FreeAddress(t), flags: flags}
	h.URL = "http://" + h.address
	h.Start()
	h.applyFleet()
	return h
}

// Start runs the hub again, on the same folder and port, after Kill or Stop.
func (h *Hub) Start() {
	h.T.Helper()
	for _, node := range h.Nodes {
		node.Start()
		h.Process = h.Nodes[0].Process
	}
	if h.Nodes == nil {
		h.Process = Start(h.T, h.Command(slices.Concat([]string{"serve", "--listen", h.address}, h.flags)...))
		h.Await("the hub is ready")
	}
}

// Kill is kill -9 for every node.
func (h *Hub) Kill() { h.each((*Process).Kill) }

// Stop stops every node cleanly.
func (h *Hub) Stop() { h.each((*Process).Stop) }

func (h *Hub) each(do func(*Process)) {
	for _, node := range h.Nodes {
		do(node.Process)
	}
	if h.Nodes == nil {
		do(h.Process)
	}
}

// Command is the hub program, pointed at this hub.
func (h *Hub) Command(args ...string) *exec.Cmd { return h.command("hub", args) }

// Replay is the replay program, pointed at this hub.
func (h *Hub) Replay(args ...string) *exec.Cmd { return h.command("replay", args) }

func (h *Hub) command(program string, args []string) *exec.Cmd {
	command := Command(h.T, program, args...)
	command.Env = slices.Concat(command.Env, h.env, []string{"HUB_DATA=" + h.Dir})
	return command
}

// Do runs an admin command that should succeed.
func (h *Hub) Do(args ...string) string {
	h.T.Helper()
	return Must(h.T, h.Command(args...))
}

// Apply applies the text of a fleet file.
func (h *Hub) Apply(fleet string) string {
	h.T.Helper()
	command := h.Command("apply", "-")
	command.Stdin = strings.NewReader(fleet)
	return Must(h.T, command)
}

// applyFleet is Apply(Fleet) without the cost of a process.
func (h *Hub) applyFleet() {
	h.T.Helper()
	request[admin.Changes](h, http.MethodPost, "/fleet", []byte(Fleet))
}

// Token creates a token.
func (h *Hub) Token(person string, access events.Access) string {
	h.T.Helper()
	return API[admin.Issued](h, http.MethodPost, "/tokens", admin.TokenRequest{Person: person, Access: access}).Secret
}

// Event is a line of replay events.
type Event struct {
	events.Header
	Body rawjson.Value `json:"body"`
}

// Events returns what replay events prints with the given filters.
func (h *Hub) Events(filters ...string) (all []Event) {
	h.T.Helper()
	for line := range strings.Lines(Must(h.T, h.Replay(append([]string{"events", "--format", "jsonl"}, filters...)...))) {
		all = append(all, Decode[Event](h.T, []byte(line)))
	}
	return all
}

// Decode reads JSON that should fit T.
func Decode[T any](t testing.TB, data []byte) T {
	t.Helper()
	value, err := rawjson.Decode[T](data)
	if err != nil {
		t.Fatalf("%v in %.1000s", err, data)
	}
	return value
}

// AdminToken is the one in the data folder.
func (h *Hub) AdminToken() string {
	h.T.Helper()
	token, err := os.ReadFile(filepath.Join(h.Dir, "admin.token"))
	if err != nil {
		h.T.Fatal(err)
	}
	return strings.TrimSpace(string(token))
}
