package ledger

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Adapter is a service that dispatches calls.
type Adapter struct {
	ID string
	// Kinds are the tools that it is believed about.
	Kinds []tool.Kind
}

func (a Adapter) check(kind tool.Kind) *fault.Error {
	if !slices.Contains(a.Kinds, kind) {
		return fault.New(corev1.Reason_REASON_ROLE_DENIED,
			"this service does not dispatch %s tools; send the call to the %s service", kind, kind.Adapter())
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
	Operation *Record
	// Granted says that the step's dispatch ID may send.
	Granted bool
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
func (l *Ledger) Commit(ctx context.Context, b Batch) (now time.Time, err error) {
	workspaces := append(
		pg.Column(b.Admissions, func(a *Admission) string { return a.Workspace }),
		pg.Column(b.Outcomes, func(o *Outcome) string { return o.Workspace })...)
	var facts *admissionFacts
	t := l.newTx(l.db.Steps, "", pg.Lock(workspaces...))
	load := func(reads *pgx.Batch) {
		if len(b.Admissions) > 0 {
			facts = t.loadAdmissionFacts(reads, b.Admissions)
		}
		if len(b.Outcomes) > 0 {
			t.loadDispatched(reads, b.Outcomes)
		}
	}
	err = t.Run(ctx, load, func() (err error) {
		now = t.Now
		for _, a := range b.Admissions {
			if a.Answer, err = t.admit(ctx, a, facts); err != nil {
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
