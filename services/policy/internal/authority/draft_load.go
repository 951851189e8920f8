package authority

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// loadDraft reads all of a workspace that bears on some commands.
func (s *Store) loadDraft(ctx context.Context, q pg.Querier, actor, workspace string, commands ...rule.Command) (*rule.Draft, error) {
	d := &rule.Draft{
		Workspace: workspace, Actor: actor,
		Installations: map[string]*rule.Installation{}, Versions: map[string]*rule.Version{},
		Tools: map[string]*rule.InstalledTool{}, StandingTools: map[string]string{}, ActiveStanding: map[string][]string{},
	}
	d.NewID = func(prefix string) string { return pg.NewID(prefix, d.Now) }
	err := q.QueryRow(ctx, selectRevision+", clock_timestamp()", workspace).Scan(&d.Revision, &d.Now)
	if err != nil {
		return nil, err
	}
	if d.Switches, err = switchesIn(ctx, q, workspace); err != nil {
		return nil, err
	}
	tools, err := pg.All(ctx, q, pgx.RowToAddrOfStructByPos[rule.InstalledTool],
		"SELECT "+toolColumns+" FROM tools t WHERE t.workspace = $1", workspace)
	if err != nil {
		return nil, err
	}
	for _, t := range tools {
		d.Tools[t.ToolID] = t
	}
	extensions, standingIDs := rule.Named(commands)
	if err := s.loadInstallations(ctx, q, d, extensions); err != nil {
		return nil, err
	}
	return d, loadStanding(ctx, q, d, standingIDs)
}

func (s *Store) loadInstallations(ctx context.Context, q pg.Querier, d *rule.Draft, withVersions []string) error {
	installations, err := installationsWhere(ctx, q, " WHERE i.workspace = $1", d.Workspace)
	if err != nil {
		return err
	}
	for _, in := range installations {
		d.Installations[in.Extension] = &in.Installation
	}
	for _, extension := range withVersions {
		if in := d.Installations[extension]; in != nil && in.VersionDigest != "" {
			if d.Versions[in.VersionDigest], err = s.version(ctx, q, in.VersionDigest); err != nil {
				return err
			}
		}
	}
	return nil
}

func loadStanding(ctx context.Context, q pg.Querier, d *rule.Draft, named []string) error {
	rows, err := q.Query(ctx, "SELECT id, tool_id, true FROM standing_approvals WHERE workspace = $1 AND "+standingActive+`
		UNION ALL SELECT id, tool_id, false FROM standing_approvals WHERE workspace = $1 AND id = ANY($2) ORDER BY 1`,
		d.Workspace, named)
	if err != nil {
		return err
	}
	var id, toolID string
	var active bool
	_, err = pgx.ForEachRow(rows, []any{&id, &toolID, &active}, func() error {
		if d.StandingTools[id] = toolID; active {
			d.ActiveStanding[toolID] = append(d.ActiveStanding[toolID], id)
		}
		return nil
	})
	return err
}

// version returns a version that has been installed, or nil for no digest.
func (s *Store) version(ctx context.Context, q pg.Querier, digest string) (*rule.Version, error) {
	if v, ok := s.versions.Get(digest); ok || digest == "" {
		return v, nil
	}
	var stored []byte
	if err := q.QueryRow(ctx, "SELECT version FROM versions WHERE digest = $1", digest).Scan(&stored); err != nil {
		return nil, fmt.Errorf("read installed version %s: %w", digest, err)
	}
	v, err := protoform.UnmarshalVersion(stored)
	if err == nil {
		s.versions.Add(digest, v, versionWeight*v.Bytes)
	}
	return v, err
}
