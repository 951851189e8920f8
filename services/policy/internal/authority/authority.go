// Package authority is what a workspace may do: its installations, enabled
// tools, standing approvals, switches, plans and attempts.
package authority

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/lumen/lumen/internal/platform/cache"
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
	config         Config

	versions *cache.Cache[string, *rule.Version]
	freezing singleflight.Group
}

const (
	versionCacheBytes = 32 << 20
	// versionWeight is how many bytes of memory a stored byte of a version takes, rounded up.
	versionWeight = 3
)

// New returns the authority in db.
func New(db *pg.DB, log *audit.Log, calls *ledger.Ledger, capabilityLife time.Duration) *Store {
	return &Store{
		db: db, log: log, ledger: calls, capabilityLife: capabilityLife, config: Config{MaxOpenAttempts: defaultMaxOpenAttempts},
		versions: cache.New[string, *rule.Version](versionCacheBytes),
	}
}

// Configure replaces the default settings, before the store is used.
func (s *Store) Configure(c Config) { s.config = c }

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
