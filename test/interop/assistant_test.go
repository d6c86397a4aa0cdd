// Package interop runs the official MCP clients, servers and conformance suite against the built programs.
package interop

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

//go:embed assistant.mjs
var assistantScript string

// protocols gives the revision that each npm package should agree on with the hub.
var protocols = map[string]string{"sdk": "2025-11-25", "client": mcpwire.Stateless}

// A target is a hub's URL and a token, or a server's command.
type target struct {
	Library string            `json:"library"`
	URL     string            `json:"url,omitzero"`
	Token   string            `json:"token,omitzero"`
	Command []string          `json:"command,omitzero"`
	Env     map[string]string `json:"env,omitzero"`
}

// An assistant is a running TypeScript client.
type assistant struct {
	t       *testing.T
	input   io.Writer
	output  *bufio.Reader
	library string
	// reply is what the person answers to a server's form. To the connector's they say yes.
	reply string
}

func startAssistant(t *testing.T, to target) *assistant {
	t.Helper()
	command := rig.NodeScript(t, assistantScript, string(rawjson.Encode(to)))
	var log strings.Builder
	command.Stderr, command.WaitDelay = &log, time.Second
	input, err1 := command.StdinPipe()
	output, err2 := command.StdoutPipe()
	if err := errors.Join(err1, err2, command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		defer time.AfterFunc(10*time.Second, func() { _ = command.Process.Signal(os.Kill) }).Stop()
		if _ = command.Wait(); t.Failed() {
			t.Logf("the %s client:\n%s", to.Library, &log)
		}
	})
	return &assistant{t: t, input: input, output: bufio.NewReader(output), library: to.Library, reply: "null"}
}

// An outcome is what a client made of one request.
type outcome struct {
	Protocol  string        `json:"protocol"`
	Result    rawjson.Value `json:"result"`
	Error     string        `json:"error"`
	Progress  []float64     `json:"progress"`
	Questions []struct {
		Message string        `json:"message"`
		Schema  rawjson.Value `json:"requestedSchema"`
	} `json:"questions"`

	tool rig.Result
}

func (a *assistant) do(request string) outcome {
	a.t.Helper()
	fmt.Fprintln(a.input, request)
	line, err := a.output.ReadBytes('\n')
	if err != nil {
		a.t.Fatalf("the %s client ended at %s", a.library, request)
	}
	seen := rig.Decode[outcome](a.t, line)
	if seen.Error != "" {
		a.t.Fatalf("the %s client, at %s: %s", a.library, request, seen.Error)
	}
	return seen
}

func (a *assistant) call(tool, arguments string) outcome {
	a.t.Helper()
	seen := a.do(fmt.Sprintf(`{"name":%q,"arguments":%s,"reply":%s}`, tool, arguments, a.reply))
	seen.tool.ToolResult = rig.Decode[mcpwire.ToolResult](a.t, seen.Result)
	return seen
}

func (a *assistant) toolNames() (names []string) {
	a.t.Helper()
	list := rig.Decode[struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}](a.t, a.do(`{}`).Result)
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// npmProgram is the command of one of the packages' programs.
func npmProgram(t *testing.T, name string, args ...string) []string {
	return append([]string{"node", filepath.Join(rig.NodePackages(t), "node_modules", "@modelcontextprotocol", name, "dist", "index.js")}, args...)
}

// awaitServer is for a busy machine, where Node can start after the site's first report.
func awaitServer(t *testing.T, site *rig.Site) {
	rig.Eventually(t, site.Label+"'s server is up", func() bool { return site.View().Report.Servers[0].Healthy })
}

func settingsFor(server target) string {
	return fmt.Sprintf("servers: {main: {command: %s, env: %s}}\n%s", rawjson.Encode(server.Command), rawjson.Encode(server.Env), rig.MapOperators)
}
