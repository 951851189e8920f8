package rule

import (
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// maxStandingPerTool bounds how many schemas one call may be tried against.
const maxStandingPerTool = 32

// StandingApproval is a reviewer's approval of calls in advance, as it is on record.
type StandingApproval struct {
	ID, Workspace, ToolID, DefinitionDigest string
	PolicyVersion, MaxCalls, UsedCalls      int64
	// Schema is canonical JSON that the arguments must also meet, or empty.
	Schema               string
	GrantedBy, Note      string
	CreatedAt, ExpiresAt time.Time
	// State is ACTIVE, SPENT, REVOKED or EXPIRED, as the API names them.
	State string
}

// CheckTakesStanding says why a tool takes no standing approval, or returns nil.
func CheckTakesStanding(toolID string) error {
	switch traits := tool.TraitsOf(tool.KindOfID(toolID), toolID, false); {
	case traits.TakesStanding():
		return nil
	case traits.NeedsApproval:
		return fault.New(corev1.Reason_REASON_STANDING_APPROVAL_FORBIDDEN,
			"a person approves each call of %s; use lumen approvals watch", toolID)
	}
	return fault.New(corev1.Reason_REASON_STANDING_APPROVAL_FORBIDDEN,
		"%s needs no approval; enabling the tool is enough", toolID)
}

// GrantStanding approves calls of an enabled tool in advance.
type GrantStanding struct {
	ToolID, DefinitionDigest string
	MaxCalls                 int64
	TTL                      time.Duration
	Schema, Note             string
	// MadeFrom is the call whose arguments Schema pins, if any.
	MadeFrom string
}

// StandingGranted is the effect of GrantStanding.
type StandingGranted struct {
	StandingApproval
	MadeFrom string
}

func (c GrantStanding) run(d *Draft) error {
	t := d.Tools[c.ToolID]
	switch {
	case t == nil || !t.Enabled:
		return fault.NotFound("%.200q is not enabled in %s; enable it first", c.ToolID, d.Workspace)
	case t.DefinitionDigest != c.DefinitionDigest:
		return fault.New(corev1.Reason_REASON_STALE_DEFINITION,
			"the enabled definition of %s is %s, not the one presented; review that one", c.ToolID, t.DefinitionDigest)
	}
	if err := Stopped(d.Switches, SwitchesOver(d.Workspace, t.Pin)...); err != nil {
		return err
	}
	if len(d.ActiveStanding[c.ToolID]) >= maxStandingPerTool {
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
			"%s already has %d active standing approvals in %s; revoke one first", c.ToolID, maxStandingPerTool, d.Workspace)
	}
	id := d.NewID("sa_")
	d.ActiveStanding[c.ToolID] = append(d.ActiveStanding[c.ToolID], id)
	d.note(StandingGranted{MadeFrom: c.MadeFrom, StandingApproval: StandingApproval{
		ID: id, Workspace: d.Workspace, ToolID: c.ToolID, DefinitionDigest: t.DefinitionDigest,
		PolicyVersion: t.PolicyVersion, MaxCalls: c.MaxCalls, Schema: c.Schema, GrantedBy: d.Actor, Note: c.Note,
		CreatedAt: d.Now, ExpiresAt: d.Now.Add(c.TTL), State: "ACTIVE",
	}})
	return nil
}

// RevokeStanding ends a standing approval. One that has ended stays as it is.
type RevokeStanding struct{ ID, Note string }

// StandingRevoked is a standing approval's end. A call that it covered and that
// has not begun goes back to a person at its Begin.
type StandingRevoked struct{ ID, ToolID, Cause, Note string }

// NoStanding is the refusal of an ID that names no standing approval of a workspace.
func NoStanding(workspace, id string) error {
	return fault.NotFound("there is no standing approval %.80q in %s; lumen standing list shows them", id, workspace)
}

func (c RevokeStanding) run(d *Draft) error {
	toolID, known := d.StandingTools[c.ID]
	if !known {
		return NoStanding(d.Workspace, c.ID)
	}
	d.revokeStanding(toolID, c.ID, "revoke", c.Note)
	return nil
}

func (d *Draft) revokeStanding(toolID, id, cause, note string) {
	if i := slices.Index(d.ActiveStanding[toolID], id); i >= 0 {
		d.ActiveStanding[toolID] = slices.Delete(d.ActiveStanding[toolID], i, i+1)
		d.note(StandingRevoked{id, toolID, cause, note})
	}
}
