package admin

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/events/sqlite"
	"sitehub/test/rig"
)

const listSites = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_sites"}}`

// post sends a request's headers, runs meanwhile if the hub asks for the body, and then sends that.
func post(h *rig.Hub, path, token, body string, meanwhile func()) string {
	h.T.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(h.URL, "http://"))
	if err != nil {
		h.T.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", path, token, len(body))
	for replies := bufio.NewReader(conn); ; {
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			h.T.Fatal(err)
		}
		if reply.StatusCode != http.StatusContinue {
			answer, _ := io.ReadAll(reply.Body)
			return fmt.Sprintf("%d %s", reply.StatusCode, answer)
		}
		meanwhile()
		fmt.Fprint(conn, body)
	}
}

func TestARequestHeldOpenDoesNotOutliveItsToken(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	for _, c := range []struct{ access, path, body string }{
		{"admin", "/api/v1/tokens", `{"person":"admin","access":"admin"}`},
		{"admin", "/api/v1/fleet", `tags: [North]`},
		{"read-only", "/mcp", listSites},
	} {
		token := issued(h, "token create admin --access "+c.access)
		rig.Contains(t, post(h, c.path, token.Secret, c.body, func() {}), "200 {")
		rig.Contains(t, post(h, c.path, token.Secret, c.body, func() { h.Do("token", "revoke", token.ID) }), "401 {", "revoked")
	}
}

func TestTheAPINamesWhatIsWrongWithABody(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	for _, c := range []struct{ path, body, answer string }{
		{"/sites", `{"label":"lab","tag":"East"}`, `400 {"error":"the request's member \"/tag\" is unknown`},
		{"/sites", `label: lab`, `400 {"error":"the request's body is not JSON`},
		{"/sites", `{"label":"lab"}` + strings.Repeat(" ", 64<<10), `413 {"error":"the request is past the limit of 64 KiB`},
		{"/fleet?dryrun=true", `sites: [{label: lab}]`, `400 {"error":"the options are prune and dryRun`},
	} {
		rig.Contains(t, post(h, "/api/v1"+c.path, h.AdminToken(), c.body, func() {}), c.answer)
	}
	play(t, h, []step{{"site list --json", 0, "[]"}})
}

func TestAHubThatCannotReadAnEventTrustsNoToken(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	if h.Nodes != nil {
		t.Skip("it writes to the SQLite store")
	}
	token := h.Token("ana", events.ReadOnly)
	store, err := sqlite.Open(filepath.Join(h.Dir, "hub.db"))
	if err != nil {
		t.Fatal(err)
	}
	log := events.NewLog(store)
	// As a node of a later release would:
	later := events.Event{Header: events.Header{Type: "TokenSuspended", Version: 1}, Body: []byte(`{}`)}
	if err := log.Append(events.Credentials, events.AnyRevision, later); err != nil {
		t.Fatal(err)
	}
	log.Close()
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}
	rig.Try(t, h.Command("tag", "add", "North")) // a node on its own reads the log when it writes
	rig.Contains(t, post(h, "/mcp", token, listSites, func() {}), "503 {", "TokenSuspended")
	play(t, h, []step{{"export", 1, "TokenSuspended"}})
}
