package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

// seen is the one rule of visibility. Its statement passes scopeArgs first.
const seen = `WITH seen AS NOT MATERIALIZED (SELECT * FROM imports WHERE $1 OR workspace = ANY($2)) `

func scopeArgs(scope access.Scope, more ...any) []any {
	var workspaces []string
	if len(scope.Workspaces) > 0 {
		workspaces = append([]string{""}, scope.Workspaces...)
	}
	return append([]any{scope.All, workspaces}, more...)
}

// Visible is a version that a scope was found to see. Every read takes one.
type Visible struct {
	Digest    digest.Digest
	Extension string
	Layout    string
	// Manifest is zero for a version without one.
	Manifest digest.Digest

	importedBy string
	importedAt time.Time
}

// Find answers alike for a version that is absent and for one that is hidden.
func (s *Store) Find(ctx context.Context, scope access.Scope, sum digest.Digest) (Visible, error) {
	v := Visible{Digest: sum}
	var manifest []byte
	err := s.pool.QueryRow(ctx, seen+`
		SELECT extension, layout, manifest, imported_by, imported_at
		FROM seen JOIN versions ON digest = version WHERE version = $3 ORDER BY id LIMIT 1`, scopeArgs(scope, sum.String())...).
		Scan(&v.Extension, &v.Layout, &manifest, &v.importedBy, &v.importedAt)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return Visible{}, fault.NotFound("the catalog has no version %s for this workspace; lumen catalog list shows those that it has", sum)
	case err != nil:
		return Visible{}, database.Fault(err)
	}
	err = v.Manifest.UnmarshalText(manifest)
	return v, err
}

// Version returns all that a version holds but its blobs.
func (s *Store) Version(ctx context.Context, v Visible) (*catalogv1.Version, error) {
	var summary, detail []byte
	err := s.pool.QueryRow(ctx, `SELECT summary, detail FROM versions WHERE digest = $1`, v.Digest.String()).Scan(&summary, &detail)
	if err != nil {
		return nil, database.Fault(err)
	}
	version := &catalogv1.Version{}
	if err := proto.Unmarshal(detail, version); err != nil {
		return nil, err
	}
	version.Summary, err = decodeSummary(summary, v.importedBy, v.importedAt)
	return version, err
}

// Listed is a version's line in a listing.
type Listed struct {
	// Position falls as the listing goes on.
	Position int64
	Summary  *catalogv1.VersionSummary
}

// List returns the versions that a scope sees below a position, the latest to
// become visible first. An empty extension stands for all.
func (s *Store) List(ctx context.Context, scope access.Scope, extension string, below int64, limit int) ([]Listed, error) {
	rows, _ := s.pool.Query(ctx, seen+`
		SELECT id, summary, imported_by, imported_at FROM seen JOIN versions ON digest = version
		WHERE id < $3 AND $4 IN ('', extension)
		  AND NOT EXISTS (SELECT FROM seen earlier WHERE earlier.version = seen.version AND earlier.id < seen.id)
		ORDER BY id DESC LIMIT $5`, scopeArgs(scope, below, extension, limit)...)
	listed, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (l Listed, err error) {
		var summary []byte
		var by string
		var at time.Time
		if err = row.Scan(&l.Position, &summary, &by, &at); err == nil {
			l.Summary, err = decodeSummary(summary, by, at)
		}
		return l, err
	})
	return listed, database.Fault(err)
}

func decodeSummary(encoded []byte, by string, at time.Time) (*catalogv1.VersionSummary, error) {
	summary := &catalogv1.VersionSummary{}
	err := proto.Unmarshal(encoded, summary)
	summary.ImportedBy, summary.ImportTime = by, timestamppb.New(at)
	return summary, err
}
