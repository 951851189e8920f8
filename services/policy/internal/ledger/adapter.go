package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// frozenFor returns what an origin leads to, and the database's time.
func (l *Ledger) frozenFor(ctx context.Context, o Origin) (f *frozen, now time.Time, err error) {
	f = &frozen{}
	reads := &pgx.Batch{}
	reads.Queue("SELECT clock_timestamp()").QueryRow(func(row pgx.Row) error { return row.Scan(&now) })
	pg.Each(reads, func(row pgx.CollectableRow) (err error) {
		f, err = scanFrozen(row, new(int))
		return err
	}, selectFrozen, [][]byte{o.Capability[:]}, []string{o.ToolID})
	err = l.db.Pool.SendBatch(ctx, reads).Close()
	return f, now, err
}

// ResolveTool returns the definition that an attempt froze. It grants nothing,
// so it ignores live policy: a stored result can be read after a disable.
func (l *Ledger) ResolveTool(ctx context.Context, o Origin) (*policyv1.ResolveToolResponse, error) {
	f, now, err := l.frozenFor(ctx, o)
	if err != nil {
		return nil, err
	}
	if why := f.authorise(o, now); why != nil {
		if err := l.log.Record(ctx, f.refusalEvent(o, why.Reason)); err != nil {
			return nil, err
		}
		return nil, why
	}
	var stored []byte
	if err := l.db.Pool.QueryRow(ctx, "SELECT definition FROM definitions WHERE digest = $1", f.pin.DefinitionDigest).Scan(&stored); err != nil {
		return nil, err
	}
	out := &policyv1.ResolveToolResponse{AttemptId: f.attempt.ID, DefinitionDigest: f.pin.DefinitionDigest, Definition: &corev1.ToolDefinition{}}
	return out, proto.Unmarshal(stored, out.Definition)
}

// ReportRefusal records that an adapter stopped a call before Begin. With an
// operation, it returns that as it now stands.
func (l *Ledger) ReportRefusal(ctx context.Context, origin Origin, operationID string, why *fault.Error, final bool) (*corev1.Operation, error) {
	f, _, err := l.frozenFor(ctx, origin)
	if err != nil {
		return nil, err
	}
	if operationID == "" {
		return nil, l.log.Record(ctx, f.refusalEvent(origin, why.Reason))
	}
	if invalid := rule.Owns(f.attempt, origin.Worker, origin.Workspace); invalid != nil {
		return nil, invalid
	}
	err = l.Change(ctx, origin.Adapter.ID, origin.Workspace, func(t *Tx) error {
		o, err := t.operation(ctx, origin.Workspace, operationID)
		switch {
		case err != nil:
			return err
		case o.AttemptID != f.attempt.ID || origin.Adapter.check(o.Pin.Kind) != nil:
			return noOperation(operationID)
		case o.State != rule.Approved:
			return nil
		case final:
			return t.move(o, rule.Move{To: rule.Refused, Why: why}, t.Actor, nil)
		}
		t.Audit(eventOf(o, t.Actor, audit.ConnectFailed, why.Reason, map[string]string{"host": o.Pin.Host}))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l.OperationOfAttempt(ctx, f.attempt.ID, operationID)
}
