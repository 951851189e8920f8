// Package ledger is the record of calls: it admits them, and records their
// approvals, outcomes and ends. Each change loads what a rule needs under the
// workspace's lock, and commits the rule's decision with its audit events.
package ledger

import (
	"time"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Periods are how long things last.
type Periods struct {
	// Capability is a capability's life without a renewal.
	Capability time.Duration
	// Pending is how long a call waits for a decision.
	Pending time.Duration
	// Approval is how long a decision can be acted on.
	Approval time.Duration
	// CommentSettle is how long after its lease a comment may still appear.
	CommentSettle time.Duration
	// Retention is how long a settled call keeps its arguments and result.
	Retention time.Duration
}

func (p Periods) waits() rule.Waits { return rule.Waits{Pending: p.Pending, Approval: p.Approval} }

// DefaultMaxWaiting is how many calls of one workspace may wait for a person, and how many to be sent.
const DefaultMaxWaiting = 5000

// Ledger is the operations of every workspace.
type Ledger struct {
	// MaxWaiting replaces DefaultMaxWaiting. Set it before the first call.
	MaxWaiting int

	db      *pg.DB
	log     *audit.Log
	periods Periods
	schemas *standingSchemas
}

// New returns the ledger in db.
func New(db *pg.DB, log *audit.Log, periods Periods) *Ledger {
	return &Ledger{MaxWaiting: DefaultMaxWaiting, db: db, log: log, periods: periods, schemas: newStandingSchemas(db)}
}

// Topics that a transaction, in any replica, announces when it commits. An
// announcement only says to look again; the tables hold the truth.
const (
	// ApprovalsTopic is for a call that starts or stops waiting for a person.
	ApprovalsTopic = "approvals"
	// CancellationsTopic is for a call that its adapter must stop.
	CancellationsTopic = "cancellations"
)

// OperationTopic is ApprovalsTopic for one operation.
func OperationTopic(id string) string { return "operation:" + id }
