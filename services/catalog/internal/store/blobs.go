package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
)

// Definition returns a tool that was stored with the version.
func (s *Store) Definition(ctx context.Context, v Visible, toolID string) (*tool.Definition, error) {
	var text []byte
	err := s.pool.QueryRow(ctx, `SELECT content FROM blobs WHERE digest = (SELECT definitions ->> $2::text FROM versions WHERE digest = $1)`,
		v.Digest.String(), toolID).Scan(&text)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, fault.NotFound("version %s has no tool %.200q; lumen catalog show lists its tools", v.Digest, toolID)
	case err != nil:
		return nil, database.Fault(err)
	}
	definition := &tool.Definition{}
	return definition, json.Unmarshal(text, definition)
}

// Manifest returns the bytes of Draft.Manifest.
func (s *Store) Manifest(ctx context.Context, v Visible) ([]byte, error) {
	var content []byte
	err := s.pool.QueryRow(ctx, `SELECT content FROM blobs WHERE digest = $1`, v.Manifest.String()).Scan(&content)
	return content, database.Fault(err)
}

// ManifestSize returns the length of what Manifest returns, without reading it.
func (s *Store) ManifestSize(ctx context.Context, v Visible) (size int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT octet_length(content) FROM blobs WHERE digest = $1`, v.Manifest.String()).Scan(&size)
	return size, database.Fault(err)
}

// ReadFiles passes each wanted file to send, in order, or none if one of them is
// not the version's. It holds no connection while send runs.
func (s *Store) ReadFiles(ctx context.Context, v Visible, wanted []digest.Digest, send func(digest.Digest, []byte) error) error {
	var files []string // sorted
	if err := s.pool.QueryRow(ctx, `SELECT files FROM versions WHERE digest = $1`, v.Digest.String()).Scan(&files); err != nil {
		return database.Fault(err)
	}
	names := make([]string, len(wanted))
	for i, sum := range wanted {
		names[i] = sum.String()
		if _, held := slices.BinarySearch(files, names[i]); !held {
			return fault.NotFound("version %s has no file %s; lumen catalog show lists its files", v.Digest, sum)
		}
	}
	for sent := 0; sent < len(wanted); {
		batch, err := s.readBatch(ctx, names[sent:min(sent+batchBlobs, len(names))])
		if err != nil {
			return err
		}
		for _, content := range batch {
			if digest.Bytes(content) != wanted[sent] {
				return fmt.Errorf("blob %s is missing or damaged; restore the database", wanted[sent])
			}
			if err := send(wanted[sent], content); err != nil {
				return err
			}
			sent++
		}
	}
	return nil
}

// readBatch returns the first of the named blobs, and those after it that
// start within batchBytes.
func (s *Store) readBatch(ctx context.Context, names []string) ([][]byte, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT content FROM (
			SELECT n, content, sum(octet_length(content)) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS start
			FROM unnest($1::text[]) WITH ORDINALITY wanted (digest, n) LEFT JOIN blobs ON blobs.digest = wanted.digest
		) sized WHERE coalesce(start, 0) < $2 ORDER BY n`, names, batchBytes)
	batch, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	return batch, database.Fault(err)
}
