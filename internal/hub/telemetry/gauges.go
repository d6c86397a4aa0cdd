package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/webhook"
)

// Reading is a node at one moment.
type Reading struct {
	actors.Load
	Webhooks        webhook.Load
	Ready, Lockdown bool
	// These count the whole hub, so every node gives the same.
	Sites, Joined, Connected, Cloned, Unhealthy, Doubts int
	Rollouts                                            map[events.JobState]int
}

// gauges takes one Reading for all of them.
type gauges func() Reading

func (read gauges) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(read, descriptions)
}

func (read gauges) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	r := read()
	gauge("sitehub_ready", "1 if /readyz succeeds.", oneIf(r.Ready))
	gauge("sitehub_lockdown", "1 while the hub is in a lockdown.", oneIf(r.Lockdown))
	gauge("sitehub_sites", "Registered sites.", float64(r.Sites))
	gauge("sitehub_sites_joined", "Sites that a connector has enrolled as.", float64(r.Joined))
	gauge("sitehub_sites_connected", "Sites with a tunnel to any node.", float64(r.Connected))
	gauge("sitehub_sites_cloned", "Sites with two connectors running on one key.", float64(r.Cloned))
	gauge("sitehub_sites_unhealthy", "Connected sites that report a server as unhealthy.", float64(r.Unhealthy))
	gauge("sitehub_calls_in_doubt", "Writes that their sites have yet to account for.", float64(r.Doubts))
	gauge("sitehub_tunnels", "Tunnels that this node holds.", float64(r.Tunnels))
	gauge("sitehub_webhooks_failing", "Webhooks to which this node's last attempt failed.", float64(r.Webhooks.Failing))
	gauge("sitehub_webhook_notices_waiting", "Notices that this node has yet to deliver.", float64(r.Webhooks.Waiting))
	gauge("sitehub_calls_in_flight", "Calls in flight on this node's tunnels.", float64(r.CallsInFlight))
	gauge("sitehub_bytes_in_flight", "Bytes that count against this node's limit of 1 GiB.", float64(r.BytesInFlight))
	for _, state := range rolloutStates {
		metrics <- prometheus.MustNewConstMetric(rolloutsByState, prometheus.GaugeValue, float64(r.Rollouts[state]), string(state))
	}
}

var (
	rolloutsByState = prometheus.NewDesc("sitehub_rollouts", "Unfinished and recent rollouts, by state.", []string{"state"}, nil)
	// rolloutStates are all given even at 0, so that an alert on one has a series from the start.
	rolloutStates = []events.JobState{
		events.JobWaiting, events.JobRunning, events.JobPaused, events.JobHalted, events.JobDone, events.JobCancelled, events.JobStopped,
	}
)

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
