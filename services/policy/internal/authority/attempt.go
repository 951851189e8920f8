package authority

import (
	"context"
	"strconv"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// attemptsOf selects the attempts that a caller may name: a worker only its own.
func attemptsOf(caller access.Caller, scope access.Scope) *pg.Filter {
	f := pg.Within("a.workspace", scope)
	if caller.Role == access.Worker {
		f.And("a.worker = ?", caller.ID)
	}
	return f
}

func attemptIn(ctx context.Context, q pg.Querier, caller access.Caller, workspace, id string) (*rule.Attempt, error) {
	return ledger.AttemptByID(ctx, q, attemptsOf(caller, access.Scope{Workspaces: []string{workspace}}), id)
}

// Started is what a worker runs with.
type Started struct {
	Attempt    *rule.Attempt
	Manifest   Manifest
	Capability string
	// Life is how long the capability lasts without a renewal.
	Life time.Duration
}

// Start raises an attempt's generation and issues the one capability that is
// good for it. All that can fail or take long comes before the attempt changes.
func (s *Store) Start(ctx context.Context, caller access.Caller, workspace, id string) (out Started, err error) {
	a, err := attemptIn(ctx, s.db.Pool, caller, workspace, id)
	if err != nil {
		return out, err
	}
	if a.Open() {
		if out.Manifest, err = s.liveManifest(ctx, a); err != nil {
			return out, err
		}
	}
	out.Capability = tool.NewCapability()
	err = s.change(ctx, caller.ID, workspace, func(t *tx) error {
		a, err := attemptIn(ctx, t, caller, workspace, id)
		if err != nil {
			return err
		}
		if why := a.Over(t.Now); why != nil {
			return why
		}
		if err := refuseSuspended(ctx, t, workspace); err != nil {
			return err
		}
		out.Attempt, out.Life = a, a.CapabilityLife(t.Now, s.capabilityLife)
		a.NextGeneration(t.Now.Add(out.Life))
		t.auditAttempt(a, audit.AttemptStarted, map[string]string{
			"generation": number(a.Generation), "tools": strconv.Itoa(len(out.Manifest.Tools)),
		})
		return t.saveGeneration(ctx, a, ledger.HashCapability(out.Capability))
	})
	return out, err
}

// saveGeneration stores an attempt's new generation, and the hash of the one secret that is good for it.
func (t *tx) saveGeneration(ctx context.Context, a *rule.Attempt, hash ledger.Capability) error {
	_, err := t.Exec(ctx, `UPDATE attempts SET state = $2, generation = $3, capability_hash = $4, capability_expires_at = $5
		WHERE id = $1`, a.ID, a.State, a.Generation, hash[:], a.CapabilityExpiresAt)
	return err
}

// Renewed is how an attempt stands after a renewal.
type Renewed struct {
	Attempt *rule.Attempt
	// Life is how long the capability now lasts without another.
	Life time.Duration
	// Outdated says that an attempt composed now would have another manifest.
	Outdated bool
}

// Renew extends a live capability.
func (s *Store) Renew(ctx context.Context, worker, workspace string, capability ledger.Capability) (out Renewed, err error) {
	err = s.change(ctx, worker, workspace, func(t *tx) error {
		a, err := ledger.AttemptOfCapability(ctx, t, worker, workspace, capability)
		if err != nil {
			return err
		}
		out.Attempt, out.Life = a, a.CapabilityLife(t.Now, s.capabilityLife)
		_, err = t.Exec(ctx, "UPDATE attempts SET capability_expires_at = $2 WHERE id = $1", a.ID, t.Now.Add(out.Life))
		return err
	})
	if err != nil {
		return out, err
	}
	current, err := s.freeze(ctx, workspace, out.Attempt.Planning)
	out.Outdated = current.digest != out.Attempt.ManifestDigest
	return out, err
}

// CloseAttempt ends or cancels an attempt. One that is over stays as it is,
// but cancelling it still stops its calls in flight.
func (s *Store) CloseAttempt(ctx context.Context, caller access.Caller, workspace, id string, to rule.AttemptState, note string) (
	a *rule.Attempt, err error,
) {
	err = s.change(ctx, caller.ID, workspace, func(t *tx) error {
		if a, err = attemptIn(ctx, t, caller, workspace, id); err != nil {
			return err
		}
		return t.closeAttempt(ctx, a, to, note)
	})
	return a, err
}

func (t *tx) closeAttempt(ctx context.Context, a *rule.Attempt, to rule.AttemptState, note string) error {
	if a.Open() {
		a.State = to
		t.auditAttempt(a, audit.AttemptEntered(to), map[string]string{"note": note})
		if _, err := t.Exec(ctx, "UPDATE attempts SET state = $2 WHERE id = $1", a.ID, a.State); err != nil {
			return err
		}
	}
	how := rule.Stopping{Unsent: rule.Move{To: rule.Cancelled, Why: a.Over(t.Now)}, InFlight: to == rule.AttemptCancelled}
	if to == rule.AttemptExpired {
		how.Unsent.To = rule.Expired
	}
	_, _, err := t.Stop(ctx, new(pg.Filter).And("o.attempt_id = ?", a.ID), how)
	return err
}

func (t *tx) auditAttempt(a *rule.Attempt, action audit.Action, detail map[string]string) {
	t.Audit(audit.Event{Workspace: a.Workspace, Action: action, AttemptID: a.ID, Detail: detail})
}
