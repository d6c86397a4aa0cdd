package main

import "sitehub/internal/node"

type telemetryFlags struct{}

func (telemetryFlags) telemetry() node.Telemetry { return node.Telemetry{} }
