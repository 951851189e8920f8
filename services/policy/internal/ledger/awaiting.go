package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Awaiting returns the IDs of the operations that wait for a person, oldest first.
func (l *Ledger) Awaiting(ctx context.Context, scope access.Scope) ([]string, error) {
	f := pg.Within("workspace", scope).And("state = 'AWAITING_APPROVAL'")
	return pg.All(ctx, l.db.Pool, pgx.RowTo[string], "SELECT id FROM operations"+f.Where()+"ORDER BY id", f.Args...)
}
