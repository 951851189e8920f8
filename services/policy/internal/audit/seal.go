package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/review/proof"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const (
	// runLeaves is the most events that one transaction seals.
	runLeaves = 1000
	// saltAtOnce is how many events of an earlier release one transaction prepares.
	saltAtOnce = 2000
	// choreTime is how long one run of a chore goes on with a backlog.
	choreTime = 5 * time.Second

	lastRestore = "(SELECT coalesce(max(id), 0) FROM audit WHERE action = '" + proof.RestoredAction + "')"
	// A copy of the database may have lost leaves that were signed, so it must not sign others under their origin.
	hasForked = "sealed_in <> database_identity() OR last_restore < " + lastRestore
)

// SealWith makes this replica one of those that seal the log. Call it before the log is used.
func (l *Log) SealWith(keys func() proof.Keyring) { l.keys = keys }

// Seal adds the events up to the horizon to the tree, and signs its checkpoint. Any number of
// replicas may run it. Without a key it only prepares the events of an earlier release.
func (l *Log) Seal(ctx context.Context) error {
	end := time.Now().Add(choreTime)
	for unsalted := true; unsalted; {
		if err := l.db.Pool.QueryRow(ctx, "SELECT salt_old_events($1)", saltAtOnce).Scan(&unsalted); err != nil || time.Now().After(end) {
			return err
		}
	}
	if l.keys == nil {
		return nil
	}
	if due, err := l.sealDue(ctx); !due {
		return err
	}
	horizon, err := l.Horizon(ctx)
	for more := true; err == nil && more && time.Now().Before(end); {
		err = pgx.BeginFunc(ctx, l.db.Pool, func(t pgx.Tx) (err error) {
			more, err = sealRun(ctx, t, l.keys(), horizon)
			return err
		})
	}
	return err
}

// sealDue spares an idle database the sealer's lock, which is a write.
func (l *Log) sealDue(ctx context.Context) (due bool, err error) {
	var signed string
	err = l.db.Pool.QueryRow(ctx, "SELECT checkpoint, "+hasForked+" OR (SELECT coalesce(max(id), 0) FROM audit) > "+lastSealedID+" FROM audit_head").
		Scan(&signed, &due)
	_, _, otherKey := l.keys()[:1].Open(signed)
	return err == nil && (due || otherKey != nil), err
}

// sealRun seals the next events, unless another replica is at it, and reports whether more may wait.
func sealRun(ctx context.Context, t pgx.Tx, keys proof.Keyring, horizon int64) (more bool, err error) {
	var forked bool
	err = t.QueryRow(ctx, "SELECT "+hasForked+" FROM audit_head FOR UPDATE SKIP LOCKED").Scan(&forked)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	h, err := readHead(ctx, t)
	if err != nil {
		return false, err
	}
	edge, err := proof.ReadEdge(h.size, storedHashes(ctx, t))
	if err != nil {
		return false, err
	}
	origin, err := nextOrigin(ctx, t, keys, h.seal.GetCheckpoint(), edge, forked)
	if err != nil {
		return false, err
	}
	entries, err := pg.All(ctx, t, scanEntry, selectEntries+" WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3", h.lastID, horizon, runLeaves)
	if err == nil {
		err = extend(ctx, t, edge, entries)
	}
	if err != nil {
		return false, err
	}
	signed, err := keys[0].Sign(proof.Checkpoint{Origin: origin, Size: edge.Size, Root: edge.Root()})
	if err == nil && signed != h.seal.GetCheckpoint() {
		_, err = t.Exec(ctx, "UPDATE audit_head SET checkpoint = $1", signed)
	}
	if err == nil && forked {
		_, err = t.Exec(ctx, "UPDATE audit_head SET sealed_in = database_identity(), last_restore = "+lastRestore)
	}
	return len(entries) == runLeaves, err
}

// nextOrigin returns the origin to go on under, and records a handover if that or the key changes.
// It goes on only from a tree that one of its keys signed, so it never signs an owner's changes.
func nextOrigin(ctx context.Context, t pgx.Tx, keys proof.Keyring, signed string, edge *proof.Edge, forked bool) (string, error) {
	if signed == "" {
		return proof.NewOrigin(keys[0].Key, time.Now()), nil
	}
	last, signer, err := keys.Open(signed)
	switch {
	case err != nil:
		return "", fmt.Errorf("%w, as %w; after a rotation, keep the earlier key below the new one", ErrCannotSeal, err)
	case last.Size != edge.Size || last.Root != edge.Root():
		return "", errDamagedTree
	case !forked && signer.String() == keys[0].String():
		return last.Origin, nil
	}
	origin := last.Origin
	if forked {
		origin = proof.Branch(origin)
	}
	handover, err := signer.HandOver(last, origin, keys[0])
	if err == nil {
		_, err = t.Exec(ctx, `WITH mark AS (INSERT INTO audit_marks VALUES ($2) ON CONFLICT DO NOTHING)
			INSERT INTO audit_handovers (signed) VALUES ($1)`, handover, last.Size)
	}
	return origin, err
}

// extend stores a run of leaves.
func extend(ctx context.Context, t pgx.Tx, edge *proof.Edge, entries []*Entry) error {
	if len(entries) == 0 {
		return nil
	}
	first, ids := edge.Size, pg.Column(entries, func(e *Entry) int64 { return e.ID })
	var hashes []byte
	for _, e := range entries {
		for _, hash := range edge.Append(proof.LeafHash(e.sealed())) {
			hashes = append(hashes, hash[:]...)
		}
	}
	_, err := t.Exec(ctx, "INSERT INTO audit_tree VALUES ($1, $2, $3, $4)", first, ids[len(ids)-1], ids, hashes)
	return err
}

// Lag returns the age of the oldest event that is not sealed, or 0.
func (l *Log) Lag(ctx context.Context) (lag time.Duration, err error) {
	err = l.db.Pool.QueryRow(ctx, `SELECT coalesce(
		(SELECT clock_timestamp() - at FROM audit WHERE id > `+lastSealedID+` ORDER BY id LIMIT 1), '0')`).Scan(&lag)
	return lag, err
}
