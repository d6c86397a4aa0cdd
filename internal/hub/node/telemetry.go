package node

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/telemetry"
	"sitehub/internal/hubhttp"
	"sitehub/projections"
)

// Telemetry says where metrics go. Traces follow the OTEL_* variables.
type Telemetry struct {
	// MetricsAddress, if set, serves /metrics with no token.
	MetricsAddress string
}

type telemetryState struct{ metrics *telemetry.Metrics }

// startTelemetry runs before the node takes its first call.
func (n *Node) startTelemetry() error {
	metrics := telemetry.NewMetrics(n.reading)
	n.telemetry.metrics = metrics
	n.calls.Observers = append(n.calls.Observers, metrics.CallFinished)
	n.ledger.Log.OnCommit = metrics.Committed
	stop, err := telemetry.ExportTraces(n.ctx, n.run, n.Logger)
	if err != nil {
		return err
	}
	n.cleanup = append(n.cleanup, func() error { stop(); return nil })
	if n.Telemetry.MetricsAddress == "" {
		return nil
	}
	return n.serveMetrics(n.Telemetry.MetricsAddress)
}

func (n *Node) serveMetrics(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", n.telemetry.metrics)
	server := &http.Server{
		Handler: hubhttp.DropStalledReaders(mux), ReadTimeout: 15 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(n.Logger.Handler(), slog.LevelWarn),
	}
	go func() { _ = server.Serve(listener) }() // until Close
	n.cleanup = append(n.cleanup, server.Close)
	return nil
}

func (n *Node) reading() telemetry.Reading {
	r := telemetry.Reading{Load: n.actors.Sites.Load(), Ready: n.notReady() == "", Webhooks: n.Admin.Webhooks.Load()}
	n.ledger.View(func(s *projections.State) {
		r.Sites, r.Lockdown = s.SiteCount(), s.Lockdown() != ""
		r.Rollouts = s.Rollouts.CountByState()
		for site := range s.Sites("") {
			if site.Joined() {
				r.Joined++
			}
			if r.Doubts += len(site.Doubts); !site.Connected() {
				continue
			}
			if r.Connected++; site.Cloned() {
				r.Cloned++
			}
			if site.Report != nil && slices.ContainsFunc(site.Report.Servers, func(s events.Server) bool { return !s.Healthy }) {
				r.Unhealthy++
			}
		}
	})
	return r
}

// telemetryRoutes leaves out pprof's command line, which may hold the store's password.
func (n *Node) telemetryRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /metrics":             n.forAdminTokens(n.telemetry.metrics.ServeHTTP, events.Operator, events.Auditor),
		"GET /debug/pprof/":        n.forAdminTokens(pprof.Index, events.Operator),
		"GET /debug/pprof/profile": n.forAdminTokens(pprof.Profile, events.Operator),
		"GET /debug/pprof/trace":   n.forAdminTokens(pprof.Trace, events.Operator),
	}
}

// forAdminTokens admits administrators, and those with one of the other console roles given.
func (n *Node) forAdminTokens(next http.HandlerFunc, others ...events.ConsoleRole) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := n.Admin.Authorize(r, others...); err != nil {
			admin.Respond(n.Admin, w, struct{}{}, err)
			return
		}
		next(w, r)
	})
}
