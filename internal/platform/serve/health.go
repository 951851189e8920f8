package serve

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/grpchealth"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const checkTimeout = 3 * time.Second

type check struct {
	name    string
	run     func(context.Context) error
	failing *atomic.Bool
}

// Ready adds a dependency to readiness. Callers see the message of a
// *fault.Error; the text of any other error is for the log.
func (s *Server) Ready(name string, run func(context.Context) error) {
	s.checks = append(s.checks, check{name: name, run: run, failing: new(atomic.Bool)})
}

// Problems adds to what fails lumen doctor and leaves the replica ready, such as
// one broken entry of a file. Each reads "subject: cause; next step".
func (s *Server) Problems(list func(context.Context) []string) { s.problems = append(s.problems, list) }

// Warnings is Problems for what may be as the operator wants it.
func (s *Server) Warnings(list func(context.Context) []string) { s.warnings = append(s.warnings, list) }

func gather(ctx context.Context, lists []func(context.Context) []string) (all []string) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	for _, list := range lists {
		all = append(all, list(ctx)...)
	}
	return all
}

// Healthy returns a check that another service is ready.
func Healthy(conn *grpc.ClientConn) func(context.Context) error {
	client := grpc_health_v1.NewHealthClient(conn)
	return func(ctx context.Context) error {
		reply, err := client.Check(ctx, &grpc_health_v1.HealthCheckRequest{}, identity.Once())
		switch {
		case fault.ReasonOf(err) == corev1.Reason_REASON_UNKNOWN_IDENTITY:
			return fault.From(err)
		case err != nil:
			return fault.New(corev1.Reason_REASON_UNAVAILABLE, "it cannot be reached from this service; start it, or check its address, its ID and both certificates").Because(err)
		case reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING:
			return fault.New(corev1.Reason_REASON_UNAVAILABLE, "it is not ready; mend that service first")
		}
		return nil
	}
}

// unready returns what keeps this replica from taking calls.
func (s *Server) unready(ctx context.Context) []string {
	if closed(s.draining) {
		return []string{"this replica is stopping"}
	}
	problems := make([]string, len(s.checks))
	var running sync.WaitGroup
	for i, c := range s.checks {
		running.Go(func() { problems[i] = s.runCheck(ctx, c) })
	}
	running.Wait()
	if end := s.Identity.Certificate().Leaf.NotAfter; time.Now().After(end) {
		problems = append(problems, "certificate: it expired at "+end.UTC().Format(time.RFC3339)+"; renew it")
	}
	return slices.DeleteFunc(problems, func(p string) bool { return p == "" })
}

// runCheck returns a dependency's problem, and logs when that comes or goes.
func (s *Server) runCheck(ctx context.Context, c check) string {
	bounded, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := c.run(bounded)
	if err == nil {
		if c.failing.Swap(false) {
			s.Log.Info("dependency is ready", "dependency", c.name)
		}
		return ""
	}
	failure := fault.From(err)
	if !fault.Is(err) {
		failure = fault.New(corev1.Reason_REASON_UNAVAILABLE, "it is not ready; the service's log has the cause").Because(err)
	}
	if ctx.Err() == nil && !c.failing.Swap(true) {
		s.Log.Warn("dependency is not ready", "dependency", c.name, "problem", failure.Message, "error", cmp.Or(failure.Unwrap(), err))
	}
	return c.name + ": " + failure.Message
}

type health struct{ s *Server }

func (h health) Check(ctx context.Context, request *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	if request.Service != "" && !slices.Contains(h.s.services, request.Service) {
		return nil, fault.NotFound("%s does not serve %.200q; leave the name empty to ask about the whole replica", h.s.service, request.Service)
	}
	if len(h.s.unready(ctx)) > 0 {
		return &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}, nil
	}
	return &grpchealth.CheckResponse{Status: grpchealth.StatusServing}, nil
}

func (s *Server) adminServer() *http.Server {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{
		// A collector that needs the database must not hide the rest when that is away.
		ErrorHandling: promhttp.ContinueOnError,
	}))
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if problems := s.unready(r.Context()); len(problems) > 0 {
			http.Error(w, strings.Join(problems, "\n"), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	if s.profiling {
		// The command line is left out: it may hold a database's password.
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	return &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: connectionAge, ErrorLog: s.transportLog()}
}
