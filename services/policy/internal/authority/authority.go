// Package authority is what a workspace may do: its installations, enabled
// tools, standing approvals, switches, plans and attempts.
package authority

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Store is the authority of every workspace.
type Store struct {
	db     *pg.DB
	log    *audit.Log
	ledger *ledger.Ledger
	// capabilityLife is how long a capability lasts without a renewal.
	capabilityLife time.Duration
	versions       *lru.Cache[string, *rule.Version]
}

// New returns the authority in db.
func New(db *pg.DB, log *audit.Log, calls *ledger.Ledger, capabilityLife time.Duration) *Store {
	versions, _ := lru.New[string, *rule.Version](256) // fails only for a size below 1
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
