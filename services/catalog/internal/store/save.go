// Package store keeps the catalog in PostgreSQL. It only ever adds rows, and it
// hands out a blob only through a version that the caller's scope can see.
package store

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

// Blobs travel in batches that close at either of these.
const (
	batchBytes = 2 << 20
	batchBlobs = 256
)

// Store is the catalog's schema.
type Store struct{ pool *pgxpool.Pool }

// New returns a Store on a pool whose search path is the catalog's schema.
func New(pool *pgxpool.Pool) *Store { return &Store{pool} }

// Content yields a blob's bytes. It is called only if the store lacks them.
type Content func() ([]byte, error)

// Draft is a version of any kind, ready to be stored.
type Draft struct {
	// Version is what GetVersion will return, less who imported it and when.
	Version *catalogv1.Version
	// Files are the blobs that ReadFiles may serve.
	Files map[digest.Digest]Content
	// Definitions are the tools, by ID, unless they are built from Manifest.
	Definitions map[string]*tool.Definition
	// Manifest is one blob for the catalog's own use.
	Manifest []byte
}

// Import says who imports a version, and for whom.
type Import struct {
	By string
	// Workspace is empty for every workspace.
	Workspace string
}

// Save stores a version whole or not at all, and reports whether it is new.
func (s *Store) Save(ctx context.Context, d Draft, by Import) (created bool, err error) {
	row, blobs, err := d.encode()
	if err != nil {
		return false, err
	}
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// A second import of the version waits here for the first to end.
		tag, err := tx.Exec(ctx, `
			INSERT INTO versions (digest, extension, layout, summary, detail, files, definitions, manifest)
			VALUES (@digest, @extension, @layout, @summary, @detail, @files, @definitions, @manifest)
			ON CONFLICT DO NOTHING`, row)
		if err != nil {
			return err
		}
		if created = tag.RowsAffected() == 1; created {
			if err := saveBlobs(ctx, tx, blobs); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, `INSERT INTO imports (version, workspace, imported_by) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
			d.Version.GetSummary().GetVersionDigest(), by.Workspace, by.By)
		return err
	})
	return created, database.Fault(err)
}

// encode returns the version's row, and every blob that it names.
func (d Draft) encode() (pgx.StrictNamedArgs, map[string]Content, error) {
	blobs := map[string]Content{}
	add := func(content []byte) string {
		sum := digest.Bytes(content).String()
		blobs[sum] = func() ([]byte, error) { return content, nil }
		return sum
	}
	files := make([]string, 0, len(d.Files))
	for sum, content := range d.Files {
		files, blobs[sum.String()] = append(files, sum.String()), content
	}
	slices.Sort(files)
	definitions := map[string]string{}
	for id, definition := range d.Definitions {
		text, err := json.Marshal(definition)
		if err != nil {
			return nil, nil, err
		}
		definitions[id] = add(text)
	}
	manifest := ""
	if d.Manifest != nil {
		manifest = add(d.Manifest)
	}

	head, rest := d.Version.GetSummary(), proto.CloneOf(d.Version)
	rest.Summary = nil
	summary, err := proto.Marshal(head)
	if err != nil {
		return nil, nil, err
	}
	detail, err := proto.Marshal(rest)
	return pgx.StrictNamedArgs{
		"digest": head.GetVersionDigest(), "extension": head.GetExtension(), "layout": head.GetLayout(),
		"summary": summary, "detail": detail, "files": files, "definitions": definitions, "manifest": manifest,
	}, blobs, err
}

// saveBlobs inserts in the order of the digests, so that imports which share
// files cannot deadlock.
func saveBlobs(ctx context.Context, tx pgx.Tx, blobs map[string]Content) error {
	rows, _ := tx.Query(ctx, `SELECT wanted FROM unnest($1::text[]) wanted WHERE NOT EXISTS (SELECT FROM blobs WHERE digest = wanted)`,
		slices.Collect(maps.Keys(blobs)))
	missing, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	slices.Sort(missing)
	batch, size := &pgx.Batch{}, 0
	for i, sum := range missing {
		content, err := blobs[sum]()
		if err != nil {
			return err
		}
		batch.Queue(`INSERT INTO blobs (digest, content) VALUES ($1, $2) ON CONFLICT DO NOTHING`, sum, content)
		if size += len(content); size >= batchBytes || batch.Len() == batchBlobs || i == len(missing)-1 {
			if err := tx.SendBatch(ctx, batch).Close(); err != nil {
				return err
			}
			batch, size = &pgx.Batch{}, 0
		}
	}
	return nil
}
