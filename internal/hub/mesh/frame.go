package mesh

import (
	"bytes"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"sitehub/internal/rawjson"
)

// A Message is what a Channel carries.
type Message struct {
	Header  rawjson.Value `json:"header,omitzero"`
	Payload []byte        `json:"-"`
	// Notice marks one that is dropped rather than queued for a slow reader.
	Notice bool `json:"notice,omitzero"`
}

// A frame is one line of JSON, then the payload. Without a channel it is a heartbeat.
// Nodes of different releases meet in a rolling upgrade, so members are only ever added.
type frame struct {
	From    string `json:"from"`
	Number  uint64 `json:"n"`
	Heard   uint64 `json:"heard"`            // the number of the last frame from the other side
	Leaving bool   `json:"leaving,omitzero"` // the sender takes no new channels
	// TakesParts says that the sender puts parts together. Nodes of release 0.1.0 do not, and get every message whole.
	TakesParts bool `json:"parts,omitzero"`

	Channel uint64 `json:"channel,omitzero"`
	Back    bool   `json:"back,omitzero"`    // sent to the side that opened the channel
	Service string `json:"service,omitzero"` // opens the channel
	Close   bool   `json:"close,omitzero"`
	Rest    int    `json:"rest,omitzero"` // the bytes of the payload that come in later frames
	Message
}

func (f *frame) encode() *wrapperspb.BytesValue {
	return wrapperspb.Bytes(bytes.Join([][]byte{rawjson.Encode(f), f.Payload}, []byte("\n")))
}

func decodeFrame(data []byte) (*frame, error) {
	line, payload, _ := bytes.Cut(data, []byte("\n"))
	f := &frame{Message: Message{Payload: payload}}
	return f, rawjson.DecodeInto(line, f)
}
