package authority

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// pinColumns are in the order of rule.Pin's fields.
const pinColumns = "t.tool_id, t.kind, t.host, t.installation_id, t.version_digest, t.definition_digest, t.policy_version, " +
	"t.read_only, t.timeout, t.connection"

const versionRevoked = "EXISTS (SELECT FROM switches s WHERE s.target = i.version_digest AND s.kind = 'VERSION')"

const selectExtensions = `SELECT i.extension, i.id, i.version_digest FROM installations i
	WHERE i.workspace = $1 AND i.version_digest <> '' AND NOT ` + versionRevoked

// freeze returns the manifest that an attempt like a would get now, and its digest.
func freeze(ctx context.Context, q pg.Querier, a *rule.Attempt) (rule.Manifest, string, error) {
	enabled, err := pg.All(ctx, q, pgx.RowToStructByPos[rule.Pin], "SELECT "+pinColumns+" FROM tools t WHERE t.workspace = $1 AND t.enabled", a.Workspace)
	if err != nil {
		return rule.Manifest{}, "", err
	}
	installed, err := pg.All(ctx, q, pgx.RowToStructByPos[rule.ExtensionPin], selectExtensions, a.Workspace)
	if err != nil {
		return rule.Manifest{}, "", err
	}
	m := rule.Freeze(a.Workspace, enabled, installed, a.Planning)
	sum, err := m.Digest()
	return m, sum.String(), err
}

func (t *tx) saveManifest(ctx context.Context, a *rule.Attempt) (string, error) {
	m, sum, err := freeze(ctx, t, a)
	if err != nil {
		return "", err
	}
	added, err := t.Exec(ctx, "INSERT INTO manifests VALUES ($1, $2) ON CONFLICT DO NOTHING", sum, append([]rule.ExtensionPin{}, m.Extensions...))
	if err != nil || added.RowsAffected() == 0 {
		return sum, err
	}
	_, err = t.Exec(ctx, "INSERT INTO manifest_tools SELECT $1, "+pinColumns+" FROM tools t WHERE t.workspace = $2 AND t.tool_id = ANY($3)",
		sum, a.Workspace, pg.Column(m.Tools, func(p rule.Pin) string { return p.ToolID }))
	return sum, err
}

// resolveManifest returns what an attempt froze, less what has since been
// disabled, replaced, suspended or revoked.
func resolveManifest(ctx context.Context, q pg.Querier, a *rule.Attempt) (m rule.Manifest, err error) {
	m.Tools, err = pg.All(ctx, q, pgx.RowToStructByPos[rule.Pin], "SELECT "+pinColumns+` FROM manifest_tools t
		WHERE t.manifest_digest = $2
			AND t.policy_version = (SELECT policy_version FROM tools WHERE workspace = $1 AND tool_id = t.tool_id AND enabled)
			AND NOT EXISTS (SELECT FROM switches s WHERE s.target = ANY(ARRAY[t.host, t.tool_id, t.connection])
				AND (s.kind, s.target) IN (('HOST', t.host), ('TOOL', t.tool_id), ('CONNECTION', t.connection)))
		ORDER BY t.tool_id`, a.Workspace, a.ManifestDigest)
	if err != nil {
		return m, err
	}
	m.Extensions, err = pg.All(ctx, q, pgx.RowToStructByPos[rule.ExtensionPin], selectExtensions+` AND (i.id, i.version_digest) IN (
		SELECT e ->> 'installation_id', e ->> 'version_digest' FROM manifests, jsonb_array_elements(extensions) e WHERE digest = $2)
		ORDER BY i.extension`, a.Workspace, a.ManifestDigest)
	return m, err
}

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

func (s *Store) readManifest(ctx context.Context, m rule.Manifest) (out Manifest, err error) {
	definitions, err := pg.All(ctx, s.db.Pool, scanDefinition, `SELECT
		(SELECT definition FROM definitions d WHERE d.digest = i.digest)
		FROM unnest($1::text[]) WITH ORDINALITY i(digest, n) ORDER BY n`,
		pg.Column(m.Tools, func(p rule.Pin) string { return p.DefinitionDigest }))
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
