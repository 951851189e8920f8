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

// HandOutSeal returns the latest seal, whose checkpoint is empty if the log is not sealed. It marks
// the checkpoint as kept elsewhere, so that retention leaves the hashes with which to compare it.
func (l *Log) HandOutSeal(ctx context.Context) (*policyv1.Seal, error) {
	h, err := readHead(ctx, l.db.Pool)
	if err == nil {
		_, err = l.db.Pool.Exec(ctx, "INSERT INTO audit_marks VALUES ($1) ON CONFLICT DO NOTHING", h.size)
	}
	return h.seal, err
}

// storedHashes reads the tree. A hash is stored with the leaf that completed it, and a run that
// starts at leaf n starts at hash number 2n, less one for each bit that is set in n.
func storedHashes(ctx context.Context, q pg.Querier) tlog.HashReaderFunc {
	return func(indexes []int64) ([]tlog.Hash, error) {
		levels, leaves := make([]int, len(indexes)), make([]int64, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			levels[i], leaves[i] = level, (n+1)<<level-1
		}
		return pg.All(ctx, q, func(row pgx.CollectableRow) (tlog.Hash, error) {
			var hash []byte
			if err := row.Scan(&hash); err != nil || len(hash) != tlog.HashSize {
				return tlog.Hash{}, cmp.Or(err, errDamagedTree)
			}
			return tlog.Hash(hash), nil
		}, `SELECT coalesce(
				(SELECT hash FROM audit_subtrees WHERE first_leaf = (leaf >> wanted.level) << wanted.level AND level = wanted.level),
				(SELECT substr(hashes, 32 * (index - 2 * first_leaf + bit_count(first_leaf::bit(64)))::integer + 1, 32)
					FROM (SELECT * FROM audit_tree WHERE first_leaf <= leaf ORDER BY first_leaf DESC LIMIT 1) run
					WHERE leaf < first_leaf + cardinality(ids)))
			FROM unnest($1::bigint[], $2::integer[], $3::bigint[]) WITH ORDINALITY wanted(index, level, leaf, n) ORDER BY n`,
			indexes, levels, leaves)
	}
}

// Prove returns the latest seal, or nil if there is none, and a proof for each of the entries that it covers.
func (l *Log) Prove(ctx context.Context, entries []*Entry) (seal *policyv1.Seal, inclusions []*policyv1.Inclusion, err error) {
	err = l.db.Snapshot(ctx, func(q pg.Querier) error {
		h, err := readHead(ctx, q)
		if err != nil || h.seal.GetCheckpoint() == "" {
			return err
		}
		seal = h.seal
		for _, e := range entries {
			if e.ID > h.lastID {
				continue
			}
			inclusion, err := prove(ctx, q, h.size, e)
			if err != nil {
				return err
			}
			inclusions = append(inclusions, inclusion)
		}
		return nil
	})
	return seal, inclusions, err
}

// prove gives an event that should be in the tree, and is not, a proof that fails.
func prove(ctx context.Context, q pg.Querier, size int64, e *Entry) (*policyv1.Inclusion, error) {
	inclusion := &policyv1.Inclusion{Event: e.sealed()}
	err := q.QueryRow(ctx, `SELECT first_leaf + coalesce(array_position(ids, $1), 1) - 1 FROM audit_tree
		WHERE last_id >= $1 ORDER BY last_id LIMIT 1`, e.ID).Scan(&inclusion.Leaf)
	if err != nil {
		return nil, err
	}
	path, err := tlog.ProveRecord(size, inclusion.GetLeaf(), storedHashes(ctx, q))
	if err != nil && !errors.Is(err, errDamagedTree) {
		return nil, err
	}
	inclusion.Path = pg.Column(path, func(hash tlog.Hash) []byte { return hash[:] })
	return inclusion, nil
}
