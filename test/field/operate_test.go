package field

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func withEnv(command *exec.Cmd, variables ...string) *exec.Cmd {
	command.Env = append(command.Env, variables...)
	return command
}

func TestSeveralServersShareASiteAndFailAlone(t *testing.T) {
	t.Parallel()
	doors, lights, web := rig.NewScripted(t, rig.Older), rig.NewScripted(t, rig.Newest), rig.NewServer(t)
	doors.Tool("status", rig.Reads, rig.Says("doors"))
	doors.Define(`{"name":"odd","inputSchema":{"oneOf":[]}}`, nil)
	lights.Tool("status", rig.Reads, func(c *rig.ScriptedCall) string { return rig.Text("lights " + c.Params.Text("name")) })
	web.Tool("status", true, func(context.Context, rig.ToolCall) string { return "web" })
	web.Tool("visits", true, func(_ context.Context, c rig.ToolCall) string { return "visits at " + c.Site })
	site, ana := lab(t, fmt.Sprintf(`servers:
  absent: {command: [/no/such/program]}
  doors: {%s}
  lights: {%s, prefix: lights_}
  web: {url: %q}
`, doors.Entry(), lights.Entry(), web.URL)+rig.MapOperators)
	rig.Eventually(t, "all three have listed", func() bool { return len(site.View().Report.Withheld) == 2 && serverHealth(site, "lights").Healthy })

	answers(t, ana.Call("status", atLab), "doors")
	answers(t, ana.Call("lights_status", atLab), "lights status")
	answers(t, ana.Call("visits", atLab), "visits at lab")
	rig.Contains(t, fmt.Sprint(site.View().Report.Withheld), "give server 'web' a prefix", "oneOf")
	rig.Contains(t, serverHealth(site, "absent").Problem, "cannot be started", "/no/such/program")
	doors.Mute.Store(true)
	doors.Crash()
	answers(t, ana.Call("lights_status", atLab), "lights status")
	if listed(t, ana.Session)["status"] == nil {
		t.Error("the tool of a server that is down left the list")
	}
}

// running reports whether a process exists and is no zombie.
func running(pid int) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}

func TestServerProcessesLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	// A wrapper that outlives its server, with a child of its own. Both ignore SIGTERM, and end by themselves in time.
	const wrapper = `trap "" TERM; sleep 100 & echo $$ $! > pids; "$0" sample; sleep 100`
	settings := fmt.Sprintf("servers: {main: {dir: ., command: [sh, -c, %q, %q]}}\n", wrapper, rig.Command(t, "site").Path)
	site := hub.Join("lab", settings+rig.MapOperators)
	for name, end := range map[string]func(wrapper int){
		"the connector stops":     func(int) { site.Stop() },
		"the connector is killed": func(int) { site.Kill() },
		"the server is killed": func(wrapper int) {
			if process, err := os.FindProcess(wrapper); err == nil {
				_ = process.Kill()
			}
		},
	} {
		site.Start()
		var wrapper, child int
		text, _ := os.ReadFile(filepath.Join(site.Dir, "pids"))
		if _, err := fmt.Sscan(string(text), &wrapper, &child); err != nil || !running(wrapper) || !running(child) {
			t.Fatalf("%q are not running: %v", text, err)
		}
		end(wrapper)
		rig.Eventually(t, "nothing is left after "+name, func() bool { return !running(wrapper) && !running(child) })
		site.Kill()
	}
}

func TestServerThatKeepsCrashingIsRestartedWithBackoff(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	began := time.Now()
	site := hub.NewSite("lab", `servers: {main: {command: [sh, -c, 'echo "no database, invite=$SITE_DIR, mode=$MODE $${MODE}" >&2; exit 3'], env: {MODE: '${GORACE}'}}}`+"\n"+rig.MapOperators)
	// The first start is repeated at once without discovery, so six starts have four pauses between them.
	rig.Eventually(t, "it has been started six times", func() bool { return strings.Count(site.Log(), "no database") >= 6 })
	if elapsed := time.Since(began); elapsed < 2*time.Second {
		t.Errorf("six starts took only %v", elapsed)
	}
	rig.Contains(t, site.Log(), "invite=, mode=atexit_sleep_ms=0 atexit_sleep_ms=0")
	rig.Contains(t, serverHealth(site, "main").Problem, "exit status 3")
}

// serveHTTP runs a new MCP server, which knows no earlier session, until stop is called.
func serveHTTP(t *testing.T, address string, options *mcp.StreamableHTTPOptions, runs *atomic.Int32) (stop func()) {
	server := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	tool := &mcp.Tool{Name: "count", InputSchema: map[string]string{"type": "object"}, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}}
	server.AddTool(tool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if options.EventStore != nil { // it has the client come back for the answer
			request.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: 10 * time.Millisecond})
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(runs.Add(1), " ", request.Extra.Header.Get("X-Key"))}}}, nil
	})
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	web := &http.Server{Handler: mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)}
	go func() { _ = web.Serve(listener) }()
	stop = func() { _ = web.Close() }
	t.Cleanup(stop)
	return stop
}

func TestHTTPServerThatRestarts(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	ana := hub.Assistant("ana")
	for label, options := range map[string]*mcp.StreamableHTTPOptions{
		"sessions": {}, "json": {JSONResponse: true}, "resumable": {EventStore: mcp.NewMemoryEventStore(nil)}, "stateless": {Stateless: true},
	} {
		var runs atomic.Int32
		address, arguments := rig.FreeAddress(t), `{"site":"`+label+`"}`
		stop := serveHTTP(t, address, options, &runs)
		site := hub.NewSite(label, "servers: {main: {url: 'http://"+address+"/mcp?key=sesame', headers: {X-Key: k}}}\n"+rig.MapOperators)
		answers(t, ana.Call("count", arguments), "1 k")

		stop()
		stop = serveHTTP(t, address, options, &runs)
		answers(t, ana.Call("count", arguments), "2 k")

		stop()
		rig.Eventually(t, "a call finds it down", func() bool { return !ana.Call("count", arguments).MayHaveRun })
		rig.Eventually(t, "the hub knows", func() bool { return !serverHealth(site, "main").Healthy })
		down := ana.Call("count", arguments)
		if refused(t, down, events.InternalError, "it is down"); down.MayHaveRun || strings.Contains(down.Text()+site.Log(), "sesame") {
			t.Errorf("%s: %s", label, down.Raw)
		}
		serveHTTP(t, address, options, &runs)
		answers(t, ana.Call("count", arguments), "3 k")
	}
}

func TestSitesOwnLimitsRefuseQuicklyAndNameTheSetting(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	wait := newGate(server, "wait", rig.Reads)
	site, ana := lab(t, server.Settings()+"limits: {callsInFlight: 2}")
	first, second := begin(t, ana, "wait", atLab), begin(t, ana, "wait", atLab)
	receive(t, wait.entered, "a call")
	receive(t, wait.entered, "another call")
	refused(t, ana.Call("wait", atLab), events.OperationRefused, "2 calls in flight", "limits.callsInFlight")
	close(wait.open)
	answers(t, first(), "through")
	answers(t, second(), "through")

	edit(t, site, server.Settings()+"limits: {callsPerMinute: 1}")
	answers(t, ana.Call("wait", atLab), "through")
	refused(t, ana.Call("wait", atLab), events.OperationRefused, "limits.callsPerMinute")
	edit(t, site, server.Settings())
	answers(t, ana.Call("wait", atLab), "through")
}

func TestShutdownDrainsCalls(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	write := newGate(server, "write", rig.Writes)
	server.Tool("wipe", rig.Destroys, rig.Says("wiped"))
	site, ana := lab(t, server.Settings())
	asked, answer := make(chan struct{}), make(chan struct{})
	ana.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
		close(asked)
		<-answer
		return rawjson.Value(yes), nil
	}
	running, atQuestion := begin(t, ana, "write", atLab), begin(t, ana, "wipe", atLab)
	receive(t, write.entered, "the write")
	receive(t, asked, "the question")

	site.Signal(syscall.SIGTERM)
	site.Await("stopping")
	refused(t, ana.Call("write", atLab), events.OperationRefused, "its connector is stopping")
	close(write.open)
	answers(t, running(), "through")
	rig.Eventually(t, "the connector exits", site.Exited)
	site.Stop() // which checks how it exited
	close(answer)
	refused(t, atQuestion(), events.ConfirmationCancelled)
	rig.Eventually(t, "the hub knows why", func() bool { return strings.Contains(site.View().LastClose, "the connector is stopping") })
}

func TestSecondConnectorInOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	site, ana := lab(t, rig.SampleServer+rig.MapOperators)
	second := rig.Try(t, site.Command("run"))
	if rig.Contains(t, second.Stderr, "another connector is already running"); second.Status != 1 || ana.Call("get_zone_status", atLab).IsError {
		t.Errorf("it exits with %d, or has disturbed the first", second.Status)
	}
}
