// Package access_test tries every RPC of the real services as every kind of caller.
package access_test

import (
	"crypto/tls"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestEveryRPC(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{Services: localstack.Services()})
	rpcs := discover(t, s)
	t.Run("IsInBothTables", func(t *testing.T) { isInBothTables(t, rpcs) })
	t.Run("AdmitsOnlyItsRoles", func(t *testing.T) { admitsOnlyItsRoles(t, s, rpcs) })
	t.Run("RefusesAnIdentityOutsideTheAccessFile", func(t *testing.T) {
		stranger := s.As(harness.ID("stranger"), "")
		for _, r := range rpcs {
			harness.WantReason(t, r.try(t, stranger.Conn(r.at)), corev1.Reason_REASON_UNKNOWN_IDENTITY)
		}
	})
	t.Run("IsOutOfReachWithoutAGoodCertificate", func(t *testing.T) { needsAGoodCertificate(t, s, rpcs) })
}

func isInBothTables(t *testing.T, rpcs []rpc) {
	table := access.Table()
	expected := slices.Concat(slices.Collect(maps.Values(expectations()))...)
	for _, r := range rpcs {
		if len(table[r.path]) == 0 {
			t.Errorf("%s is missing from access.Table", r.path)
		}
		if !slices.Contains(expected, r.name) {
			t.Errorf("%s is missing from this test's expectations", r.name)
		}
	}
	for path := range table {
		if !slices.ContainsFunc(rpcs, func(r rpc) bool { return r.path == path }) {
			t.Errorf("access.Table has %s, which no service serves", path)
		}
	}
}

func admitsOnlyItsRoles(t *testing.T, s *harness.Stack, rpcs []rpc) {
	clients := map[access.Role]*harness.Client{
		"operator": s.Operator(), "reviewer": s.Reviewer("alpha"), "auditor": s.Auditor(), "worker": s.Worker("alpha"),
	}
	for _, service := range localstack.Services() {
		clients[access.Role(service)] = s.AsService(service)
	}
	for _, role := range access.Roles() {
		allowed := expectations()[string(role)]
		for _, r := range rpcs {
			err := r.try(t, clients[role].Conn(r.at))
			if !slices.Contains(allowed, r.name) {
				if fault.ReasonOf(err) != corev1.Reason_REASON_ROLE_DENIED || status.Code(err) != codes.PermissionDenied {
					t.Errorf("%s called %s: got %v, want ROLE_DENIED", role, r.path, err)
				}
			} else if !slices.Contains([]codes.Code{codes.OK, codes.InvalidArgument, codes.NotFound, codes.Unauthenticated}, status.Code(err)) {
				t.Errorf("%s called %s: got %v, want an answer or a complaint about the request", role, r.path, err)
			}
		}
	}
}

func needsAGoodCertificate(t *testing.T, s *harness.Stack, rpcs []rpc) {
	operator, now := s.Operator(), time.Now()
	source, err := identity.Load(operator.Files)
	check(t, err)
	foreign, err := pki.NewCA(identity.DevTrustDomain, pki.ValidFor(time.Hour))
	check(t, err)
	issue := func(ca *pki.CA, validity pki.Validity) *tls.Certificate {
		pair, err := ca.Issue(operator.ID, validity)
		check(t, err)
		return new(pair.TLS())
	}
	for name, certificate := range map[string]*tls.Certificate{
		"good":    issue(s.Identities.CA, pki.ValidFor(time.Hour)),
		"none":    {},
		"expired": issue(s.Identities.CA, pki.Validity{NotBefore: now.Add(-time.Hour), NotAfter: now.Add(-time.Second)}),
		"foreign": issue(foreign, pki.ValidFor(time.Hour)),
		"no TLS":  nil,
	} {
		for _, p := range s.Processes() {
			transport := insecure.NewCredentials()
			if certificate != nil {
				config, err := source.ClientTLS(string(p.Service), "")
				check(t, err)
				config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
				transport = credentials.NewTLS(config)
			}
			conn, err := grpc.NewClient("passthrough:///"+p.Address, grpc.WithTransportCredentials(transport))
			check(t, err)
			for _, r := range rpcs {
				if r.at != p.Service {
					continue
				}
				// An answer from the service itself, even a refusal, would carry a reason.
				answer := status.Convert(r.try(t, conn))
				if turnedAway := answer.Code() == codes.Unavailable && len(answer.Details()) == 0; turnedAway != (name != "good") {
					t.Errorf("certificate %q at %s: %v", name, r.path, answer)
				}
			}
			conn.Close()
		}
	}
}

func TestRemovedAccessEndsAWatchAndIsAudited(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	reviewer := s.Reviewer("alpha")
	watch, err := reviewer.Approvals.WatchApprovals(t.Context(), &policyv1.WatchApprovalsRequest{Workspace: "alpha"})
	check(t, err)
	harness.Eventually(t, "the watch to be admitted", func() bool {
		_, metrics := s.Process(harness.Policy, 0).Admin(t, "/metrics")
		return strings.Contains(metrics, "lumen_rpc_in_flight 1\n")
	})

	s.EditAccess(t, func(grants []harness.Grant) []harness.Grant {
		return slices.DeleteFunc(grants, func(g harness.Grant) bool { return g.ID == reviewer.ID })
	})
	for err == nil {
		_, err = watch.Recv()
	}
	harness.WantReason(t, err, corev1.Reason_REASON_UNKNOWN_IDENTITY)
	_, err = reviewer.Installations.ListInstallations(t.Context(), &policyv1.ListInstallationsRequest{Workspace: "alpha"})
	harness.WantReason(t, err, corev1.Reason_REASON_UNKNOWN_IDENTITY)
	harness.Eventually(t, "an audit event that names the reviewer", func() bool {
		return slices.ContainsFunc(s.AuditEvents(t, &policyv1.ReadAuditRequest{}), func(e *policyv1.AuditEvent) bool {
			return strings.HasPrefix(e.GetAction(), "access.") && strings.Contains(e.String(), reviewer.ID)
		})
	})
}
