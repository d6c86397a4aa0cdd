package node

import (
	"crypto/ed25519"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

func TestOnlyAProvenSiteSpendsThePaceOfNewTunnels(t *testing.T) {
	n, err := Start(t.Context(), Options{DataDir: t.TempDir(), URL: routesTestOrigin, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	site := events.Ref{ID: "lab-id", Name: "lab"}
	key := keyring.NewKey()
	_, err = n.ledger.Change(events.Directory, events.ByHub(n.run), func(*projections.State) ([]events.Body, error) {
		return []events.Body{events.SiteRegistered{Site: site}, events.SiteJoined{Site: site, PublicKey: keyring.Public(key)}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	onlyOne := rate.NewLimiter(rate.Every(time.Hour), 1)
	server := httptest.NewServer(n.pacedTunnels(onlyOne))
	defer server.Close()

	dial := func() *tunnel.Conn {
		socket, _, err := websocket.Dial(t.Context(), server.URL, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = socket.CloseNow() })
		return tunnel.NewConn(socket)
	}
	// greet returns why the hub closed the tunnel, or "" after a welcome.
	greet := func(hello tunnel.Hello, key ed25519.PrivateKey) string {
		conn := dial()
		_, err := conn.Greet(hello, key, func(string) (ed25519.PublicKey, error) { return keyring.Public(n.keys.Current().Statement), nil })
		if err == nil {
			_, _, err = conn.Receive()
		}
		if err != nil {
			return err.Error()
		}
		return ""
	}

	response, err := http.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	dial() // and say nothing
	for _, test := range []struct {
		who    string
		hello  tunnel.Hello
		key    ed25519.PrivateKey
		closed string
	}{
		{"an unknown site", tunnel.Hello{Site: "other"}, key, "does not know this site's key"},
		{"another key", tunnel.Hello{Site: site.ID}, keyring.NewKey(), "does not know this site's key"},
		{"a check", tunnel.Hello{Site: site.ID, CheckOnly: true}, key, tunnel.Checked},
		{"the site", tunnel.Hello{Site: site.ID}, key, ""},
		{"the site, past the pace", tunnel.Hello{Site: site.ID}, key, notTakingTunnels},
	} {
		if closed := greet(test.hello, test.key); !strings.Contains(closed, test.closed) || (closed == "") != (test.closed == "") {
			t.Errorf("%s: the tunnel closed with %q", test.who, closed)
		}
	}
}
