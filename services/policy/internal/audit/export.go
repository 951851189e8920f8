package audit

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/review/proof"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const (
	// maxExports is how many exports a replica serves at once. Each holds a connection and a snapshot.
	maxExports = 2
	// sealPatience is how long a reader waits for the sealer to catch up.
	sealPatience = 5 * time.Second
	// runsAtOnce is how many rows of the tree an export holds.
	runsAtOnce = 32
)

// whenSealed runs read in a snapshot whose tree has every event so far, and each later one that accounts
// for a blank or a gap. If the sealer does not get there in time, it runs read all the same.
func (l *Log) whenSealed(ctx context.Context, read func(pg.Querier, head) error) error {
	var wanted int64
	if err := l.db.Pool.QueryRow(ctx, "SELECT coalesce(max(id), 0) FROM audit").Scan(&wanted); err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, sealPatience)
	defer cancel()
	for pause := (backoff.Backoff{First: 10 * time.Millisecond, Max: 200 * time.Millisecond}); ; pause.Wait(patience) {
		last := l.keys != nil && willNotCatchUp(l.Seal(patience)) || patience.Err() != nil
		behind := false
		err := l.db.Snapshot(ctx, func(q pg.Querier) error {
			h, err := readHead(ctx, q)
			if err != nil {
				return err
			}
			if h.seal.GetCheckpoint() == "" && (l.keys == nil || last) {
				return errUnsealed
			}
			err = q.QueryRow(ctx, "SELECT $1::bigint < $2 OR EXISTS (SELECT FROM audit WHERE action = ANY($3) AND id > $1)",
				h.lastID, wanted, []Action{DataErased, AuditPruned}).Scan(&behind)
			if behind = (behind || h.seal.GetCheckpoint() == "") && !last; err != nil || behind {
				return err
			}
			return read(q, h)
		})
		if err != nil || !behind {
			return err
		}
	}
}

// willNotCatchUp is true of a sealer that has failed, as on a tampered tree; its own chore reports that.
// During a rotation, though, a replica that has read the new key seals for one that has not.
func willNotCatchUp(err error) bool { return err != nil && !errors.Is(err, proof.ErrOtherKey) }

// CurrentSeal hands out the seal, once it covers the events so far.
func (l *Log) CurrentSeal(ctx context.Context) (*policyv1.Seal, error) {
	if err := l.whenSealed(ctx, func(pg.Querier, head) error { return nil }); err != nil {
		return nil, err
	}
	return l.HandOutSeal(ctx)
}

// Export passes on the sealed log as it is stored, faults and all: judging it is the auditor's job.
func (l *Log) Export(ctx context.Context, begin func(*policyv1.ExportHeader) error, each func(*policyv1.Leaf) error) error {
	select {
	case l.exports <- struct{}{}:
		defer func() { <-l.exports }()
	default:
		return budget.Busy(10*time.Second, "this replica is already exporting the audit log %d times over; try again shortly", maxExports)
	}
	return l.whenSealed(ctx, func(q pg.Querier, h head) error {
		// The transaction is idle while the reader is slow.
		if _, err := q.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = '1min'"); err != nil {
			return err
		}
		header := &policyv1.ExportHeader{Seal: h.seal}
		err := q.QueryRow(ctx, "SELECT pruned_leaves, (SELECT count(*) FROM (SELECT FROM audit WHERE id > $1 LIMIT 1000000) newer) FROM audit_state",
			h.lastID).Scan(&header.PrunedLeaves, &header.UnsealedEvents)
		if err == nil {
			err = begin(header)
		}
		if err != nil {
			return err
		}
		return exportLeaves(ctx, q, h.lastID, each)
	})
}

// exportLeaves walks the tree and the events side by side, as both are in the order of IDs.
func exportLeaves(ctx context.Context, q pg.Querier, lastID int64, each func(*policyv1.Leaf) error) error {
	events := &cursor{q: q, from: math.MinInt64, to: lastID}
	// upTo passes on the events before an ID, which have no leaf, and returns the one that has it.
	upTo := func(id int64) (*policyv1.SealedEvent, error) {
		for {
			e, err := events.next(ctx, id)
			if err != nil || e.GetId() == id || e == nil {
				return e, err
			}
			if err := each(&policyv1.Leaf{Event: e}); err != nil {
				return nil, err
			}
		}
	}
	for after, end := int64(-1), int64(0); ; {
		runs, err := pg.All(ctx, q, pgx.RowToStructByPos[run],
			"SELECT first_leaf, ids, hashes FROM audit_tree WHERE first_leaf > $1 ORDER BY first_leaf LIMIT $2", after, runsAtOnce)
		if err != nil {
			return err
		}
		if len(runs) == 0 {
			_, err := upTo(math.MaxInt64)
			return err
		}
		for _, r := range runs {
			if err := exportSubtrees(ctx, q, end, r.FirstLeaf, each); err != nil {
				return err
			}
			for i, id := range r.IDs {
				e, err := upTo(id)
				if err == nil {
					err = each(&policyv1.Leaf{Event: e, Hash: r.leafHash(i), EventId: id})
				}
				if err != nil {
					return err
				}
			}
			after, end = r.FirstLeaf, r.FirstLeaf+int64(len(r.IDs))
		}
	}
}

// exportSubtrees passes on what stands for the folded leaves between two runs: the smallest subtree at each place.
func exportSubtrees(ctx context.Context, q pg.Querier, from, to int64, each func(*policyv1.Leaf) error) error {
	for from < to {
		subtrees, err := pg.All(ctx, q, func(row pgx.CollectableRow) (*policyv1.Leaf, error) {
			var leaf policyv1.Leaf
			return &leaf, row.Scan(&from, &leaf.Level, &leaf.Hash)
		}, `SELECT DISTINCT ON (first_leaf) first_leaf + 1, level, hash FROM audit_subtrees
			WHERE first_leaf >= $1 AND first_leaf < $2 ORDER BY first_leaf, level LIMIT $3`, from, to, Page)
		for i := 0; err == nil && i < len(subtrees); i++ {
			err = each(subtrees[i])
		}
		if err != nil || len(subtrees) < Page {
			return err
		}
	}
	return nil
}

// run is a row of the tree.
type run struct {
	FirstLeaf int64
	IDs       []int64
	Hashes    []byte
}

// leafHash returns nil if the row was cut short.
func (r run) leafHash(i int) []byte {
	at := (tlog.StoredHashIndex(0, r.FirstLeaf+int64(i)) - tlog.StoredHashIndex(0, r.FirstLeaf)) * tlog.HashSize
	if at+tlog.HashSize > int64(len(r.Hashes)) {
		return nil
	}
	return r.Hashes[at : at+tlog.HashSize]
}

// cursor reads the events with IDs from one to another, a page at a time.
type cursor struct {
	q        pg.Querier
	from, to int64
	page     []*Entry
	done     bool
}

// next returns the next event, or nil if there is none or its ID is past limit.
func (c *cursor) next(ctx context.Context, limit int64) (_ *policyv1.SealedEvent, err error) {
	if len(c.page) == 0 && !c.done {
		c.page, err = pg.All(ctx, c.q, scanEntry, selectEntries+" WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3", c.from, c.to, Page)
		if c.done = len(c.page) < Page; !c.done {
			c.from = c.page[Page-1].ID + 1
		}
	}
	if err != nil || len(c.page) == 0 || c.page[0].ID > limit {
		return nil, err
	}
	e := c.page[0]
	c.page = c.page[1:]
	return e.sealed(), nil
}
