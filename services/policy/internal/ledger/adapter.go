package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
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

// recognise returns what a live capability leads to, and audits a refusal.
func (l *Ledger) recognise(ctx context.Context, o Origin) (*frozen, error) {
	f, now, err := l.frozenFor(ctx, o)
	if err != nil {
		return nil, err
	}
	if why := f.authorise(o, now); why != nil {
		return nil, cmp.Or[error](l.log.Record(ctx, f.refusalEvent(o, why.Reason)), why)
	}
	return f, nil
}

// FrozenTool is what never changes for a capability and a tool's ID.
type FrozenTool struct {
	AttemptID string
	Pin       rule.Pin
	// Definition is as it is stored.
	Definition []byte
}

// ResolveTool returns the tool that an attempt froze. It grants nothing, so it
// ignores live policy: a stored result can be read after a disable.
func (l *Ledger) ResolveTool(ctx context.Context, o Origin) (FrozenTool, error) {
	f, err := l.recognise(ctx, o)
	if err != nil {
		return FrozenTool{}, err
	}
	out := FrozenTool{AttemptID: f.attempt.ID, Pin: f.pin}
	err = l.db.Pool.QueryRow(ctx, "SELECT definition FROM definitions WHERE digest = $1", f.pin.DefinitionDigest).Scan(&out.Definition)
	return out, err
}

// RefuseCall records that an adapter's own rules refused a call. But a refusal
// says that nothing was sent, so if the key's operation has gone further than
// an approval, nothing is recorded and that operation is the answer.
func (l *Ledger) RefuseCall(ctx context.Context, origin Origin, key, argumentsDigest string, reason corev1.Reason) (*Record, error) {
	f, err := l.recognise(ctx, origin)
	if err != nil {
		return nil, err
	}
	o, err := l.recordOfKey(ctx, f.attempt.ID, key)
	if err == nil && o == nil && origin.Gateway != "" {
		o, err = l.uncollectedRecord(ctx, f.attempt.ID, argumentsDigest)
	}
	switch {
	case err != nil:
		return nil, err
	case o == nil || o.State.Unsent():
		return nil, l.log.Record(ctx, f.refusalEvent(origin, reason))
	case o.ArgumentsDigest != argumentsDigest:
		why := keyTaken(&o.Operation)
		return nil, cmp.Or[error](l.log.Record(ctx, f.refusalEvent(origin, why.Reason)), why)
	}
	return o, nil
}

// FailConnect records that an adapter could not connect for an approved call,
// and returns the operation as it now stands. A final failure refuses the call.
func (l *Ledger) FailConnect(ctx context.Context, origin Origin, operationID string, why *fault.Error, final bool) (*Record, error) {
	f, _, err := l.frozenFor(ctx, origin)
	if err != nil {
		return nil, err
	}
	if invalid := rule.Owns(f.attempt, origin.workerOf(f.attempt), origin.Workspace); invalid != nil {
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
	return l.RecordOfAttempt(ctx, f.attempt.ID, operationID)
}

// ReadResult returns an operation of the origin's attempt and tool, to be given its result.
func (l *Ledger) ReadResult(ctx context.Context, origin Origin, operationID string) (*Record, error) {
	f, err := l.recognise(ctx, origin)
	if err != nil {
		return nil, err
	}
	return l.record(ctx, withSmallResult, new(pg.Filter).And("o.attempt_id = ? AND o.tool_id = ?", f.attempt.ID, origin.ToolID), operationID)
}
