package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"sitehub/internal/version"
)

// flushTimeout is how long a collector that is down may hold up a shutdown.
const flushTimeout = 5 * time.Second

// ExportTraces sends the process's spans to the collector that the standard
// OTEL_* variables name, if they name one. stop sends those that are left.
func ExportTraces(ctx context.Context, run string, logger *slog.Logger) (stop func(), err error) {
	if otlpSetting("ENDPOINT") == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return func() {}, nil
	}
	if protocol := otlpSetting("PROTOCOL"); protocol != "" && protocol != "http/protobuf" {
		return nil, fmt.Errorf("the hub exports traces as http/protobuf, and OTEL_EXPORTER_OTLP_PROTOCOL or its TRACES form asks for %q", protocol)
	}
	warn := func(err error) { logger.Warn("traces could not be exported", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	otel.SetLogger(logr.FromSlogHandler(logger.Handler()))
	service, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "sitehub"), attribute.String("service.version", version.Number), attribute.String("service.instance.id", run),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, err
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	otel.SetTracerProvider(provider)
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			warn(err)
		}
	}, nil
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}
