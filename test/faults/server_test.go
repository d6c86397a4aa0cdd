package faults

import (
	"context"
	"fmt"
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

// equip gives a server the tools "read" and "write". Each notes its argument
// "mark" partway through its run, and answers with it.
func (w witness) equip(server *rig.Server) {
	for name, readOnly := range map[string]bool{"read": true, "write": false} {
		server.Tool(name, readOnly, func(_ context.Context, call rig.ToolCall) string {
			time.Sleep(rand.N(40 * time.Millisecond))
			runs, err := os.OpenFile(w.file("runs"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
			if err == nil {
				defer runs.Close()
				_, err = fmt.Fprintln(runs, call.Arguments.Text("mark"))
			}
			if err != nil {
				panic(err)
			}
			time.Sleep(rand.N(40 * time.Millisecond))
			return call.Site + " " + call.Arguments.Text("mark")
		})
	}
}

// runs counts how often each mark was run.
func (w witness) runs(t *testing.T) map[string]int {
	text, err := os.ReadFile(w.file("runs"))
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for mark := range strings.FieldsSeq(string(text)) {
		counts[mark]++
	}
	return counts
}

// settings is a site.yaml that runs the stdio server.
func (w witness) settings(t *testing.T) string {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("servers: {main: {command: [%q], env: {%s: %q}}}\n", program, serverDir, w) + rig.MapOperators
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
