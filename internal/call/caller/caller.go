// Package caller is the calling side of Lumen's services, which the SDK and the gateway share: where a tool's calls
// go, when a request is repeated, and how a skill's files are read.
package caller

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/call/hidden"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/pkg/digest"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Services are the clients that a caller of tools needs.
type Services struct {
	Attempts policyv1.AttemptServiceClient
	Sessions policyv1.SessionServiceClient
	Calls    policyv1.CallServiceClient
	Catalog  catalogv1.CatalogServiceClient
	Egress   egressv1.EgressServiceClient
	GitHub   githubv1.GitHubServiceClient
	APIs     apisv1.APIServiceClient
}

// Connect makes the clients. conns has a connection for each service that has an address, by the service's name. A
// request to any other fails with ErrNoAddress.
func Connect(conns map[string]*grpc.ClientConn) Services {
	to := func(service string) grpc.ClientConnInterface {
		if conns[service] == nil {
			return unconfigured(service)
		}
		return singleTry{conns[service]}
	}
	return Services{
		Attempts: policyv1.NewAttemptServiceClient(to("policy")),
		Sessions: policyv1.NewSessionServiceClient(to("policy")),
		Calls:    policyv1.NewCallServiceClient(to("policy")),
		Catalog:  catalogv1.NewCatalogServiceClient(to("catalog")),
		Egress:   egressv1.NewEgressServiceClient(to("egress")),
		GitHub:   githubv1.NewGitHubServiceClient(to("github")),
		APIs:     apisv1.NewAPIServiceClient(to("apis")),
	}
}

// Traits returns those of a tool, given its kind and terms as a manifest has them. Of a tool outside the manifest only
// the ID is known.
func Traits(id string, defined tool.Kind, terms tool.Terms) tool.Traits {
	return tool.TraitsOf(terms.PinnedKind(defined), id, terms.ReadOnly)
}

// CallTool asks an adapter. A tool that has none goes to egress, so that policy refuses and audits the call.
func (s Services) CallTool(ctx context.Context, adapter tool.Adapter, call *corev1.ToolCall) (*corev1.Operation, error) {
	switch adapter {
	case tool.GitHubAdapter:
		response, err := s.GitHub.CallTool(ctx, &githubv1.CallToolRequest{Call: call})
		return response.GetOperation(), err
	case tool.APIsAdapter:
		response, err := s.APIs.CallTool(ctx, &apisv1.CallToolRequest{Call: call})
		return response.GetOperation(), err
	}
	response, err := s.Egress.CallTool(ctx, &egressv1.CallToolRequest{Call: call})
	return response.GetOperation(), err
}

// HideFilledParameters takes what connections fill out of the manifest's schemas. If it fails, the schemas stay whole,
// and apis refuses an argument that sets such a parameter.
func (s Services) HideFilledParameters(ctx context.Context, workspace string, manifest *policyv1.Manifest) error {
	schemas, err := hidden.Schemas(ctx, s.APIs, workspace, manifest.GetTools())
	for _, t := range manifest.GetTools() {
		if shown, ok := schemas[t.GetId()]; ok {
			t.Definition.InputSchemaJson = string(shown)
		}
	}
	return err
}

// ReadFiles gives each of a version's files to each. A file is known by the digest of what arrived.
func (s Services) ReadFiles(
	ctx context.Context, workspace, version string, digests []string, each func(digest string, content []byte),
) error {
	wanted := map[string]bool{}
	for _, sum := range digests {
		wanted[sum] = true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.Catalog.ReadFiles(ctx, &catalogv1.ReadFilesRequest{
		Workspace: workspace, VersionDigest: version, FileDigests: slices.Sorted(maps.Keys(wanted)),
	})
	for err == nil {
		var file *catalogv1.ReadFilesResponse
		if file, err = stream.Recv(); err != nil {
			break
		}
		if sum := digest.Bytes(file.GetContent()).String(); wanted[sum] {
			delete(wanted, sum)
			each(sum, file.GetContent())
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if len(wanted) > 0 {
		return fault.New(corev1.Reason_REASON_DIGEST_MISMATCH,
			"the catalog did not send the frozen bytes of a skill's file; ask an operator to check its database")
	}
	return nil
}

// singleTry turns off the connection's own retries, which would stack with Retry's.
type singleTry struct{ *grpc.ClientConn }

func (c singleTry) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	return c.ClientConn.Invoke(ctx, method, request, reply, append(options, identity.Once())...)
}

func (c singleTry) NewStream(
	ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	return c.ClientConn.NewStream(ctx, desc, method, append(options, identity.Once())...)
}

// ErrNoAddress is the cause of a request's failure if its service has no address.
var ErrNoAddress = errors.New("no address")

type unconfigured string

func (u unconfigured) Invoke(context.Context, string, any, any, ...grpc.CallOption) error {
	return u.refusal()
}

func (u unconfigured) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, u.refusal()
}

func (u unconfigured) refusal() error {
	return fault.Invalid("there is no address for the %s service; add one to the worker's or the gateway's configuration",
		string(u)).Because(ErrNoAddress)
}
