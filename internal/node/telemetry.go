package node

import "net/http"

// Telemetry says where metrics and traces go.
type Telemetry struct{}

type telemetryState struct{}

// startTelemetry runs before the node takes its first call.
func (n *Node) startTelemetry() error { return nil }

func (n *Node) telemetryRoutes() map[string]http.Handler { return nil }
