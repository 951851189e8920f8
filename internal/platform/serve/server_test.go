package serve_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/serve"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func TestInnerErrorsAndPanicsGoToTheLogAlone(t *testing.T) {
	for name, c := range map[string]struct {
		handler func(context.Context) error
		reason  string
	}{
		"an error": {func(context.Context) error { return errors.New("inner detail") }, "INTERNAL"},
		"a panic":  {func(context.Context) error { panic("inner detail") }, "INTERNAL"},
		"a cause": {func(context.Context) error {
			return fmt.Errorf("wrapped: %w", fault.New(fault.ReasonNamed("UNAVAILABLE"), "away").Because(errors.New("inner detail")))
		}, "UNAVAILABLE"},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t).start(c.handler)
			err := f.command(f.as("egress"))
			wantReason(t, err, c.reason)
			if strings.Contains(err.Error(), "inner detail") || !strings.Contains(f.log.String(), "inner detail") {
				t.Errorf("the caller saw %q and the log has:\n%s", err, &f.log)
			}
			f.awaitMetric(`lumen_rpc_requests_total{method="` + commandPath[1:] + `",reason="` + c.reason + `"} 1`)
		})
	}
}

func TestAMessageThatMayQuoteARequestIsNeverLogged(t *testing.T) {
	f := open(t, func(c *serve.Config) { c.LogLevel = "debug" }).start(func(context.Context) error { return fault.Invalid("an argument") })
	wantReason(t, f.command(f.as("egress")), "INVALID_REQUEST")
	if log := f.log.String(); strings.Contains(log, "an argument") || !strings.Contains(log, "INVALID_REQUEST") {
		t.Fatal(log)
	}
}

func TestMessagesAreBounded(t *testing.T) {
	f := open(t).start(succeed)
	conn := f.as("egress")
	big := strings.Repeat("x", 21<<20)
	_, err := policyv1.NewDispatchServiceClient(conn).ResolveTool(t.Context(), &policyv1.ResolveToolRequest{Origin: &policyv1.CallOrigin{ToolId: big}})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("21 MiB in a unary call: %v", err)
	}
	stream := f.exchange(conn)
	check(t, stream.Send(&policyv1.ExchangeRequest{Steps: []*policyv1.Step{{Traceparent: big}}}))
	_, err = stream.Recv()
	check(t, err)
}

func TestOneConnectionCarriesThousandsOfCallsAndLogsNone(t *testing.T) {
	const calls = 2000
	h := newBlockedHandler()
	f := open(t).start(h.hold)
	conn := f.as("egress")
	var group errgroup.Group
	for range calls {
		group.Go(func() error { return f.command(conn) })
	}
	for range calls {
		<-h.entered
	}
	close(h.release)
	check(t, group.Wait())
	if n := strings.Count(f.log.String(), "\n"); n != 1 {
		t.Fatalf("%d log lines, want only the first:\n%s", n, &f.log)
	}
}

func TestReadinessFollowsDependenciesAndLivenessDoesNot(t *testing.T) {
	var up atomic.Bool
	f := open(t)
	f.Ready("database", func(context.Context) error {
		if up.Load() {
			return nil
		}
		return errors.New("inner detail")
	})
	f.start(succeed)
	conn := f.as("worker")
	for _, ready := range []bool{false, true} {
		up.Store(ready)
		live, _ := f.admin("/livez")
		code, text := f.admin("/readyz")
		health := serve.Healthy(conn)(t.Context())
		problems := f.whoAmI(conn).GetProblems()
		if live != http.StatusOK || (code == http.StatusOK) != ready || (health == nil) != ready || (len(problems) == 0) != ready {
			t.Errorf("dependency up %t: /livez %d, /readyz %d, health %v, problems %q", ready, live, code, health, problems)
		}
		if strings.Contains(text+strings.Join(problems, ""), "inner detail") {
			t.Errorf("the inner error got out: %s %q", text, problems)
		}
	}
	if !strings.Contains(f.log.String(), "inner detail") {
		t.Errorf("the log lacks the cause:\n%s", &f.log)
	}
}

func TestDrainingFailsReadinessEndsStreamsAndFinishesCalls(t *testing.T) {
	h := newBlockedHandler()
	f := open(t).start(h.hold)
	conn := f.as("egress")
	watch := f.watch(conn)
	reflection, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	check(t, err)
	check(t, reflection.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}))
	listing, err := reflection.Recv()
	check(t, err)
	if services := listing.GetListServicesResponse().GetService(); !slices.ContainsFunc(services, func(s *reflectionv1.ServiceResponse) bool {
		return s.GetName() == "lumen.policy.v1.DispatchService"
	}) {
		t.Errorf("reflection lists %v", services)
	}
	command := inBackground(func() error { return f.command(conn) })
	<-h.entered

	f.stop()
	if _, err := watch.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("the stream ended with %v", err)
	}
	_, err = reflection.Recv()
	wantReason(t, err, "UNAVAILABLE")
	ready, _ := f.admin("/readyz")
	live, _ := f.admin("/livez")
	if ready != http.StatusServiceUnavailable || live != http.StatusOK {
		t.Errorf("/readyz %d, /livez %d", ready, live)
	}
	close(h.release)
	check(t, <-command)
	<-f.done
}

func TestAConnectionThatIsStillShakingHandsDoesNotHoldUpTheDrain(t *testing.T) {
	f := open(t, func(c *serve.Config) { c.DrainTimeout = 20 * time.Second }).start(succeed)
	late, err := net.Dial("tcp", f.Addr().String())
	check(t, err)
	defer late.Close()
	watch := f.watch(f.as("egress")) // so the earlier connection has been accepted too
	f.stop()
	_, _ = watch.Recv()

	config, err := identitytest.Load(t, f.domain.Files("egress")).ClientTLS("policy", "")
	check(t, err)
	config.NextProtos = []string{"h2"}
	client := tls.Client(late, config)
	_, err = io.WriteString(client, http2.ClientPreface)
	check(t, err)
	check(t, http2.NewFramer(client, client).WriteSettings())
	<-f.done
	if log := f.log.String(); strings.Contains(log, "outlasted") {
		t.Fatal(log)
	}
}

func TestACallThatOutlastsTheDrainIsCutOff(t *testing.T) {
	h := newBlockedHandler()
	f := open(t, func(c *serve.Config) { c.DrainTimeout = 50 * time.Millisecond }).start(h.hold)
	conn := f.as("egress")
	command := inBackground(func() error { return f.command(conn) })
	<-h.entered
	f.stop()
	<-f.done
	wantReason(t, <-command, "UNAVAILABLE")
}

func TestWhoAmIAnswersJSON(t *testing.T) {
	code, text := open(t).start(succeed).post("worker", "/lumen.core.v1.IdentityService/WhoAmI", strings.NewReader("{}"))
	if text = strings.ReplaceAll(text, " ", ""); code != http.StatusOK || !strings.Contains(text, `"role":"worker","workspaces":["alpha","beta"],"service":"policy"`) {
		t.Fatalf("%d %s", code, text)
	}
}

func TestProfilesAreServedOnlyWhenAskedFor(t *testing.T) {
	for profiling, want := range map[bool]int{false: http.StatusNotFound, true: http.StatusOK} {
		f := open(t, func(c *serve.Config) { c.Profiling = profiling }).start(succeed)
		heap, _ := f.admin("/debug/pprof/heap")
		commandLine, _ := f.admin("/debug/pprof/cmdline")
		if heap != want || commandLine != http.StatusNotFound {
			t.Errorf("profiling %t: heap %d, cmdline %d", profiling, heap, commandLine)
		}
	}
}
