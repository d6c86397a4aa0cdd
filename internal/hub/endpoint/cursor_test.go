package endpoint

import (
	"slices"
	"testing"

	"sitehub/internal/keyring"
)

func newKeys(t testing.TB) *keyring.Ring {
	dir := t.TempDir()
	if err := keyring.Create(dir); err != nil {
		t.Fatal(err)
	}
	keys, err := keyring.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

// A cursor gives its label back to the listing that it came from, and to no other.
func FuzzCursor(f *testing.F) {
	f.Add("east-lab", "East", "lab", "West", "lab", "100")
	f.Add("a", "East", "", "", "East", "YQ.")
	f.Add("a", "x\ny", "z", "x", "y\nz", "YQ")
	f.Add("a", "x\x00", "", "x", "\x00", ".")
	keys, otherHub := newKeys(f), newKeys(f)
	f.Fuzz(func(t *testing.T, label, tag, query, otherTag, otherQuery, forged string) {
		own, other := []string{tag, query}, []string{otherTag, otherQuery}
		listing := newListing(keys, own...)
		cursor := listing.cursor(label)
		if got, ok := listing.from(cursor); !ok || got != label {
			t.Errorf("%q came back as %q, %t", label, got, ok)
		}
		if _, ok := newListing(keys, other...).from(cursor); ok != slices.Equal(own, other) {
			t.Errorf("the listing %q takes a cursor of %q: %t", other, own, ok)
		}
		if _, ok := newListing(otherHub, own...).from(cursor); ok {
			t.Error("another hub took it")
		}
		if got, ok := listing.from(forged); ok != (forged == "") || got != "" {
			t.Errorf("%q was read as %q, %t", forged, got, ok)
		}
	})
}
