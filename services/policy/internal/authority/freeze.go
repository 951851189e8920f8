package authority

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// pinColumns are in the order of rule.Pin's fields.
const pinColumns = `t.tool_id, t.kind, t.host, t.installation_id, t.version_digest, t.definition_digest, t.policy_version,
	t.read_only, t.timeout, t.connection`

// revoked is the SQL condition that an operator has revoked the version of a row.
func revoked(row string) string {
	return "EXISTS (SELECT FROM switches s WHERE s.target = " + row + ".version_digest AND s.kind = 'VERSION')"
}

// frozenWorkspace is what an attempt composed at one revision gets.
type frozenWorkspace struct {
	rule.Manifest
	digest   string
	revision int64
}

func (s *Store) freeze(ctx context.Context, workspace string, planning bool) (f frozenWorkspace, err error) {
	var enabled []rule.Pin
	var installed []rule.ExtensionPin
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		if f.revision, err = revisionOf(ctx, q, workspace); err != nil {
			return err
		}
		enabled, err = pg.All(ctx, q, pgx.RowToStructByPos[rule.Pin],
			"SELECT "+pinColumns+" FROM tools t WHERE t.workspace = $1 AND t.enabled AND NOT "+revoked("t"), workspace)
		if err != nil {
			return err
		}
		installed, err = pg.All(ctx, q, pgx.RowToStructByPos[rule.ExtensionPin], `SELECT extension, id, version_digest
			FROM installations i WHERE workspace = $1 AND version_digest <> '' AND NOT `+revoked("i"), workspace)
		return err
	})
	if err != nil {
		return f, err
	}
	f.Manifest = rule.Freeze(workspace, enabled, installed, planning)
	sum, err := f.Digest()
	f.digest = sum.String()
	return f, err
}

// longestFreeze bounds a freeze, which outlives a caller who leaves, as others may wait for it.
const longestFreeze = 30 * time.Second

// freezeAndSave freezes a workspace and stores its manifest. Callers who ask at
// once share the work, so the result can be older than the call: its revision tells.
func (s *Store) freezeAndSave(ctx context.Context, workspace string, planning bool) (frozenWorkspace, error) {
	done := s.freezing.DoChan(workspace+" "+strconv.FormatBool(planning), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestFreeze)
		defer cancel()
		f, err := s.freeze(ctx, workspace, planning)
		if err == nil {
			err = s.saveManifest(ctx, f)
		}
		return f, err
	})
	select {
	case <-ctx.Done():
		return frozenWorkspace{}, context.Cause(ctx)
	case result := <-done:
		f, _ := result.Val.(frozenWorkspace)
		return f, result.Err
	}
}

// saveManifest stores a manifest that an attempt can be given. It is named by
// its digest and grants nothing, so this needs no lock.
func (s *Store) saveManifest(ctx context.Context, f frozenWorkspace) error {
	if _, err := s.deliverableSize(ctx, f.Manifest); err != nil {
		return err
	}
	var saved bool
	err := s.db.Pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM manifests WHERE digest = $1)", f.digest).Scan(&saved)
	if err != nil || saved {
		return err
	}
	var c columns
	for _, p := range f.Tools {
		c.add(p.ToolID, string(p.Kind), p.Host, p.InstallationID, p.VersionDigest, p.DefinitionDigest, p.PolicyVersion,
			p.ReadOnly, p.Timeout, p.Connection)
	}
	return pgx.BeginFunc(ctx, s.db.Pool, func(t pgx.Tx) error {
		added, err := t.Exec(ctx, "INSERT INTO manifests VALUES ($1, $2) ON CONFLICT DO NOTHING",
			f.digest, append([]rule.ExtensionPin{}, f.Extensions...))
		if err != nil || added.RowsAffected() == 0 {
			return err
		}
		return c.insert(ctx, t, f.digest, `INSERT INTO manifest_tools (manifest_digest, tool_id, kind, host, installation_id,
				version_digest, definition_digest, policy_version, read_only, timeout, connection)
			SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::bigint[],
				$9::boolean[], $10::interval[], $11::text[])`)
	})
}
