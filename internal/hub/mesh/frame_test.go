package mesh

import (
	"bytes"
	"testing"

	"sitehub/internal/rawjson"
)

func FuzzFrame(f *testing.F) {
	f.Add((&frame{From: "run", Number: 1}).encode().GetValue())
	message := Message{Header: rawjson.Value(`{"tool":"look"}`), Payload: []byte("two\nlines")}
	f.Add((&frame{From: "run", Number: 2, Heard: 1, Channel: 1, Service: "call", Rest: 9, Message: message}).encode().GetValue())
	f.Fuzz(func(t *testing.T, data []byte) {
		read, err := decodeFrame(data)
		if err != nil {
			return
		}
		written := read.encode().GetValue()
		again, err := decodeFrame(written)
		if err != nil || !bytes.Equal(again.Payload, read.Payload) || !bytes.Equal(again.encode().GetValue(), written) {
			t.Fatalf("%+v became %+v: %v", read, again, err)
		}
	})
}
