package authority

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

func only(workspace string) access.Scope { return access.Scope{Workspaces: []string{workspace}} }

// Compose freezes a workspace for a new attempt. The request's defaults are filled in.
func (s *Store) Compose(ctx context.Context, worker string, req *policyv1.ComposeAttemptRequest) (*policyv1.Attempt, error) {
	a := &rule.Attempt{
		Workspace: req.GetWorkspace(), Worker: worker, State: rule.AttemptComposed, Planning: req.GetPlanning(),
		Budget: req.GetBudget(), OnBehalfOf: req.GetOnBehalfOf(), Task: req.GetTask(),
	}
	err := s.change(ctx, worker, a.Workspace, func(t *tx) (err error) {
		if err := refuseSwitched(ctx, t, rule.Switch{Kind: rule.WorkspaceSwitch, Target: a.Workspace}); err != nil {
			return err
		}
		if a.ManifestDigest, err = t.saveManifest(ctx, a); err != nil {
			return err
		}
		a.ID, a.CreatedAt, a.Deadline = pg.NewID("at_", t.Now), t.Now, t.Now.Add(req.GetTimeout().AsDuration())
		t.auditAttempt(a, "composed", map[string]string{
			"manifest_digest": a.ManifestDigest, "budget": strconv.FormatInt(a.Budget, 10), "planning": strconv.FormatBool(a.Planning),
			"on_behalf_of": a.OnBehalfOf, "task": a.Task,
		})
		_, err = t.Exec(ctx, `INSERT INTO attempts (id, workspace, worker, state, planning, budget, deadline, on_behalf_of, task, manifest_digest, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
			a.ID, a.Workspace, a.Worker, a.State, a.Planning, a.Budget, a.Deadline, a.OnBehalfOf, a.Task, a.ManifestDigest, a.CreatedAt)
		return err
	})
	return attemptView(a), err
}

// Start raises an attempt's generation and issues the one capability that is good for it.
func (s *Store) Start(ctx context.Context, caller access.Caller, workspace, id string) (*policyv1.StartAttemptResponse, error) {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // never fails
	out := &policyv1.StartAttemptResponse{Capability: "lumen_cap_" + base64.RawURLEncoding.EncodeToString(secret[:])}
	var live rule.Manifest
	err := s.change(ctx, caller.ID, workspace, func(t *tx) error {
		a, err := ledger.AttemptByID(ctx, t, attemptsOf(caller, only(workspace)), id)
		if err != nil {
			return err
		}
		if why := a.Over(t.Now); why != nil {
			return why
		}
		if err := refuseSwitched(ctx, t, rule.Switch{Kind: rule.WorkspaceSwitch, Target: workspace}); err != nil {
			return err
		}
		if live, err = t.resolveManifest(ctx, a); err != nil {
			return err
		}
		a.State = rule.AttemptRunning
		a.Generation++
		out.Attempt, out.CapabilityTtl = attemptView(a), t.extendCapability(a)
		t.auditAttempt(a, "started", map[string]string{"generation": strconv.FormatInt(a.Generation, 10), "tools": strconv.Itoa(len(live.Tools))})
		hash := ledger.HashCapability(out.GetCapability())
		_, err = t.Exec(ctx, "UPDATE attempts SET state = $2, generation = $3, capability_hash = $4, capability_expires_at = $5 WHERE id = $1",
			a.ID, a.State, a.Generation, hash[:], a.CapabilityExpiresAt)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Definitions and versions never change, so they are read outside the lock.
	out.Manifest, err = s.manifestView(ctx, live)
	return out, err
}

func (t *tx) extendCapability(a *rule.Attempt) *durationpb.Duration {
	ttl := min(t.store.capabilityLife, a.Deadline.Sub(t.Now))
	a.CapabilityExpiresAt = t.Now.Add(ttl)
	return durationpb.New(ttl)
}

// Renew extends a live capability.
func (s *Store) Renew(ctx context.Context, worker, workspace string, capability ledger.Capability) (*policyv1.RenewCapabilityResponse, error) {
	out := &policyv1.RenewCapabilityResponse{}
	var a *rule.Attempt
	err := s.change(ctx, worker, workspace, func(t *tx) (err error) {
		if a, err = ledger.AttemptOfCapability(ctx, t, worker, workspace, capability); err != nil {
			return err
		}
		out.Attempt, out.CapabilityTtl = attemptView(a), t.extendCapability(a)
		_, err = t.Exec(ctx, "UPDATE attempts SET capability_expires_at = $2 WHERE id = $1", a.ID, a.CapabilityExpiresAt)
		return err
	})
	if err != nil {
		return nil, err
	}
	_, current, err := freeze(ctx, s.db.Pool, a)
	out.ManifestOutdated = current != a.ManifestDigest
	return out, err
}

// CloseAttempt ends or cancels an attempt. One that is over stays as it is,
// but cancelling it still stops its calls in flight.
func (s *Store) CloseAttempt(ctx context.Context, caller access.Caller, workspace, id string, to rule.AttemptState, note string) (*policyv1.Attempt, error) {
	var out *policyv1.Attempt
	err := s.change(ctx, caller.ID, workspace, func(t *tx) error {
		a, err := ledger.AttemptByID(ctx, t, attemptsOf(caller, only(workspace)), id)
		if err != nil {
			return err
		}
		err = t.closeAttempt(ctx, a, to, note)
		out = attemptView(a)
		return err
	})
	return out, err
}

func (t *tx) closeAttempt(ctx context.Context, a *rule.Attempt, to rule.AttemptState, note string) error {
	if a.Open() {
		a.State = to
		t.auditAttempt(a, strings.ToLower(string(to)), map[string]string{"note": note})
		if _, err := t.Exec(ctx, "UPDATE attempts SET state = $2 WHERE id = $1", a.ID, a.State); err != nil {
			return err
		}
	}
	how := ledger.Stopping{Unsent: rule.Move{To: rule.Cancelled, Why: a.Over(t.Now)}, InFlight: to == rule.AttemptCancelled}
	if to == rule.AttemptExpired {
		how.Unsent.To = rule.Expired
	}
	_, _, err := t.Stop(ctx, new(pg.Filter).And("o.attempt_id = ?", a.ID), how)
	return err
}

func (t *tx) auditAttempt(a *rule.Attempt, what string, detail map[string]string) {
	t.Audit(audit.Event{Workspace: a.Workspace, Action: "attempt." + what, AttemptID: a.ID, Detail: detail})
}
