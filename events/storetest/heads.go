package storetest

import (
	"errors"
	"testing"

	"sitehub/events"
)

func lastHeaders(t *testing.T, open func() events.Store) {
	store := open()
	finder, ok := store.(events.HeadFinder)
	if !ok {
		t.Skip("the store finds heads one by one")
	}
	long := []events.Event{Event("site-long", 1, `{}`), Event("site-long", 2, `{}`)}
	short := []events.Event{Event("site-short", 1, `{}`)}
	unasked := []events.Event{Event("site-unasked", 1, `{}`)}
	if err := errors.Join(store.Append(t.Context(), long, short, unasked)...); err != nil {
		t.Fatal(err)
	}
	headers, err := finder.LastHeaders(t.Context(), []string{"site-short", "site-none", "site-long"})
	if err != nil {
		t.Fatal(err)
	}
	found := map[events.Hash]bool{}
	for i := range headers {
		found[headers[i].Hash()] = true
	}
	if len(headers) != 2 || !found[long[1].Hash()] || !found[short[0].Hash()] {
		t.Errorf("the last headers are %+v", headers)
	}
}
