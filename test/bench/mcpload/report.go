package main

import (
	"math"
	"slices"
	"time"
)

// tally is what one worker saw.
type tally struct {
	latencies  []time.Duration // of the calls that succeeded
	errors     int
	firstError string
}

func (t *tally) record(latency time.Duration, err error) {
	if err == nil {
		t.latencies = append(t.latencies, latency)
		return
	}
	t.errors++
	if t.errors == 1 {
		t.firstError = err.Error()
	}
}

// report is the load command's output. Calls, and every figure derived from
// it, counts only calls that succeeded.
type report struct {
	Calls          int     `json:"calls"`
	Errors         int     `json:"errors"`
	CallsPerSecond float64 `json:"calls_per_s"`
	P50Micros      int64   `json:"p50_us"`
	P99Micros      int64   `json:"p99_us"`
	SampleError    string  `json:"sample_error,omitempty"`
}

func newReport(tallies []tally, elapsed time.Duration) *report {
	r := &report{}
	var latencies []time.Duration
	for _, t := range tallies {
		latencies = append(latencies, t.latencies...)
		if t.errors > 0 {
			r.Errors += t.errors
			r.SampleError = t.firstError
		}
	}
	r.Calls = len(latencies)
	if r.Calls == 0 {
		return r
	}
	slices.Sort(latencies)
	r.CallsPerSecond = roundToTenth(float64(r.Calls) / elapsed.Seconds())
	r.P50Micros = percentile(latencies, 50).Microseconds()
	r.P99Micros = percentile(latencies, 99).Microseconds()
	return r
}

// percentile returns the nearest-rank p-th percentile of a sorted, non-empty slice.
func percentile(sorted []time.Duration, p int) time.Duration {
	return sorted[(len(sorted)*p+99)/100-1]
}

func roundToTenth(x float64) float64 { return math.Round(x*10) / 10 }
