package lifecycle_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/lumen/lumen/internal/dev/githubsim"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// spans is an OTLP collector that notes which services each trace crossed.
type spans struct {
	collector.UnimplementedTraceServiceServer
	mu       sync.Mutex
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
				if seen := s.services[hex.EncodeToString(span.GetTraceId())]; seen != nil {
					seen[service] = true
				}
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func TestOneTraceCrossesTheServicesAndNoneReachesAnUpstream(t *testing.T) {
	t.Parallel()
	call, issue, preview := strings.Repeat("a1", 16), strings.Repeat("b2", 16), strings.Repeat("c3", 16)
	got := &spans{services: map[string]map[string]bool{call: {}, issue: {}, preview: {}}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	otlp := grpc.NewServer()
	collector.RegisterTraceServiceServer(otlp, got)
	go otlp.Serve(listener) //nolint:errcheck // It ends at Stop.
	t.Cleanup(otlp.Stop)

	flags := map[harness.Service][]string{}
	for _, service := range allServices() {
		flags[service] = []string{"--otlp-endpoint", "http://" + listener.Addr().String(), "--log-level", "debug"}
	}
	server := harness.NewMCPServer(t, "mcp.example.com")
	s := harness.Start(t, harness.Options{Services: allServices(), Flags: flags, Upstreams: []*harness.Upstream{server.Upstream}})
	plugin := server.Plugin("notes")
	version := s.Import(t, plugin).GetVersionDigest()
	within := func(trace string) context.Context {
		return metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+trace+"-0102030405060708-01", "tracestate", "k=v", "baggage", "k=v")
	}
	_, err = s.Reviewer("alpha").Installations.PreviewInstall(within(preview), &policyv1.PreviewInstallRequest{Workspace: "alpha", VersionDigest: version})
	check(t, err)
	s.InstallAndEnable(t, "alpha", version)
	s.InstallAndEnable(t, "alpha", "github")
	s.GrantStanding(t, "alpha", plugin.ToolID("echo"), 1)
	const private = "private-words"
	s.GitHubSim.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: 7, Title: private})
	attempt := s.StartAttempt(t, "alpha")
	op, err := attempt.TryCall(within(call), plugin.ToolID("echo"), `{"text":"`+private+`"}`, "one")
	check(t, err)
	harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	op, err = attempt.TryCall(within(issue), "github.read_issue", `{"repository":"`+harness.Repository+`","issue":7}`, "two")
	check(t, err)
	harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_SUCCEEDED)

	var observable strings.Builder
	for _, p := range s.Processes() {
		_, metrics := p.Admin(t, "/metrics")
		p.Stop(t) // which flushes its spans
		observable.WriteString(metrics + p.Log())
	}
	got.mu.Lock()
	defer got.mu.Unlock()
	for trace, want := range map[string][]string{call: {"egress", "policy"}, issue: {"github", "policy"}, preview: {"policy", "catalog"}} {
		for _, service := range want {
			if !got.services[trace]["lumen-"+service] {
				t.Errorf("trace %s has spans of %v, and none of %s", trace, got.services[trace], service)
			}
		}
	}
	for _, secret := range []string{private, attempt.Capability} {
		if strings.Contains(observable.String()+got.text.String(), secret) {
			t.Errorf("a log, a metric or a span holds %q", secret)
		}
	}
	outbound := strings.ToLower(fmt.Sprint(server.Requests(), server.Calls(), s.GitHubSim.Requests()))
	for _, leak := range []string{"traceparent", "tracestate", "baggage", call, issue} {
		if strings.Contains(outbound, leak) {
			t.Errorf("an upstream was sent %s: %s", leak, outbound)
		}
	}
}
