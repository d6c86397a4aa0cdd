// Package telemetry gives a hub node Prometheus metrics and OpenTelemetry traces.
// Every label takes its values from a fixed set, so the number of series does
// not grow with sites, people or tools.
package telemetry

import (
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"sitehub/events"
	"sitehub/internal/version"
)

// Metrics are one node's. As a Handler it serves them.
type Metrics struct {
	http.Handler
	calls                           *prometheus.CounterVec
	callSeconds                     *prometheus.HistogramVec
	mayHaveRun, answerBytes         prometheus.Counter
	commitSeconds                   prometheus.Histogram
	eventsWritten, failedLogAppends prometheus.Counter
}

var secondsBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

// NewMetrics returns metrics whose gauges call read at each scrape.
func NewMetrics(read func() Reading) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges(read))
	in := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return in.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	in.NewGauge(prometheus.GaugeOpts{Name: "sitehub_build_info", Help: "The release.", ConstLabels: prometheus.Labels{"version": version.Number}}).Set(1)
	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		calls: in.NewCounterVec(prometheus.CounterOpts{
			Name: "sitehub_calls_total", Help: "Tool calls that have ended.",
		}, []string{"kind", "outcome", "code"}),
		callSeconds: in.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sitehub_call_duration_seconds", Help: "From a call's arrival to its outcome.", Buckets: secondsBuckets,
		}, []string{"kind"}),
		commitSeconds: in.NewHistogram(prometheus.HistogramOpts{
			Name: "sitehub_log_commit_duration_seconds", Help: "How long the store takes to make a group of events durable.", Buckets: secondsBuckets,
		}),
		mayHaveRun:       counter("sitehub_calls_may_have_run_total", "Calls that ended without an answer and may still have run."),
		answerBytes:      counter("sitehub_answer_bytes_total", "Bytes of the answers given to assistants."),
		eventsWritten:    counter("sitehub_log_events_total", "Events that this node has written."),
		failedLogAppends: counter("sitehub_log_failures_total", "Appends that the store could not take."),
	}
}

// CallFinished counts a call.
func (m *Metrics) CallFinished(call *events.CallFinished) {
	kind := kindOf(call)
	m.calls.WithLabelValues(kind, string(call.Outcome), string(call.Code)).Inc()
	m.callSeconds.WithLabelValues(kind).Observe((time.Duration(call.Microseconds) * time.Microsecond).Seconds())
	if call.MayHaveRun {
		m.mayHaveRun.Inc()
	}
	if call.Parent == "" {
		m.answerBytes.Add(float64(call.AnswerBytes))
	}
}

func kindOf(call *events.CallFinished) string {
	switch {
	case call.Parent != "":
		return "part"
	case call.Site.Name != "":
		return "site"
	case call.Request.Tag != "":
		return "tag"
	}
	return "hub"
}

// Committed counts a group of appends and what became of each.
func (m *Metrics) Committed(appends [][]events.Event, results []error, took time.Duration) {
	m.commitSeconds.Observe(took.Seconds())
	for i, err := range results {
		if err == nil {
			m.eventsWritten.Add(float64(len(appends[i])))
		} else if !errors.Is(err, events.ErrConflict) {
			m.failedLogAppends.Inc()
		}
	}
}
