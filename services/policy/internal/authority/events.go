package authority

import (
	"strconv"
	"time"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// eventOf returns the audit event of something that a command did in a workspace.
func eventOf(workspace string, effect rule.Effect) audit.Event {
	out := audit.Event{Workspace: workspace}
	switch e := effect.(type) {
	case rule.Installed:
		diff := e.Record.Diff
		if out.Action = audit.Upgraded; diff.From == "" {
			out.Action = audit.Installed
		}
		out.Detail = map[string]string{
			"extension": diff.Extension, "installation_version": number(e.Record.InstallationVersion),
			"from_version_digest": diff.From, "version_digest": diff.To, "diff_digest": diff.Digest,
			"imported_by": e.Record.ImportedBy,
		}
	case rule.Uninstalled:
		out.Action, out.Detail = audit.Uninstalled, map[string]string{
			"extension": e.Extension, "installation_version": number(e.InstallationVersion), "version_digest": e.VersionDigest,
		}
	case rule.Enabled:
		out.Action, out.ToolID, out.Detail = audit.ToolEnabled, e.Pin.ToolID, map[string]string{
			"host": e.Pin.Host, "version_digest": e.Pin.VersionDigest, "diff_digest": e.DiffDigest,
			"definition_digest": e.Pin.DefinitionDigest, "policy_version": number(e.Pin.PolicyVersion),
			"installation_version": number(e.InstallationVersion), "connection": e.Pin.Connection,
		}
		if e.Pin.Timeout != 0 {
			out.Detail["timeout"] = e.Pin.Timeout.String()
		}
		if e.Pin.ReadOnly {
			out.Detail["read_only"] = "true"
		}
	case rule.Disabled:
		out.Action, out.ToolID, out.Detail = audit.ToolDisabled, e.ToolID, map[string]string{
			"cause": e.Cause, "note": e.Note, "policy_version": number(e.PolicyVersion),
		}
	case rule.StandingGranted:
		out.Action, out.ToolID, out.Detail = audit.StandingGranted, e.ToolID, map[string]string{
			"standing_approval_id": e.ID, "definition_digest": e.DefinitionDigest, "max_calls": number(e.MaxCalls),
			"expire_time": e.ExpiresAt.UTC().Format(time.RFC3339), "arguments_schema": e.Schema, "note": e.Note,
		}
	case rule.StandingRevoked:
		out.Action, out.ToolID, out.Detail = audit.StandingRevoked, e.ToolID, map[string]string{
			"standing_approval_id": e.ID, "cause": e.Cause, "note": e.Note,
		}
	}
	return out
}

func number(n int64) string { return strconv.FormatInt(n, 10) }
