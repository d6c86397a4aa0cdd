package tunnel

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
)

// The files in testdata are version 1 of the protocol. Connectors in the field
// speak it, so a change to a line that is in them is a change that breaks sites.

type example struct {
	message Message
	payload string
}

func (e example) frames(id uint32) []byte {
	m := outgoing{kind: e.message.kind(), id: id, header: rawjson.Encode(e.message), payload: []byte(e.payload)}
	return m.appendFrame(nil)
}

var exampleTools = []Tool{{Definition: rawjson.Value(`{"name":"wipe","inputSchema":{"type":"object"}}`), ReadOnly: true, Confirm: true, Asks: true, Whole: true}}

var exampleCapabilities = []string{CapabilityCalls, CapabilityReceipts}

var everyMessage = []example{
	{Hello{[]int{1}, "SITE", "SITE-RANDOM", exampleCapabilities, "1.0.0", "lab-pc", "RUN", "JOURNAL", true, "", nil}, ""},
	{challenge{1, "HUB-RANDOM", exampleCapabilities, 1790000000000, "CERTIFICATE", nil}, "HUB-SIGNATURE"},
	{proof{}, "SITE-SIGNATURE"},
	{Welcome{"TOOLSET"}, ""},
	{Report{
		UseHub: true, AcceptMCPCalls: true, RequireClientConfirmation: true, RoleMap: []RoleMapEntry{{"Oper*", "operator"}},
		Servers: []Server{{"main", false, "it exited"}}, Withheld: []Withheld{{"list_users", "local"}},
	}, string(rawjson.Encode(exampleTools))},
	{Reported{ToolsetHash(exampleTools)}, ""},
	{Ping{Time: 1790000000001, Checkpoint: "CHECKPOINT"}, ""},
	{Pong{1790000000001}, ""},
	{Keys{"CERTIFICATE"}, ""},
	{Step{"CALL", "STATEMENT"}, `{"n":9007199254740993}`},
	{Progress{"CALL"}, `{"progress":1,"total":3}`},
	{Question{"CALL", 1, true}, `{"message":"Sure?","requestedSchema":{}}`},
	{Answer{Call: "CALL"}, `{"content":[]}`},
	{Answer{"CALL", &Refusal{Cause: CauseOverran, Message: "too slow", Detail: "its words", MayHaveRun: true}, "RECEIPT"}, ""},
	{Inquiry{"CALL", "NONCE", 1790000000002}, ""},
	{Receipt{"RECEIPT"}, ""},
	{Logged{"CALL"}, ""},
	{goodbye{Reason: "stopping"}, ""},
	{Health{[]Server{{"main", false, "it exited"}}}, ""},
	{RotateKey{"KEY"}, ""},
	{KeyProof{[]byte("KEY"), []byte("SIGNATURE")}, ""},
	{Renewal{[]byte("SHARE"), []byte("SIGNATURE")}, ""},
}

func golden(t *testing.T, name, got string) string {
	t.Helper()
	want, err := os.ReadFile("testdata/" + name)
	if err != nil || got != string(want) {
		t.Fatalf("%s is not what this build sends (%v):\n%s", name, err, got)
	}
	return string(want)
}

// Each line is a frame: its numbers in hex, then its header and payload.
func TestEveryKindOfMessageMatchesTheTranscript(t *testing.T) {
	var transcript strings.Builder
	kinds := map[kind]bool{}
	for i, e := range everyMessage {
		frames := e.frames(uint32(i + 1))
		fmt.Fprintf(&transcript, "%x %s\n", frames[:17], frames[17:])
		kinds[e.message.kind()] = true
	}
	if len(kinds) != len(decoders) {
		t.Errorf("the transcript has %d of %d kinds", len(kinds), len(decoders))
	}
	for i, line := range strings.Split(strings.TrimSpace(golden(t, "messages.txt", transcript.String())), "\n") {
		numbers, text, _ := strings.Cut(line, " ")
		prefix, _ := hex.DecodeString(numbers)
		in, err := new(assembler).readFrame(bytes.NewReader(append(prefix, text...)))
		if err != nil {
			t.Fatal(err)
		}
		message, err := decoders[in.kind](in.data[:in.headerSize])
		if got := (example{message, string(in.data[in.headerSize:])}); err != nil || !reflect.DeepEqual(got, everyMessage[i]) {
			t.Errorf("line %d was read as %+v, %v", i+1, got, err)
		}
	}
}

// Each line is a WebSocket message: the numbers of its frames in hex.
func TestInterleavedChunksMatchTheTranscript(t *testing.T) {
	c := stalled(t)
	for _, e := range []example{{Answer{Call: "A"}, strings.Repeat("~", 150_000)}, {Answer{Call: "B"}, strings.Repeat("~", 70_000)}} {
		_ = c.Send(e.message, []byte(e.payload))
	}
	var transcript strings.Builder
	for batch := c.outbox.nextBatch(nil); len(batch) > 0; batch = c.outbox.nextBatch(nil) {
		if transcript.Len() == 0 {
			_ = c.Send(Pong{}, nil)
		}
		numbers := strings.NewReplacer("~", "", `{"call":"A"}`, "", `{"call":"B"}`, "", `{"time":0}`, "").Replace(string(batch))
		fmt.Fprintf(&transcript, "%x\n", numbers)
	}
	golden(t, "chunks.txt", transcript.String())
}

func TestHandshakeSignaturesMatchTheTranscript(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	nonce := nonceOf(rawjson.Encode(everyMessage[0].message), rawjson.Encode(everyMessage[1].message))
	join := JoinRequest{Invitation: "INVITATION", PublicKey: key.Public().(ed25519.PublicKey), Label: "lab"}
	join.Signature = ed25519.Sign(key, join.Signed())
	golden(t, "handshake.txt", fmt.Sprintf("nonce %s\nhub %x\nsite %x\njoin %s\njoined %s\n",
		nonce, ed25519.Sign(key, signed("hub", nonce)), ed25519.Sign(key, signed("site", nonce)),
		rawjson.Encode(join), rawjson.Encode(JoinResponse{"SITE", "lab", join.PublicKey})))
}
