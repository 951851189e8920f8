package serve_test

import (
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func smallBudget(c *serve.Config) { c.MemoryBudgetMiB = 16 }

func wantBusy(t *testing.T, err error) {
	t.Helper()
	wantReason(t, err, "BUSY")
	if m := fault.From(err).Metadata; m[fault.RetryAfter] == "" || m[identity.Unstarted] == "" {
		t.Fatalf("%v has the metadata %v", err, m)
	}
}

func (f *fixture) wait(conn *grpc.ClientConn, workspace string, size int) error {
	request := &policyv1.WaitOperationRequest{Workspace: workspace, OperationId: strings.Repeat("x", size)}
	_, err := policyv1.NewAttemptServiceClient(conn).WaitOperation(f.streamContext(), request)
	return err
}

func TestAWorkspaceAtItsShareIsBusyAndItsWorkersOtherIsNot(t *testing.T) {
	h := newBlockedHandler()
	f := open(t, smallBudget).start(h.hold)
	worker := f.as("worker")
	enters := func(workspace string, size int) error {
		select {
		case <-h.entered:
			return nil
		case err := <-inBackground(func() error { return f.wait(worker, workspace, size) }):
			return err
		}
	}
	for range 4 {
		check(t, enters("alpha", 1_000_000))
	}
	wantBusy(t, enters("alpha", 1_000_000))
	check(t, enters("alpha", 100))
	check(t, enters("beta", 1_000_000))

	close(h.release)
	f.awaitMetric("lumen_memory_budget_used_bytes 0")
	f.awaitMetric("lumen_memory_budget_refusals_total 1")
	check(t, f.wait(worker, "alpha", 1_000_000))
}

func TestAMessageThatDoesNotFitIsRefusedAtItsFirstBytes(t *testing.T) {
	f := open(t, smallBudget).start(succeed)
	f.Memory.Open(identitytest.ID("egress")).Record(6 << 20)
	config, err := identitytest.Load(t, f.domain.Files("egress")).ClientTLS("policy", "")
	check(t, err)
	transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	const size = 2 << 20
	for _, c := range []struct {
		kind, path, first string
		length            int64
	}{
		{"application/grpc", commandPath, string(binary.BigEndian.AppendUint32([]byte{0}, size)), -1},
		{"application/grpc", policyv1.DispatchService_WatchCancellations_FullMethodName, "\x00\x00\x20\x00\x00", -1},
		{"application/json", commandPath, "{", size},
		{"application/json", commandPath, strings.Repeat(" ", size), -1},
	} {
		body, writer := io.Pipe()
		go io.WriteString(writer, c.first) //nolint:errcheck // The refusal may cut it short.
		request, _ := http.NewRequestWithContext(f.streamContext(), http.MethodPost, "https://"+f.Addr().String()+c.path, body)
		request.Header.Set("Content-Type", c.kind)
		request.ContentLength = c.length
		response, err := transport.RoundTrip(request)
		check(t, err)
		text, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if all := string(text) + response.Header.Get("Grpc-Message") + response.Trailer.Get("Grpc-Message"); !strings.Contains(all, "holds its share") {
			t.Errorf("%s at %s: got %q", c.kind, c.path, all)
		}
	}
	f.awaitMetric(`lumen_rpc_requests_total{method="` + commandPath[1:] + `",reason="BUSY"} 3`)
}

func TestTheWorkerOfOneWorkspaceIsRefusedForItBeforeAnythingIsRead(t *testing.T) {
	f := open(t, smallBudget).start(succeed)
	f.setAccess(strings.Replace(accessFile, "[alpha, beta]}", "[alpha]}", 1))
	f.Memory.Open("alpha").Record(6 << 20)
	f.Memory.Open("alpha").Record(6 << 20)
	// This request does not name the workspace.
	_, err := corev1.NewIdentityServiceClient(f.as("worker")).WhoAmI(t.Context(), &corev1.WhoAmIRequest{})
	wantBusy(t, err)
}

func TestALargeAnswerToAReadIsDroppedWhenThereIsNoRoom(t *testing.T) {
	f := open(t, smallBudget)
	f.Problems(func(context.Context) []string { return []string{strings.Repeat("x", 2<<20)} })
	f.start(succeed)
	worker := f.as("worker")
	f.whoAmI(worker)
	f.Memory.Open(identitytest.ID("worker")).Record(6 << 20)
	_, err := corev1.NewIdentityServiceClient(worker).WhoAmI(t.Context(), &corev1.WhoAmIRequest{})
	wantReason(t, err, "BUSY")
}

func TestTheRateBindsWorkersAndPeopleAndNoService(t *testing.T) {
	f := open(t, func(c *serve.Config) { c.RequestsPerSecond = 1 }).start(succeed)
	f.setAccess(withPeople + "  - {email: lee@example.org, role: operator}\n")
	egress, console, worker := f.as("egress"), f.as("console"), f.as("worker")
	firstRefusal := func(call func() error) (err error) {
		for i := 0; i < 100 && err == nil; i++ {
			err = call()
		}
		return err
	}
	as := func(email string) error {
		return getAttempt(access.OnBehalf(t.Context(), access.Person{Email: email}), console)
	}
	wantBusy(t, firstRefusal(func() error { return f.wait(worker, "alpha", 1) }))
	wantBusy(t, firstRefusal(func() error { return as("kim@example.org") }))
	check(t, as("lee@example.org"))
	check(t, firstRefusal(func() error { return f.command(egress) }))
}
