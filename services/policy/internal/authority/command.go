package authority

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Commands are decided on a snapshot, with no lock held. The lock is then taken
// only to see that the workspace is still as it was, and to write.

// Run runs one command, and returns the workspace as that left it.
func (s *Store) Run(ctx context.Context, actor, workspace string, c rule.Command) (d *rule.Draft, err error) {
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		d, err = s.decide(ctx, q, actor, workspace, c)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.saveContent(ctx, d); err != nil {
		return nil, err
	}
	err = s.change(ctx, actor, workspace, func(t *tx) error {
		current, err := isCurrent(ctx, t, d)
		if err == nil && !current {
			d, err = s.decide(ctx, t, actor, workspace, c)
		}
		if err != nil {
			return err
		}
		return t.write(ctx, d)
	})
	return d, err
}

func (s *Store) decide(ctx context.Context, q pg.Querier, actor, workspace string, c rule.Command) (*rule.Draft, error) {
	d, err := s.loadDraft(ctx, q, actor, workspace, c)
	if err == nil {
		_, err = d.Run(c)
	}
	return d, err
}

// isCurrent reports whether nothing that a draft was made in sight of has changed.
func isCurrent(ctx context.Context, q pg.Querier, d *rule.Draft) (bool, error) {
	revision, err := revisionOf(ctx, q, d.Workspace)
	if err != nil {
		return false, err
	}
	switches, err := switchesIn(ctx, q, d.Workspace)
	return revision == d.Revision && slices.Equal(switches, d.Switches), err
}

// Plan is commands for one workspace at one revision.
type Plan struct {
	Workspace string
	Revision  int64
	// Digest tells a plan that was already applied from a stale one.
	Digest   digest.Digest
	Commands []rule.Command
}

// Applied is what became of a plan.
type Applied struct {
	// Revision is the workspace's, afterwards.
	Revision int64
	// Already says that an earlier request had applied it.
	Already bool
}

// Apply runs a plan in one transaction, or nothing of it.
func (s *Store) Apply(ctx context.Context, actor string, p Plan) (out Applied, err error) {
	var d *rule.Draft
	err = s.db.Snapshot(ctx, func(q pg.Querier) error {
		if out, err = p.check(ctx, q); err == nil && !out.Already && len(p.Commands) > 0 {
			d, err = s.loadDraft(ctx, q, actor, p.Workspace, p.Commands...)
		}
		return err
	})
	if err != nil || d == nil {
		return out, err
	}
	if err := p.run(d); err != nil {
		return out, err
	}
	if err := s.saveContent(ctx, d); err != nil {
		return out, err
	}
	err = s.change(ctx, actor, p.Workspace, func(t *tx) error {
		if out, err = p.check(ctx, t); err != nil || out.Already {
			return err
		}
		// The revision is the plan's, so only a switch can have changed.
		current, err := isCurrent(ctx, t, d)
		if err == nil && !current {
			if d, err = s.loadDraft(ctx, t, actor, p.Workspace, p.Commands...); err == nil {
				err = p.run(d)
			}
		}
		if err != nil {
			return err
		}
		if _, err := t.Exec(ctx, "INSERT INTO applied_plans VALUES ($1, $2)", p.Workspace, p.Digest.String()); err != nil {
			return err
		}
		out.Revision++
		err = t.write(ctx, d)
		t.Audit(audit.Event{Workspace: p.Workspace, Action: audit.PlanApplied, Detail: map[string]string{
			"plan_digest": p.Digest.String(), "commands": strconv.Itoa(len(p.Commands)),
		}})
		return err
	})
	return out, err
}

// check returns how the plan stands with its workspace, and refuses a stale one.
func (p Plan) check(ctx context.Context, q pg.Querier) (out Applied, err error) {
	err = q.QueryRow(ctx, selectRevision+", EXISTS (SELECT FROM applied_plans WHERE workspace = $1 AND digest = $2)",
		p.Workspace, p.Digest.String()).Scan(&out.Revision, &out.Already)
	if err == nil && !out.Already && out.Revision != p.Revision {
		err = fault.New(corev1.Reason_REASON_STALE_PLAN,
			"%s has changed since the plan was made (revision %d, now %d), and was left as it is; plan again",
			p.Workspace, p.Revision, out.Revision)
	}
	return out, err
}

func (p Plan) run(d *rule.Draft) error {
	done, err := d.Run(p.Commands...)
	if fault.Is(err) && done < len(p.Commands) {
		return InCommand(done, err)
	}
	return err
}

// InCommand names the place in a plan, from 0, of the command that was refused.
func InCommand(place int, err error) error {
	why := *fault.From(err)
	why.Message = "command " + strconv.Itoa(place+1) + ": " + why.Message
	return &why
}

const selectRevision = "SELECT coalesce((SELECT revision FROM workspaces WHERE name = $1), 0)"

func revisionOf(ctx context.Context, q pg.Querier, workspace string) (revision int64, err error) {
	err = q.QueryRow(ctx, selectRevision, workspace).Scan(&revision)
	return revision, err
}

// disableEverywhere disables the selected tools of every workspace, and counts them.
func (t *tx) disableEverywhere(ctx context.Context, f *pg.Filter, cause, note string) (count int64, err error) {
	type selected struct {
		Workspace string
		ToolIDs   []string
	}
	all, err := pg.All(ctx, t, pgx.RowToStructByPos[selected],
		"SELECT workspace, array_agg(tool_id ORDER BY tool_id) FROM tools t"+f.And("t.enabled").Where()+"GROUP BY 1", f.Args...)
	if err != nil {
		return 0, err
	}
	for _, in := range all {
		d, err := t.store.decide(ctx, t, t.Actor, in.Workspace, rule.Withdraw{ToolIDs: in.ToolIDs, Cause: cause, Note: note})
		if err == nil {
			err = t.write(ctx, d)
		}
		if err != nil {
			return 0, err
		}
		count += int64(len(in.ToolIDs))
	}
	return count, nil
}
