package audit_test

import (
	"io"
	"testing"
	"time"

	"sitehub/internal/testkit/biglog"
	"sitehub/test/rig"
)

// BenchmarkEraseAndShare erases one of 20 people from a SQLite log of -events, and exports one site's part. Run it with -benchtime 1x.
func BenchmarkEraseAndShare(b *testing.B) {
	dir := b.TempDir()
	biglog.Write(b, dir, "", biglog.Shape{Events: *benchEvents, EventsPerDay: *benchEvents / 50, Sites: *benchEvents / 1000, People: 20})
	serving := rig.Start(b, rig.Command(b, "hub", "serve", "--data", dir, "--listen", rig.FreeAddress(b)))
	serving.Await("the hub is ready")
	erase := func() float64 {
		began := time.Now()
		rig.Must(b, rig.Command(b, "hub", "erase", "--data", dir, "--person", biglog.Person(0), "--reason", "to measure"))
		return time.Since(began).Seconds()
	}
	for b.Loop() {
		b.ReportMetric(erase(), "erase-s")
		b.ReportMetric(erase(), "erase-nothing-s") // mostly the rewriting of the file, for which calls wait
		export := measure(b, rig.Command(b, "replay", "export", "--data", dir, "--site", biglog.Site(0)), io.Discard)
		b.ReportMetric(export.cpu, "part-cpu-s")
	}
	serving.Stop()
	rig.Contains(b, rig.Must(b, rig.Command(b, "replay", "verify", "--data", dir)), "Erased ")
}
