package audit_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/checkpoint"
	"sitehub/internal/wire/statement"
	"sitehub/test/rig"
)

var benchEvents = flag.Int("events", 1_000_000, "how long a log the benchmarks verify")

// longLog makes a data folder with the hub's own writer and sealer. Two in five
// of its events belong to writes, each of which has a stream of its own.
func longLog(t testing.TB, size int, receipts bool) string {
	dir := t.TempDir()
	check(t, keyring.Create(filepath.Join(dir, "keys")))
	ring, err := keyring.Open(filepath.Join(dir, "keys"))
	check(t, err)
	store, err := stores.In(dir, "").Open(t.Context())
	check(t, err)
	defer store.Close()
	log := events.NewLog(store)
	defer log.Close()

	keys, siteKey, by := ring.Current(), keyring.NewKey(), events.ByPerson(events.Ref{ID: uuid.NewString(), Name: "ana"}, "k3xw6qd2mzpa")
	site, digest := events.Ref{ID: uuid.NewString(), Name: "east-lab"}, statement.Digest(nil)
	check(t, log.Append(events.Directory, events.NoStream, events.Encode(by, events.HubCreated{RootKey: ring.Root}),
		events.Encode(by, events.KeysCertified{Number: 1, Certificate: keys.Certificate}), events.Encode(by, events.SiteJoined{Site: site, PublicKey: keyring.Public(siteKey)})))
	request := events.Request{Role: "Operators", Access: events.ReadWrite, Definition: digest, Arguments: `{"site":"east-lab","zone":"lobby"}`, ArgumentsMAC: digest[:22]}
	finished := func(request events.Request) events.CallFinished {
		call := events.Call{ID: uuid.Must(uuid.NewV7()).String(), Person: events.Ref{ID: by.ID, Name: by.Name}, Site: site, Tool: "get_zone_status"}
		return events.CallFinished{Call: call, Request: request, Outcome: events.Done, Microseconds: 900, AnswerBytes: 400, AnswerMAC: digest[:22]}
	}
	fiveEvents := func() error {
		write := finished(events.Request{})
		if receipts {
			write.Fate = string(statement.Ran)
			write.Receipt, _ = statement.Receipt{Site: site.ID, Call: write.ID, Journal: digest[:26], Fate: statement.Ran, Outcome: "done"}.Sign(siteKey)
		}
		started := events.CallStarted{Call: write.Call, Request: request, Nonce: digest, Journal: digest[:26]}
		if err := log.Append(events.CallStream(write.ID), events.NoStream, events.Encode(by, started), events.Encode(by, write)); err != nil {
			return err
		}
		return log.Append("calls-run-202603", events.AnyRevision, events.Encode(by, finished(request)), events.Encode(by, finished(request)), events.Encode(by, finished(request)))
	}

	const sealEvery = 5000
	for written := 0; written < size; written += sealEvery {
		var taken atomic.Int64
		var writers sync.WaitGroup
		for range 250 {
			writers.Go(func() {
				for taken.Add(5) <= sealEvery {
					if err := fiveEvents(); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		_, err := log.Seal(t.Context(), by, func(count int64, root events.Hash) (string, error) {
			return checkpoint.Checkpoint{Hub: ring.HubID, Count: count, Root: tlog.Hash(root), Time: time.Now()}.Sign(keys.Number, keys.Seal)
		})
		check(t, err)
	}
	return dir
}

// cost is in seconds and megabytes.
type cost struct{ cpu, wall, peak float64 }

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// measure runs a command. Its peak is sampled, because the kernel's own figure at exit includes the parent's.
func measure(b *testing.B, command *exec.Cmd, stdout io.Writer) (spent cost) {
	var stderr strings.Builder
	command.Stdout, command.Stderr = stdout, &stderr
	began, ended := time.Now(), make(chan error)
	check(b, command.Start())
	go func() { ended <- command.Wait() }()
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		if match := peakLine.FindSubmatch(status); match != nil {
			kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
			spent.peak = kilobytes * 1024 / 1e6
		}
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v\n%s", command, err, &stderr)
			}
			spent.cpu, spent.wall = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), time.Since(began).Seconds()
			return spent
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// readRaw takes every event from the store, and does nothing with it.
func readRaw(b *testing.B, dir string) cost {
	cpu := func() float64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	before, began := cpu(), time.Now()
	store, err := stores.In(dir, "").OpenReadOnly(b.Context())
	check(b, err)
	defer store.Close()
	for _, err := range store.Read(b.Context(), events.Query{}) {
		if err != nil {
			b.Fatal(err)
		}
	}
	return cost{cpu: cpu() - before, wall: time.Since(began).Seconds()}
}

// BenchmarkVerify compares replay verify with a raw read of the same SQLite file. Run it with -benchtime 1x.
func BenchmarkVerify(b *testing.B) {
	dir := longLog(b, *benchEvents, false)
	b.Run("store", func(b *testing.B) {
		var raw, verify cost
		for b.Loop() {
			r, v := readRaw(b, dir), measure(b, rig.Command(b, "replay", "verify", "--data", dir), io.Discard)
			raw, verify = cost{raw.cpu + r.cpu, raw.wall + r.wall, 0}, cost{verify.cpu + v.cpu, verify.wall + v.wall, max(verify.peak, v.peak)}
		}
		b.ReportMetric(raw.cpu/float64(b.N), "raw-cpu-s")
		b.ReportMetric(verify.cpu/float64(b.N), "verify-cpu-s")
		b.ReportMetric(verify.cpu/raw.cpu, "cpu-ratio")
		b.ReportMetric(verify.wall/raw.wall, "wall-ratio")
		b.ReportMetric(verify.peak, "peak-MB")
	})
	b.Run("bundle", func(b *testing.B) {
		for b.Loop() {
			file, err := os.Create(filepath.Join(dir, "audit.jsonl"))
			check(b, err)
			export := measure(b, rig.Command(b, "replay", "export", "--data", dir), file)
			check(b, file.Close())
			verify := measure(b, rig.Command(b, "replay", "verify", "--file", file.Name()), io.Discard)
			b.ReportMetric(export.cpu, "export-cpu-s")
			b.ReportMetric(export.peak, "export-peak-MB")
			b.ReportMetric(verify.cpu, "verify-cpu-s")
			b.ReportMetric(verify.peak, "verify-peak-MB")
		}
	})
	b.Run("csv", func(b *testing.B) {
		for b.Loop() {
			spent := measure(b, rig.Command(b, "replay", "events", "--format", "csv", "--data", dir), io.Discard)
			b.ReportMetric(spent.cpu, "cpu-s")
			b.ReportMetric(spent.peak, "peak-MB")
		}
	})
}

// BenchmarkReceipts gives what a receipt adds to replay verify, from two logs that differ only in having them.
func BenchmarkReceipts(b *testing.B) {
	size := *benchEvents / 10
	with, without := longLog(b, size, true), longLog(b, size, false)
	for b.Loop() {
		all, chains := measure(b, rig.Command(b, "replay", "verify", "--data", with), io.Discard), measure(b, rig.Command(b, "replay", "verify", "--data", without), io.Discard)
		b.ReportMetric((all.cpu-chains.cpu)*1e6/float64(size/5), "cpu-µs/receipt")
		b.ReportMetric(all.cpu/all.wall, "cores")
		b.ReportMetric(all.peak, "peak-MB")
	}
}
