package audit

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// NoticeCopies has each new connection check whether it has reached a copy of the
// database, and if so skip the IDs that the copy may have lost. So no event gets
// an ID that a reader has already passed.
func NoticeCopies(config *pgxpool.Config) *pgxpool.Config {
	prepare := config.AfterConnect
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if err := prepare(ctx, conn); err != nil {
			return err
		}
		_, err := conn.Exec(ctx, "SELECT skip_lost_audit_ids(false)")
		return err
	}
	return config
}

// SkipLostIDs does the same for a restore that a person declares, which may have left no other trace.
func (t *Tx) SkipLostIDs(ctx context.Context) error {
	_, err := t.Exec(ctx, "SELECT skip_lost_audit_ids(true)")
	return err
}
