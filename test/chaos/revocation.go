package chaos

import (
	"slices"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// checkReturnedRevocations takes the reviewers' word and the machine's one
// clock, so it also sees a revocation that the ledger has lost.
func (c *checker) checkReturnedRevocations() {
	// Each revocation is filed under the narrowest thing that it names.
	filed := map[string][]Revocation{}
	for _, v := range c.Revocations {
		names := []string{v.OperationID, v.AttemptID, v.StandingID, v.ToolID, v.Host, v.Workspace}
		narrowest := names[slices.IndexFunc(names, func(name string) bool { return name != "" })]
		filed[narrowest] = append(filed[narrowest], v)
	}
	for _, r := range c.records {
		for _, begin := range r.begins {
			for _, name := range []string{r.GetId(), r.GetAttemptId(), begin.GetDetail()["standing_approval_id"], r.GetToolId(), r.GetHost(), r.GetWorkspace()} {
				for _, v := range filed[name] {
					if v.covers(r, begin) {
						c.violate(Unrevoked, "%s was begun %s after %s had returned", r.GetId(), when(begin).Sub(v.Returned), v.Command)
					}
				}
			}
		}
	}
}

func (v Revocation) covers(r *record, begin *policyv1.AuditEvent) bool {
	return when(begin).After(v.Returned) && (v.Until.IsZero() || when(begin).Before(v.Until)) &&
		(v.Workspace == "" || v.Workspace == r.GetWorkspace()) &&
		(v.PolicyVersion == 0 || r.GetPolicyVersion() <= v.PolicyVersion)
}

// replayAudit needs no clock. Within a workspace, and against a switch, audit
// IDs rise in commit order, so it sees a Begin that a revocation overtook.
func (c *checker) replayAudit() {
	type pair [2]string
	// The policy version of each enabled tool, and what took each other thing away.
	enabled, gone := map[pair]string{}, map[pair]string{}
	for _, e := range c.Audit {
		detail := e.GetDetail()
		tool, standing := pair{e.GetWorkspace(), e.GetToolId()}, pair{"standing", detail["standing_approval_id"]}
		attempt, operation := pair{"attempt", e.GetAttemptId()}, pair{"operation", e.GetOperationId()}
		switch e.GetAction() {
		case "tool.enabled":
			enabled[tool] = detail["policy_version"]
		case "tool.disabled":
			delete(enabled, tool)
		case "attempt.cancelled", "attempt.ended", "attempt.expired":
			gone[attempt] = e.GetAction()
		case "operation.denied", "operation.cancelled", "operation.refused", "operation.expired":
			gone[operation] = e.GetAction()
		case "standing_approval.revoked":
			gone[standing] = e.GetAction()
		case "switch.suspended":
			gone[pair{detail["kind"], detail["target"]}] = e.GetAction()
		case "switch.resumed":
			delete(gone, pair{detail["kind"], detail["target"]})
		case action(dispatched):
			if version, ok := enabled[tool]; !ok || version != detail["policy_version"] {
				c.violate(Unrevoked, "event %d begins %s under policy version %s, which was not in force", e.GetId(), e.GetOperationId(), detail["policy_version"])
			}
			for _, needed := range []pair{attempt, operation, standing, {"tool", e.GetToolId()}, {"host", detail["host"]}, {"workspace", e.GetWorkspace()}} {
				if by, ok := gone[needed]; ok {
					c.violate(Unrevoked, "event %d begins %s after %s of %s", e.GetId(), e.GetOperationId(), by, needed[1])
				}
			}
		}
	}
}
