package authority

import (
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// diff returns what installing v would change, and the slot that it would fill.
func (s *Store) diff(ctx context.Context, q pg.Querier, workspace string, v *catalogv1.Version) (*policyv1.Installation, *policyv1.CapabilityDiff, error) {
	if err := rule.Installable(v); err != nil {
		return nil, nil, err
	}
	in, err := slot(ctx, q, workspace, v.GetSummary().GetExtension())
	if err != nil {
		return nil, nil, err
	}
	from, err := s.version(ctx, q, in.GetVersionDigest())
	if err != nil {
		return nil, nil, err
	}
	diff, err := rule.Diff(workspace, from, v)
	return in, diff, err
}

// Preview returns what installing a version would change.
func (s *Store) Preview(ctx context.Context, workspace string, v *catalogv1.Version) (*policyv1.PreviewInstallResponse, error) {
	out := &policyv1.PreviewInstallResponse{Tools: v.GetTools()}
	return out, s.db.Snapshot(ctx, func(q pg.Querier) error {
		in, diff, err := s.diff(ctx, q, workspace, v)
		if err != nil {
			return err
		}
		err = withEnabledTools(ctx, q, in)
		out.Diff, out.InstallationVersion = diff, in.GetInstallationVersion()
		out.EnabledToolIds = pg.Column(in.GetTools(), func(t *policyv1.InstalledTool) string { return t.GetTool().GetId() })
		return err
	})
}

// Install installs the version that the catalog described, or replaces the installed one.
func Install(req *policyv1.InstallRequest, v *catalogv1.Version) Command[*policyv1.Installation] {
	return Command[*policyv1.Installation]{
		apply: func(ctx context.Context, t *tx) error { return t.install(ctx, req, v) },
		result: func(ctx context.Context, t *tx) (*policyv1.Installation, error) {
			in, err := installed(ctx, t, req.GetWorkspace(), v.GetSummary().GetExtension())
			if err != nil {
				return nil, err
			}
			return in, t.store.withAllTools(ctx, t, in)
		},
	}
}

func (t *tx) install(ctx context.Context, req *policyv1.InstallRequest, v *catalogv1.Version) error {
	in, diff, err := t.store.diff(ctx, t, req.GetWorkspace(), v)
	if err != nil {
		return err
	}
	if err := refuseSwitched(ctx, t, rule.SwitchesOverVersion(in.GetWorkspace(), v)...); err != nil {
		return err
	}
	if err := rule.Install(in, diff, req); err != nil {
		return err
	}
	action := "installation.upgraded"
	if in.GetVersionDigest() == "" {
		action, in.Id = "installation.installed", pg.NewID("in_", t.Now)
	}
	in.InstallationVersion++
	t.auditInstallation(in, action, map[string]string{
		"from_version_digest": diff.GetFromVersionDigest(), "version_digest": diff.GetToVersionDigest(),
		"diff_digest": diff.GetDigest(), "imported_by": v.GetSummary().GetImportedBy(),
	})
	if _, err := t.revokeTools(ctx, toolsOf(in), "upgrade", ""); err != nil {
		return err
	}

	// Who imported a version differs by workspace, so it goes in the record alone.
	kept, err := proto.Marshal(&catalogv1.Version{
		Summary: &catalogv1.VersionSummary{VersionDigest: diff.GetToVersionDigest(), Extension: in.GetExtension()},
		Skills:  v.GetSkills(), Servers: v.GetServers(), Tools: v.GetTools(),
	})
	if err != nil {
		return err
	}
	record, err := proto.Marshal(&policyv1.InstallRecord{
		Diff: diff, InstallationVersion: in.GetInstallationVersion(), InstalledBy: t.Actor, InstallTime: timestamp(t.Now),
		ImportedBy: v.GetSummary().GetImportedBy(), ImportTime: v.GetSummary().GetImportTime(),
	})
	if err != nil {
		return err
	}
	_, err = t.Exec(ctx, `WITH v AS (INSERT INTO versions VALUES ($5, $10) ON CONFLICT DO NOTHING),
			r AS (INSERT INTO install_records VALUES ($1, $2, $4, $11))
		INSERT INTO installations VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (workspace, extension) DO UPDATE SET id = $3, installation_version = $4, version_digest = $5, diff_digest = $6,
			source_revision = $7, installed_by = $8, installed_at = $9`,
		in.GetWorkspace(), in.GetExtension(), in.GetId(), in.GetInstallationVersion(), diff.GetToVersionDigest(), diff.GetDigest(),
		v.GetSummary().GetSourceRevision(), t.Actor, t.Now, kept, record)
	return err
}

// Uninstall removes an extension from a workspace.
func Uninstall(req *policyv1.UninstallRequest) Command[*policyv1.UninstallResponse] {
	return Command[*policyv1.UninstallResponse]{
		apply: func(ctx context.Context, t *tx) error {
			in, err := t.current(ctx, req.GetWorkspace(), req.GetExtension(), req.GetInstallationVersion())
			if err != nil {
				return err
			}
			removed := in.GetVersionDigest()
			in.VersionDigest = ""
			if err := t.advance(ctx, in); err != nil {
				return err
			}
			t.auditInstallation(in, "installation.uninstalled", map[string]string{"version_digest": removed})
			_, err = t.revokeTools(ctx, toolsOf(in), "uninstall", "")
			return err
		},
		result: func(context.Context, *tx) (*policyv1.UninstallResponse, error) {
			return &policyv1.UninstallResponse{}, nil
		},
	}
}

// current returns an installation, if the command presents its version.
func (t *tx) current(ctx context.Context, workspace, extension string, presented int64) (*policyv1.Installation, error) {
	in, err := installed(ctx, t, workspace, extension)
	if err != nil {
		return nil, err
	}
	return in, rule.Current(in, presented)
}

// advance raises an installation's version, as each command on it does.
func (t *tx) advance(ctx context.Context, in *policyv1.Installation) error {
	in.InstallationVersion++
	_, err := t.Exec(ctx, "UPDATE installations SET installation_version = $3, version_digest = $4 WHERE workspace = $1 AND extension = $2",
		in.GetWorkspace(), in.GetExtension(), in.GetInstallationVersion(), in.GetVersionDigest())
	return err
}

func (t *tx) auditInstallation(in *policyv1.Installation, action string, detail map[string]string) {
	detail["extension"], detail["installation_version"] = in.GetExtension(), strconv.FormatInt(in.GetInstallationVersion(), 10)
	t.Audit(audit.Event{Workspace: in.GetWorkspace(), Action: action, Detail: detail})
}

func toolsOf(in *policyv1.Installation) *pg.Filter {
	return new(pg.Filter).And("t.workspace = ? AND t.extension = ?", in.GetWorkspace(), in.GetExtension())
}
