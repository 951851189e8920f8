package serve

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/buildinfo"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/gen/lumen/core/v1/corev1connect"
)

const (
	maxMessageBytes = 20 << 20
	// An exchange message is a batch of calls or results.
	maxExchangeBytes  = 64 << 20
	exchangeProcedure = "/lumen.policy.v1.DispatchService/Exchange"
	// maxStreams bounds the calls in flight on one connection.
	maxStreams = 10_000
)

// route is one procedure, with all that a request needs looked up beforehand.
type route struct {
	name    string
	roles   []access.Role
	handler http.Handler
	// revocable calls are ended when their caller loses access: streams and
	// reads. Any other is left to finish, lest its outcome be unknown.
	revocable bool
	// endsOnDrain is for streams whose handlers know nothing of Draining.
	endsOnDrain bool
	// unmetered is for Exchange, which carries the steps of every workspace. Its handler charges for each.
	unmetered bool

	succeeded prometheus.Counter
	duration  prometheus.Observer
}

// Options returns the options that every handler given to Handle must have.
func (s *Server) Options() []connect.HandlerOption {
	return []connect.HandlerOption{
		connect.WithInterceptors(errorMapper{s}, memoryCharger{}),
		connect.WithCompression("gzip", nil, nil),
		connect.WithConditionalHandlerOptions(func(spec connect.Spec) []connect.HandlerOption {
			if spec.Procedure == exchangeProcedure {
				return []connect.HandlerOption{connect.WithReadMaxBytes(maxExchangeBytes)}
			}
			return []connect.HandlerOption{connect.WithReadMaxBytes(maxMessageBytes)}
		}),
	}
}

// Handle serves a generated Connect handler. Only the procedures in
// access.Table are reachable.
func (s *Server) Handle(path string, handler http.Handler) {
	s.services = append(s.services, strings.Trim(path, "/"))
	for procedure, roles := range access.Table() {
		if !strings.HasPrefix(procedure, path) {
			continue
		}
		name := procedure[1:]
		s.routes[procedure] = &route{
			name:        name,
			roles:       roles,
			handler:     handler,
			revocable:   revocable(name),
			endsOnDrain: strings.HasPrefix(name, "grpc.reflection."),
			unmetered:   procedure == exchangeProcedure,
			succeeded:   s.metrics.requests.WithLabelValues(name, outcomeOK),
			duration:    s.metrics.duration.WithLabelValues(name),
		}
	}
}

func revocable(name string) bool {
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(name, "/", ".")))
	method, ok := found.(protoreflect.MethodDescriptor)
	if !ok || method.IsStreamingClient() || method.IsStreamingServer() {
		return true
	}
	options, _ := method.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

func (s *Server) handleBuiltIns() {
	options := s.Options()
	reflector := grpcreflect.NewReflector(grpcreflect.NamerFunc(func() []string { return s.services }))
	s.Handle(corev1connect.NewIdentityServiceHandler(whoAmI{s}, options...))
	s.Handle(grpchealth.NewHandler(health{s}, options...))
	s.Handle(grpcreflect.NewHandlerV1(reflector, options...))
	s.Handle(grpcreflect.NewHandlerV1Alpha(reflector, options...))
}

type whoAmI struct{ s *Server }

func (w whoAmI) WhoAmI(ctx context.Context, _ *corev1.WhoAmIRequest) (*corev1.WhoAmIResponse, error) {
	caller := access.CallerOf(ctx)
	return &corev1.WhoAmIResponse{
		Identity:       caller.ID,
		Role:           string(caller.Role),
		Workspaces:     caller.Workspaces(),
		Service:        w.s.service,
		ServiceVersion: buildinfo.Version(),
		AccessDigest:   w.s.Access.File().Digest(),
		Problems:       slices.Concat(w.s.unready(ctx), w.s.staleFiles(), gather(ctx, w.s.problems)),
		Warnings:       gather(ctx, w.s.warnings),
		AccessFormat:   access.Format,
	}, nil
}
