package signin

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/test/rig"
)

// A changingBearer sends the access token of whichever tokens it has been given last.
type changingBearer struct{ atomic.Pointer[tokens] }

func (b *changingBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.Load().Access)
	return http.DefaultTransport.RoundTrip(r)
}

func TestAnAssistantThatRefreshesAtAQuestionCanStillAnswer(t *testing.T) {
	t.Parallel()
	hub, server := rig.NewHub(t), rig.NewScripted(t, rig.Newest)
	server.Tool("erase", rig.Destroys, rig.Says("erased"))
	hub.NewSite("east-lab", server.Settings())
	assistant := newApp(hub)
	var bearer changingBearer
	bearer.Store(new(assistant.connect(hub.SignedIn("ana"), events.ReadWrite)))

	refreshAndAccept := func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		bearer.Store(new(assistant.refresh(*bearer.Load()).tokens()))
		return new(rig.Decode[mcp.ElicitResult](t, []byte(`{"action":"accept","content":{"confirm":true}}`))), nil
	}
	for _, era := range []rig.Era{rig.Older, rig.Newest} {
		before := bearer.Load().Access
		client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: refreshAndAccept})
		transport := &mcp.StreamableClientTransport{Endpoint: hub.URL + "/mcp", HTTPClient: &http.Client{Transport: &bearer}}
		session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: string(era)})
		if err != nil {
			t.Fatal(err)
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "erase", Arguments: map[string]string{"site": "east-lab"}})
		if err != nil || result.IsError || bearer.Load().Access == before {
			t.Errorf("%s: got %+v, %v", era, result, err)
		}
		_ = session.Close()
	}
}
