package actors

import (
	"crypto/ed25519"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/projections"
)

func TestATunnelOutlivesARotationOnlyWithTheNewKeyAndNeverAJoin(t *testing.T) {
	site := events.Ref{ID: "lab-id", Name: "lab"}
	old := keyring.Public(keyring.NewKey())
	fresh := keyring.Public(keyring.NewKey())
	rotated := events.SiteKeyRotated{Site: site, PublicKey: fresh}
	for name, c := range map[string]struct {
		change events.Body
		ago    time.Duration
		proved ed25519.PublicKey
		closes string
	}{
		"just after a rotation": {rotated, 0, nil, ""},
		"later, with a proof":   {rotated, time.Hour, fresh, ""},
		"later, without one":    {rotated, time.Hour, nil, "does not have the new one"},
		"after a join":          {events.SiteJoined{Site: site, PublicKey: fresh}, 0, fresh, "another connector joined"},
	} {
		state := projections.NewState()
		for _, body := range []events.Body{events.SiteRegistered{Site: site}, events.SiteJoined{Site: site, PublicKey: old}, c.change} {
			event := events.Encode(events.ByHub("run"), body)
			event.Stream = events.Directory
			event.Time = time.Now().Add(-c.ago)
			if err := state.Apply(&event); err != nil {
				t.Fatal(err)
			}
		}
		l := &link{site: site, key: old, joins: 1, proved: c.proved}
		if got := l.unwelcome(state); !strings.Contains(got, c.closes) || (got == "") != (c.closes == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.closes)
		}
	}
}
