package endpoint

import (
	"fmt"

	"sitehub/internal/keyring"
)

// A listing is one person's walk through sites. Its cursors hold the label to
// go on from, signed, so they work on any node and in no other listing.
type listing struct {
	keys    *keyring.Ring
	purpose string
}

// newListing takes everything that tells this listing from another.
func newListing(keys *keyring.Ring, identity ...string) listing {
	return listing{keys, fmt.Sprintf("cursor %q", identity)}
}

func (l listing) cursor(label string) string { return l.keys.Wrap(l.purpose, label) }

// from returns a cursor's label, and whether the cursor is the listing's own. No cursor is the start.
func (l listing) from(cursor string) (string, bool) {
	label, ok := l.keys.Unwrap(l.purpose, cursor)
	return label, ok || cursor == ""
}
