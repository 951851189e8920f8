// Package chaos runs Lumen under load while its parts fail, and then checks its
// promises against three accounts of the run: the upstreams', the callers' and
// the ledger's. This is the checker; the run itself is TestChaos.
package chaos

import (
	"time"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// History is all that is known of a run. Every call has an idempotency key of
// its own, which is also in its arguments, so an upstream can name the call.
type History struct {
	// Arrivals are the upstreams' log.
	Arrivals []Arrival
	// Comments holds the URL of each stored comment, by key. A comment's result
	// names that, where any other result repeats the key.
	Comments map[string]string

	// Replies, Revocations and the three maps are what the callers saw and did.
	Replies     []Reply
	Revocations []Revocation
	// Claims are what the SDK and the gateway told their callers.
	Claims []Claim
	// Approvals holds when a reviewer first asked to approve each operation.
	Approvals map[string]time.Time
	// Budgets and Standing hold how many calls each attempt and each standing
	// approval was given.
	Budgets, Standing map[string]int64

	// Operations and Audit, by rising ID, are the ledger once the faults have stopped.
	Operations []*corev1.Operation
	Audit      []*policyv1.AuditEvent
	// Verified says that `lumen audit verify` passed, and Verification is what it printed.
	Verified     bool
	Verification string

	// Secret is the connection's credential, which its API echoes in every answer.
	Secret string
	// Texts hold, by place, more in which to look for it: logs, and what other hosts received.
	Texts map[string]string
}

// Arrival is a call that reached an upstream.
type Arrival struct {
	Key, ToolID, Arguments string
	Time                   time.Time
	// Discarded marks a comment that GitHub's stand-in did not store, which
	// Lumen may post again once it has proven it absent.
	Discarded bool
	// Uncommitted says that the upstream looked in the database at that moment,
	// and saw no Begin.
	Uncommitted bool
}

// Reply is an operation as a worker was told it.
type Reply struct {
	Key, OperationID string
	// Arguments are those that the worker sent.
	Arguments string
	State     corev1.OperationState
	Result    string
}

// Claim is an outcome as the SDK or the gateway put it.
type Claim struct {
	Key string
	// Asked is when the caller began to ask.
	Asked time.Time
	// Succeeded and Unsent are the two things that a caller acts on.
	Succeeded, Unsent bool
	Text              string
}

// Revocation is a command that took authority away, and returned. It covers the
// Begins that match each field that it sets.
type Revocation struct {
	Command  string
	Returned time.Time
	// Until is when someone first asked to lift a suspension; zero for never.
	Until time.Time

	Workspace, ToolID, Host, AttemptID, OperationID, StandingID string
	// PolicyVersion is the tool's last before the command. Enabling it again
	// gives a higher one, which is not covered.
	PolicyVersion int64
}

// Rule is a promise that the checker checks.
type Rule string

// The rules.
const (
	AtMostOnce      Rule = "no request arrives twice"
	Begun           Rule = "no request arrives without a committed Begin for exactly its arguments"
	Approved        Rule = "no Begin lacks an approval"
	Unrevoked       Rule = "no Begin follows a revocation"
	WithinBudget    Rule = "no budget is overspent"
	WithinStanding  Rule = "no standing approval is overspent"
	OnRecord        Rule = "every outcome told to a caller is on record"
	Truthful        Rule = "the ledger agrees with the upstream"
	Honest          Rule = "no caller is told something false"
	SecretKept      Rule = "no secret leaves its connector"
	Provable        Rule = "the audit log verifies"
	NothingInFlight Rule = "nothing stays dispatched"
)

// Violation is one breach of a rule.
type Violation struct {
	Rule   Rule
	Detail string
}
