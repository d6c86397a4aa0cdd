package field

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/coder/websocket"

	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
	"sitehub/test/rig"
)

// A standIn is a hub with real keys that sends a real connector whatever the test tells it to.
type standIn struct {
	*peer
	site    *rig.Process
	keys    *keyring.Ring
	sockets chan *websocket.Conn
	ahead   time.Duration // of the site's clock
	nonce   string
	tools   map[string]tunnel.Tool
}

const standInSite = "the-site-identifier"

func newKeys(t *testing.T) *keyring.Ring {
	dir := t.TempDir()
	if err := keyring.Create(dir); err != nil {
		t.Fatal(err)
	}
	keys, err := keyring.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func newStandIn(t *testing.T, settings string) *standIn {
	h := &standIn{peer: &peer{t: t}, keys: newKeys(t), sockets: make(chan *websocket.Conn, 100), tools: map[string]tunnel.Tool{}}
	joined := rawjson.Encode(tunnel.JoinResponse{Site: standInSite, Label: "lab", RootKey: h.keys.Root})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == tunnel.JoinPath {
			_, _ = w.Write(joined)
		} else if socket, err := websocket.Accept(w, r, nil); err == nil {
			h.sockets <- socket
		}
	}))
	t.Cleanup(web.Close)
	dir := t.TempDir()
	rig.WriteFile(t, filepath.Join(dir, "site.yaml"), settings)
	rig.Must(t, rig.Command(t, "site", "join", "--dir", dir, "--hub", web.URL, "--invite", tunnel.NewInvitation(rand.Text(), h.keys.HubID)))
	h.site = rig.Start(t, rig.Command(t, "site", "run", "--dir", dir))
	return h
}

func (h *standIn) now() time.Time { return time.Now().Add(h.ahead) }

// challenge closes the tunnel, if there is one, and begins the site's next.
func (h *standIn) challenge(certificate string, key ed25519.PrivateKey) {
	if h.socket != nil {
		_ = h.socket.CloseNow()
	}
	h.peer = &peer{t: h.t, socket: receive(h.t, h.sockets, "the site to dial")}
	hello, _ := h.expect(kindHello)
	challenge := fmt.Sprintf(`{"version":1,"challenge":%q,"capabilities":["calls","receipts"],"time":%d,"certificate":%q}`, rand.Text(), h.now().UnixMilli(), certificate)
	h.nonce = nonceOf(hello, []byte(challenge))
	h.send(kindChallenge, challenge, string(ed25519.Sign(key, []byte("sitehub tunnel hub "+h.nonce))))
}

func (h *standIn) connect() {
	h.challenge(h.keys.Current().Certificate, h.keys.Current().Statement)
	h.expect(kindProof)
	h.send(kindWelcome, `{}`, "")
	_, payload := h.expect(kindReport)
	for _, tool := range rig.Decode[[]tunnel.Tool](h.t, payload) {
		h.tools[decode[struct{ Name string }](h.t, tool.Definition).Name] = tool
	}
}

// statement returns a good one for a new call without arguments.
func (h *standIn) statement(tool string) statement.Statement {
	class := statement.Write
	if h.tools[tool].ReadOnly {
		class = statement.Read
	}
	return statement.Statement{
		Kind: statement.KindCall, IssuedAt: statement.DateOf(h.now()), Deadline: statement.DateOf(h.now().Add(time.Minute)),
		Subject: statement.Subject{
			Hub: h.keys.HubID, Site: standInSite, Nonce: h.nonce, Call: rand.Text(),
			Person: "id-of-ana", PersonName: "ana", Role: "Operators", Access: statement.ReadWrite, CanAsk: true, ReadCap: 1 << 18,
			Tool: tool, Definition: tooldef.Hash(h.tools[tool].Definition), Class: class, Arguments: digest([]byte(`{}`)),
		},
	}
}

func (h *standIn) signWith(keys *keyring.Ring, s statement.Statement) string {
	token, err := s.Sign(keys.Current().Number, keys.Current().Statement)
	if err != nil {
		h.t.Fatal(err)
	}
	return token
}

func (h *standIn) sign(s statement.Statement) string { return h.signWith(h.keys, s) }

func (h *standIn) step(call, token, payload string) {
	h.send(kindStep, string(rawjson.Encode(tunnel.Step{Call: call, Statement: token})), payload)
}

// answer returns the next one's refusal, with its cause, or else its result.
func (h *standIn) answer() string {
	header, result := h.expect(kindAnswer)
	if refusal := rig.Decode[tunnel.Answer](h.t, header).Refusal; refusal != nil {
		return fmt.Sprintf("%s: %s", refusal.Cause, refusal.Message)
	}
	return string(result)
}

func (h *standIn) call(s statement.Statement) string {
	h.step(s.Call, h.sign(s), `{}`)
	return h.answer()
}
