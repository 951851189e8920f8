package store

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Adapter is a service that dispatches calls.
type Adapter struct {
	ID string
	// Kinds are the tools that it is believed about.
	Kinds []tool.Kind
}

func (a Adapter) check(kind tool.Kind) *fault.Error {
	if !slices.Contains(a.Kinds, kind) {
		return fault.New(corev1.Reason_REASON_ROLE_DENIED, "this service does not dispatch %s tools; call egress for MCP and OpenAPI tools, and github for its own", kind)
	}
	return nil
}

// Capability is a capability's hash, which is all that is stored of it.
type Capability [sha256.Size]byte

// HashCapability returns the stored form of a presented capability.
func HashCapability(secret string) Capability { return sha256.Sum256([]byte(secret)) }

// Origin is who calls which tool, as an adapter has verified it.
type Origin struct {
	Adapter           Adapter
	Worker, Workspace string
	Capability        Capability
	ToolID            string
}

// Answer is what a step learns once its batch has committed.
type Answer struct {
	Refusal   *fault.Error
	Operation *corev1.Operation
	Granted   bool
	Marker    string
}

// Batch is steps, of any calls, that share one transaction. Its steps take
// effect one after another: the admissions in order, and then the outcomes.
type Batch struct {
	Admissions []*Admission
	Outcomes   []*Outcome
}

// Commit judges a batch and fills in its answers, in two round trips however
// large it is. It returns the database's time of the judgement. After an error
// the answers mean nothing, and each step can be repeated.
func (s *Store) Commit(ctx context.Context, b Batch) (now time.Time, err error) {
	if out := b.loneSuccess(); out != nil {
		if now, err = s.succeed(ctx, out); err != nil || !now.IsZero() {
			return now, err
		}
	}
	workspaces := append(
		column(b.Admissions, func(a *Admission) string { return a.Workspace }),
		column(b.Outcomes, func(o *Outcome) string { return o.Workspace })...)
	var facts *admissionFacts
	load := func(t *tx, reads *pgx.Batch) {
		if len(b.Admissions) > 0 {
			facts = t.loadAdmissionFacts(reads, b.Admissions)
		}
		if len(b.Outcomes) > 0 {
			t.loadDispatched(reads, b.Outcomes)
		}
	}
	err = s.transact(ctx, s.dispatch, "", workspaces, load, func(t *tx) (err error) {
		now = t.now
		for _, a := range b.Admissions {
			if a.Answer, err = t.admit(a, facts); err != nil {
				return err
			}
		}
		for _, o := range b.Outcomes {
			if o.Answer, err = t.finish(ctx, o); err != nil {
				return err
			}
		}
		return nil
	})
	return now, err
}

// each queues a query whose rows are handled one by one.
func each(reads *pgx.Batch, handle func(pgx.CollectableRow) error, sql string, args ...any) {
	reads.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := handle(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}
