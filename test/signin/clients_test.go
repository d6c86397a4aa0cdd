package signin

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"sitehub/events"
	"sitehub/test/rig"
)

//go:embed client.mjs
var typeScriptClient string

func TestOfficialClients(t *testing.T) {
	t.Parallel()
	// The grace is for a slow machine, where parallel refreshes drift apart.
	shared, server := rig.NewHub(t, "--access-token-life", "5s", "--refresh-grace", "1m"), rig.NewServer(t)
	server.Tool("get_level", true, func(_ context.Context, call rig.ToolCall) string { return "level 3 at " + call.Site })
	shared.NewSite("east-lab", server.Settings())
	ana := shared.SignedIn("ana")

	for _, sdk := range []string{"client", "sdk"} {
		t.Run("TypeScript "+sdk, func(t *testing.T) {
			t.Parallel()
			hub := in(t, shared)
			next := converse(t, sdk, hub.URL+"/mcp")
			consent, _ := next("")
			token, answer := next(allow(t, ana, consent, events.ReadOnly).String())
			rig.Contains(t, answer, level)

			awaitExpiry(hub, token)
			refreshed, answer := next("4") // calls at once, each of which refreshes
			if refreshed == token || answer != level {
				t.Fatalf("after the token expired the client %s", answer)
			}

			disconnect(hub, sdk)
			if _, answer := next("1"); answer != "asks for consent again" {
				t.Errorf("after a revoke the client: %s", answer)
			}
		})
	}

	t.Run("Go", func(t *testing.T) {
		t.Parallel()
		hub, consents := in(t, shared), 0
		handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
			DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
				Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Go", RedirectURIs: []string{"http://localhost:3142"}},
			},
			AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
				if consents++; consents > 1 {
					return nil, errors.New("invalid_grant: the person does not consent again")
				}
				back := allow(t, ana, args.URL, events.ReadOnly).Query()
				return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		transport := &mcp.StreamableClientTransport{Endpoint: hub.URL + "/mcp", OAuthHandler: handler}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "Go", Version: "1"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		call := func() string {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_level", Arguments: map[string]string{"site": "east-lab"}})
			if err != nil {
				return err.Error()
			}
			return result.Content[0].(*mcp.TextContent).Text
		}
		rig.Contains(t, call(), level)

		source, _ := handler.TokenSource(t.Context())
		token, err := source.Token()
		if err != nil {
			t.Fatal(err)
		}
		awaitExpiry(hub, token.AccessToken)
		rig.Contains(t, call(), level)

		disconnect(hub, "Go")
		rig.Contains(t, call(), "invalid_grant")
	})
}

const level = "level 3 at east-lab"

func awaitExpiry(hub *rig.Hub, token string) {
	hub.T.Helper()
	rig.Eventually(hub.T, "the access token expires", func() bool { return ping(hub, token).StatusCode == http.StatusUnauthorized })
}

// disconnect ends an assistant's one connection, which must have been refreshed.
func disconnect(hub *rig.Hub, assistant string) {
	hub.T.Helper()
	found := connections(hub, assistant)
	if len(found) != 1 || found[0].Person != "ana" || !found[0].Refreshed.After(found[0].Connected) {
		hub.T.Fatalf("the connections of %s are %+v", assistant, found)
	}
	hub.Do("assistants", "disconnect", found[0].ID)
}

// converse starts client.mjs. next sends it a line, if there is one, and returns its next line cut at the first space.
func converse(t *testing.T, args ...string) (next func(line string) (string, string)) {
	command, failure := rig.NodeScript(t, typeScriptClient, args...), new(bytes.Buffer)
	command.Stderr = failure
	input, err1 := command.StdinPipe()
	output, err2 := command.StdoutPipe()
	if err := errors.Join(err1, err2, command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = command.Process.Kill(), command.Wait()
		if t.Failed() {
			t.Log(failure)
		}
	})
	lines := bufio.NewScanner(output)
	return func(line string) (string, string) {
		t.Helper()
		if line != "" {
			fmt.Fprintln(input, line)
		}
		if !lines.Scan() {
			t.Fatal("the client ended")
		}
		word, rest, _ := strings.Cut(lines.Text(), " ")
		return word, rest
	}
}
