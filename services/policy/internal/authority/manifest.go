package authority

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Manifest is a manifest with its content.
type Manifest struct {
	Tools  []FrozenTool
	Skills []FrozenSkills
}

// FrozenTool is a pin, and its definition without the binding.
type FrozenTool struct {
	rule.Pin
	Definition *tool.Definition
}

// FrozenSkills are the skills of one extension.
type FrozenSkills struct {
	rule.ExtensionPin
	Skills []rule.Skill
}

const (
	selectFrozenTools = "SELECT " + pinColumns + " FROM manifest_tools t WHERE t.manifest_digest = $1"

	selectFrozenExtensions = `SELECT e.* FROM manifests m,
		jsonb_to_recordset(m.extensions) e(extension text, installation_id text, version_digest text) WHERE m.digest = $1`
)

// FrozenManifest returns all that an attempt froze, less the skills of revoked versions.
func (s *Store) FrozenManifest(ctx context.Context, a *rule.Attempt) (Manifest, error) {
	return s.readManifest(ctx, a.Workspace, selectFrozenTools, selectFrozenExtensions+" AND NOT "+revoked("e"), a.ManifestDigest)
}

// liveManifest returns what an attempt froze, less what has since been
// disabled, replaced, suspended or revoked.
func (s *Store) liveManifest(ctx context.Context, a *rule.Attempt) (Manifest, error) {
	tools := selectFrozenTools + `
		AND t.policy_version = (SELECT policy_version FROM tools WHERE workspace = $2 AND tool_id = t.tool_id AND enabled)
		AND NOT EXISTS (SELECT FROM switches s WHERE s.target = ANY(ARRAY[t.host, t.tool_id, t.connection, t.version_digest])
			AND (s.kind, s.target) IN
				(('HOST', t.host), ('TOOL', t.tool_id), ('CONNECTION', t.connection), ('VERSION', t.version_digest)))`
	extensions := selectFrozenExtensions + " AND NOT " + revoked("e") + `
		AND (e.installation_id, e.version_digest) IN (SELECT id, version_digest FROM installations WHERE workspace = $2)`
	return s.readManifest(ctx, a.Workspace, tools, extensions, a.ManifestDigest, a.Workspace)
}

// manifestCopies is how many copies of a manifest exist at once on its way from the database to a worker.
const manifestCopies = 4

// readManifest returns the pins that two queries select, with their content. It
// is BUSY, before it reads that, if the workspace's share of memory has no room.
func (s *Store) readManifest(ctx context.Context, workspace, tools, extensions string, args ...any) (out Manifest, err error) {
	m := rule.Manifest{Workspace: workspace}
	m.Tools, err = pg.All(ctx, s.db.Pool, pgx.RowToStructByPos[rule.Pin], tools+" ORDER BY t.tool_id", args...)
	if err != nil {
		return out, err
	}
	m.Extensions, err = pg.All(ctx, s.db.Pool, pgx.RowToStructByPos[rule.ExtensionPin],
		extensions+` ORDER BY e.extension COLLATE "C"`, args...)
	if err != nil {
		return out, err
	}
	size, err := s.deliverableSize(ctx, m)
	if err != nil {
		return out, err
	}
	if err := budget.Of(ctx).ChargeUpTo(manifestCopies * size); err != nil {
		return out, err
	}
	return s.withContent(ctx, m)
}

// deliverableSize returns about how large a manifest is with its content, and
// refuses one that no client would take. It reads none of that content.
func (s *Store) deliverableSize(ctx context.Context, m rule.Manifest) (size int64, err error) {
	err = s.db.Pool.QueryRow(ctx, `SELECT
		(SELECT coalesce(sum(octet_length(definition)), 0) FROM unnest($1::text[]) i(digest) JOIN definitions USING (digest)) +
		(SELECT coalesce(sum(octet_length(version)), 0) FROM versions WHERE digest = ANY($2))`,
		definitionDigests(m), pg.Column(m.Extensions, func(e rule.ExtensionPin) string { return e.VersionDigest })).Scan(&size)
	if err != nil {
		return 0, err
	}
	for _, p := range m.Tools {
		size += p.ManifestBytes()
	}
	return size, rule.CheckManifestBytes(m.Workspace, size)
}

func definitionDigests(m rule.Manifest) []string {
	return pg.Column(m.Tools, func(p rule.Pin) string { return p.DefinitionDigest })
}

func (s *Store) withContent(ctx context.Context, m rule.Manifest) (out Manifest, err error) {
	definitions, err := pg.All(ctx, s.db.Pool, scanDefinition, `SELECT
		(SELECT definition FROM definitions d WHERE d.digest = i.digest)
		FROM unnest($1::text[]) WITH ORDINALITY i(digest, n) ORDER BY n`, definitionDigests(m))
	if err != nil {
		return out, err
	}
	for i, p := range m.Tools {
		definitions[i].Binding = nil
		out.Tools = append(out.Tools, FrozenTool{p, definitions[i]})
	}
	for _, e := range m.Extensions {
		v, err := s.version(ctx, s.db.Pool, e.VersionDigest)
		if err != nil {
			return out, err
		}
		if len(v.Skills) > 0 {
			out.Skills = append(out.Skills, FrozenSkills{e, v.Skills})
		}
	}
	return out, nil
}

func scanDefinition(row pgx.CollectableRow) (*tool.Definition, error) {
	var stored pgtype.DriverBytes
	if err := row.Scan(&stored); err != nil {
		return nil, err
	}
	return protoform.UnmarshalDefinition(stored)
}
