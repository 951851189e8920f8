package harness

import (
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Client is one identity, with a lazy connection to each service.
type Client struct {
	ID    string
	Files identity.Files
	// Workspace is the default of its CLI context.
	Workspace string

	Catalog       catalogv1.CatalogServiceClient
	Installations policyv1.InstallationServiceClient
	Attempts      policyv1.AttemptServiceClient
	Approvals     policyv1.ApprovalServiceClient
	Audit         policyv1.AuditServiceClient
	Switches      policyv1.SwitchServiceClient
	Workspaces    policyv1.WorkspaceServiceClient
	Dispatch      policyv1.DispatchServiceClient
	Egress        egressv1.EgressServiceClient
	GitHub        githubv1.GitHubServiceClient

	stack  *Stack
	source *identity.Source
	conns  map[Service]*grpc.ClientConn
}

func usualGrants(workspaces []string) []Grant {
	grants := []Grant{{ID: ID("operator"), Role: access.Operator}, {ID: ID("auditor"), Role: access.Auditor, Workspaces: []string{"*"}}}
	for _, workspace := range workspaces {
		for _, role := range []access.Role{access.Reviewer, access.Worker} {
			grants = append(grants, Grant{ID: ID(string(role) + "/" + workspace), Role: role, Workspaces: []string{workspace}})
		}
	}
	return grants
}

// Operator returns the operator.
func (s *Stack) Operator() *Client { return s.As(localstack.ID("operator"), "") }

// Auditor returns the auditor of every workspace.
func (s *Stack) Auditor() *Client { return s.As(localstack.ID("auditor"), "") }

// Reviewer returns a workspace's reviewer.
func (s *Stack) Reviewer(workspace string) *Client {
	return s.As(localstack.ID("reviewer/"+workspace), workspace)
}

// Worker returns a workspace's worker.
func (s *Stack) Worker(workspace string) *Client {
	return s.As(localstack.ID("worker/"+workspace), workspace)
}

// AsService returns a client with a service's own identity.
func (s *Stack) AsService(service Service) *Client { return s.As(service.ID(), "") }

// ID returns the development SPIFFE ID with a path such as "people/second".
func ID(path string) string { return localstack.ID(path) }

// As returns a client with a certificate for any SPIFFE ID, whether or not the
// access file has it.
func (s *Stack) As(id, workspace string) *Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients[id] == nil {
		files := must(s.Identities.Files(id))
		c := &Client{ID: id, Files: files, Workspace: workspace, stack: s, source: must(identity.Load(files))}
		s.clients[id] = c.connect(s.Peer)
	}
	return s.clients[id]
}

// NewIdentity adds an identity to the access file, and waits until every
// running process knows it.
func (s *Stack) NewIdentity(t testing.TB, path string, role access.Role, workspaces ...string) *Client {
	t.Helper()
	s.EditAccess(t, func(grants []Grant) []Grant {
		return append(grants, Grant{ID: ID(path), Role: role, Workspaces: workspaces})
	})
	var workspace string
	if len(workspaces) == 1 && workspaces[0] != "*" {
		workspace = workspaces[0]
	}
	c := s.As(ID(path), workspace)
	for _, p := range slices.DeleteFunc(s.Processes(), func(p *Process) bool { return !p.Running() }) {
		who := corev1.NewIdentityServiceClient(c.At(p).Conn(p.Service))
		Eventually(t, p.Name+" to know "+c.ID, func() bool {
			_, err := who.WhoAmI(t.Context(), &corev1.WhoAmIRequest{})
			return err == nil
		})
	}
	return c
}

// EditAccess rewrites the access file, and does not wait for the services to notice.
func (s *Stack) EditAccess(t testing.TB, edit func([]Grant) []Grant) {
	t.Helper()
	check(t, s.Identities.EditAccess(edit))
}

// EditPeople is EditAccess for the file's people.
func (s *Stack) EditPeople(t testing.TB, edit func([]access.Grant) []access.Grant) {
	t.Helper()
	check(t, s.Identities.EditPeople(edit))
}

// Reissue gives an identity a new key and certificate in the same files.
// Identities.Reissue also takes another CA or validity.
func (s *Stack) Reissue(t testing.TB, id string) {
	t.Helper()
	_, err := s.Identities.Reissue(s.Identities.CA, id, pki.ValidFor(24*time.Hour))
	check(t, err)
}

// At returns the same identity on new connections, on which each given replica
// is the only one of its service.
func (c *Client) At(processes ...*Process) *Client {
	c.stack.mu.Lock()
	defer c.stack.mu.Unlock()
	return c.connect(func(service Service) identity.Peer {
		if i := slices.IndexFunc(processes, func(p *Process) bool { return p.Service == service }); i >= 0 {
			return identity.Peer{Address: processes[i].Address}
		}
		return c.stack.Peer(service)
	})
}

// Conn returns the connection to a service.
func (c *Client) Conn(service Service) *grpc.ClientConn { return c.conns[service] }

// connect needs the stack's lock.
func (c *Client) connect(peer func(Service) identity.Peer) *Client {
	out := *c
	out.conns = map[Service]*grpc.ClientConn{}
	for _, service := range localstack.Services() {
		out.conns[service] = must(c.source.Dial(string(service), peer(service)))
		c.stack.conns = append(c.stack.conns, out.conns[service])
	}
	policy := out.conns[Policy]
	out.Catalog = catalogv1.NewCatalogServiceClient(out.conns[Catalog])
	out.Installations = policyv1.NewInstallationServiceClient(policy)
	out.Attempts = policyv1.NewAttemptServiceClient(policy)
	out.Approvals = policyv1.NewApprovalServiceClient(policy)
	out.Audit = policyv1.NewAuditServiceClient(policy)
	out.Switches = policyv1.NewSwitchServiceClient(policy)
	out.Workspaces = policyv1.NewWorkspaceServiceClient(policy)
	out.Dispatch = policyv1.NewDispatchServiceClient(policy)
	out.Egress = egressv1.NewEgressServiceClient(out.conns[Egress])
	out.GitHub = githubv1.NewGitHubServiceClient(out.conns[GitHub])
	return &out
}

// stepContext keeps a step that hangs from using up the whole package's time.
func stepContext(t testing.TB) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.Context(), 3*time.Minute)
}
