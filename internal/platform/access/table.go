package access

// Table says which roles may call each procedure, named as its request path.
// Whatever it does not list is denied.
func Table() map[string][]Role {
	people := []Role{Operator, Reviewer, Auditor}
	adapters, callers := []Role{Egress, GitHub, APIs}, []Role{Worker, Gateway}
	return map[string][]Role{
		"/lumen.core.v1.IdentityService/WhoAmI":                          Roles(),
		"/grpc.health.v1.Health/Check":                                   Roles(),
		"/grpc.health.v1.Health/Watch":                                   Roles(),
		"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo":      Roles(),
		"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": Roles(),

		"/lumen.catalog.v1.CatalogService/ImportAgentPlugin": {Operator},
		"/lumen.catalog.v1.CatalogService/ImportOpenAPI":     {Operator},
		"/lumen.catalog.v1.CatalogService/ListVersions":      people,
		"/lumen.catalog.v1.CatalogService/GetVersion":        {Operator, Reviewer, Auditor, Policy},
		"/lumen.catalog.v1.CatalogService/GetTool":           {Operator, Reviewer, Auditor, Policy},
		"/lumen.catalog.v1.CatalogService/ReadFiles":         {Operator, Reviewer, Auditor, Worker, Gateway},

		"/lumen.policy.v1.InstallationService/PreviewInstall":     people,
		"/lumen.policy.v1.InstallationService/Install":            {Reviewer},
		"/lumen.policy.v1.InstallationService/Uninstall":          {Reviewer, Operator},
		"/lumen.policy.v1.InstallationService/EnableTool":         {Reviewer},
		"/lumen.policy.v1.InstallationService/DisableTool":        {Reviewer, Operator},
		"/lumen.policy.v1.InstallationService/GetInstallation":    people,
		"/lumen.policy.v1.InstallationService/ListInstallations":  people,
		"/lumen.policy.v1.InstallationService/ListInstallRecords": people,
		"/lumen.policy.v1.InstallationService/ListDrift":          people,

		"/lumen.policy.v1.WorkspaceService/GetWorkspace":  people,
		"/lumen.policy.v1.WorkspaceService/ApplyCommands": {Reviewer},

		"/lumen.policy.v1.AttemptService/ComposeAttempt":  {Worker},
		"/lumen.policy.v1.AttemptService/StartAttempt":    {Worker},
		"/lumen.policy.v1.AttemptService/RenewCapability": {Worker},
		"/lumen.policy.v1.AttemptService/WaitOperation":   {Worker},
		"/lumen.policy.v1.AttemptService/EndAttempt":      {Worker},
		"/lumen.policy.v1.AttemptService/CancelAttempt":   {Reviewer, Operator, Worker},
		"/lumen.policy.v1.AttemptService/GetAttempt":      {Operator, Reviewer, Auditor, Worker},
		"/lumen.policy.v1.AttemptService/ListAttempts":    people,

		"/lumen.policy.v1.SessionService/OpenSession":         {Worker},
		"/lumen.policy.v1.SessionService/ReplaceSessionToken": {Worker},
		"/lumen.policy.v1.SessionService/GetSession":          {Gateway},

		"/lumen.policy.v1.CallService/FindCall":        {Worker},
		"/lumen.policy.v1.CallService/WaitSessionCall": {Gateway},
		"/lumen.policy.v1.CallService/CollectAnswers":  {Gateway},
		"/lumen.policy.v1.CallService/AbandonRequest":  {Gateway},

		"/lumen.policy.v1.InboxService/ListWaiting":   people,
		"/lumen.policy.v1.InboxService/GroupWaiting":  people,
		"/lumen.policy.v1.InboxService/CountOutcomes": people,

		"/lumen.policy.v1.SignInService/IssueSignInLink": people,
		"/lumen.policy.v1.SignInService/SpendSignInLink": {Console},

		"/lumen.policy.v1.NotificationService/ClaimNotifications":  {Console},
		"/lumen.policy.v1.NotificationService/FinishNotifications": {Console},

		"/lumen.policy.v1.ApprovalService/ApproveOperation":       {Reviewer},
		"/lumen.policy.v1.ApprovalService/DenyOperation":          {Reviewer, Operator},
		"/lumen.policy.v1.ApprovalService/ResolveOperation":       {Reviewer},
		"/lumen.policy.v1.ApprovalService/WatchApprovals":         people,
		"/lumen.policy.v1.ApprovalService/GrantStandingApproval":  {Reviewer},
		"/lumen.policy.v1.ApprovalService/RevokeStandingApproval": {Reviewer, Operator},
		"/lumen.policy.v1.ApprovalService/ListStandingApprovals":  people,

		"/lumen.policy.v1.AuditService/GetOperation":     people,
		"/lumen.policy.v1.AuditService/ListOperations":   people,
		"/lumen.policy.v1.AuditService/ExplainOperation": people,
		"/lumen.policy.v1.AuditService/ReadAudit":        people,
		"/lumen.policy.v1.AuditService/ListAuditEvents":  people,

		"/lumen.policy.v1.SealService/GetCheckpoint": people,
		"/lumen.policy.v1.SealService/ExportLog":     {Operator, Auditor},
		"/lumen.policy.v1.SealService/Erase":         {Operator},

		"/lumen.policy.v1.SwitchService/Suspend":           {Operator},
		"/lumen.policy.v1.SwitchService/Resume":            {Operator},
		"/lumen.policy.v1.SwitchService/RevokeVersion":     {Operator},
		"/lumen.policy.v1.SwitchService/ResetAfterRestore": {Operator},
		"/lumen.policy.v1.SwitchService/ListSwitches":      people,

		"/lumen.policy.v1.DispatchService/ResolveTool":        adapters,
		"/lumen.policy.v1.DispatchService/Exchange":           adapters,
		"/lumen.policy.v1.DispatchService/ReadResult":         adapters,
		"/lumen.policy.v1.DispatchService/ReportRefusal":      adapters,
		"/lumen.policy.v1.DispatchService/WatchCancellations": adapters,
		"/lumen.policy.v1.DispatchService/ReportDrift":        {Egress},
		"/lumen.policy.v1.DispatchService/RecordDiscovery":    {Egress},
		"/lumen.policy.v1.DispatchService/ClaimComments":      {GitHub},
		"/lumen.policy.v1.DispatchService/SettleComment":      {GitHub},

		"/lumen.egress.v1.EgressService/CallTool":      callers,
		"/lumen.egress.v1.EgressService/DiscoverTools": {Operator},

		"/lumen.github.v1.GitHubService/CallTool":  callers,
		"/lumen.github.v1.GitHubService/Reconcile": {Reviewer, Operator},

		"/lumen.apis.v1.APIService/CallTool":             callers,
		"/lumen.apis.v1.APIService/ListHiddenParameters": callers,
		"/lumen.apis.v1.APIService/ListConnections":      people,

		"/lumen.console.v1.ConsoleService/GetConsole":   people,
		"/lumen.console.v1.WebhookService/TestWebhooks": {Operator},
	}
}
