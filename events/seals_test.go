package events_test

import (
	"crypto/sha256"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
)

func TestTheTreeAgreesWithTlog(t *testing.T) {
	var tree events.Tree
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	for n := range int64(130) {
		header := events.Hash{byte(n)}
		tree.Add(header)
		more, err := tlog.StoredHashes(n, header[:], reader)
		if err != nil {
			t.Fatal(err)
		}
		stored = append(stored, more...)
		if want, err := tlog.TreeHash(n+1, reader); err != nil || tree.Root() != events.Hash(want) {
			t.Fatalf("the root of %d leaves differs: %v", n+1, err)
		}
	}
}

func TestHashesAreAsDocumented(t *testing.T) {
	e := events.Event{
		Header: events.Header{Stream: "directory", Revision: 2, ID: "id", Type: "TagCreated", Version: 1, Time: time.Unix(1, 2000), Previous: events.Hash{0xab}},
		Salt:   []byte("0123456789abcdef"), Body: []byte("{}"),
	}
	if e.BodyHash = e.HashBody(); e.BodyHash != sha256.Sum256([]byte("0123456789abcdef{}")) {
		t.Error("the body's hash has changed")
	}
	text := "sitehub event 1\ndirectory\n2\nid\nTagCreated\n1\n1000002\nab" + strings.Repeat("0", 62) + "\n" + e.BodyHash.String() + "\n"
	if e.Hash() != sha256.Sum256([]byte(text)) {
		t.Error("the header's hash has changed")
	}
}
