package authority

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Enable enables one tool. The definition is the catalog's, or nil if the
// catalog knows no such tool, which the rule then explains.
func Enable(req *policyv1.EnableToolRequest, definition *corev1.ToolDefinition) Command[*policyv1.Installation] {
	return Command[*policyv1.Installation]{
		apply:  func(ctx context.Context, t *tx) error { return t.enable(ctx, req, definition) },
		result: installationOf(req.GetWorkspace(), req.GetToolId()),
	}
}

func (t *tx) enable(ctx context.Context, req *policyv1.EnableToolRequest, definition *corev1.ToolDefinition) error {
	in, err := installed(ctx, t, req.GetWorkspace(), tool.Extension(req.GetToolId()))
	if err != nil {
		return err
	}
	v, err := t.store.version(ctx, t, in.GetVersionDigest())
	if err != nil {
		return err
	}
	summary, err := rule.Enable(in, v, req)
	if err != nil {
		return err
	}
	pin := rule.Pin{
		ToolID: summary.GetId(), Kind: tool.KindOf(summary.GetKind()), Host: summary.GetHost(),
		InstallationID: in.GetId(), VersionDigest: in.GetVersionDigest(), DefinitionDigest: summary.GetDefinitionDigest(),
		Terms: tool.Terms{ReadOnly: req.GetReadOnly()},
	}
	if err := pin.Check(pin.Kind, pin.ToolID); err != nil {
		return err
	}
	if err := refuseSwitched(ctx, t, rule.SwitchesOver(in.GetWorkspace(), pin)...); err != nil {
		return err
	}
	if definition == nil {
		return fault.New(corev1.Reason_REASON_STALE_VERSION_DIGEST, "the installed version of %s is no longer on offer; preview and install the current one", in.GetExtension())
	}
	if err := rule.Describes(summary, definition); err != nil {
		return err
	}
	stored, err := proto.Marshal(definition)
	if err != nil {
		return err
	}
	raised, err := pg.All(ctx, t, pgx.RowTo[int64], `WITH d AS (INSERT INTO definitions VALUES ($8, $9) ON CONFLICT DO NOTHING)
		INSERT INTO tools AS t (workspace, tool_id, extension, enabled, policy_version, kind, host, installation_id, version_digest, definition_digest, read_only)
		VALUES ($1, $2, $3, true, 1, $4, $5, $6, $7, $8, $10)
		ON CONFLICT (workspace, tool_id) DO UPDATE SET enabled = true, policy_version = t.policy_version + 1,
			kind = $4, host = $5, installation_id = $6, version_digest = $7, definition_digest = $8, read_only = $10 WHERE NOT t.enabled
		RETURNING policy_version`,
		in.GetWorkspace(), pin.ToolID, in.GetExtension(), pin.Kind, pin.Host, pin.InstallationID, pin.VersionDigest, pin.DefinitionDigest, stored, pin.ReadOnly)
	if err != nil {
		return err
	}
	if len(raised) == 0 {
		return fault.New(corev1.Reason_REASON_ALREADY_DONE, "%s is already enabled in %s; nothing was changed", pin.ToolID, in.GetWorkspace())
	}
	if err := t.advance(ctx, in); err != nil {
		return err
	}
	t.Audit(audit.Event{Workspace: in.GetWorkspace(), Action: toolEnabled, ToolID: pin.ToolID, Detail: map[string]string{
		"host": pin.Host, "version_digest": pin.VersionDigest, "diff_digest": in.GetDiffDigest(), "definition_digest": pin.DefinitionDigest,
		"policy_version": strconv.FormatInt(raised[0], 10), "installation_version": strconv.FormatInt(in.GetInstallationVersion(), 10),
	}})
	return nil
}

const toolEnabled = "tool.enabled"

// Disable takes one tool's authority away.
func Disable(req *policyv1.DisableToolRequest) Command[*policyv1.Installation] {
	return Command[*policyv1.Installation]{
		apply: func(ctx context.Context, t *tx) error {
			in, err := t.current(ctx, req.GetWorkspace(), tool.Extension(req.GetToolId()), req.GetInstallationVersion())
			if err != nil {
				return err
			}
			v, err := t.store.version(ctx, t, in.GetVersionDigest())
			if err != nil {
				return err
			}
			if rule.ToolOf(v, req.GetToolId()) == nil {
				return rule.NoTool(in, req.GetToolId())
			}
			revoked, err := t.revokeTools(ctx, toolsOf(in).And("t.tool_id = ?", req.GetToolId()), "disable", req.GetNote())
			if err != nil {
				return err
			}
			if len(revoked) == 0 {
				return fault.New(corev1.Reason_REASON_ALREADY_DONE, "%s is already disabled in %s; nothing was changed", req.GetToolId(), in.GetWorkspace())
			}
			return t.advance(ctx, in)
		},
		result: installationOf(req.GetWorkspace(), req.GetToolId()),
	}
}

func installationOf(workspace, toolID string) func(context.Context, *tx) (*policyv1.Installation, error) {
	return func(ctx context.Context, t *tx) (*policyv1.Installation, error) {
		in, err := installed(ctx, t, workspace, tool.Extension(toolID))
		if err != nil {
			return nil, err
		}
		return in, withEnabledTools(ctx, t, in)
	}
}

type revokedTool struct {
	Workspace, ID string
	PolicyVersion int64
}

// revokeTools disables the selected tools, and ends everything that was bound
// to their policy versions: standing approvals and unsent calls.
func (t *tx) revokeTools(ctx context.Context, f *pg.Filter, cause, note string) ([]revokedTool, error) {
	revoked, err := pg.All(ctx, t, pgx.RowToStructByPos[revokedTool], `UPDATE tools t SET enabled = false, policy_version = policy_version + 1,
		drift_kind = '', drift_detail = '', drift_seen_at = NULL`+f.And("t.enabled").Where()+"RETURNING workspace, tool_id, policy_version", f.Args...)
	if err != nil {
		return nil, err
	}
	for _, r := range revoked {
		t.Audit(audit.Event{Workspace: r.Workspace, Action: "tool.disabled", ToolID: r.ID, Detail: map[string]string{
			"cause": cause, "note": note, "policy_version": strconv.FormatInt(r.PolicyVersion, 10),
		}})
		if _, err := t.revokeStanding(ctx, new(pg.Filter).And("workspace = ? AND tool_id = ?", r.Workspace, r.ID), cause, ""); err != nil {
			return nil, err
		}
		calls := new(pg.Filter).And("o.workspace = ? AND o.tool_id = ?", r.Workspace, r.ID)
		if _, _, err := t.Stop(ctx, calls, ledger.Stopping{Unsent: rule.Move{To: rule.Refused, Why: rule.ToolRevoked(r.ID)}}); err != nil {
			return nil, err
		}
	}
	return revoked, nil
}
