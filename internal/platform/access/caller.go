// Package access says who a SPIFFE ID or a person is to Lumen: their role and workspaces,
// from the access file, and which RPCs that role may call.
package access

import (
	"context"
	"slices"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Role is what an identity is for. Each identity has one.
type Role string

// The roles, as the access file spells them.
const (
	Operator Role = "operator"
	Reviewer Role = "reviewer"
	Auditor  Role = "auditor"
	Worker   Role = "worker"
	Catalog  Role = "catalog"
	Policy   Role = "policy"
	Egress   Role = "egress"
	GitHub   Role = "github"
	APIs     Role = "apis"
	Gateway  Role = "gateway"
	Console  Role = "console"
)

// Roles returns every role.
func Roles() []Role {
	return []Role{Operator, Reviewer, Auditor, Worker, Catalog, Policy, Egress, GitHub, APIs, Gateway, Console}
}

// IsService reports whether r is the role of one of Lumen's own services.
func (r Role) IsService() bool {
	return r == Catalog || r == Policy || r == Egress || r == GitHub || r.IsOptional()
}

// IsOptional reports whether r is the role of a service that a deployment can do without.
func (r Role) IsOptional() bool { return r == APIs || r == Gateway || r == Console }

// IsPerson reports whether r is a role for people.
func (r Role) IsPerson() bool { return r == Operator || r == Reviewer || r == Auditor }

// Workspace is the name of a workspace that the caller was found to have.
type Workspace string

// Caller is an identity in the access file, or a person for whom the console
// acts in one RPC. The zero Caller has no workspace and may call nothing.
type Caller struct {
	ID   string
	Role Role
	// Via is the ID of the console that passed the request on, or empty.
	Via string

	all   bool
	own   []string // sorted
	known []string // sorted: every workspace in the file
}

type callerKey struct{}

// WithCaller returns a context for a request by c.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns who made the request that ctx belongs to.
func CallerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}

// Workspaces returns the sorted names that c may use. The slice is shared.
func (c Caller) Workspaces() []string {
	if c.all {
		return c.known
	}
	return c.own
}

// Workspace checks that c may use the named workspace. A caller who may not
// is not told whether it exists.
func (c Caller) Workspace(name string) (Workspace, error) {
	if name == "" {
		return "", fault.Invalid("the request names no workspace; lumen whoami lists yours")
	}
	if _, ok := slices.BinarySearch(c.Workspaces(), name); ok {
		return Workspace(name), nil
	}
	if c.all {
		return "", fault.New(corev1.Reason_REASON_WORKSPACE_DENIED, "the access file names no workspace %.80q; lumen whoami lists those that exist", name)
	}
	return "", fault.New(corev1.Reason_REASON_WORKSPACE_DENIED, "%.80q is not a workspace of %s; lumen whoami lists yours", name, c.ID)
}

// Scope returns what a listing may cover: the named workspace, or with "" all
// of the caller's.
func (c Caller) Scope(name string) (Scope, error) {
	if name == "" {
		if c.all {
			return Scope{All: true}, nil
		}
		return Scope{Workspaces: slices.Clone(c.own)}, nil
	}
	if _, err := c.Workspace(name); err != nil {
		return Scope{}, err
	}
	return Scope{Workspaces: []string{name}}, nil
}

// Covers reports whether c has all that earlier had.
func (c Caller) Covers(earlier Caller) bool {
	if c.Role != earlier.Role || (earlier.all && !c.all) {
		return false
	}
	return c.all || !slices.ContainsFunc(earlier.own, func(name string) bool {
		_, ok := slices.BinarySearch(c.own, name)
		return !ok
	})
}

// Scope is a set of workspaces. The zero Scope is empty.
type Scope struct {
	// All includes workspaces that have since left the access file.
	All        bool
	Workspaces []string
}

// Has reports whether the workspace is in s.
func (s Scope) Has(workspace string) bool { return s.All || slices.Contains(s.Workspaces, workspace) }
