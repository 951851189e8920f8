package authority

import (
	"context"
	"fmt"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Command is one change of a workspace's authority. It follows the same rules
// whether it is run by itself or as part of a plan.
type Command[Result any] struct {
	apply  func(context.Context, *tx) error
	result func(context.Context, *tx) (Result, error)
}

// Planned is a Command whose result is not wanted.
type Planned interface {
	run(context.Context, *tx) error
}

func (c Command[Result]) run(ctx context.Context, t *tx) error { return c.apply(ctx, t) }

// Run runs one command in a transaction of its own.
func Run[Result any](ctx context.Context, s *Store, actor, workspace string, c Command[Result]) (out Result, err error) {
	err = s.change(ctx, actor, workspace, func(t *tx) error {
		if err := c.apply(ctx, t); err != nil {
			return err
		}
		if out, err = c.result(ctx, t); err != nil {
			return err
		}
		return t.revise(ctx, workspace)
	})
	return out, err
}

// Plan is commands for one workspace at one revision.
type Plan struct {
	Workspace string
	Revision  int64
	// Digest tells a plan that was already applied from a stale one.
	Digest   digest.Digest
	Commands []Planned
}

// Apply runs a plan in one transaction, or nothing of it.
func (s *Store) Apply(ctx context.Context, actor string, p Plan) (*policyv1.ApplyCommandsResponse, error) {
	out := &policyv1.ApplyCommandsResponse{}
	return out, s.change(ctx, actor, p.Workspace, func(t *tx) error {
		err := t.QueryRow(ctx, "SELECT "+revisionOf+", EXISTS (SELECT FROM applied_plans WHERE workspace = $1 AND digest = $2)",
			p.Workspace, p.Digest.String()).Scan(&out.Revision, &out.AlreadyApplied)
		switch {
		case err != nil || out.GetAlreadyApplied():
			return err
		case out.GetRevision() != p.Revision:
			return fault.New(corev1.Reason_REASON_STALE_PLAN, "%s has changed since the plan was made (revision %d, now %d), and was left as it is; plan again", p.Workspace, p.Revision, out.GetRevision())
		case len(p.Commands) == 0:
			return nil
		}
		for i, c := range p.Commands {
			if err := c.run(ctx, t); fault.Is(err) {
				why := fault.From(err)
				return fault.New(why.Reason, "command %d: %s", i+1, why.Message)
			} else if err != nil {
				return err
			}
		}
		out.Revision++
		t.Audit(audit.Event{Workspace: p.Workspace, Action: "plan.applied", Detail: map[string]string{"plan_digest": p.Digest.String(), "commands": fmt.Sprint(len(p.Commands))}})
		if _, err := t.Exec(ctx, "INSERT INTO applied_plans VALUES ($1, $2)", p.Workspace, p.Digest.String()); err != nil {
			return err
		}
		return t.revise(ctx, p.Workspace)
	})
}

const revisionOf = "coalesce((SELECT revision FROM workspaces WHERE name = $1), 0)"

// Workspace returns a workspace's authority as of one moment.
func (s *Store) Workspace(ctx context.Context, workspace string) (*policyv1.GetWorkspaceResponse, error) {
	out := &policyv1.GetWorkspaceResponse{}
	return out, s.db.Snapshot(ctx, func(q pg.Querier) (err error) {
		if err := q.QueryRow(ctx, "SELECT "+revisionOf, workspace).Scan(&out.Revision); err != nil {
			return err
		}
		if out.Installations, err = pg.All(ctx, q, scanInstallation, selectInstallations+" WHERE i.workspace = $1 AND i.version_digest <> '' ORDER BY i.extension", workspace); err != nil {
			return err
		}
		if out.StandingApprovals, err = pg.All(ctx, q, scanStanding, selectStandingViews+" WHERE workspace = $1 AND "+ledger.StandingActive+" ORDER BY id", workspace); err != nil {
			return err
		}
		return withEnabledTools(ctx, q, out.GetInstallations()...)
	})
}
