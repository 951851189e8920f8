package app

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// PolicyClient is every part of the policy service that people and workers call.
type PolicyClient struct {
	policyv1.ApprovalServiceClient
	policyv1.AttemptServiceClient
	policyv1.AuditServiceClient
	policyv1.InstallationServiceClient
	policyv1.SwitchServiceClient
	policyv1.WorkspaceServiceClient
}

// Policy returns a client of the policy service.
func (a *App) Policy() PolicyClient {
	conn := a.Conn(Policy)
	return PolicyClient{
		policyv1.NewApprovalServiceClient(conn),
		policyv1.NewAttemptServiceClient(conn),
		policyv1.NewAuditServiceClient(conn),
		policyv1.NewInstallationServiceClient(conn),
		policyv1.NewSwitchServiceClient(conn),
		policyv1.NewWorkspaceServiceClient(conn),
	}
}

// Catalog returns a client of the catalog.
func (a *App) Catalog() catalogv1.CatalogServiceClient {
	return catalogv1.NewCatalogServiceClient(a.Conn(Catalog))
}

// Egress returns a client of the egress service.
func (a *App) Egress() egressv1.EgressServiceClient {
	return egressv1.NewEgressServiceClient(a.Conn(Egress))
}

// GitHub returns a client of the GitHub connector.
func (a *App) GitHub() githubv1.GitHubServiceClient {
	return githubv1.NewGitHubServiceClient(a.Conn(GitHub))
}

// Conn returns a connection that opens at its first call, which is also where
// a missing context or an unreadable certificate is reported.
func (a *App) Conn(service string) grpc.ClientConnInterface { return lazyConn{a, service} }

type lazyConn struct {
	app     *App
	service string
}

func (c lazyConn) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	conn, err := c.app.dial(c.service)
	if err != nil {
		return err
	}
	// An adapter's answer waits on an upstream, under the adapter's own limit.
	if _, limited := ctx.Deadline(); !limited && (c.service == Catalog || c.service == Policy) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.app.rpcTimeout)
		defer cancel()
	}
	return c.explain(conn.Invoke(ctx, method, req, reply, opts...))
}

func (c lazyConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	conn, err := c.app.dial(c.service)
	if err != nil {
		return nil, err
	}
	stream, err := conn.NewStream(ctx, desc, method, opts...)
	return stream, c.explain(err)
}

// explain keeps the cause of a failed connection, which a service withholds
// from its callers but a person at the CLI needs.
func (c lazyConn) explain(err error) error {
	if s := status.Convert(err); s.Code() == codes.Unavailable && len(s.Details()) == 0 {
		return fault.New(corev1.Reason_REASON_UNAVAILABLE,
			"the %s service cannot be reached (%s); try again, or run `lumen doctor`", c.service, s.Message()).Because(err)
	}
	return err
}

func (a *App) dial(service string) (*grpc.ClientConn, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if conn, ok := a.conns[service]; ok {
		return conn, nil
	}
	chosen, err := a.Context()
	if err != nil {
		return nil, err
	}
	peer := chosen.Peer(service)
	if peer.Address == "" {
		return nil, Usagef("context %q has no address for the %s service; add one with `lumen context set %s --%s HOST:PORT`",
			chosen.Name, service, chosen.Name, service)
	}
	if a.identity == nil {
		if a.identity, err = identity.Load(chosen.Files()); err != nil {
			return nil, fmt.Errorf("context %q: %w", chosen.Name, err)
		}
	}
	conn, err := a.identity.Dial(service, peer)
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", chosen.Name, err)
	}
	a.conns[service] = conn
	return conn, nil
}

// Page is one page of a listing.
type Page interface{ GetNextPageToken() string }

// PageSize is the largest page that a listing gives.
const PageSize = 500

// Collect reads a listing to its end or, with a positive limit, to that many
// items. It also reports whether it left any unread.
func Collect[P Page, T any](limit int, fetch func(token string) (P, error), items func(P) []T) (all []T, more bool, err error) {
	for token := ""; ; {
		page, err := fetch(token)
		if err != nil {
			return nil, false, err
		}
		all, token = append(all, items(page)...), page.GetNextPageToken()
		if limit > 0 && len(all) >= limit {
			return all[:limit], len(all) > limit || token != "", nil
		}
		if token == "" {
			return all, false, nil
		}
	}
}
