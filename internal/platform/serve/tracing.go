package serve

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/lumen/lumen/internal/platform/buildinfo"
)

const traceParentKey = "traceparent"

// tracing sets no global provider or propagator, so that no library can put a
// trace header on a request to an upstream.
type tracing struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

func (s *Server) startTracing(ctx context.Context, endpoint string) error {
	if endpoint == "" {
		s.Tracer = noop.Tracer{}
		return nil
	}
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("--otlp-endpoint is %q; write it as http://host:port or https://host:port", endpoint)
	}
	exporter, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(endpoint))
	if err != nil {
		return fmt.Errorf("--otlp-endpoint: %w", err)
	}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(loggingExporter{exporter, s}),
		sdktrace.WithResource(resource.NewSchemaless(
			attribute.String("service.name", "lumen-"+s.service),
			attribute.String("service.version", buildinfo.Version()),
		)),
	)
	s.Tracer = provider.Tracer("lumen")
	s.tracing = &tracing{provider: provider, tracer: s.Tracer}
	return nil
}

// loggingExporter keeps a collector's absence in the structured log.
type loggingExporter struct {
	sdktrace.SpanExporter
	s *Server
}

func (e loggingExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.s.Log.Warn("spans were dropped; check --otlp-endpoint", "spans", len(spans), "error", err)
	}
	return nil
}

func (t *tracing) stop() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // A collector that is away must not hold up an exit.
}

// serve starts the span of an inbound call. Probes have none.
func (t *tracing) serve(ctx context.Context, c *call, header http.Header) (context.Context, func()) {
	if strings.HasPrefix(c.route.name, "grpc.") {
		return ctx, func() {}
	}
	ctx, span := t.tracer.Start(WithTraceParent(ctx, header.Get(traceParentKey)), c.route.name,
		trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("lumen.caller", c.caller.ID)))
	return ctx, func() {
		if c.outcome != outcomeOK {
			span.SetStatus(codes.Error, c.outcome)
		}
		span.End()
	}
}

func (t *tracing) dialOptions() []grpc.DialOption {
	if t == nil {
		return nil
	}
	return []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			return invoke(outgoing(ctx), method, request, reply, conn, options...)
		}),
		grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			return open(outgoing(ctx), desc, conn, method, options...)
		}),
	}
}

func outgoing(ctx context.Context) context.Context {
	if parent := TraceParent(ctx); parent != "" {
		return metadata.AppendToOutgoingContext(ctx, traceParentKey, parent)
	}
	return ctx
}

// TraceParent returns ctx's span as a W3C traceparent, or "" if it has none.
// It is for messages that share a stream with those of other traces.
func TraceParent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceParentKey]
}

// WithTraceParent returns a context whose spans continue the given one.
func WithTraceParent(ctx context.Context, parent string) context.Context {
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParentKey: parent})
}
