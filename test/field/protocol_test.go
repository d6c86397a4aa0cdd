package field

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sitehub/events"
	"sitehub/test/rig"
)

// An outsider is a connector that shares no code with Sitehub's.
type outsider struct {
	hub  *rig.Hub
	key  ed25519.PrivateKey
	Site string
	Root []byte `json:"rootKey"`
}

const outsiderTool = `{"name":"hello","inputSchema":{"type":"object"}}`

func joinOutsider(t *testing.T, hub *rig.Hub, label string) outsider {
	hub.Apply("sites: [{label: " + label + ", tags: [East]}]")
	invitation := hub.Do("invite", label)
	public, key, _ := ed25519.GenerateKey(nil)
	body := fmt.Sprintf(`{"invitation":%q,"publicKey":%q,"signature":%q}`, invitation,
		base64.StdEncoding.EncodeToString(public), base64.StdEncoding.EncodeToString(ed25519.Sign(key, []byte("sitehub tunnel join "+invitation))))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, hub.URL+"/api/v1/join", strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	o := decode[outsider](t, []byte(fetch(t, http.DefaultClient, request)))
	if o.hub, o.key = hub, key; !strings.HasSuffix(invitation, "."+digest(o.Root)) {
		t.Fatal("the invitation does not end with the root key's fingerprint")
	}
	return o
}

func (o outsider) dial(t *testing.T) *peer {
	socket, _, err := websocket.Dial(t.Context(), o.hub.URL+"/tunnel", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.CloseNow() })
	return &peer{t: t, socket: socket}
}

// claims returns those of a JWT that key has signed.
func claims(t *testing.T, token string, key []byte) []byte {
	parts := strings.Split(token, ".")
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	if signature, _ := base64.RawURLEncoding.DecodeString(parts[2]); !ed25519.Verify(key, []byte(parts[0]+"."+parts[1]), signature) {
		t.Fatalf("%s does not verify", token)
	}
	return payload
}

// greet takes a new tunnel as far as the proof.
func (o outsider) greet(t *testing.T) (p *peer, nonce string, statementKey []byte) {
	p = o.dial(t)
	hello := fmt.Sprintf(`{"versions":[1,2],"site":%q,"challenge":%q,"capabilities":["calls","telepathy"],"connector":"other 1.0","host":"h","run":"r","journal":"j","new":1}`, o.Site, rand.Text())
	p.send(kindHello, hello, "")
	challenge, signature := p.expect(kindChallenge)
	nonce = nonceOf([]byte(hello), challenge)
	statementKey = decode[struct{ StatementKey []byte }](t, claims(t, decode[struct{ Certificate string }](t, challenge).Certificate, o.Root)).StatementKey
	if !ed25519.Verify(statementKey, []byte("sitehub tunnel hub "+nonce), signature) {
		t.Fatal("the hub's signature does not verify")
	}
	p.send(kindProof, `{}`, string(ed25519.Sign(o.key, []byte("sitehub tunnel site "+nonce))))
	return p, nonce, statementKey
}

func (p *peer) report() {
	p.expect(kindWelcome)
	p.send(kindReport, `{"useHub":true,"acceptMcpCalls":true,"roleMap":[{"hubRole":"*","siteRole":"any"}]}`, `[{"definition":`+outsiderTool+`,"readOnly":true}]`)
	p.expect(kindReported)
}

func TestConnectorWrittenFromTheManualTakesACall(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	o := joinOutsider(t, hub, "lab")
	p, nonce, statementKey := o.greet(t)
	p.send(200, `not even JSON`, "a kind from a later version")
	p.report()

	running := begin(t, hub.Assistant("ana"), "hello", `{"site":"lab","to":"you"}`)
	header, arguments := p.expect(kindStep)
	step := decode[struct{ Call, Statement string }](t, header)
	type subject struct{ Iss, Aud, Name, Role, Access, Call, Tool, Definition, Class, Arguments, Nonce, Kind string }
	want := subject{
		digest(o.Root), o.Site, "ana", "Operators", "read-write", step.Call, "hello",
		fmt.Sprintf("%x", sha256.Sum256([]byte(outsiderTool))), "read", digest(arguments), nonce, "call",
	}
	if got := decode[subject](t, claims(t, step.Statement, statementKey)); got != want || string(arguments) != `{"to":"you"}` {
		t.Errorf("got %+v with %s, want %+v", got, arguments, want)
	}
	answerHeader, result := fmt.Sprintf(`{"call":%q}`, step.Call), rig.Text("hello, you")
	p.write(frame(kindAnswer, []uint32{7, uint32(len(answerHeader)), uint32(len(answerHeader)), uint32(len(result))}, answerHeader))
	p.write(frame(0, []uint32{7, uint32(len(result))}, result))
	answers(t, running(), "hello, you")
}

func TestBadTunnelFrameIsNamedAndDisturbsNoOtherSite(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	wait := newGate(server, "wait", rig.Reads)
	site, ana := lab(t, server.Settings())
	running := begin(t, ana, "wait", atLab)
	callID := receive(t, wait.entered, "the call").Params.Object("_meta").Object("sitehub/caller").Text("callId")
	o := joinOutsider(t, site.Hub, "rogue")
	closedWith := func(p *peer, cause string) {
		t.Helper()
		goodbye, _ := p.expect(kindGoodbye)
		rig.Contains(t, string(goodbye), cause)
		_ = p.socket.CloseNow()
	}

	for cause, frames := range map[string][]byte{
		"it ends early":                 []byte("\x0d\x00\x00"),
		"past the limit of 64 KiB":      frame(kindAnswer, []uint32{1, 1 << 30, 2, 0}, "{}"),
		"past the limit of 16 MiB":      frame(kindAnswer, []uint32{1, 2, 2, 1<<32 - 1}, "{}"),
		"which was not begun":           frame(0, []uint32{9, 1}, "x"),
		"cannot be read":                message(kindAnswer, `{"call":7}`, ""),
		"does not send that kind":       message(kindStep, `{}`, ""),
		"report's tools cannot be read": message(kindReport, `{}`, "["),
	} {
		p, _, _ := o.greet(t)
		p.report()
		p.send(kindAnswer, fmt.Sprintf(`{"call":%q}`, callID), rig.Text("in another site's name"))
		p.write(frames)
		closedWith(p, cause)
	}
	for cause, frames := range map[string][]byte{
		"expected a message of kind 1": message(kindReport, `{}`, ""),
		"past the limit of 16 KiB":     frame(kindHello, []uint32{1, 2, 2, 1 << 20}, "{}"),
		"upgrade the older of the two": message(kindHello, `{"versions":[2]}`, ""),
	} {
		p := o.dial(t)
		p.write(frames)
		closedWith(p, cause)
	}
	o.Site = site.View().SiteIdentifier
	p, _, _ := o.greet(t)
	closedWith(p, "does not know this site's key")

	close(wait.open)
	if answers(t, running(), "through"); strings.Count(site.Log(), "connected to the hub") != 1 {
		t.Error("the other site lost its tunnel")
	}
	refused(t, ana.Call("hello", `{"site":"rogue"}`), events.OperationRefused)
}
