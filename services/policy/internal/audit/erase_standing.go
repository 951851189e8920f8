package audit

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/pg"
)

// standingToErase returns the standing approvals that hold something of an erasure's subject:
// those made from its calls, and those whose schema, being canonical JSON, pins the end user's name.
func (l *Log) standingToErase(ctx context.Context, e Erasure) ([]Erased, error) {
	f := pg.Within("workspace", e.Scope).Given("made_from = ?", e.OperationID)
	if name := e.OnBehalfOf; name != "" {
		f.And(`(on_behalf_of = ? OR strpos(arguments_schema, '"const":' || to_json(?::text)) > 0)`, name, name)
	}
	return pg.All(ctx, l.db.Pool, func(row pgx.CollectableRow) (a Erased, err error) {
		err = row.Scan(&a.Workspace, &a.StandingID, &a.Open)
		return a, err
	}, "SELECT workspace, id, NOT revoked AND expires_at > now() AND used_calls < max_calls FROM standing_approvals"+
		f.Where()+"ORDER BY id", f.Args...)
}

func (l *Log) eraseStanding(ctx context.Context, e Erasure, a *Erased) error {
	if a.Open {
		return nil
	}
	events, err := pg.All(ctx, l.db.Pool, scanEntry, selectEntries+` WHERE action IN ('`+string(StandingGranted)+`', '`+
		string(StandingRevoked)+`') AND workspace = $1 AND detail ->> 'standing_approval_id' = $2 AND erased_by IS NULL`,
		a.Workspace, a.StandingID)
	if a.Events = int64(len(events)); err != nil || !e.Confirmed {
		return err
	}
	ids, commitments := commitmentsOf(events)
	return l.runErasure(ctx, a.Workspace, "SELECT erase_standing($1, $2, $3, $4, $5, $6)",
		a.Workspace, a.StandingID, ids, commitments, e.Operator, e.Note)
}
