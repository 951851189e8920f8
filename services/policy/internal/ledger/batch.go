package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Answer is what a step learns once its batch has committed.
type Answer struct {
	// Delay says why the step was not judged, and must be committed again.
	Delay     Delay
	Refusal   *fault.Error
	Operation *Record
	// Granted says that the step's dispatch ID may send.
	Granted bool

	// schemas names the standing approvals that an Unchecked step may need.
	schemas []string
}

// Delay is a reason to judge a step later. The zero Delay is none.
type Delay string

// The delays. Nothing slow happens in a batch, since other workspaces share it.
const (
	// Contended is a step whose workspace's lock was not free.
	Contended Delay = "contended"
	// Unchecked is a call whose arguments must first be held to a standing approval's schema.
	Unchecked Delay = "unchecked"
	// HandingOver is a session's call that would join an operation whose answer a
	// gateway may be writing. If its client has had that, this is a new call.
	HandingOver Delay = "handing_over"
)

// Batch is steps, of any calls, that share one transaction. Its steps take
// effect one after another: the admissions in order, and then the outcomes.
type Batch struct {
	Admissions []*Admission
	Outcomes   []*Outcome
	// Patience is how long it waits for each workspace's lock.
	Patience time.Duration
}

// Commit judges a batch and fills in its answers, as a rule in two round trips
// however large it is. It returns the database's time of the judgement. After
// an error the answers mean nothing, and each step can be repeated.
func (l *Ledger) Commit(ctx context.Context, b Batch) (time.Time, error) {
	workspaces := append(
		pg.Column(b.Admissions, func(a *Admission) string { return a.Workspace }),
		pg.Column(b.Outcomes, func(o *Outcome) string { return o.Workspace })...)
	var facts *admissionFacts
	t := l.newTx(l.db.Steps, "", pg.TryLock(b.Patience, workspaces...))
	load := func(reads *pgx.Batch) {
		if len(b.Admissions) > 0 {
			facts = t.loadAdmissionFacts(reads, b.Admissions)
		}
		if len(b.Outcomes) > 0 {
			t.loadDispatched(reads, b.Outcomes)
		}
	}
	err := t.Run(ctx, load, func() (err error) {
		for _, a := range b.Admissions {
			if !t.Holds(a.Workspace) {
				a.Answer = Answer{Delay: Contended}
			} else if a.Answer, err = t.admit(ctx, a, facts); err != nil {
				return err
			}
		}
		for _, o := range b.Outcomes {
			if !t.Holds(o.Workspace) {
				o.Answer = Answer{Delay: Contended}
			} else if o.Answer, err = t.finish(ctx, o); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && facts != nil {
		l.schemas.expect(facts.standing)
	}
	return t.Now, err
}
