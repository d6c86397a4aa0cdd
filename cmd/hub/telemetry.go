package main

import "sitehub/internal/hub/node"

type telemetryFlags struct {
	MetricsListen string `placeholder:"ADDR" help:"Also serve /metrics here, with no token. Keep it on a private network."`
}

func (f telemetryFlags) telemetry() node.Telemetry {
	return node.Telemetry{MetricsAddress: f.MetricsListen}
}
