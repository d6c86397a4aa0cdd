package faults

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

// The hub takes half a minute to forgive the sites and to drop the clients, so they share the wait.
func TestFlappingSitesAndClientsThatNeverReadHarmNobodyElse(t *testing.T) {
	t.Parallel()
	const answerMiB, clients = 10, 2
	answer := strings.Repeat("x", answerMiB*mebibyte)
	s := newStage(t, 12, rig.SwarmTool{Name: "export", Whole: true, Run: func(context.Context, rig.ToolCall) string { return answer }})
	flapping, steady := s.sites[:4], s.sites[4:]
	steadyAnswer := func() {
		for _, site := range steady {
			s.mustAnswer(site)
		}
	}
	for _, site := range flapping {
		site.Set(rig.Flapping)
	}
	var stuck []net.Conn
	for _, site := range steady[:clients] {
		stuck = append(stuck, s.send("export", site, ""))
	}

	rig.Eventually(t, "the flapping sites are turned away", func() bool {
		steadyAnswer()
		return all(flapping, func(site *rig.SwarmSite) bool { return site.Refusals() >= 30 })
	})
	for _, site := range flapping {
		site.Set(rig.Healthy)
		id := rig.API[admin.SiteDetail](s.Hub, http.MethodGet, "/sites/"+site.Label, struct{}{}).SiteIdentifier
		// An opening, a report and a close for 20 tunnels, and then one more every 30 seconds.
		if logged := len(s.Events("--stream", "site-"+id)); logged < 3 || logged > 3*24 {
			t.Errorf("%s has %d events", site.Label, logged)
		}
	}

	const writing = "endpoint.(*response).write"
	rig.Eventually(t, "the clients have their answers waiting", func() bool { return s.goroutinesIn(writing) > 0 })
	steadyAnswer()
	if !s.heapIsWithin(4 * answerMiB * clients) {
		t.Errorf("%d unread answers take %.0f MiB of the hub's heap", clients, s.LiveHeap()/mebibyte)
	}
	rig.Eventually(t, "the hub drops the clients", func() bool { return s.goroutinesIn("endpoint.(*Endpoint).post") == 0 })
	for _, conn := range stuck {
		if got, _ := io.Copy(io.Discard, conn); got >= int64(len(answer)) {
			t.Errorf("a client that never read was still given %d bytes", got)
		}
	}
	s.mustRecover()
}

func all(sites []*rig.SwarmSite, holds func(*rig.SwarmSite) bool) bool {
	for _, site := range sites {
		if !holds(site) {
			return false
		}
	}
	return true
}

// send makes a call on a connection of its own, and does not read the answer.
func (s *stage) send(tool string, site *rig.SwarmSite, text string) net.Conn {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments(site, text))
	request, _ := http.NewRequest(http.MethodPost, s.URL+"/mcp", strings.NewReader(body)) // the URL is sound
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	conn, err := net.Dial("tcp", request.Host)
	if err == nil {
		s.T.Cleanup(func() { _ = conn.Close() })
		err = request.Write(conn)
	}
	if err != nil {
		s.T.Fatal(err)
	}
	return conn
}
