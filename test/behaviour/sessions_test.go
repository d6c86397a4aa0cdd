package behaviour

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func TestConnecting(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "east-lab")+entries("West", "west-lab"))
	site := w.start("east-lab", w.scripted())
	with := func(token string) http.Header { return http.Header{"Authorization": {token}} }
	initialize := func(w *world, version string) reply {
		return w.post("ana", nil, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"`+version+`","capabilities":{}}}`)
	}

	w.rule("a missing or wrong token gets 401 and the cause", func(t *testing.T, w *world) {
		revoked := rig.API[admin.Issued](w.Hub, http.MethodPost, "/tokens", admin.TokenRequest{Person: "ana"})
		rig.API[admin.Changes](w.Hub, http.MethodDelete, "/tokens/"+revoked.ID, struct{}{})
		for header, cause := range map[string]string{
			"": "send a token", "Bearer sht_mistyped": "did not issue", "Bearer " + revoked.Secret: "revoked", "Bearer " + w.AdminToken(): "opens only the API",
		} {
			answer := w.post("ana", with(header), listTools)
			answer.is(t, http.StatusUnauthorized, cause)
			rig.Contains(t, answer.header.Get("WWW-Authenticate"), "Bearer")
		}
	})
	w.rule("a token stops working when it expires", func(t *testing.T, w *world) {
		brief := with("Bearer " + w.Do("token", "create", "ana", "--expires", "1s"))
		rig.Eventually(t, "the token is refused", func() bool { return w.post("ana", brief, listTools).status != http.StatusOK })
		w.post("ana", brief, listTools).is(t, http.StatusUnauthorized, "expired")
	})
	w.rule("an older assistant gets the revision that it asks for, or the newest with sessions", func(t *testing.T, w *world) {
		for asked, given := range map[string]string{"2025-11-25": "2025-11-25", "2025-06-18": "2025-06-18", "2025-03-26": "2025-03-26", "2020-01-01": "2025-11-25"} {
			equal(t, asked, object(t, initialize(w, asked).message(t).Result).Text("protocolVersion"), given)
		}
	})
	w.rule("a session id is good only for its person", func(t *testing.T, w *world) {
		session := http.Header{mcpwire.HeaderSession: initialize(w, "2025-11-25").header.Values(mcpwire.HeaderSession)}
		w.post("ana", session, listTools).is(t, http.StatusOK, "list_sites")
		w.post("bob", session, listTools).is(t, http.StatusNotFound, "initialize again")
	})
	for era, version := range eras {
		w.rule(era+" assistant is told when its tool list changes", func(t *testing.T, w *world) {
			name := "watcher-" + version
			w.Apply(fmt.Sprintf("{roles: [{name: %[1]s}], people: [{name: %[1]s, role: %[1]s}]}", name))
			notices := make(chan struct{}, 100)
			assistant := w.official(name, version, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { notices <- struct{}{} }})
			toldUntil := func(what string, listed bool) {
				t.Helper()
				for {
					select {
					case <-notices:
					case <-time.After(rig.Patience):
						t.Fatalf("no notice came after %s", what)
					}
					list, err := assistant.ListTools(t.Context(), nil)
					if err != nil {
						t.Fatal(err)
					}
					if slices.ContainsFunc(list.Tools, func(tool *mcp.Tool) bool { return tool.Name == "erase" }) == listed {
						return
					}
				}
			}
			w.Do("grant", name, "East")
			toldUntil("a grant", true)
			site.Edit(w.scripted() + "tools: {localOnly: [erase]}")
			toldUntil("a site withdrew a tool", false)
			site.Edit(w.scripted())
			toldUntil("it offered the tool again", true)
			w.revoke(name, "East")
			toldUntil("a revoke", false)
		})
	}
}

func TestARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "settings: {maxPageSize: 1}\nsites:\n"+entries("East", "east-lab", "west-lab"))
	site := w.start("east-lab", w.scripted())
	older, ana := w.Connect(w.token("ana", events.ReadWrite), true), w.as("ana")
	session := w.post("ana", nil, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`).header.Values(mcpwire.HeaderSession)
	cursor, listed, a := listSites(ana, `{}`).NextCursor, tools(t, ana), w.server.ok()
	sayYes := w.ask("ana", "erase", a.at("east-lab"))

	w.Kill()
	w.Start()

	w.rule("a session id still works", func(t *testing.T, w *world) {
		http.DefaultClient.CloseIdleConnections()
		w.post("ana", http.Header{mcpwire.HeaderSession: session}, listTools).is(t, http.StatusOK, "erase")
	})
	w.rule("the tool list, the settings and a cursor are as they were", func(t *testing.T, w *world) {
		equal(t, "tools", tools(t, w.as("ana")), listed)
		equal(t, "next page", listSites(w.as("ana"), `{"cursor":"`+cursor+`"}`).labels(), []string{"west-lab"})
	})
	site.AwaitConnected()
	w.rule("a question that was open is over, and changed nothing", func(t *testing.T, w *world) {
		answer := w.postCall("ana", "erase", a.at("east-lab"), sayYes)
		rig.Contains(t, fmt.Sprint(answer.Error), "no longer open")
		neverRan(t, a)
	})
	w.rule("an older assistant can still be asked, in the session that it had", func(t *testing.T, _ *world) {
		older.Ask = sayingYes
		succeeded(t, begin(t, older, "erase", `{"site":"east-lab"}`)())
	})
}
