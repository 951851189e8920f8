// Package authority is what a workspace may do: its installations, enabled
// tools, standing approvals, switches, plans and attempts.
package authority

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Store is the authority of every workspace.
type Store struct {
	db     *pg.DB
	log    *audit.Log
	ledger *ledger.Ledger
	// capabilityLife is how long a capability lasts without a renewal.
	capabilityLife time.Duration
	versions       *lru.Cache[string, *catalogv1.Version]
}

// New returns the authority in db.
func New(db *pg.DB, log *audit.Log, calls *ledger.Ledger, capabilityLife time.Duration) *Store {
	versions, _ := lru.New[string, *catalogv1.Version](256) // fails only for a size below 1
	return &Store{db: db, log: log, ledger: calls, capabilityLife: capabilityLife, versions: versions}
}

// tx is a transaction that changes authority, and stops the calls that lose theirs.
type tx struct {
	*ledger.Tx
	store *Store
}

func (s *Store) change(ctx context.Context, actor, workspace string, decide func(*tx) error) error {
	return s.ledger.Change(ctx, actor, workspace, func(t *ledger.Tx) error { return decide(&tx{t, s}) })
}

func (s *Store) changeAll(ctx context.Context, actor string, decide func(*tx) error) error {
	return s.ledger.ChangeAll(ctx, actor, func(t *ledger.Tx) error { return decide(&tx{t, s}) })
}

// revise records that a workspace's authority changed, which makes plans stale.
func (t *tx) revise(ctx context.Context, workspace string) error {
	_, err := t.Exec(ctx, `INSERT INTO workspaces VALUES ($1, 1)
		ON CONFLICT (name) DO UPDATE SET revision = workspaces.revision + 1`, workspace)
	return err
}
