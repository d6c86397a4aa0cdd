package field

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func TestTheServersOfAnEditorsFileWorkAtASite(t *testing.T) {
	t.Parallel()
	till := httptest.NewServer(mcp.NewSSEHandler(func(r *http.Request) *mcp.Server {
		server := mcp.NewServer(&mcp.Implementation{Name: "till"}, nil)
		shop := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "the till of " + r.Header.Get("X-Shop")}}}
		tool := &mcp.Tool{Name: "get_instance_info", InputSchema: rawjson.Value(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return shop, nil })
		return server
	}, nil))
	t.Cleanup(till.Close)
	hub := rig.NewHub(t)
	site := &rig.Site{Hub: hub, Label: "lab", Dir: filepath.Join(t.TempDir(), "lab")}
	invitation := rig.API[admin.Issued](hub, http.MethodPost, "/invitations", admin.InvitationRequest{Tag: "East"}).Secret
	file := filepath.Join(t.TempDir(), "mcp.json")
	join := []string{"join", "--hub", hub.URL, "--invite", invitation, "--label", "lab", "--role", "Operators=operator", "--servers", file}
	const servers = `{"servers": { // as an editor saves it
		"alarms": {"command": "site", "args": ["sample", "--seed", "${env:PATH}"]},
		"till": {"type": "sse", "url": %q, "headers": {"X-Shop": %q},},
	}}`

	rig.WriteFile(t, file, fmt.Sprintf(servers, till.URL, "${input:shop}"))
	rig.Contains(t, rig.Try(t, site.Command(join...)).Stderr, "mcp.json: line 3: ${input:shop}")
	if _, err := os.Stat(site.Dir); err == nil {
		t.Error("a join that failed made the site's folder")
	}

	rig.WriteFile(t, file, fmt.Sprintf(servers, till.URL, "${SITEHUB_TEST_UNSET:-east}"))
	rig.Must(t, site.Command(join...))
	site.Start()
	ana := hub.Assistant("ana")
	answers(t, ana.Call("get_instance_info", atLab), "the till of east")
	if result := ana.Call("get_zone_status", atLab); result.IsError {
		t.Error(result.Text())
	}
}

func TestAVariableThatIsNotExpandedFailsACheckAndOnlyWarnsAConnector(t *testing.T) {
	t.Parallel()
	site, ana := lab(t, rig.MapOperators+"servers:\n  main: {command: [site, sample], env: {A: '${input:a}', B: '${env:SITEHUB_TEST_UNSET}'}}\n")
	problems := []string{"line 3: ${input:a}", "line 3: the environment has no ${env:SITEHUB_TEST_UNSET}"}
	rig.Contains(t, site.Log(), problems...)
	if result := ana.Call("get_zone_status", atLab); result.IsError {
		t.Error(result.Text())
	}
	check := rig.Try(t, site.Command("check"))
	rig.Contains(t, check.Stdout, append(problems, "FAIL settings")...)
	if check.Status != 1 {
		t.Errorf("site check exited with %d", check.Status)
	}
}

func TestTheHubsRefusalOfAnUnannotatedToolMentionsToolsReadOnly(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("query", `{}`, rig.Says("rows"))
	server.Tool("wipe", `{"readOnlyHint":false}`, rig.Says("gone"))
	site, ana := lab(t, server.Settings())
	reader := site.Hub.Connect(site.Hub.Token("ana", events.ReadOnly), false)

	refused(t, reader.Call("query", atLab), events.PermissionDenied, "tools.readOnly")
	refused(t, ana.Call("query", `{"tag":"East"}`), events.ValidationFailed, "tools.readOnly")
	refused(t, ana.Call("start_job", `{"tool":"query","tag":"East"}`), events.ValidationFailed, "tools.readOnly")
	if text := reader.Call("wipe", atLab).Text(); strings.Contains(text, "tools.readOnly") {
		t.Errorf("a tool that says it writes: %s", text)
	}
}
