package field

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func fetch(t *testing.T, client *http.Client, request *http.Request) string {
	t.Helper()
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v: %.500s", request.URL, response.Status, err, body)
	}
	return string(body)
}

func proxyTo(hub *rig.Hub) *httputil.ReverseProxy {
	address, _ := url.Parse(hub.URL)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport = rig.ProxyTransport{Next: http.DefaultTransport}
	return proxy
}

func TestClientThatOnlyPostsCanConfirm(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("wipe", rig.Destroys, rig.Says("wiped"))
	hub := rig.NewHub(t)
	hub.NewSite("lab", server.Settings())
	var streams atomic.Int32
	watcher := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			streams.Add(1)
		}
		proxyTo(hub).ServeHTTP(w, r)
	}))
	t.Cleanup(watcher.Close)
	watched := *hub
	watched.URL = watcher.URL

	ana := watched.Connect(hub.Token("ana", events.ReadWrite), true)
	ana.Ask = replies(yes)
	if answers(t, ana.Call("wipe", atLab), "wiped"); streams.Load() > 0 {
		t.Error("the client opened a GET stream, so this proves nothing")
	}
}

func TestTwoPeopleConfirmingAtOnceSeeOnlyTheirOwnQuestion(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("wipe", rig.Destroys, func(c *rig.ScriptedCall) string { return rig.Text("wiped " + c.Arguments.Text("disk")) })
	server.Tool("label", rig.Writes, func(c *rig.ScriptedCall) string {
		reply := c.Ask(fmt.Sprintf(`{"message":"Label for %s?","requestedSchema":{"type":"object","properties":{}}}`, c.Arguments.Text("disk")))
		return rig.Text(c.Arguments.Text("disk") + " " + reply.Text("action"))
	})
	hub := rig.NewHub(t)
	hub.Apply("people: [{name: cyd, role: Operators}]")
	hub.NewSite("lab", server.Settings()+"tools: {asks: [label]}\n")
	ana, cyd := hub.Assistant("ana"), hub.Connect(hub.Token("cyd", events.ReadWrite), true)

	var bothAsked sync.WaitGroup
	person := func(own, other, reply string) func(context.Context, rawjson.Value) (rawjson.Value, error) {
		return func(_ context.Context, form rawjson.Value) (rawjson.Value, error) {
			if !strings.Contains(string(form), own) || strings.Contains(string(form), other) {
				t.Errorf("the owner of %s was asked %s", own, form)
			}
			if strings.Contains(string(form), "wipe") { // an older server's own questions take turns
				bothAsked.Done()
				bothAsked.Wait()
			}
			return rawjson.Value(reply), nil
		}
	}
	bothAsked.Add(2)
	ana.Ask, cyd.Ask = person("disk-of-ana", "disk-of-cyd", yes), person("disk-of-cyd", "disk-of-ana", no)
	const anas, cyds = `{"site":"lab","disk":"disk-of-ana"}`, `{"site":"lab","disk":"disk-of-cyd"}`

	agreed, declined := begin(t, ana, "wipe", anas), begin(t, cyd, "wipe", cyds)
	answers(t, agreed(), "wiped disk-of-ana")
	refused(t, declined(), events.ConfirmationDeclined)
	for range 10 {
		agreed, declined = begin(t, ana, "label", anas), begin(t, cyd, "label", cyds)
		answers(t, agreed(), "disk-of-ana accept")
		answers(t, declined(), "disk-of-cyd decline")
	}
}

func TestOlderClientThatIgnores404WorksAfterAHubRestart(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("status", rig.Reads, rig.Says("ok"))
	hub := rig.NewHub(t)
	site, token := hub.NewSite("lab", server.Settings()), hub.Token("ana", events.ReadOnly)
	post := func(session, message string) *http.Request {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, hub.URL+"/mcp", strings.NewReader(message))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Mcp-Session-Id": {session}}
		request.Close = true
		return request
	}
	greeting, err := http.DefaultClient.Do(post("", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{}}}`))
	if err != nil {
		t.Fatal(err)
	}
	defer greeting.Body.Close()
	session := greeting.Header.Get("Mcp-Session-Id")
	if session == "" {
		t.Fatal("the hub gave no session id")
	}

	hub.Kill()
	hub.Start()
	site.AwaitConnected()
	call := post(session, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"status","arguments":`+atLab+`}}`)
	rig.Contains(t, fetch(t, http.DefaultClient, call), rig.Text("ok"))
}
