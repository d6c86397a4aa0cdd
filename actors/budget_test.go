package actors

import "testing"

func TestAnOverfullNodeStillTakesSmallCalls(t *testing.T) {
	var b budget
	b.used.Store(maxNodeBytes + 1) // as answers that nobody reads can leave it
	if b.Take(smallBytes + 1) {
		t.Error("a large call was let in")
	}
	if !b.Take(smallBytes) {
		t.Error("a small call was refused")
	}
	if b.Give(smallBytes); b.used.Load() != maxNodeBytes+1 {
		t.Errorf("%d bytes are counted", b.used.Load())
	}
}
