package authority

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Installation is an installation with its tools, sorted by ID: the enabled
// ones, or all where a method says so.
type Installation struct {
	rule.Installation
	Tools []rule.InstalledTool `db:"-"`
}

// toolColumns are in the order of rule.InstalledTool's fields.
const toolColumns = pinColumns + `, t.enabled, t.needs_credential,
	coalesce((SELECT octet_length(definition) FROM definitions WHERE t.enabled AND digest = t.definition_digest), 0)`

func installationsWhere(ctx context.Context, q pg.Querier, clause string, args ...any) ([]*Installation, error) {
	return pg.All(ctx, q, pgx.RowToAddrOfStructByPos[Installation], `SELECT i.id, i.workspace, i.extension,
		i.installation_version, i.version_digest, i.diff_digest, i.source_revision, i.installed_by, i.installed_at,
		coalesce((SELECT octet_length(version) FROM versions WHERE digest = i.version_digest), 0), `+
		revoked("i")+" FROM installations i"+clause, args...)
}

// installationOrNone returns an extension's installation, which has no version
// digest unless it is installed now.
func installationOrNone(ctx context.Context, q pg.Querier, workspace, extension string) (*Installation, error) {
	found, err := installationsWhere(ctx, q, " WHERE i.workspace = $1 AND i.extension = $2", workspace, extension)
	if len(found) == 0 {
		return &Installation{Installation: rule.Installation{Workspace: workspace, Extension: extension}}, err
	}
	return found[0], err
}

// withTools fills in the tools of installations that meet an SQL condition.
func withTools(ctx context.Context, q pg.Querier, condition string, installations ...*Installation) error {
	type placed struct {
		N int
		rule.InstalledTool
	}
	tools, err := pg.All(ctx, q, pgx.RowToStructByPos[placed], "SELECT i.n, "+toolColumns+`
		FROM unnest($1::text[], $2::text[]) WITH ORDINALITY i(workspace, extension, n)
		JOIN tools t ON t.workspace = i.workspace AND t.extension = i.extension WHERE `+condition+" ORDER BY t.tool_id",
		pg.Column(installations, func(in *Installation) string { return in.Workspace }),
		pg.Column(installations, func(in *Installation) string { return in.Extension }))
	for _, t := range tools {
		installations[t.N-1].Tools = append(installations[t.N-1].Tools, t.InstalledTool)
	}
	return err
}

// WithAllTools returns an installation with every tool of its version, given those that were ever enabled.
func WithAllTools(in rule.Installation, v *rule.Version, known map[string]*rule.InstalledTool) *Installation {
	return &Installation{in, pg.Column(v.Tools, func(t rule.Tool) rule.InstalledTool {
		switch state := known[t.ID]; {
		case state == nil:
			return in.ToolOf(t, 0)
		case state.Enabled:
			return *state
		default:
			return in.ToolOf(t, state.PolicyVersion)
		}
	})}
}

// Installation returns an installation with all of its tools.
func (s *Store) Installation(ctx context.Context, workspace, extension string) (in *Installation, err error) {
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		if in, err = installationOrNone(ctx, q, workspace, extension); err != nil {
			return err
		}
		return withTools(ctx, q, "true", in)
	})
	if err != nil {
		return nil, err
	}
	if in.VersionDigest == "" {
		return nil, rule.NotInstalled(workspace, extension)
	}
	v, err := s.version(ctx, s.db.Pool, in.VersionDigest)
	if err != nil {
		return nil, err
	}
	known := map[string]*rule.InstalledTool{}
	for _, t := range in.Tools {
		known[t.ToolID] = &t
	}
	return WithAllTools(in.Installation, v, known), nil
}

// Preview returns what installing a version would change, and the installation that it would replace.
func (s *Store) Preview(ctx context.Context, workspace string, v *rule.Version) (diff rule.Diff, in *Installation, err error) {
	if err := v.Installable(); err != nil {
		return diff, nil, err
	}
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		if in, err = installationOrNone(ctx, q, workspace, v.Extension); err != nil {
			return err
		}
		return withTools(ctx, q, "t.enabled", in)
	})
	if err != nil {
		return diff, nil, err
	}
	from, err := s.version(ctx, s.db.Pool, in.VersionDigest)
	if err == nil {
		diff, err = rule.DiffOf(workspace, from, v)
	}
	return diff, in, err
}

// Workspace is a workspace's authority as of one moment.
type Workspace struct {
	Revision      int64
	Installations []*Installation
	// Standing are the active standing approvals.
	Standing []*rule.StandingApproval
}

// Workspace returns a workspace's authority.
func (s *Store) Workspace(ctx context.Context, name string) (w Workspace, err error) {
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		if w.Revision, err = revisionOf(ctx, q, name); err != nil {
			return err
		}
		w.Installations, err = installationsWhere(ctx, q,
			" WHERE i.workspace = $1 AND i.version_digest <> '' ORDER BY i.extension", name)
		if err != nil {
			return err
		}
		if w.Standing, err = standingWhere(ctx, q, " WHERE workspace = $1 AND "+standingActive+" ORDER BY id", name); err != nil {
			return err
		}
		return withTools(ctx, q, "t.enabled", w.Installations...)
	})
	return w, err
}

// InstallationFilter selects installations. An empty field selects all.
type InstallationFilter struct{ Extension, VersionDigest string }

// ListInstallations returns a page of installations, and the next page's token.
func (s *Store) ListInstallations(ctx context.Context, scope access.Scope, only InstallationFilter, page paging.Page) (
	found []*Installation, next string, err error,
) {
	f := pg.Within("i.workspace", scope).
		And("i.version_digest <> '' AND (i.workspace, i.extension) > (?, ?)", page.After[0], page.After[1]).
		Given("i.extension = ?", only.Extension).Given("i.version_digest = ?", only.VersionDigest)
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		rows, err := installationsWhere(ctx, q, f.Page("i.workspace, i.extension", page.Limit()), f.Args...)
		if err != nil {
			return err
		}
		found, next = paging.Cut(page, rows, func(in *Installation) []string { return []string{in.Workspace, in.Extension} })
		return withTools(ctx, q, "t.enabled", found...)
	})
	return found, next, err
}

// ListInstallRecords returns a page of accepted diffs, newest first, and the next page's token.
func (s *Store) ListInstallRecords(ctx context.Context, workspace, extension string, page paging.Page) (
	[]*rule.InstallRecord, string, error,
) {
	f := new(pg.Filter).And("workspace = ? AND extension = ?", workspace, extension)
	if page.After[0] != "" {
		after, err := strconv.ParseInt(page.After[0], 10, 64)
		if err != nil {
			return nil, "", paging.ErrToken
		}
		f.And("installation_version < ?", after)
	}
	rows, err := pg.All(ctx, s.db.Pool, scanRecord,
		"SELECT record FROM install_records"+f.Page("installation_version DESC", page.Limit()), f.Args...)
	rows, next := paging.Cut(page, rows, func(r *rule.InstallRecord) []string { return []string{number(r.InstallationVersion)} })
	return rows, next, err
}

func scanRecord(row pgx.CollectableRow) (*rule.InstallRecord, error) {
	var stored []byte
	if err := row.Scan(&stored); err != nil {
		return nil, err
	}
	return protoform.UnmarshalRecord(stored)
}
