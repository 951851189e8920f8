package serve_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const commandPath = policyv1.DispatchService_RecordDiscovery_FullMethodName

func TestACallerIsRefusedBeforeItsBodyIsRead(t *testing.T) {
	f := open(t)
	noted := make(chan string, 2)
	f.OnRefusal(func(_ context.Context, caller access.Caller, procedure string, _ *fault.Error) {
		noted <- caller.ID + procedure
	})
	f.start(succeed)
	for who, want := range map[string]string{"worker": "has the role worker", "stranger": "not in the access file"} {
		endless, writer := io.Pipe()
		if code, text := f.post(who, commandPath, endless); code != http.StatusForbidden || !strings.Contains(text, want) {
			t.Errorf("%s got %d %s", who, code, text)
		}
		writer.Close()
	}
	if len(noted) != 1 || <-noted != identitytest.ID("worker")+commandPath {
		t.Error("OnRefusal was not told of the worker alone")
	}
}

func TestARequestHeldOpenDoesNotOutliveItsCallersAccess(t *testing.T) {
	var ran atomic.Bool
	f := open(t).start(func(context.Context) error { ran.Store(true); return nil })
	body, writer := io.Pipe()
	go func() {
		defer writer.Close()
		f.awaitMetric("lumen_rpc_in_flight 1")
		f.setAccess(withoutEgress)
		_, _ = writer.Write([]byte("{}"))
	}()
	if code, text := f.post("egress", commandPath, body); code != http.StatusForbidden || ran.Load() {
		t.Fatalf("got %d %s; the handler ran: %t", code, text, ran.Load())
	}
}

func TestAPathOutsideTheTableReachesNoHandlerAndMakesNoLabel(t *testing.T) {
	f := open(t)
	f.Handle("/lumen.policy.v1.Unlisted/", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was served") }))
	f.start(succeed)
	for _, path := range []string{"/lumen.policy.v1.Unlisted/Do", commandPath + "/", "/" + commandPath} {
		if code, text := f.post("egress", path, strings.NewReader("{}")); code != http.StatusNotImplemented {
			t.Errorf("%s: %d %s", path, code, text)
		}
	}
	f.awaitMetric(`lumen_rpc_requests_total{method="unknown",reason="NOT_FOUND"} 3`)
}

func TestRemovedAccessEndsStreamsAndLetsACommandFinish(t *testing.T) {
	h := newBlockedHandler()
	f := open(t).start(h.hold)
	conn := f.as("egress")
	deaf, listening := f.exchange(conn), f.watch(conn)
	command := inBackground(func() error { return f.command(conn) })
	<-h.entered

	f.setAccess(withoutEgress)
	_, err := deaf.Recv()
	wantReason(t, err, "UNKNOWN_IDENTITY")
	_, err = listening.Recv()
	wantReason(t, err, "UNKNOWN_IDENTITY")
	wantReason(t, f.command(conn), "UNKNOWN_IDENTITY")
	close(h.release)
	check(t, <-command)

	f.setAccess(accessFile)
	check(t, f.command(conn))
}

func TestLosingAWorkspaceEndsALongReadAndOthersChangesDoNot(t *testing.T) {
	h := newBlockedHandler()
	f := open(t).start(h.hold)
	bystander := f.exchange(f.as("egress"))
	client := policyv1.NewAttemptServiceClient(f.as("worker"))
	read := inBackground(func() error {
		_, err := client.WaitOperation(t.Context(), &policyv1.WaitOperationRequest{}, identity.Once())
		return err
	})
	<-h.entered

	f.setAccess(strings.Replace(accessFile, "alpha, beta", "alpha, gamma", 1))
	wantReason(t, <-read, "UNAVAILABLE")
	check(t, bystander.Send(&policyv1.ExchangeRequest{}))
	_, err := bystander.Recv()
	check(t, err)
}

func TestRemovingAnAuthorityEndsItsOpenConnections(t *testing.T) {
	f := open(t).start(succeed)
	conn := f.as("egress")
	stream := f.exchange(conn)

	identitytest.Trust(f.config.Identity, identitytest.New(t))
	_, err := stream.Recv()
	if !strings.Contains(fault.From(err).Message, "no longer trusted") {
		t.Fatalf("the stream ended with %v", err)
	}
	wantReason(t, f.command(conn, identity.Once()), "UNAVAILABLE")
}

func TestAConnectionDoesNotOutliveItsCertificate(t *testing.T) {
	t.Parallel()
	f := open(t).start(succeed)
	validity := pki.Validity{NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().Add(6 * time.Second)}
	renewed, lapsed := f.domain.Files("egress"), f.domain.Files("egress")
	f.domain.Reissue(renewed, "egress", validity)
	f.domain.Reissue(lapsed, "egress", validity)
	renewedConn, lapsedConn := f.dial(renewed), f.dial(lapsed)
	polite, deaf := f.watch(renewedConn), f.exchange(lapsedConn)
	f.domain.Reissue(renewed, "egress", pki.ValidFor(time.Hour))

	if _, err := polite.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("a stream that heeds Leaving ended with %v", err)
	}
	_, err := deaf.Recv()
	if !strings.Contains(fault.From(err).Message, "has expired") {
		t.Errorf("a stream that stayed ended with %v", err)
	}
	wantReason(t, f.command(lapsedConn, identity.Once()), "UNAVAILABLE")
	// This connection still has the old certificate; the call moves by itself.
	check(t, f.command(renewedConn))
}

func TestABadAccessFileKeepsTheLastGoodOneAndIsReported(t *testing.T) {
	f := open(t).start(succeed)
	conn := f.as("egress")
	identitytest.Write(t, f.config.AccessFile, strings.Replace(accessFile, "role: egress", "role: root", 1))
	f.awaitMetric(`lumen_reload_failing{file="access"} 1`)

	check(t, f.command(conn))
	if code, text := f.admin("/readyz"); code != http.StatusOK {
		t.Errorf("/readyz: %d %s", code, text)
	}
	if problems := f.whoAmI(conn).GetProblems(); len(problems) != 1 || !strings.HasPrefix(problems[0], "access: ") {
		t.Errorf("problems: %q", problems)
	}
	identitytest.Write(t, f.config.AccessFile, accessFile)
	f.awaitMetric(`lumen_reload_failing{file="access"} 0`)
	f.awaitMetric(`lumen_reload_failures_total{file="access"} 1`)
	if n := strings.Count(f.log.String(), "is not a role"); n != 1 {
		t.Errorf("the cause is in the log %d times, want once:\n%s", n, &f.log)
	}
}

func BenchmarkAnAuthorizedCall(b *testing.B) {
	f := open(b).start(succeed)
	conn := f.as("egress")
	b.ReportAllocs()
	for b.Loop() {
		check(b, f.command(conn))
	}
}
