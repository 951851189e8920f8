package authority

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const selectInstallations = `SELECT i.id, i.workspace, i.extension, i.installation_version, i.version_digest, i.diff_digest,
	i.source_revision, i.installed_by, i.installed_at, ` + versionRevoked + ` FROM installations i`

func scanInstallation(row pgx.CollectableRow) (*policyv1.Installation, error) {
	in := &policyv1.Installation{}
	var at time.Time
	err := row.Scan(&in.Id, &in.Workspace, &in.Extension, &in.InstallationVersion, &in.VersionDigest, &in.DiffDigest, &in.SourceRevision, &in.InstalledBy, &at, &in.Revoked)
	in.InstallTime = timestamp(at)
	return in, err
}

// slot returns an extension's place in a workspace, which has no version digest
// unless something is installed there.
func slot(ctx context.Context, q pg.Querier, workspace, extension string) (*policyv1.Installation, error) {
	in, err := pg.First(ctx, q, scanInstallation, selectInstallations+" WHERE i.workspace = $1 AND i.extension = $2", workspace, extension)
	if in == nil {
		in = &policyv1.Installation{Workspace: workspace, Extension: extension}
	}
	return in, err
}

func installed(ctx context.Context, q pg.Querier, workspace, extension string) (*policyv1.Installation, error) {
	in, err := slot(ctx, q, workspace, extension)
	switch {
	case err != nil || in.GetVersionDigest() != "":
		return in, err
	case extension == tool.GitHubExtension:
		return nil, fault.NotFound("the built-in github extension is not installed in %s; start with lumen preview github", workspace)
	default:
		return nil, fault.NotFound("%.80q is not installed in %s; lumen installation list shows what is", extension, workspace)
	}
}

// version returns a version that has been installed, or nil for no digest.
func (s *Store) version(ctx context.Context, q pg.Querier, digest string) (*catalogv1.Version, error) {
	if v, ok := s.versions.Get(digest); ok || digest == "" {
		return v, nil
	}
	v, err := pg.First(ctx, q, scanMessage[catalogv1.Version], "SELECT version FROM versions WHERE digest = $1", digest)
	if err != nil {
		return nil, err
	}
	if v == nil {
		return nil, fmt.Errorf("installed version %s is not stored", digest)
	}
	s.versions.Add(digest, v)
	return v, nil
}

// withEnabledTools fills in the enabled tools of installations.
func withEnabledTools(ctx context.Context, q pg.Querier, installations ...*policyv1.Installation) error {
	_, err := pg.All(ctx, q, func(row pgx.CollectableRow) (n int, err error) {
		t := &policyv1.InstalledTool{Tool: &corev1.ToolSummary{}, Enabled: true}
		var kind tool.Kind
		if err := row.Scan(&n, &t.Tool.Id, &kind, &t.Tool.Host, &t.Tool.DefinitionDigest, &t.PolicyVersion); err != nil {
			return 0, err
		}
		t.Tool.Kind, t.ApprovalRequired = kind.Proto(), tool.NeedsApproval(t.GetTool().GetId())
		installations[n-1].Tools = append(installations[n-1].Tools, t)
		return n, nil
	}, `SELECT i.n, t.tool_id, t.kind, t.host, t.definition_digest, t.policy_version
		FROM unnest($1::text[], $2::text[]) WITH ORDINALITY i(workspace, extension, n)
		JOIN tools t ON t.workspace = i.workspace AND t.extension = i.extension WHERE t.enabled ORDER BY t.tool_id`,
		pg.Column(installations, (*policyv1.Installation).GetWorkspace), pg.Column(installations, (*policyv1.Installation).GetExtension))
	return err
}

// withAllTools fills in every tool of the installed version.
func (s *Store) withAllTools(ctx context.Context, q pg.Querier, in *policyv1.Installation) error {
	v, err := s.version(ctx, q, in.GetVersionDigest())
	if err != nil {
		return err
	}
	byID := map[string]*policyv1.InstalledTool{}
	for _, t := range v.GetTools() {
		byID[t.GetId()] = &policyv1.InstalledTool{Tool: t, ApprovalRequired: tool.NeedsApproval(t.GetId())}
		in.Tools = append(in.Tools, byID[t.GetId()])
	}
	_, err = pg.All(ctx, q, func(row pgx.CollectableRow) (id string, err error) {
		var enabled bool
		var version int64
		err = row.Scan(&id, &enabled, &version)
		if t := byID[id]; t != nil {
			t.Enabled, t.PolicyVersion = enabled, version
		}
		return id, err
	}, "SELECT tool_id, enabled, policy_version FROM tools WHERE workspace = $1 AND extension = $2", in.GetWorkspace(), in.GetExtension())
	return err
}

// Installation returns an installation with all of its tools.
func (s *Store) Installation(ctx context.Context, workspace, extension string) (in *policyv1.Installation, err error) {
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		if in, err = installed(ctx, q, workspace, extension); err != nil {
			return err
		}
		return s.withAllTools(ctx, q, in)
	})
	return in, err
}

// ListInstallations returns a page of installations with their enabled tools.
func (s *Store) ListInstallations(ctx context.Context, scope access.Scope, req *policyv1.ListInstallationsRequest) (*policyv1.ListInstallationsResponse, error) {
	page, err := paging.Parse(req, 2)
	if err != nil {
		return nil, err
	}
	f := pg.Within("i.workspace", scope).And("i.version_digest <> '' AND (i.workspace, i.extension) > (?, ?)", page.After[0], page.After[1]).
		Given("i.extension = ?", req.GetExtension()).Given("i.version_digest = ?", req.GetVersionDigest())
	out := &policyv1.ListInstallationsResponse{}
	return out, s.db.Snapshot(ctx, func(q pg.Querier) error {
		rows, err := pg.All(ctx, q, scanInstallation, selectInstallations+f.Page("i.workspace, i.extension", page.Limit()), f.Args...)
		if err != nil {
			return err
		}
		out.Installations, out.NextPageToken = paging.Cut(page, rows, func(in *policyv1.Installation) []string { return []string{in.GetWorkspace(), in.GetExtension()} })
		return withEnabledTools(ctx, q, out.GetInstallations()...)
	})
}

// ListInstallRecords returns a page of accepted diffs, newest first.
func (s *Store) ListInstallRecords(ctx context.Context, req *policyv1.ListInstallRecordsRequest) (*policyv1.ListInstallRecordsResponse, error) {
	page, err := paging.Parse(req, 1)
	if err != nil {
		return nil, err
	}
	f := new(pg.Filter).And("workspace = ? AND extension = ?", req.GetWorkspace(), req.GetExtension())
	if page.After[0] != "" {
		after, err := strconv.ParseInt(page.After[0], 10, 64)
		if err != nil {
			return nil, paging.ErrToken
		}
		f.And("installation_version < ?", after)
	}
	rows, err := pg.All(ctx, s.db.Pool, scanMessage[policyv1.InstallRecord], "SELECT record FROM install_records"+f.Page("installation_version DESC", page.Limit()), f.Args...)
	out := &policyv1.ListInstallRecordsResponse{}
	out.Records, out.NextPageToken = paging.Cut(page, rows, func(r *policyv1.InstallRecord) []string {
		return []string{strconv.FormatInt(r.GetInstallationVersion(), 10)}
	})
	return out, err
}
