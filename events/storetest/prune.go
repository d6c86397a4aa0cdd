package storetest

import (
	"errors"
	"reflect"
	"testing"

	"sitehub/events"
)

// omissions is the contract of an events.Pruner.
func omissions(t *testing.T, open func() events.Store) {
	ctx := t.Context()
	store, ok := open().(events.Pruner)
	if !ok {
		t.Skip("the store cannot be pruned")
	}
	log := events.NewLog(store)
	defer log.Close()
	for range 9 {
		if err := log.Append("calls-r", events.AnyRevision, events.Encode(events.ByHub("r"), events.CallFinished{})); err != nil {
			t.Fatal(err)
		}
	}
	whole := Collect(t, store.Read(ctx, events.Query{}))
	over := func(first, last int64) events.Omission {
		omission := events.Omission{First: first}
		for _, event := range whole[first-1 : last] {
			omission.Add(event.Hash())
		}
		return omission
	}
	omit := func(want error, omissions ...events.Omission) {
		t.Helper()
		if err := store.Omit(ctx, omissions...); !errors.Is(err, want) {
			t.Fatalf("Omit returned %v, not %v", err, want)
		}
	}

	omit(nil, over(2, 3), over(6, 7))
	omit(events.ErrConflict, over(1, 1), over(3, 4))
	release, err := events.Hold(ctx, open())
	if err != nil {
		t.Fatal(err)
	}
	omit(events.ErrHeld, over(4, 5))
	release()
	expect(t, store.Read(ctx, events.Query{}), "calls-r@1 calls-r@4 calls-r@5 calls-r@8 calls-r@9")
	for err = events.ErrHeld; errors.Is(err, events.ErrHeld); { // a server may take a moment to notice the release
		err = store.Omit(ctx, over(4, 5))
	}

	joined := over(2, 7)
	want := []events.Event{whole[0], {Omitted: &joined, Position: 7}, whole[7], whole[8]}
	if got := Collect(t, open().Read(ctx, events.Query{Omissions: true})); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the pruned log reads %+v (%v), not %+v", got, err, want)
	}
	if got := Collect(t, store.Read(ctx, events.Query{After: 4, Omissions: true})); !reflect.DeepEqual(got, want[1:]) {
		t.Errorf("from inside the omission, it reads %+v", got)
	}

	later := whole[8]
	later.Position, later.Revision = 12, 12
	skipped := events.Omission{First: 10, Count: 2, Hashes: []events.Hash{{1}, {2}}}
	if err := store.Place(ctx, []events.Event{{Omitted: &skipped}, later}); err != nil {
		t.Fatal(err)
	}
	if err := log.Append("calls-r", events.AnyRevision, events.Encode(events.ByHub("r"), events.CallFinished{})); err != nil {
		t.Fatal(err)
	}
	end := Collect(t, store.Read(ctx, events.Query{After: 9, Omissions: true}))
	if len(end) != 3 || !reflect.DeepEqual(end[0].Omitted, &skipped) || end[2].Position != 13 || end[2].Revision != 13 {
		t.Errorf("after Place and an append, the log ends %+v", end)
	}
}
