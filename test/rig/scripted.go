package rig

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

const relayVariable = "SITEHUB_TEST_RELAY"

// Started by a connector, the test program is a Scripted server's process: it
// passes its standard input and output to the test, and exits when either ends.
func init() {
	address := os.Getenv(relayVariable)
	if address == "" {
		return
	}
	if conn, err := net.Dial("tcp", address); err == nil {
		go func() {
			_, _ = io.Copy(conn, os.Stdin)
			os.Exit(0)
		}()
		_, _ = io.Copy(os.Stdout, conn)
	}
	os.Exit(1)
}

// Era is the MCP revision that a Scripted server speaks.
type Era string

// The eras.
const (
	Older  Era = "2025-11-25"
	Newest Era = mcpwire.Stateless
)

// Scripted is a stdio MCP server whose every byte the test chooses.
type Scripted struct {
	// Starts counts its processes, and Greetings those that were initialised or discovered.
	Starts, Greetings atomic.Int32
	// PageSize, if set, splits the tool list.
	PageSize atomic.Int32
	// Mute makes it read and ignore everything.
	Mute atomic.Bool

	era             Era
	banner, address string

	mu    sync.Mutex
	tools []scriptedTool
	lives []*life
}

type scriptedTool struct {
	name       string
	definition rawjson.Value
	run        func(*ScriptedCall) string
}

// NewScripted returns a server with no tools, whose process prints the banner first.
func NewScripted(t testing.TB, era Era, banner ...string) *Scripted {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s := &Scripted{era: era, address: listener.Addr().String()}
	for _, line := range banner {
		s.banner += line + "\n"
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s
}

// Entry is the keys of the server's entry in site.yaml, without braces.
func (s *Scripted) Entry() string {
	self, _ := os.Executable() // the connector would say if it were missing
	return fmt.Sprintf("command: [%q], env: {%s: %q}", self, relayVariable, s.address)
}

// Settings is a site.yaml that fronts the server for Operators.
func (s *Scripted) Settings() string { return "servers: {main: {" + s.Entry() + "}}\n" + MapOperators }

// Reads, Writes and Destroys are the annotations of a tool.
const (
	Reads    = `{"readOnlyHint":true}`
	Writes   = `{"destructiveHint":false}`
	Destroys = `{"destructiveHint":true}`
)

// Tool adds a tool that takes any arguments. run returns the result's JSON.
func (s *Scripted) Tool(name, annotations string, run func(*ScriptedCall) string) {
	s.Define(fmt.Sprintf(`{"name":%q,"description":"A test's tool.","inputSchema":{"type":"object"},"annotations":%s}`, name, annotations), run)
}

// Define adds a tool, or replaces the one of its name, and says that the list has changed.
func (s *Scripted) Define(definition string, run func(*ScriptedCall) string) {
	members, _ := rawjson.ParseObject([]byte(definition))
	tool := scriptedTool{members.Text("name"), rawjson.Value(definition), run}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = append(slices.DeleteFunc(slices.Clone(s.tools), func(old scriptedTool) bool { return old.name == tool.name }), tool)
	for _, l := range s.lives {
		l.send(&mcpwire.Message{Method: mcpwire.MethodToolsChanged})
	}
}

// Crash makes the server's process exit.
func (s *Scripted) Crash() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lives {
		_ = l.conn.Close()
	}
}

func (s *Scripted) serve(conn net.Conn) {
	ctx, end := context.WithCancel(context.Background())
	defer end()
	defer conn.Close()
	l := &life{conn: conn}
	l.print(s.banner)
	s.mu.Lock()
	s.lives = append(s.lives, l)
	s.mu.Unlock()
	s.Starts.Add(1)
	for lines := bufio.NewReader(conn); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if message, err := mcpwire.Parse(line); err == nil && !s.Mute.Load() {
			s.receive(ctx, l, message)
		}
	}
}

func (s *Scripted) receive(ctx context.Context, l *life, m mcpwire.Message) {
	params, _ := rawjson.ParseObject(m.Params)
	s.mu.Lock()
	tools := s.tools
	s.mu.Unlock()
	called := slices.IndexFunc(tools, func(tool scriptedTool) bool { return tool.name == params.Text("name") })
	switch {
	case m.Method == mcpwire.MethodCancelled:
		l.settle(params.Get("requestId"), nil)
	case m.Method == "":
		l.settle(m.ID, m.Result)
	case !m.IsRequest(), m.Method == mcpwire.MethodListen:
	case m.Method == mcpwire.MethodDiscover && s.era == Newest, m.Method == mcpwire.MethodInitialize && s.era == Older:
		s.Greetings.Add(1)
		l.greeted = true
		l.send(&mcpwire.Message{ID: m.ID, Result: fmt.Appendf(nil, `{"protocolVersion":%q,"supportedVersions":[%[1]q],"capabilities":{"tools":{"listChanged":true}}}`, s.era)})
	case m.Method == mcpwire.MethodListTools && l.greeted:
		l.send(&mcpwire.Message{ID: m.ID, Result: page(tools, params.Text("cursor"), int(s.PageSize.Load()))})
	case m.Method == mcpwire.MethodCallTool && l.greeted && called >= 0:
		l.call(ctx, m.ID, params, tools[called].run)
	default:
		l.send(&mcpwire.Message{ID: m.ID, Error: mcpwire.Errorf(mcpwire.CodeMethodNotFound, "no %s here", m.Method)})
	}
}

func page(tools []scriptedTool, cursor string, size int) rawjson.Value {
	var result rawjson.Object
	from, _ := strconv.Atoi(cursor)
	if tools = tools[from:]; size > 0 && len(tools) > size {
		tools, result = tools[:size], result.With("nextCursor", rawjson.String(strconv.Itoa(from+size)))
	}
	var definitions []rawjson.Value
	for _, tool := range tools {
		definitions = append(definitions, tool.definition)
	}
	return result.With("tools", rawjson.Array(definitions)).JSON()
}
