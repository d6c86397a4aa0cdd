package audit_test

import (
	"fmt"
	"io"
	"slices"
	"syscall"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/stores"
	"sitehub/internal/testkit/biglog"
	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

// BenchmarkSearch asks the same of a log of -events and of one a tenth as long, whose days are alike. Run it with -benchtime 1x.
func BenchmarkSearch(b *testing.B) {
	for _, kind := range []string{"sqlite", "postgres"} {
		for _, size := range []int{*benchEvents / 10, *benchEvents} {
			b.Run(fmt.Sprint(kind, "/", size), func(b *testing.B) {
				url := ""
				if kind == "postgres" {
					url = pgtest.Start(b).URL(b)
				}
				benchmarkSearch(b, url, biglog.Shape{Events: size, EventsPerDay: *benchEvents / 50, Sites: *benchEvents / 1000, People: 20})
			})
		}
	}
}

func benchmarkSearch(b *testing.B, url string, shape biglog.Shape) {
	dir := b.TempDir()
	made := biglog.Write(b, dir, url, shape)
	location := stores.In(dir, url)
	store, err := location.Open(b.Context())
	check(b, err)
	defer store.Close()

	before := ownCPU(b)
	check(b, audit.UpdateIndex(b.Context(), store))
	indexing := ownCPU(b) - before

	day := made.First.Add(48 * time.Hour)
	for b.Loop() {
		for name, filter := range map[string]audit.Filter{
			"site-day":   {Site: biglog.Site(0), Since: day, Until: day.Add(24 * time.Hour)},
			"person-day": {Person: biglog.Person(0), Since: day, Until: day.Add(24 * time.Hour)},
			"job-parts":  {Call: made.Jobs[1]},
		} {
			took, found := timeSearch(b, store, filter)
			b.ReportMetric(took.Seconds()*1000, name+"-ms")
			b.ReportMetric(float64(found), name+"-events")
		}
		csv := measure(b, rig.Command(b, "replay", "events", "--format", "csv", "--store", string(location)), io.Discard)
		b.ReportMetric(csv.cpu, "csv-cpu-s")
		b.ReportMetric(indexing.Seconds()*1e6/float64(made.Events), "index-cpu-µs/event")
	}
}

// timeSearch returns the median of five searches.
func timeSearch(b *testing.B, store events.Store, filter audit.Filter) (_ time.Duration, found int) {
	times := make([]time.Duration, 5)
	for i := range times {
		began := time.Now()
		found = 0
		for event, err := range audit.Search(b.Context(), store, filter, events.Query{}) {
			check(b, err)
			if _, selected := filter.Select(event); selected {
				found++
			}
		}
		times[i] = time.Since(began)
	}
	if found == 0 {
		b.Fatalf("%+v finds nothing", filter)
	}
	slices.Sort(times)
	return times[len(times)/2], found
}

func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
