package faults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/test/rig"
)

// serverDir, in the environment, turns the test program into a site's stdio server.
const serverDir = "FAULTS_SERVER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(serverDir); dir != "" {
		witness(dir).serveStdio()
		return
	}
	m.Run()
}

// A witness is a folder in which a server notes every call that it runs, in a
// way that outlives the server.
type witness string

func (w witness) file(name string) string { return filepath.Join(string(w), name) }

// equip gives a server the tools "read", "write" and "wipe". Each notes its
// argument "mark" partway through its run and at its end, and answers with it.
func (w witness) equip(server *rig.Server) {
	for name, readOnly := range map[string]bool{"read": true, "write": false, "wipe": false} {
		server.Tool(name, readOnly, func(_ context.Context, call rig.ToolCall) string {
			mark := call.Arguments.Text("mark")
			time.Sleep(rand.N(100 * time.Millisecond))
			w.note("ran", mark)
			time.Sleep(rand.N(150 * time.Millisecond))
			w.note("ended", mark)
			return call.Site + " " + mark
		})
	}
}

func (w witness) note(what, mark string) {
	notes, err := os.OpenFile(w.file("notes"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return // the call has outlived its test
	}
	if err == nil {
		defer notes.Close()
		_, err = fmt.Fprintln(notes, what, mark)
	}
	if err != nil {
		panic(err)
	}
}

// A deed is the calls with one mark at one site.
type deed struct{ site, mark string }

// A testimony is the servers' own account of what they ran.
type testimony struct {
	runs      map[deed]int
	overtaken map[deed]deed // for a rollout's write, another that ran before it had ended
}

// hear takes the testimony of each site's witness.
func hear(t *testing.T, witnesses map[string]witness) testimony {
	all := testimony{runs: map[deed]int{}, overtaken: map[deed]deed{}}
	for site, w := range witnesses {
		w.testify(t, site, all)
	}
	return all
}

// testify adds the notes of a site's server to a testimony.
func (w witness) testify(t *testing.T, site string, to testimony) {
	notes, err := os.ReadFile(w.file("notes"))
	if err != nil {
		t.Fatal(err)
	}
	var latest string // the mark of the rollout that wrote last
	for line := range strings.Lines(string(notes)) {
		what, mark, _ := strings.Cut(strings.TrimSpace(line), " ")
		if what == "ran" {
			to.runs[deed{site, mark}]++
		}
		switch {
		case !strings.HasPrefix(mark, rolloutChore):
		case what == "ran":
			latest = mark
		case mark != latest:
			to.overtaken[deed{site, mark}] = deed{site, latest}
		}
	}
}

// servers is the part of a site.yaml that runs the stdio server.
func (w witness) servers(t *testing.T) string {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("servers: {main: {command: [%q], env: {%s: %q}}}\n", program, serverDir, w)
}

// crash has the stdio server exit without a word.
func (w witness) crash(t *testing.T) { rig.WriteFile(t, w.file("crash"), "") }

func (w witness) serveStdio() {
	go func() {
		for os.Remove(w.file("crash")) != nil {
			time.Sleep(20 * time.Millisecond)
		}
		os.Exit(1)
	}()
	server := &rig.Server{Server: mcp.NewServer(&mcp.Implementation{Name: "witness", Version: "1"}, nil)}
	w.equip(server)
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // until the connector goes
}
