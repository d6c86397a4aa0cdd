package calllog

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// tracer is looked up each time: a node that starts anew installs a new provider.
func tracer() trace.Tracer { return otel.Tracer("sitehub") }

var w3c propagation.TraceContext

// The W3C fields, which have the same names as HTTP headers and in _meta.
const traceParent, traceState = "traceparent", "tracestate"

// Span is a call's place in a trace. The zero Span is in none.
type Span struct{ span trace.Span }

// StartSpan goes on from the assistant's span: the one in _meta, or else in the header.
// A hub that exports no spans only passes that one on.
func StartSpan(meta rawjson.Object, header http.Header) Span {
	var from propagation.TextMapCarrier = propagation.HeaderCarrier(header)
	if parent := meta.Text(traceParent); parent != "" {
		from = propagation.MapCarrier{traceParent: parent, traceState: meta.Text(traceState)}
	}
	_, span := tracer().Start(w3c.Extract(context.Background(), from), "tools/call", trace.WithSpanKind(trace.SpanKindServer))
	return Span{span}
}

// part starts the span of one site of a tag call or job.
func (s Span) part() Span {
	if s.span == nil || !s.span.SpanContext().IsSampled() {
		return s
	}
	_, span := tracer().Start(trace.ContextWithSpan(context.Background(), s.span), "tools/call", trace.WithSpanKind(trace.SpanKindClient))
	return Span{span}
}

// Onward returns the _meta for the site's server, with this span as the parent of the server's.
func (s Span) Onward(meta rawjson.Value) rawjson.Value {
	if s.span == nil || !s.span.SpanContext().IsValid() {
		return meta
	}
	fields := propagation.MapCarrier{}
	w3c.Inject(trace.ContextWithSpan(context.Background(), s.span), fields)
	members, _ := rawjson.ParseObject(meta) // absent means none
	members = members.With(traceParent, rawjson.String(fields[traceParent]))
	if state := fields[traceState]; state != "" {
		members = members.With(traceState, rawjson.String(state))
	}
	return members.JSON()
}

// end says how the call ended. It gives no argument, answer or message: the
// call's id leads to the record.
func (s Span) end(call *events.CallFinished) {
	if s.span == nil || !s.span.IsRecording() {
		return
	}
	s.span.SetName("tools/call " + call.Tool)
	s.span.SetAttributes(
		attribute.String("mcp.method.name", "tools/call"), attribute.String("gen_ai.tool.name", call.Tool),
		attribute.String("enduser.pseudo.id", call.Person.ID), attribute.String("sitehub.call.id", call.ID),
		attribute.String("sitehub.outcome", string(call.Outcome)), attribute.Bool("sitehub.may_have_run", call.MayHaveRun),
	)
	if call.Site.ID != "" {
		s.span.SetAttributes(attribute.String("sitehub.site", call.Site.Name))
	}
	if call.Outcome != events.Done {
		s.span.SetStatus(codes.Error, string(call.Outcome))
	}
	if call.Code != "" {
		s.span.SetAttributes(attribute.String("error.type", string(call.Code)))
	}
	s.span.End()
}
