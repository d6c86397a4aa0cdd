package prune

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/archive"
	"sitehub/internal/audit"
)

func TestAPartHasTheArchivedEventsThatAGapCanProve(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prune(200, nil)
	f.prune(590, f.archive)
	whole := archive.Whole(f.Store, f.archive)
	// The last discarded event is in the subtree that ends at event 256.
	share, err := audit.NewShare(t.Context(), whole, audit.Filter{Since: f.whole[220].Time, Until: f.whole[400].Time}, nil)
	check(t, err)
	var text bytes.Buffer
	shared, err := share.Write(t.Context(), &text)
	check(t, err)
	var want audit.Shared
	for _, event := range f.whole[220:401] {
		switch {
		case event.Stream == events.Seals:
		case event.Position <= 256:
			want.Unprovable++
		default:
			want.Written++
		}
	}
	if shared != want {
		t.Errorf("got %+v, want %+v", shared, want)
	}

	path := filepath.Join(t.TempDir(), "part.jsonl")
	check(t, os.WriteFile(path, text.Bytes(), 0o600))
	_, err = audit.Verify(t.Context(), audit.Bundle(path), audit.Trust{Root: f.Keys.Root})
	check(t, err)
	_, err = audit.StateAt(t.Context(), archive.Whole(audit.Bundle(path), f.archive), time.Time{})
	if err == nil || !strings.Contains(err.Error(), "only a part") {
		t.Errorf("with an archive, a part passes for the whole: %v", err)
	}
}
