package access_test

import "strings"

// The expectations are written by role, and share no code with the product's
// table, which is written by RPC.
const (
	everyone = `
		core.IdentityService/WhoAmI health.Health/Check health.Health/Watch
		reflection.ServerReflection/ServerReflectionInfo`

	reads = `
		catalog.CatalogService/ListVersions catalog.CatalogService/GetVersion
		catalog.CatalogService/GetTool catalog.CatalogService/ReadFiles
		policy.InstallationService/PreviewInstall policy.InstallationService/GetInstallation
		policy.InstallationService/ListInstallations policy.InstallationService/ListInstallRecords
		policy.InstallationService/ListDrift policy.WorkspaceService/GetWorkspace
		policy.AttemptService/GetAttempt policy.AttemptService/ListAttempts
		policy.ApprovalService/WatchApprovals policy.ApprovalService/ListStandingApprovals
		policy.AuditService/GetOperation policy.AuditService/ListOperations
		policy.AuditService/ExplainOperation policy.AuditService/ReadAudit
		policy.AuditService/ListAuditEvents policy.SealService/GetCheckpoint
		policy.InboxService/ListWaiting policy.InboxService/GroupWaiting policy.InboxService/CountOutcomes
		policy.SwitchService/ListSwitches policy.SignInService/IssueSignInLink
		apis.APIService/ListConnections console.ConsoleService/GetConsole`

	calling = `
		catalog.CatalogService/ReadFiles egress.EgressService/CallTool github.GitHubService/CallTool
		apis.APIService/CallTool apis.APIService/ListHiddenParameters`

	takingAway = `
		policy.InstallationService/Uninstall policy.InstallationService/DisableTool
		policy.ApprovalService/DenyOperation policy.ApprovalService/RevokeStandingApproval
		policy.AttemptService/CancelAttempt github.GitHubService/Reconcile`

	dispatching = `
		policy.DispatchService/ResolveTool policy.DispatchService/Exchange policy.DispatchService/ReadResult
		policy.DispatchService/ReportRefusal policy.DispatchService/WatchCancellations`
)

func expectations() map[string][]string {
	return map[string][]string{
		"auditor": strings.Fields(everyone + reads + ` policy.SealService/ExportLog`),
		"operator": strings.Fields(everyone + reads + takingAway + `
			catalog.CatalogService/ImportAgentPlugin catalog.CatalogService/ImportOpenAPI
			egress.EgressService/DiscoverTools console.WebhookService/TestWebhooks
			policy.SealService/ExportLog policy.SealService/Erase
			policy.SwitchService/Suspend policy.SwitchService/Resume
			policy.SwitchService/RevokeVersion policy.SwitchService/ResetAfterRestore`),
		"reviewer": strings.Fields(everyone + reads + takingAway + `
			policy.InstallationService/Install policy.InstallationService/EnableTool
			policy.ApprovalService/ApproveOperation policy.ApprovalService/ResolveOperation
			policy.ApprovalService/GrantStandingApproval policy.WorkspaceService/ApplyCommands`),
		"worker": strings.Fields(everyone + calling + `
			policy.AttemptService/ComposeAttempt policy.AttemptService/StartAttempt
			policy.AttemptService/RenewCapability policy.AttemptService/WaitOperation
			policy.AttemptService/GetAttempt policy.AttemptService/CancelAttempt policy.AttemptService/EndAttempt
			policy.SessionService/OpenSession policy.SessionService/ReplaceSessionToken policy.CallService/FindCall`),
		"gateway": strings.Fields(everyone + calling + `
			policy.SessionService/GetSession policy.CallService/WaitSessionCall
			policy.CallService/CollectAnswers policy.CallService/AbandonRequest`),
		"console": strings.Fields(everyone + `
			policy.SignInService/SpendSignInLink
			policy.NotificationService/ClaimNotifications policy.NotificationService/FinishNotifications`),
		"apis":    strings.Fields(everyone + dispatching),
		"catalog": strings.Fields(everyone),
		"policy":  strings.Fields(everyone + ` catalog.CatalogService/GetVersion catalog.CatalogService/GetTool`),
		"egress":  strings.Fields(everyone + dispatching + ` policy.DispatchService/ReportDrift policy.DispatchService/RecordDiscovery`),
		"github":  strings.Fields(everyone + dispatching + ` policy.DispatchService/ClaimComments policy.DispatchService/SettleComment`),
	}
}
