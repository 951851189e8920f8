package access_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/lumen/lumen/internal/platform/identity"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// rpc is a method that a running service says it has.
type rpc struct {
	at   harness.Service
	path string
	// name is as the expectations have it, such as "policy.AuditService/ReadAudit".
	name    string
	endless bool
}

// discover asks each process by reflection, so that a new RPC cannot be missed.
func discover(t *testing.T, s *harness.Stack) []rpc {
	var rpcs []rpc
	for _, p := range s.Processes() {
		stream, err := reflectionv1.NewServerReflectionClient(s.Auditor().Conn(p.Service)).ServerReflectionInfo(t.Context())
		check(t, err)
		ask := func(request *reflectionv1.ServerReflectionRequest) *reflectionv1.ServerReflectionResponse {
			check(t, stream.Send(request))
			response, err := stream.Recv()
			check(t, err)
			return response
		}
		listing := ask(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}})
		for _, service := range listing.GetListServicesResponse().GetService() {
			files := ask(&reflectionv1.ServerReflectionRequest{
				MessageRequest: &reflectionv1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service.GetName()},
			}).GetFileDescriptorResponse().GetFileDescriptorProto()
			if len(files) == 0 {
				t.Fatalf("%s lists %s and cannot describe it", p.Name, service.GetName())
			}
			rpcs = append(rpcs, methods(t, p.Service, service.GetName(), files[0])...)
		}
	}
	return rpcs
}

func methods(t *testing.T, at harness.Service, fullName string, descriptor []byte) []rpc {
	var file descriptorpb.FileDescriptorProto
	check(t, proto.Unmarshal(descriptor, &file))
	var rpcs []rpc
	for _, service := range file.GetService() {
		if file.GetPackage()+"."+service.GetName() != fullName {
			continue
		}
		for _, method := range service.GetMethod() {
			if fullName == "grpc.health.v1.Health" && method.GetName() == "List" {
				continue // It is optional, and Connect's health service has no handler for it.
			}
			rpcs = append(rpcs, rpc{
				at:      at,
				path:    "/" + fullName + "/" + method.GetName(),
				name:    strings.Split(fullName, ".")[1] + "." + service.GetName() + "/" + method.GetName(),
				endless: method.GetServerStreaming() && !method.GetClientStreaming(),
			})
		}
	}
	return rpcs
}

// request is empty, but for what it takes to tell an admitted caller apart.
func (r rpc) request() proto.Message {
	// Policy also judges the role of whoever an adapter speaks for.
	origin := &policyv1.CallOrigin{Worker: harness.ID("worker/alpha"), Workspace: "alpha"}
	switch r.name {
	case "policy.DispatchService/ResolveTool":
		return &policyv1.ResolveToolRequest{Origin: origin}
	case "policy.DispatchService/ReadResult":
		return &policyv1.ReadResultRequest{Origin: origin}
	case "policy.DispatchService/ReportRefusal":
		return &policyv1.ReportRefusalRequest{Origin: origin}
	case "policy.DispatchService/RecordDiscovery":
		return &policyv1.RecordDiscoveryRequest{Operator: harness.ID("operator")}
	}
	request := &emptypb.Empty{}
	if r.endless {
		// A watch might never answer a request that it can read.
		request.ProtoReflect().SetUnknown([]byte{0xff})
	}
	return request
}

func (r rpc) try(t *testing.T, conn *grpc.ClientConn) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, r.path, identity.Once())
	if err != nil {
		return err
	}
	_ = stream.SendMsg(r.request()) // RecvMsg has any error.
	_ = stream.CloseSend()
	if err := stream.RecvMsg(&emptypb.Empty{}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
