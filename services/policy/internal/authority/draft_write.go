package authority

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// saveContent stores the versions and definitions that a draft names, so that
// attempts and calls never need the catalog. They are named by their digests and
// grant nothing, so this needs no lock.
func (s *Store) saveContent(ctx context.Context, d *rule.Draft) error {
	versions, definitions := map[string][]byte{}, map[string][]byte{}
	for _, e := range d.Effects {
		switch e := e.(type) {
		case rule.Installed:
			stored, err := protoform.MarshalVersion(e.Version)
			if err != nil {
				return err
			}
			versions[e.Version.Digest] = stored
		case rule.Enabled:
			definitions[e.Pin.DefinitionDigest] = e.Definition.Stored
		}
	}
	if err := s.saveByDigest(ctx, "versions", versions); err != nil {
		return err
	}
	return s.saveByDigest(ctx, "definitions", definitions)
}

// bytesPerInsert bounds what one statement of saveByDigest carries beyond its last value.
const bytesPerInsert = 1 << 20

func (s *Store) saveByDigest(ctx context.Context, table string, content map[string][]byte) error {
	var digests []string
	var values [][]byte
	size := 0
	// One order, so that two plans with the same content cannot deadlock.
	for i, digest := range slices.Sorted(maps.Keys(content)) {
		digests, values, size = append(digests, digest), append(values, content[digest]), size+len(content[digest])
		if size < bytesPerInsert && i < len(content)-1 {
			continue
		}
		_, err := s.db.Pool.Exec(ctx,
			"INSERT INTO "+table+" SELECT * FROM unnest($1::text[], $2::bytea[]) ON CONFLICT DO NOTHING", digests, values)
		if err != nil {
			return err
		}
		digests, values, size = nil, nil, 0
	}
	return nil
}

// changedRows are the rows that a draft's effects touch.
type changedRows struct {
	installations map[string]*rule.Installation
	tools         map[string]*rule.InstalledTool
	records       []*rule.InstallRecord
	granted       []rule.StandingGranted
	revoked       []string
	disabled      []string
}

func rowsOf(d *rule.Draft) *changedRows {
	rows := &changedRows{installations: map[string]*rule.Installation{}, tools: map[string]*rule.InstalledTool{}}
	installation := func(extension string) { rows.installations[extension] = d.Installations[extension] }
	for _, e := range d.Effects {
		switch e := e.(type) {
		case rule.Installed:
			installation(e.Version.Extension)
			rows.records = append(rows.records, &e.Record)
		case rule.Uninstalled:
			installation(e.Extension)
		case rule.Enabled:
			installation(tool.Extension(e.Pin.ToolID))
			rows.tools[e.Pin.ToolID] = d.Tools[e.Pin.ToolID]
		case rule.Disabled:
			installation(tool.Extension(e.ToolID))
			rows.tools[e.ToolID], rows.disabled = d.Tools[e.ToolID], append(rows.disabled, e.ToolID)
		case rule.StandingGranted:
			rows.granted = append(rows.granted, e)
		case rule.StandingRevoked:
			rows.revoked = append(rows.revoked, e.ID)
		}
	}
	return rows
}

// write makes a draft so, with one statement for each table, and raises the
// workspace's revision, which makes plans stale.
func (t *tx) write(ctx context.Context, d *rule.Draft) error {
	for _, e := range d.Effects {
		t.Audit(eventOf(d.Workspace, e))
	}
	rows := rowsOf(d)
	for _, write := range []func(context.Context, pg.Querier, string) error{
		rows.writeInstallations, rows.writeRecords, rows.writeTools, rows.writeStanding,
	} {
		if err := write(ctx, t, d.Workspace); err != nil {
			return err
		}
	}
	_, err := t.Exec(ctx, `INSERT INTO workspaces VALUES ($1, 1)
		ON CONFLICT (name) DO UPDATE SET revision = workspaces.revision + 1`, d.Workspace)
	if err != nil {
		return err
	}
	return t.refuseCallsOf(ctx, d.Workspace, rows.disabled)
}

// refuseCallsOf ends the unsent calls of tools that have lost their authority.
func (t *tx) refuseCallsOf(ctx context.Context, workspace string, toolIDs []string) error {
	if len(toolIDs) == 0 {
		return nil
	}
	called, err := pg.All(ctx, t, pgx.RowTo[string], `SELECT DISTINCT tool_id FROM operations
		WHERE state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS') AND workspace = $1 AND tool_id = ANY($2)`,
		workspace, toolIDs)
	if err != nil {
		return err
	}
	for _, id := range called {
		how := rule.Stopping{Unsent: rule.Move{To: rule.Refused, Why: rule.ToolRevoked(id)}}
		if _, _, err := t.Stop(ctx, new(pg.Filter).And("o.workspace = ? AND o.tool_id = ?", workspace, id), how); err != nil {
			return err
		}
	}
	return nil
}

func (r *changedRows) writeInstallations(ctx context.Context, q pg.Querier, workspace string) error {
	var c columns
	for _, in := range r.installations {
		c.add(in.Extension, in.ID, in.InstallationVersion, in.VersionDigest, in.DiffDigest, in.SourceRevision,
			in.InstalledBy, in.InstalledAt)
	}
	return c.insert(ctx, q, workspace, `INSERT INTO installations (workspace, extension, id, installation_version,
			version_digest, diff_digest, source_revision, installed_by, installed_at)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::bigint[], $5::text[], $6::text[], $7::text[], $8::text[],
			$9::timestamptz[])
		ON CONFLICT (workspace, extension) DO UPDATE SET id = excluded.id,
			installation_version = excluded.installation_version, version_digest = excluded.version_digest,
			diff_digest = excluded.diff_digest, source_revision = excluded.source_revision,
			installed_by = excluded.installed_by, installed_at = excluded.installed_at`)
}

func (r *changedRows) writeRecords(ctx context.Context, q pg.Querier, workspace string) error {
	var c columns
	for _, record := range r.records {
		stored, err := protoform.MarshalRecord(record)
		if err != nil {
			return err
		}
		c.add(record.Diff.Extension, record.InstallationVersion, stored)
	}
	return c.insert(ctx, q, workspace,
		"INSERT INTO install_records SELECT $1, * FROM unnest($2::text[], $3::bigint[], $4::bytea[])")
}

func (r *changedRows) writeTools(ctx context.Context, q pg.Querier, workspace string) error {
	var c columns
	for id, t := range r.tools {
		c.add(id, tool.Extension(id), t.Enabled, t.PolicyVersion, string(t.Kind), t.Host, t.InstallationID,
			t.VersionDigest, t.DefinitionDigest, t.NeedsCredential, t.ReadOnly, t.Timeout, t.Connection)
	}
	return c.insert(ctx, q, workspace, `INSERT INTO tools (workspace, tool_id, extension, enabled, policy_version, kind,
			host, installation_id, version_digest, definition_digest, needs_credential, read_only, timeout, connection)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::boolean[], $5::bigint[], $6::text[], $7::text[], $8::text[],
			$9::text[], $10::text[], $11::boolean[], $12::boolean[], $13::interval[], $14::text[])
		ON CONFLICT (workspace, tool_id) DO UPDATE SET enabled = excluded.enabled, policy_version = excluded.policy_version,
			kind = excluded.kind, host = excluded.host, installation_id = excluded.installation_id,
			version_digest = excluded.version_digest, definition_digest = excluded.definition_digest,
			needs_credential = excluded.needs_credential, read_only = excluded.read_only,
			timeout = excluded.timeout, connection = excluded.connection, drift_kind = '', drift_detail = '', drift_seen_at = NULL`)
}

func (r *changedRows) writeStanding(ctx context.Context, q pg.Querier, workspace string) error {
	var c columns
	for _, s := range r.granted {
		c.add(s.ID, s.ToolID, s.DefinitionDigest, s.PolicyVersion, s.MaxCalls, s.Schema, s.GrantedBy, s.Note,
			s.CreatedAt, s.ExpiresAt, s.MadeFrom)
	}
	err := c.insert(ctx, q, workspace, `INSERT INTO standing_approvals (workspace, id, tool_id, definition_digest,
			policy_version, max_calls, arguments_schema, granted_by, note, created_at, expires_at, made_from)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::bigint[], $6::bigint[], $7::text[], $8::text[],
			$9::text[], $10::timestamptz[], $11::timestamptz[], $12::text[])`)
	if err == nil && len(r.revoked) > 0 {
		_, err = q.Exec(ctx, "UPDATE standing_approvals SET revoked = true WHERE id = ANY($1)", r.revoked)
	}
	return err
}

// columns turns rows of SQL values into the arrays that unnest takes.
type columns [][]any

func (c *columns) add(row ...any) {
	if *c == nil {
		*c = make(columns, len(row))
	}
	for i, value := range row {
		(*c)[i] = append((*c)[i], value)
	}
}

// insert runs a statement that takes one value and then the arrays, unless there are no rows.
func (c columns) insert(ctx context.Context, q pg.Querier, first, sql string) error {
	if len(c) == 0 {
		return nil
	}
	args := []any{first}
	for _, column := range c {
		args = append(args, column)
	}
	_, err := q.Exec(ctx, sql, args...)
	return err
}
