// Package serve is what the services share as processes: flags, the
// mutual TLS listener, the check of each caller, errors, probes, metrics,
// traces, reloading and draining.
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/buildinfo"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
)

const maxHeaderBytes = 64 << 10

// Server is one replica of a service. Call Handle, Ready and Watch before Serve.
type Server struct {
	Log      *slog.Logger
	Metrics  prometheus.Registerer
	Tracer   trace.Tracer
	Access   *access.Source
	Identity *identity.Source
	// Memory and Rate are applied to every RPC. A service applies them itself to work that comes another way.
	Memory *budget.Budget
	Rate   *budget.Rate

	service      string
	drainTimeout time.Duration
	profiling    bool
	// ports holds the one for RPCs, then any of ListenWeb.
	ports         []port
	adminListener net.Listener
	metrics       *metrics
	tracing       *tracing // nil when off
	// noise bounds the log lines that callers can cause.
	noise *rate.Limiter

	routes             map[string]*route
	services           []string
	checks             []check
	files              []*watchedFile
	problems, warnings []func(context.Context) []string
	open               openCalls
	draining           chan struct{}

	onRefusal func(context.Context, access.Caller, string, *fault.Error)
}

// Open reads a service's files and binds its ports.
func Open(ctx context.Context, service string, config Config) (*Server, error) {
	config, err := config.complete(service)
	if err != nil {
		return nil, err
	}
	s := &Server{
		Memory:       budget.New(int64(config.MemoryBudgetMiB) << 20),
		Rate:         budget.NewRate(config.RequestsPerSecond),
		service:      service,
		drainTimeout: config.DrainTimeout,
		profiling:    config.Profiling,
		noise:        rate.NewLimiter(10, 100),
		routes:       map[string]*route{},
		open:         openCalls{calls: map[*call]openCall{}},
		draining:     make(chan struct{}),
	}
	if s.Log, err = config.logger(service); err != nil {
		return nil, err
	}
	if s.Identity, err = identity.Load(config.Identity); err != nil {
		return nil, err
	}
	if s.Access, err = access.Load(config.AccessFile); err != nil {
		return nil, err
	}
	s.metrics = newMetrics(service, s.Identity, s.Memory)
	s.Metrics = s.metrics.registry
	s.Watch("certificate", s.Identity.RefreshCertificate)
	s.Watch("bundle", s.Identity.RefreshBundle)
	s.Watch("access", s.Access.Refresh)
	s.Access.OnChange(func(c access.Change) {
		s.Log.Info("access changed", "digest", c.NewDigest, "added", len(c.Added), "changed", len(c.Changed), "removed", len(c.Removed))
	})
	s.handleBuiltIns()

	if err := errors.Join(s.startTracing(ctx, config.OTLPEndpoint), s.listen(config)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) listen(config Config) error {
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another --listen", err)
	}
	s.ports = append(s.ports, port{pacedListener{listener}, s.rpcServer()})
	if s.adminListener, err = net.Listen("tcp", config.AdminListen); err != nil {
		return fmt.Errorf("%w; choose another --admin-listen", err)
	}
	return nil
}

// Addr returns where RPCs are served.
func (s *Server) Addr() net.Addr { return s.ports[0].Addr() }

// AdminAddr returns where metrics and probes are served.
func (s *Server) AdminAddr() net.Addr { return s.adminListener.Addr() }

// Dial connects to another service as this one, and carries traces there.
func (s *Server) Dial(service string, p identity.Peer) (*grpc.ClientConn, error) {
	if p.Address == "" {
		return nil, fmt.Errorf("--%s is not set; give it the host:port of the %s service", service, service)
	}
	return s.Identity.Dial(service, p, s.tracing.dialOptions()...)
}

// Draining is closed when Serve's context ends. Long streams must end on it.
func (s *Server) Draining() <-chan struct{} { return s.draining }

// Serve answers until ctx ends, then lets the calls in flight finish.
func (s *Server) Serve(ctx context.Context) error {
	defer s.Close()
	admin := s.adminServer()
	defer admin.Close()

	// Access can still be taken away while calls drain.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stopWatching()
	for _, file := range s.files {
		watchers.Go(func() { every(watching, reloadInterval, func() { s.reload(file) }) })
	}
	watchers.Go(func() { every(watching, reviewInterval, s.reviewOpenCalls) })

	failed := make(chan error, len(s.ports)+1)
	for _, p := range s.ports {
		go func() { failed <- p.serve() }()
	}
	go func() { failed <- admin.Serve(s.adminListener) }()
	s.Log.Info("listening", "address", s.Addr().String(), "admin_address", s.AdminAddr().String(),
		"id", s.Identity.ID().String(), "version", buildinfo.Version(), "access_digest", s.Access.File().Digest())

	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	s.drain()
	return err
}

func (s *Server) drain() {
	close(s.draining)
	s.Log.Info("draining")
	s.reviewOpenCalls()
	deadline := time.Now().Add(s.drainTimeout)
	var stopping sync.WaitGroup
	for _, p := range s.ports {
		stopping.Go(func() {
			for !shutDown(p.server, min(time.Until(deadline), reviewInterval)) {
				if time.Now().After(deadline) {
					s.Log.Warn("calls outlasted --drain-timeout and are cut off", "drain_timeout", s.drainTimeout.String())
					_ = p.server.Close()
					break
				}
			}
		})
	}
	stopping.Wait()
	s.Log.Info("stopped")
}

// shutDown reports whether all connections ended in time. It is worth
// repeating: Shutdown's notice misses a connection that is still in its handshake.
func shutDown(server *http.Server, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	return !errors.Is(server.Shutdown(ctx), context.DeadlineExceeded)
}

// Close frees the ports and flushes traces. Serve does it on return.
func (s *Server) Close() {
	for _, p := range s.ports {
		_ = p.Close()
	}
	if s.adminListener != nil {
		_ = s.adminListener.Close()
	}
	s.tracing.stop()
}

func (s *Server) rpcServer() *http.Server {
	server := s.httpServer(http.HandlerFunc(s.serveRPC))
	server.TLSConfig, server.ConnContext = s.Identity.ServerTLS(), withConnection
	server.HTTP2.MaxConcurrentStreams = maxStreams
	// net/http takes windows only below 4 MiB.
	server.HTTP2.MaxReceiveBufferPerConnection = 4<<20 - 1
	server.HTTP2.MaxReceiveBufferPerStream = 1 << 20
	return server
}

func every(ctx context.Context, interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f()
		case <-ctx.Done():
			return
		}
	}
}
