package authority

import (
	"context"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// pinColumns are in the order of rule.Pin's fields.
const pinColumns = "t.tool_id, t.kind, t.host, t.installation_id, t.version_digest, t.definition_digest, t.policy_version, t.read_only"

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
func (t *tx) resolveManifest(ctx context.Context, a *rule.Attempt) (m rule.Manifest, err error) {
	m.Tools, err = pg.All(ctx, t, pgx.RowToStructByPos[rule.Pin], "SELECT "+pinColumns+` FROM manifest_tools t
		WHERE t.manifest_digest = $2
			AND t.policy_version = (SELECT policy_version FROM tools WHERE workspace = $1 AND tool_id = t.tool_id AND enabled)
			AND NOT EXISTS (SELECT FROM switches s WHERE s.target = ANY(ARRAY[t.host, t.tool_id]) AND (s.kind, s.target) IN (('HOST', t.host), ('TOOL', t.tool_id)))
		ORDER BY t.tool_id`, a.Workspace, a.ManifestDigest)
	if err != nil {
		return m, err
	}
	m.Extensions, err = pg.All(ctx, t, pgx.RowToStructByPos[rule.ExtensionPin], selectExtensions+` AND (i.id, i.version_digest) IN (
		SELECT e ->> 'installation_id', e ->> 'version_digest' FROM manifests, jsonb_array_elements(extensions) e WHERE digest = $2)
		ORDER BY i.extension`, a.Workspace, a.ManifestDigest)
	return m, err
}

func (s *Store) manifestView(ctx context.Context, m rule.Manifest) (*policyv1.Manifest, error) {
	definitions, err := pg.All(ctx, s.db.Pool, scanMessage[corev1.ToolDefinition], `SELECT (SELECT definition FROM definitions d WHERE d.digest = i.digest)
		FROM unnest($1::text[]) WITH ORDINALITY i(digest, n) ORDER BY n`, pg.Column(m.Tools, func(p rule.Pin) string { return p.DefinitionDigest }))
	if err != nil {
		return nil, err
	}
	out := &policyv1.Manifest{}
	for i, p := range m.Tools {
		definitions[i].BindingJson = ""
		out.Tools = append(out.Tools, &policyv1.FrozenTool{
			Id: p.ToolID, InstallationId: p.InstallationID, VersionDigest: p.VersionDigest,
			DefinitionDigest: p.DefinitionDigest, PolicyVersion: p.PolicyVersion, Definition: definitions[i], ReadOnly: p.ReadOnly,
		})
	}
	for _, e := range m.Extensions {
		v, err := s.version(ctx, s.db.Pool, e.VersionDigest)
		if err != nil {
			return nil, err
		}
		if len(v.GetSkills()) > 0 {
			out.Extensions = append(out.Extensions, &policyv1.FrozenSkills{Extension: e.Extension, VersionDigest: e.VersionDigest, Skills: v.GetSkills()})
		}
	}
	return out, nil
}

// scanMessage reads a row of one column that holds a protobuf message.
func scanMessage[T any, P interface {
	*T
	proto.Message
}](row pgx.CollectableRow) (*T, error) {
	var stored []byte
	if err := row.Scan(&stored); err != nil {
		return nil, err
	}
	message := new(T)
	return message, proto.Unmarshal(stored, P(message))
}
