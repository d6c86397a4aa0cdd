package audit

import (
	"errors"
	"slices"

	"sitehub/events"
	"sitehub/internal/wire/tunnel"
)

// follow adds a site's rotated key to those that its receipts may be signed with, if an earlier one vouches for it.
func (r *receipts) follow(rotated events.SiteKeyRotated) error {
	change := tunnel.KeyChange{Site: rotated.Site.ID, PublicKey: rotated.PublicKey, OldSignature: rotated.OldSignature}
	r.mu.Lock()
	defer r.mu.Unlock()
	keys := r.keys[rotated.Site.ID]
	for _, earlier := range slices.Backward(keys) {
		if change.Replaces(earlier) {
			r.keys[rotated.Site.ID] = append(keys, rotated.PublicKey)
			return nil
		}
	}
	return errors.New("the new key of site " + rotated.Site.Name + " is not signed by a key that the site had")
}
