package audit

import (
	"strings"

	"github.com/lumen/lumen/internal/review/proof"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Action is what an event says happened.
type Action string

// The actions, but for those that name the state that an operation or an attempt entered.
const (
	AccessChanged    Action = "access.changed"
	DatabaseRestored Action = proof.RestoredAction
	DataErased       Action = proof.ErasedAction
	AuditPruned      Action = proof.PrunedAction
	DiscoveryStarted Action = "discovery.started"
	PlanApplied      Action = "plan.applied"

	Installed   Action = "installation.installed"
	Upgraded    Action = "installation.upgraded"
	Uninstalled Action = "installation.uninstalled"

	ToolEnabled    Action = "tool.enabled"
	ToolDisabled   Action = "tool.disabled"
	ToolDrifted    Action = "tool.drifted"
	ToolDriftEnded Action = "tool.drift_ended"

	StandingGranted Action = "standing_approval.granted"
	StandingRevoked Action = "standing_approval.revoked"

	SwitchSuspended Action = "switch.suspended"
	SwitchResumed   Action = "switch.resumed"
	SwitchRevoked   Action = "switch.revoked"

	AttemptComposed Action = "attempt.composed"
	AttemptStarted  Action = "attempt.started"

	CancelRequested Action = "operation.cancel_requested"
	LateOutcome     Action = "operation.late_outcome"

	// Refusals that change nothing.
	CommandRefused  Action = "command.refused"
	CallRefused     Action = "call.refused"
	ConnectFailed   Action = "operation.connect_failed"
	RefusalsCounted Action = "refusals.counted"
)

// OperationEntered returns the action of an operation's move to a state.
func OperationEntered(state rule.State) Action {
	return Action("operation." + strings.ToLower(string(state)))
}

// AttemptEntered returns the action of an attempt's end in a state.
func AttemptEntered(state rule.AttemptState) Action {
	return Action("attempt." + strings.ToLower(string(state)))
}
