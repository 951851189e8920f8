package identity_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/platform/identity"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	read    = policyv1.AttemptService_GetAttempt_FullMethodName
	command = policyv1.AttemptService_StartAttempt_FullMethodName
)

// replica counts the calls that reach it, and fails its first with firstError.
type replica struct {
	*grpc.Server
	address string
	calls   atomic.Int32
}

func startReplica(t *testing.T, domain *identitytest.Domain, address string, firstError error) *replica {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	check(t, err)
	r := &replica{address: listener.Addr().String()}
	r.Server = grpc.NewServer(
		grpc.Creds(credentials.NewTLS(identitytest.Load(t, domain.Files("policy")).ServerTLS())),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			if r.calls.Add(1) == 1 && firstError != nil {
				return firstError
			}
			return stream.SendMsg(&emptypb.Empty{})
		}))
	go r.Serve(listener) //nolint:errcheck // It ends at Stop.
	t.Cleanup(r.Stop)
	return r
}

func dial(t *testing.T, source *identity.Source, address string) func(method string, options ...grpc.CallOption) error {
	t.Helper()
	conn, err := source.Dial("policy", identity.Peer{Address: address})
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return func(method string, options ...grpc.CallOption) error {
		return conn.Invoke(t.Context(), method, &emptypb.Empty{}, &emptypb.Empty{}, options...)
	}
}

func TestCallsAreSpreadOverAListAndOutliveOneReplica(t *testing.T) {
	domain := identitytest.New(t)
	a, b := startReplica(t, domain, "127.0.0.1:0", nil), startReplica(t, domain, "127.0.0.1:0", nil)
	call := dial(t, identitytest.Load(t, domain.Files("worker")), a.address+", "+b.address)
	identitytest.Until(t, "both replicas to be called", func() bool {
		check(t, call(command))
		return a.calls.Load() > 1 && b.calls.Load() > 1
	})
	a.GracefulStop()
	for range 10 {
		check(t, call(command))
	}
}

func TestCallsFollowTheAddressesOfOneName(t *testing.T) {
	domain := identitytest.New(t)
	a := startReplica(t, domain, "127.0.0.1:0", nil)
	_, port, _ := net.SplitHostPort(a.address)
	spare, err := net.Listen("tcp", "127.0.0.2:"+port)
	if err != nil {
		t.Skipf("this system has one loopback address: %v", err)
	}
	spare.Close()
	b, c := startReplica(t, domain, "127.0.0.2:"+port, nil), startReplica(t, domain, "127.0.0.3:"+port, nil)

	var records atomic.Pointer[[]string]
	records.Store(&[]string{"127.0.0.1", "127.0.0.2"})
	source := identitytest.Load(t, domain.Files("worker"))
	source.SetLookup(func(context.Context, string) ([]string, error) { return *records.Load(), nil })
	call := dial(t, source, "policy.invalid:"+port)
	identitytest.Until(t, "both records to be called", func() bool {
		check(t, call(command))
		return a.calls.Load() > 0 && b.calls.Load() > 0
	})

	records.Store(&[]string{"127.0.0.3"})
	a.GracefulStop()
	b.GracefulStop()
	check(t, call(command))
	if n := c.calls.Load(); n != 1 {
		t.Fatalf("the new replica got %d calls, want 1", n)
	}
}

func TestACommandWaitsForAServiceThatIsNotThereYet(t *testing.T) {
	domain := identitytest.New(t)
	r := startReplica(t, domain, "127.0.0.1:0", nil)
	source := identitytest.Load(t, domain.Files("worker"))
	var lookups atomic.Int32
	source.SetLookup(func(context.Context, string) ([]string, error) {
		if lookups.Add(1) == 1 {
			return nil, errors.New("no such host")
		}
		return []string{"127.0.0.1"}, nil
	})
	check(t, dial(t, source, r.address)(command))
	if n := r.calls.Load(); n != 1 {
		t.Fatalf("%d calls arrived, want 1", n)
	}
}

func TestOnlyCallsThatAreSafeToRepeatAreRepeated(t *testing.T) {
	unavailable := func(reason string, metadata map[string]string) error {
		s, _ := status.New(codes.Unavailable, "away").WithDetails(&errdetails.ErrorInfo{Domain: "lumen", Reason: reason, Metadata: metadata})
		return s.Err()
	}
	domain := identitytest.New(t)
	source := identitytest.Load(t, domain.Files("worker"))
	for _, c := range []struct {
		name, method string
		failure      error
		options      []grpc.CallOption
		arrivals     int32
	}{
		{"a read", read, unavailable("UNAVAILABLE", nil), nil, 2},
		{"a read that was cut off", read, status.Error(codes.Unavailable, "EOF"), nil, 2},
		{"a probe", read, unavailable("UNAVAILABLE", nil), []grpc.CallOption{identity.Once()}, 1},
		{"an upstream's failure", read, unavailable("UPSTREAM_UNREACHABLE", nil), nil, 1},
		{"a refusal", read, status.Error(codes.PermissionDenied, "no"), nil, 1},
		{"a command", command, unavailable("UNAVAILABLE", nil), nil, 1},
		{"a command that was cut off", command, status.Error(codes.Unavailable, "EOF"), nil, 1},
		{"a command that no handler saw", command, unavailable("UNAVAILABLE", map[string]string{identity.Unstarted: "true"}), nil, 2},
	} {
		r := startReplica(t, domain, "127.0.0.1:0", c.failure)
		err := dial(t, source, r.address)(c.method, c.options...)
		if n := r.calls.Load(); n != c.arrivals || (err == nil) != (n == 2) {
			t.Errorf("%s arrived %d times, want %d; error %v", c.name, n, c.arrivals, err)
		}
	}
}

func TestABadPeerIsRefusedBeforeAnyConnection(t *testing.T) {
	source := identitytest.Load(t, identitytest.New(t).Files("worker"))
	for peer, want := range map[identity.Peer]string{
		{}:                                          "no address",
		{Address: "policy.invalid"}:                 "not host:port",
		{Address: "https://policy.invalid"}:         "not host:port",
		{Address: "policy.invalid:1,"}:              "not host:port",
		{Address: "policy.invalid:70000"}:           "not host:port",
		{Address: "policy.invalid:1", ID: "policy"}: "no SPIFFE ID",
		{Address: "policy.invalid:1", ID: "spiffe://other.invalid/p"}: "outside",
	} {
		if _, err := source.Dial("policy", peer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", peer, err, want)
		}
	}
}
