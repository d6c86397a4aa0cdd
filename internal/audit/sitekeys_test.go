package audit

import (
	"crypto/ed25519"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/wire/tunnel"
)

func TestARotatedKeyCountsOnlyOnTheWordOfAnEarlierOne(t *testing.T) {
	verify := func(vouching ed25519.PrivateKey) error {
		h := newHistory()
		change := tunnel.NewKeyChange(lab.ID, vouching, testKey(9))
		h.add(events.Directory, events.SiteKeyRotated{Site: lab, PublicKey: change.PublicKey, OldSignature: change.OldSignature})
		h.seal()
		_, err := Verify(t.Context(), h, Trust{})
		return err
	}
	if err := verify(siteKey); err != nil {
		t.Error(err)
	}
	if err := verify(sealKey); err == nil || !strings.Contains(err.Error(), "not signed by a key that the site had") {
		t.Errorf("got %v", err)
	}
}
