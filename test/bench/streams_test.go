package bench

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

// BenchmarkIdleStreams measures what a change that alters nobody's tools costs a hub
// with 1,000 idle listeners, half of each era, and what it does to calls meanwhile.
func BenchmarkIdleStreams(b *testing.B) {
	const streams, tools = 1000, 950
	// afterwards is long enough for every stream to have woken and looked.
	const afterwards = time.Second
	hub, server := newHub(b), rig.NewScripted(b, rig.Newest)
	description := strings.Repeat("It reads something. ", 50)
	for i := range tools {
		server.Define(fmt.Sprintf(`{"name":"read_%d","description":%q,"inputSchema":{"type":"object"},"annotations":%s}`,
			i, description, rig.Reads), rig.Says("ok"))
	}
	site := hub.NewSite("lab", server.Settings())
	assistant := hub.Assistant("ana")
	listen(b, hub, streams)

	cost := func(change ...string) func() figures {
		return func() figures {
			before := usageOf(b, hub.PID())
			hub.Do(change...)
			time.Sleep(afterwards)
			return figures{"cpu-ms": 1000 * (usageOf(b, hub.PID()).cpu - before.cpu)}
		}
	}
	slowestCall := func(change ...string) func() figures {
		return func() figures {
			hub.Do(change...)
			var slowest time.Duration
			for began := time.Now(); time.Since(began) < afterwards; {
				slowest = max(slowest, timed(func() { call(b, assistant, "read_0", site.Label) }))
			}
			return figures{"slowest-call-ms": 1000 * slowest.Seconds()}
		}
	}
	medians := interleave(b, cost("token", "create", "bob"), slowestCall("token", "create", "bob"), slowestCall("tag", "list"))
	report(b, "token-create", medians[0])
	report(b, "calls/after-token-create", medians[1])
	report(b, "calls/after-no-change", medians[2])
}

// listen opens streams for ana that stay open until the benchmark ends.
func listen(b *testing.B, hub *rig.Hub, streams int) {
	token := hub.Token("ana", events.ReadWrite)
	open := func(method string, header http.Header, body string) http.Header {
		request, err := http.NewRequestWithContext(b.Context(), method, hub.URL+"/mcp", strings.NewReader(body))
		if err != nil {
			b.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
		maps.Copy(request.Header, header)
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s /mcp: %v, %v", method, response, err)
		}
		b.Cleanup(func() { _ = response.Body.Close() })
		return response.Header
	}
	session := open(http.MethodPost, nil, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`).Values(mcpwire.HeaderSession)
	subscription := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"notifications":{"toolsListChanged":true},"_meta":{%q:%q,%q:{}}}}`,
		mcpwire.MethodListen, mcpwire.MetaVersion, mcpwire.Stateless, mcpwire.MetaCapabilities)
	for range streams / 2 {
		open(http.MethodGet, http.Header{mcpwire.HeaderSession: session}, "")
		open(http.MethodPost, http.Header{mcpwire.HeaderVersion: {mcpwire.Stateless}, mcpwire.HeaderMethod: {mcpwire.MethodListen}}, subscription)
	}
}
