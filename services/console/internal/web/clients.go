package web

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/platform/budget"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

type clients struct {
	approvals     policyv1.ApprovalServiceClient
	attempts      policyv1.AttemptServiceClient
	audit         policyv1.AuditServiceClient
	inbox         policyv1.InboxServiceClient
	installations policyv1.InstallationServiceClient
	links         policyv1.SignInServiceClient
	switches      policyv1.SwitchServiceClient
	workspaces    policyv1.WorkspaceServiceClient
	catalog       catalogv1.CatalogServiceClient
	// github and apis are nil if those services do not run.
	github githubv1.GitHubServiceClient
	apis   apisv1.APIServiceClient
}

func newClients(c Config) clients {
	policy := metered{c.Policy}
	all := clients{
		approvals:     policyv1.NewApprovalServiceClient(policy),
		attempts:      policyv1.NewAttemptServiceClient(policy),
		audit:         policyv1.NewAuditServiceClient(policy),
		inbox:         policyv1.NewInboxServiceClient(policy),
		installations: policyv1.NewInstallationServiceClient(policy),
		links:         policyv1.NewSignInServiceClient(policy),
		switches:      policyv1.NewSwitchServiceClient(policy),
		workspaces:    policyv1.NewWorkspaceServiceClient(policy),
		catalog:       catalogv1.NewCatalogServiceClient(metered{c.Catalog}),
	}
	if c.GitHub != nil {
		all.github = githubv1.NewGitHubServiceClient(metered{c.GitHub})
	}
	if c.APIs != nil {
		all.apis = apisv1.NewAPIServiceClient(metered{c.APIs})
	}
	return all
}

// renderedSize is how many bytes a byte of an answer takes on its way into a page.
const renderedSize = 8

// metered charges each answer to the memory of the person who asked. It waits
// for room, since the answer may be to a command that has been carried out.
type metered struct{ grpc.ClientConnInterface }

func charge(ctx context.Context, answer any) error {
	message, _ := answer.(proto.Message)
	return budget.Of(ctx).Await(ctx, renderedSize*int64(proto.Size(message)))
}

func (m metered) Invoke(ctx context.Context, method string, req, reply any, options ...grpc.CallOption) error {
	if err := m.ClientConnInterface.Invoke(ctx, method, req, reply, options...); err != nil {
		return err
	}
	return charge(ctx, reply)
}

func (m metered) NewStream(
	ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := m.ClientConnInterface.NewStream(ctx, desc, method, options...)
	return meteredStream{stream, ctx}, err
}

type meteredStream struct {
	grpc.ClientStream
	ctx context.Context
}

func (m meteredStream) RecvMsg(reply any) error {
	if err := m.ClientStream.RecvMsg(reply); err != nil {
		return err
	}
	return charge(m.ctx, reply)
}
