package lifecycle_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/lumen/lumen/internal/dev/localstack"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

// spans is an OTLP collector that notes which services each trace crossed.
type spans struct {
	collector.UnimplementedTraceServiceServer
	mu sync.Mutex
	// services is by trace ID.
	services map[string]map[string]bool
	text     strings.Builder
}

func (s *spans) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(request.String())
	for _, resource := range request.GetResourceSpans() {
		var service string
		for _, attribute := range resource.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = attribute.GetValue().GetStringValue()
			}
		}
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				trace := hex.EncodeToString(span.GetTraceId())
				if s.services[trace] == nil {
					s.services[trace] = map[string]bool{}
				}
				s.services[trace][service] = true
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func TestOneTraceCrossesTheServicesAndNoneReachesAnUpstream(t *testing.T) {
	t.Parallel()
	call, issue, bound, preview := strings.Repeat("a1", 16), strings.Repeat("b2", 16), strings.Repeat("c3", 16), strings.Repeat("d4", 16)
	got := &spans{services: map[string]map[string]bool{}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	otlp := grpc.NewServer()
	collector.RegisterTraceServiceServer(otlp, got)
	go otlp.Serve(listener) //nolint:errcheck // It ends at Stop.
	t.Cleanup(otlp.Stop)

	flags := map[harness.Service][]string{}
	for _, service := range localstack.Services() {
		flags[service] = []string{"--otlp-endpoint", "http://" + listener.Addr().String(), "--log-level", "debug"}
	}
	s := startSite(t, harness.Options{Flags: flags})
	version := s.provide(t)
	within := func(trace string) context.Context {
		return metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+trace+"-0102030405060708-01", "tracestate", "k=v", "baggage", "k=v")
	}
	_, err = s.Reviewer("beta").Installations.PreviewInstall(within(preview), &policyv1.PreviewInstallRequest{Workspace: "beta", VersionDigest: version})
	check(t, err)
	attempt, session, visitor := s.StartAttempt(t, "alpha"), gatewaytest.Open(t, s.Worker("alpha")), s.signIn(t)
	check(t, succeeds(attempt.TryCall(within(call), echoTool, text(private), "one")))
	check(t, succeeds(attempt.TryCall(within(issue), issueTool, anIssue, "two")))
	check(t, succeeds(attempt.TryCall(within(bound), itemTool, item(private), "three")))
	check(t, callAtGateway(t.Context(), session, private+"-too"))
	check(t, visitor.readExtensions(t.Context()))

	var observable strings.Builder
	for _, p := range s.Processes() {
		_, metrics := p.Admin(t, "/metrics")
		p.Stop(t) // which flushes its spans
		observable.WriteString(metrics + p.Log())
	}
	got.mu.Lock()
	defer got.mu.Unlock()
	for trace, want := range map[string][]string{
		call: {"egress", "policy"}, issue: {"github", "policy"}, bound: {"apis", "policy"}, preview: {"policy", "catalog"},
	} {
		for _, service := range want {
			if !got.services[trace]["lumen-"+service] {
				t.Errorf("trace %s has spans of %v, and none of %s", trace, got.services[trace], service)
			}
		}
	}
	// The gateway and the console begin traces of their own.
	for first, next := range map[string]string{"lumen-gateway": "lumen-egress", "lumen-console": "lumen-policy"} {
		crosses := func(seen map[string]bool) bool { return seen[first] && seen[next] && seen["lumen-policy"] }
		if !slices.ContainsFunc(slices.Collect(maps.Values(got.services)), crosses) {
			t.Errorf("no trace goes from %s through %s", first, next)
		}
	}
	for _, secret := range []string{private, credential, attempt.Capability, session.Token, visitor.link.Query().Get("token")} {
		if strings.Contains(observable.String()+got.text.String(), secret) {
			t.Errorf("a log, a metric or a span holds %q", secret)
		}
	}
	outbound := strings.ToLower(fmt.Sprint(s.server.Requests(), s.server.Calls(), s.api.Requests(), s.GitHubSim.Requests()))
	for _, leak := range []string{"traceparent", "tracestate", "baggage", call, issue, bound} {
		if strings.Contains(outbound, leak) {
			t.Errorf("an upstream was sent %s: %s", leak, outbound)
		}
	}
}
