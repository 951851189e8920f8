package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

var (
	errUnsealed = fault.New(corev1.Reason_REASON_WRONG_STATE,
		"the audit log is not sealed; make a key with `lumen audit new-key`, and give it to policy as --audit-key-file")
	// ErrCannotSeal marks what stops the sealer until a person has mended it.
	ErrCannotSeal  = errors.New("sealing has stopped")
	errDamagedTree = fmt.Errorf("%w, as the stored tree is not the one that was signed; run `lumen audit verify`", ErrCannotSeal)
)

// lastSealedID is SQL for the ID of the last event in the tree.
const lastSealedID = "(SELECT coalesce(max(last_id), 0) FROM audit_tree)"

// head is the signed end of the tree.
type head struct {
	seal         *policyv1.Seal
	size, lastID int64
}

// readHead's one statement sees a checkpoint together with its tree.
func readHead(ctx context.Context, q pg.Querier) (head, error) {
	h := head{seal: &policyv1.Seal{}}
	err := q.QueryRow(ctx, `SELECT coalesce((SELECT checkpoint FROM audit_head), ''), ARRAY(SELECT signed FROM audit_handovers ORDER BY n),
		coalesce((SELECT first_leaf + cardinality(ids) FROM audit_tree ORDER BY first_leaf DESC LIMIT 1), 0), `+lastSealedID).
		Scan(&h.seal.Checkpoint, &h.seal.Handovers, &h.size, &h.lastID)
	return h, err
}

// Checkpoint returns the latest signed checkpoint, or "" if the log is not sealed.
func (l *Log) Checkpoint(ctx context.Context) (string, error) {
	h, err := readHead(ctx, l.db.Pool)
	return h.seal.GetCheckpoint(), err
}

// storedHashes reads the tree. A hash is stored with the leaf that completed it, and a run that
// starts at leaf n starts at hash 2n less the number of bits set in n.
func storedHashes(ctx context.Context, q pg.Querier) tlog.HashReaderFunc {
	return func(indexes []int64) ([]tlog.Hash, error) {
		leaves := pg.Column(indexes, func(index int64) int64 {
			level, n := tlog.SplitStoredHashIndex(index)
			return (n+1)<<level - 1
		})
		return pg.All(ctx, q, func(row pgx.CollectableRow) (tlog.Hash, error) {
			var hash []byte
			if err := row.Scan(&hash); err != nil || len(hash) != tlog.HashSize {
				return tlog.Hash{}, cmp.Or(err, errDamagedTree)
			}
			return tlog.Hash(hash), nil
		}, `SELECT (SELECT substr(hashes, 32 * (index - 2 * first_leaf + bit_count(first_leaf::bit(64)))::integer + 1, 32)
				FROM audit_tree WHERE first_leaf <= leaf ORDER BY first_leaf DESC LIMIT 1)
			FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY wanted(index, leaf, n) ORDER BY n`, indexes, leaves)
	}
}

// Prove returns the latest seal, or nil if there is none, and a proof for each of the entries that it covers.
func (l *Log) Prove(ctx context.Context, entries []*Entry) (*policyv1.Seal, []*policyv1.Inclusion, error) {
	h, err := readHead(ctx, l.db.Pool)
	if err != nil || h.seal.GetCheckpoint() == "" {
		return nil, nil, err
	}
	var inclusions []*policyv1.Inclusion
	for _, e := range entries {
		if e.ID > h.lastID {
			continue
		}
		// An event that should be in the tree and is not gets a proof that fails.
		inclusion := &policyv1.Inclusion{Event: e.sealed()}
		err := l.db.Pool.QueryRow(ctx, `SELECT first_leaf + coalesce(array_position(ids, $1), 1) - 1 FROM audit_tree
			WHERE last_id >= $1 ORDER BY last_id LIMIT 1`, e.ID).Scan(&inclusion.Leaf)
		if err != nil {
			return nil, nil, err
		}
		path, err := tlog.ProveRecord(h.size, inclusion.GetLeaf(), storedHashes(ctx, l.db.Pool))
		if err != nil && !errors.Is(err, errDamagedTree) {
			return nil, nil, err
		}
		inclusion.Path = pg.Column(path, func(hash tlog.Hash) []byte { return hash[:] })
		inclusions = append(inclusions, inclusion)
	}
	return h.seal, inclusions, nil
}
