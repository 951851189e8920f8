package authority

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const attemptDue = "a.state IN ('COMPOSED', 'RUNNING') AND a.deadline <= now()"

// ExpireAttempts records that attempts have passed their deadlines. The rules
// never depend on it having run, and any number of replicas may run it at once.
func (s *Store) ExpireAttempts(ctx context.Context) error {
	due, err := pg.All(ctx, s.db.Pool, pgx.RowTo[string], "SELECT DISTINCT a.workspace FROM attempts a WHERE "+attemptDue)
	for _, workspace := range due {
		err = errors.Join(err, s.change(ctx, audit.TheClock, workspace, func(t *tx) error { return t.expireAttempts(ctx, workspace) }))
	}
	return err
}

func (t *tx) expireAttempts(ctx context.Context, workspace string) error {
	attempts, err := ledger.AttemptsWhere(ctx, t, " WHERE a.workspace = $1 AND "+attemptDue+" LIMIT 200", workspace)
	if err != nil {
		return err
	}
	for _, a := range attempts {
		if err := t.closeAttempt(ctx, a, rule.AttemptExpired, ""); err != nil {
			return err
		}
	}
	return nil
}
