package declaration

import (
	"strings"
	"testing"
	"time"
)

func FuzzPeek(f *testing.F) {
	example := Declaration{Hub: "hub", Before: time.Unix(1e9, 0), Directory: 57, Archived: true, Runs: []Run{{14, 380}, {383, 7012}}}
	f.Add(example.text() + "\n— signature\n")
	f.Fuzz(func(t *testing.T, signed string) {
		d, err := Peek(signed)
		if err != nil {
			return
		}
		if d.Count() < 1 || d.Count() > d.Last() || strings.Contains(d.SegmentName(), "/") || !strings.HasPrefix(signed+"\n", d.text()) {
			t.Fatalf("accepted %+v", d)
		}
	})
}
