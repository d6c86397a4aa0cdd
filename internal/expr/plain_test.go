package expr

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAPlainPathGetsTheAnswerOfEveryReading(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"/", "/", "/a", "/a", "/A", "a", "b", "-", ".", "..", " ", "%2e", `\`, "?", "é"}
	anyPath := func(most int) string {
		parts := []string{"/a"}
		for range random.IntN(most) {
			parts = append(parts, pieces[random.IntN(len(pieces))])
		}
		return strings.Join(parts, "")
	}
	for range 5000 {
		file := anyPath(6)
		folder := anyPath(3)
		got, gotErr := isUnder(file, folder)
		want, _, wantErr := isUnderInEveryReading(file, folder)
		if got != want || (gotErr == nil) != (wantErr == nil) {
			t.Fatalf("%q under %q: got %t and %v, want %t and %v", file, folder, got, gotErr, want, wantErr)
		}
	}
}
