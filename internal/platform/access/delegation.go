package access

import (
	"context"
	"encoding/base64"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/metadata"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// PersonKey is the request header in which the console names a Person, as JSON in base64.
const PersonKey = "lumen-person"

// Delegable returns the procedures that the console may call for a person. Whoever takes over the console can
// call them as anyone, so import, discovery, erasure, restore and a worker's RPCs are never among them.
func Delegable() []string {
	var procedures []string
	for service, methods := range map[string][]string{
		"core.v1.IdentityService":   {"WhoAmI"},
		"catalog.v1.CatalogService": {"ListVersions", "GetVersion", "GetTool", "ReadFiles"},
		"policy.v1.InstallationService": {
			"PreviewInstall", "Install", "Uninstall", "EnableTool", "DisableTool",
			"GetInstallation", "ListInstallations", "ListInstallRecords", "ListDrift",
		},
		"policy.v1.WorkspaceService": {"GetWorkspace", "ApplyCommands"},
		"policy.v1.AttemptService":   {"CancelAttempt", "GetAttempt", "ListAttempts"},
		"policy.v1.ApprovalService": {
			"ApproveOperation", "DenyOperation", "ResolveOperation", "WatchApprovals",
			"GrantStandingApproval", "RevokeStandingApproval", "ListStandingApprovals",
		},
		"policy.v1.AuditService":  {"GetOperation", "ListOperations", "ExplainOperation", "ReadAudit", "ListAuditEvents"},
		"policy.v1.InboxService":  {"ListWaiting", "GroupWaiting", "CountOutcomes"},
		"policy.v1.SealService":   {"GetCheckpoint"},
		"policy.v1.SwitchService": {"Suspend", "Resume", "RevokeVersion", "ListSwitches"},
		"github.v1.GitHubService": {"Reconcile"},
		"apis.v1.APIService":      {"ListConnections"},
	} {
		for _, method := range methods {
			procedures = append(procedures, "/lumen."+service+"/"+method)
		}
	}
	slices.Sort(procedures)
	return procedures
}

// delegableRoles is the part of Table that is Delegable.
var delegableRoles = sync.OnceValue(func() map[string][]Role {
	table, roles := Table(), map[string][]Role{}
	for _, procedure := range Delegable() {
		roles[procedure] = table[procedure]
	}
	return roles
})

// OnBehalf returns a context whose gRPC calls the console makes for p.
func OnBehalf(ctx context.Context, p Person) context.Context {
	// Text that is not UTF-8 leaves the header unreadable, and so the call refused.
	text, _ := json.Marshal(p)
	return metadata.AppendToOutgoingContext(ctx, PersonKey, base64.RawURLEncoding.EncodeToString(text))
}

// CallerFor returns a person as the caller of one procedure: with the workspaces of those grants, and only those,
// whose role may call it. It reports false if there is none, or the procedure is not Delegable.
func (f *File) CallerFor(p Person, procedure string) (Caller, bool) {
	c := Caller{ID: p.Name(), known: f.workspaces}
	// Role is one that holds in all those workspaces: an operator's reaches every one, and a reviewer may do
	// whatever an auditor may.
	precedence := []Role{Reviewer, Auditor, Operator}
	for _, g := range f.Grants(p) {
		if !slices.Contains(delegableRoles()[procedure], g.Role) {
			continue
		}
		if slices.Index(precedence, g.Role) > slices.Index(precedence, c.Role) {
			c.Role = g.Role
		}
		c.all = c.all || g.Role.hasEveryWorkspace() || slices.Contains(g.Workspaces, everyWorkspace)
		c.own = append(c.own, g.Workspaces...)
	}
	if c.own = sortedSet(c.own); c.all {
		c.own = nil
	}
	return c, c.Role != ""
}

// Delegated returns who calls a procedure when sender has set PersonKey to values. With a refusal, the Caller
// is whom to put on record for it, and has no workspace.
func (f *File) Delegated(sender Caller, values []string, procedure string) (Caller, *fault.Error) {
	denied := func(format string, args ...any) *fault.Error {
		return fault.New(corev1.Reason_REASON_ROLE_DENIED, format, args...)
	}
	if sender.Role != Console {
		return Caller{ID: sender.ID, Role: sender.Role},
			denied("%s has the role %s, and only the console acts for people; drop the header %s", sender.ID, sender.Role, PersonKey)
	}
	p, ok := readPerson(values)
	if !ok {
		return Caller{ID: sender.ID, Role: sender.Role}, fault.Invalid("the header %s does not name one person", PersonKey)
	}
	c, ok := f.CallerFor(p, procedure)
	c.Via = sender.ID
	switch {
	case ok:
		return c, nil
	case len(f.Grants(p)) == 0:
		return c, fault.New(corev1.Reason_REASON_UNKNOWN_IDENTITY,
			"the access file grants %.200q nothing; ask an operator to add them under people", c.ID)
	case delegableRoles()[procedure] == nil:
		return c, denied("%s cannot be called through the console; use the CLI, with a certificate", procedure[1:])
	}
	return c, denied("%s has no role that may call %s, which takes one of %v; ask an operator for one",
		c.ID, procedure[1:], delegableRoles()[procedure])
}

func readPerson(values []string) (p Person, ok bool) {
	if len(values) != 1 {
		return p, false
	}
	text, err := base64.RawURLEncoding.DecodeString(values[0])
	return p, err == nil && json.Unmarshal(text, &p) == nil && p.Name() != ""
}
