package egress_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestDiscovery(t *testing.T) {
	canary := harness.NewUpstream(t, "canary.example.com", http.NotFoundHandler())
	const exact = `{"type":"object","properties":{"n":{"maximum":12345678901234567890}}}`
	firstPage := result(`{"nextCursor":"2","tools":[` + strings.Join([]string{
		listed("exact", "Keeps numbers.", exact),
		listed("remote", "", `{"type":"object","properties":{"a":{"$ref":"https://canary.example.com/s"}}}`),
		listed("old", "", `{"$schema":"http://json-schema.org/draft-03/schema#","type":"object"}`),
		listed("wordy", strings.Repeat("x", 100_000), plainSchema),
		`{"name":"bare"}`,
	}, ",") + `]}`)
	servers := []struct {
		*puppet
		want string
	}{
		{newPuppet(t, "login.example.com", "", "", onOpen(status(401))), "UPSTREAM_NEEDS_LOGIN  [] []"},
		{newPuppet(t, "silent.example.com", "", "", onOpen(stall)), "UPSTREAM_TIMEOUT  [] []"},
		{newPuppet(t, "broken.example.com", "", "", onList(abort)), "RESPONSE_LOST 2025-11-25 [] []"},
		{newPuppet(t, "suspended.example.com", "", "", nil), "SUSPENDED  [] []"},
		{newPuppet(t, "modern.example.com", stateless, "", nil), " 2026-07-28 [act] []"},
		{newPuppet(t, "paged.example.com", "2025-06-18", "", onList(on(1, firstPage))), " 2025-06-18 [exact old act] [remote wordy bare]"},
	}
	options := harness.Options{Upstreams: []*harness.Upstream{canary}, Flags: map[harness.Service][]string{harness.Egress: {"--handshake-timeout=3s"}}}
	request := &egressv1.DiscoverToolsRequest{ArchiveDigest: digest.Bytes([]byte("archive")).String()}
	for _, server := range servers {
		options.Upstreams = append(options.Upstreams, server.Upstream)
		request.Servers = append(request.Servers, &egressv1.ServerAddress{Name: server.Host, Url: server.url()})
	}
	request.Servers = append(request.Servers, &egressv1.ServerAddress{Name: "private", Url: "https://" + canary.Address})
	s := harness.Start(t, options)
	harness.Ask(t, s.Operator().Switches.Suspend, &policyv1.SuspendRequest{Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: "suspended.example.com", Note: "under review"})
	requests := func() (n int) {
		for _, u := range options.Upstreams {
			n += len(u.Requests())
		}
		return n
	}

	t.Run("a malformed request opens nothing", func(t *testing.T) {
		_, err := s.Operator().Egress.DiscoverTools(t.Context(), &egressv1.DiscoverToolsRequest{Servers: request.GetServers()})
		harness.WantReason(t, err, corev1.Reason_REASON_INVALID_REQUEST)
		_, err = s.Operator().Egress.DiscoverTools(t.Context(), &egressv1.DiscoverToolsRequest{ArchiveDigest: request.GetArchiveDigest(), Servers: slices.Repeat(request.GetServers(), 20)})
		harness.WantReason(t, err, corev1.Reason_REASON_LIMIT_EXCEEDED)
		if requests() > 0 {
			t.Error("a server was asked")
		}
	})

	t.Run("one that cannot be audited opens nothing", func(t *testing.T) {
		s.Process(harness.Policy, 0).Kill(t)
		defer s.Process(harness.Policy, 0).Restart(t)
		_, err := s.Operator().Egress.DiscoverTools(t.Context(), request)
		harness.WantReason(t, err, corev1.Reason_REASON_UNAVAILABLE)
		if requests() > 0 {
			t.Error("a server was asked")
		}
	})

	t.Run("each server and tool stands alone", func(t *testing.T) {
		found := harness.Ask(t, s.Operator().Egress.DiscoverTools, request).GetServers()
		for i, server := range servers {
			if got := summary(found[i]); got != server.want || found[i].GetName() != server.Host || len(server.got("tools/call")) > 0 {
				t.Errorf("%s: got %q (%s), want %q; it saw %s", server.Host, got, found[i].GetMessage(), server.want, server.kinds())
			}
		}
		if got := summary(found[6]); got != "ADDRESS_REFUSED  [] []" || len(canary.Requests())+len(servers[3].Requests()) > 0 {
			t.Errorf("got %q; the canary saw %v, and the suspended host %v", got, canary.Requests(), servers[3].Requests())
		}
		if got := found[5].GetTools()[0].GetInputSchemaJson(); got != exact {
			t.Errorf("the schema became %s", got)
		}
		harness.Eventually(t, "the session is ended", func() bool { return len(servers[5].got(http.MethodDelete)) == 1 })
		events := s.AuditEvents(t, &policyv1.ReadAuditRequest{Actor: s.Operator().ID})
		if !slices.ContainsFunc(events, func(e *policyv1.AuditEvent) bool { return strings.Contains(e.String(), "paged.example.com") }) {
			t.Errorf("the discovery is not among %v", events)
		}
	})
}

func summary(server *egressv1.DiscoveredServer) string {
	var tools, refused []string
	for _, tool := range server.GetTools() {
		tools = append(tools, tool.GetName())
	}
	for _, tool := range server.GetRefusedTools() {
		refused = append(refused, tool.GetName())
	}
	return fmt.Sprintf("%s %s %v %v", fault.Name(server.GetReason()), server.GetProtocolVersion(), tools, refused)
}
