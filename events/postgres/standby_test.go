package postgres

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/events/storetest"
	"sitehub/internal/testkit/pgtest"
)

func TestWithASynchronousStandby(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	url := primary.URL(t)
	standby := primary.StartStandby()
	// A database may be set to keep warnings from its clients.
	store := mustOpen(t, primary.WithStandby(url, standby)+"&client_min_messages=error")
	must(t, add(t, store, "nodes", 1))

	t.Run("nothing is acknowledged while it is missing", func(t *testing.T) {
		standby.Stop()
		repeated := make(chan error)
		go func() { repeated <- add(t, store, "site-repeated", 1) }()
		primary.DropWaiter() // so the store repeats an append that is already committed
		stop := primary.CancelWaits()
		for name, err := range map[string]error{
			"a repeated append": <-repeated,
			"an append":         add(t, store, "site-first", 1),
			"Confirm":           store.Confirm(t.Context()),
		} {
			if !errors.Is(err, errNoStandby) {
				t.Errorf("%s gave %v", name, err)
			}
		}
		stop()
		standby.Restart()
		must(t, store.Confirm(t.Context()))
	})

	t.Run("a promotion under load loses nothing acknowledged", func(t *testing.T) {
		log := events.NewLog(store)
		defer log.Close()
		var acknowledged sync.Map
		var count atomic.Int64
		var done atomic.Bool
		var load sync.WaitGroup
		defer load.Wait()
		defer done.Store(true)
		for writer := range 8 {
			load.Go(func() {
				for i := 0; !done.Load(); i++ {
					stream := fmt.Sprintf("call-%d.%d", writer, i)
					if log.Append(stream, events.NoStream, events.Encode(events.ByHub("run"), events.RunStopped{})) == nil {
						acknowledged.Store(stream, true)
						count.Add(1)
					}
				}
			})
		}
		await(t, "appends on the primary", func() bool { return count.Load() > 100 })
		// The standby goes first, so that the primary dies with commits that only it has.
		standby.Stop()
		primary.DropWaiter()
		primary.Stop()
		standby.Restart()
		standby.Promote()
		before := count.Load()
		await(t, "appends on the standby", func() bool { return count.Load() > before+100 })
		done.Store(true)
		load.Wait()

		for _, event := range storetest.Collect(t, store.Read(t.Context(), events.Query{})) {
			acknowledged.Delete(event.Stream)
		}
		for stream := range acknowledged.Range {
			t.Errorf("%s was acknowledged, and is lost", stream)
		}
	})
}
