# Code generated from proto/ by make generate. DO NOT EDIT.
openapi: 3.1.0
info:
  title: Lumen
  version: v1
  description: |-
    Lumen's public routes, as the Connect protocol serves them in JSON. gRPC is served on the same ports.

    Each route is a POST to the process that its server names. A field at its default value is left out of a reply.
    A route whose media type is application/connect+json is a stream: each message follows one byte of flags and a
    four-byte big-endian length, and a last frame with flag 2 holds the error, if there is one.
security:
- identity: []
tags:
- name: CatalogService
  description: CatalogService imports packages and serves their immutable versions. All text that it returns comes from packages
    and is untrusted.
- name: IdentityService
  description: IdentityService is served by every Lumen service.
- name: EgressService
  description: EgressService alone opens sockets to MCP servers and HTTP APIs.
- name: ApprovalService
  description: ApprovalService records people's decisions on calls.
- name: AttemptService
  description: AttemptService gives one run of an agent its frozen tools and skills.
- name: AuditService
  description: AuditService reads the ledger and the audit log.
- name: InstallationService
  description: InstallationService decides what a workspace has and may call.
- name: SwitchService
  description: SwitchService lets an operator take authority away everywhere at once. Once one of its commands has returned,
    no dispatch that it covers begins.
- name: WorkspaceService
  description: WorkspaceService reads and changes a whole workspace at once.
paths:
  /lumen.catalog.v1.CatalogService/GetTool:
    servers:
    - url: https://{catalog}
      variables:
        catalog:
          default: localhost:7401
    post:
      operationId: CatalogService_GetTool
      tags: [CatalogService]
      description: GetTool returns one tool's self-contained definition.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.catalog.v1.GetToolRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.catalog.v1.GetToolResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.catalog.v1.CatalogService/GetVersion:
    servers:
    - url: https://{catalog}
      variables:
        catalog:
          default: localhost:7401
    post:
      operationId: CatalogService_GetVersion
      tags: [CatalogService]
      description: GetVersion returns all that a version holds but file bytes and definitions.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.catalog.v1.GetVersionRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.catalog.v1.GetVersionResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.catalog.v1.CatalogService/ImportAgentPlugin:
    servers:
    - url: https://{catalog}
      variables:
        catalog:
          default: localhost:7401
    post:
      operationId: CatalogService_ImportAgentPlugin
      tags: [CatalogService]
      description: ImportAgentPlugin takes a header, then the report and the archive in chunks.
      requestBody:
        required: true
        content:
          application/connect+json:
            schema:
              $ref: '#/components/schemas/lumen.catalog.v1.ImportAgentPluginRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/connect+json:
              schema:
                $ref: '#/components/schemas/lumen.catalog.v1.ImportAgentPluginResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.catalog.v1.CatalogService/ImportOpenAPI:
    servers:
    - url: https://{catalog}
      variables:
        catalog:
          default: localhost:7401
    post:
      operationId: CatalogService_ImportOpenAPI
      tags: [CatalogService]
      description: ImportOpenAPI takes a header, then the document in chunks.
      requestBody:
        required: true
        content:
          application/connect+json:
            schema:
              $ref: '#/components/schemas/lumen.catalog.v1.ImportOpenAPIRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/connect+json:
              schema:
                $ref: '#/components/schemas/lumen.catalog.v1.ImportOpenAPIResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.catalog.v1.CatalogService/ListVersions:
    servers:
    - url: https://{catalog}
      variables:
        catalog:
          default: localhost:7401
    post:
      operationId: CatalogService_ListVersions
      tags: [CatalogService]
      description: ListVersions lists the versions that the caller may see, newest first.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.catalog.v1.ListVersionsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.catalog.v1.ListVersionsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.catalog.v1.CatalogService/ReadFiles:
    servers:
    - url: https://{catalog}
      variables:
        catalog:
          default: localhost:7401
    post:
      operationId: CatalogService_ReadFiles
      tags: [CatalogService]
      description: ReadFiles returns kept files of a version, one message for each.
      requestBody:
        required: true
        content:
          application/connect+json:
            schema:
              $ref: '#/components/schemas/lumen.catalog.v1.ReadFilesRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/connect+json:
              schema:
                $ref: '#/components/schemas/lumen.catalog.v1.ReadFilesResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.core.v1.IdentityService/WhoAmI:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: IdentityService_WhoAmI
      tags: [IdentityService]
      description: WhoAmI says how this service sees the caller.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.core.v1.WhoAmIRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.core.v1.WhoAmIResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.egress.v1.EgressService/CallTool:
    servers:
    - url: https://{egress}
      variables:
        egress:
          default: localhost:7403
    post:
      operationId: EgressService_CallTool
      tags: [EgressService]
      description: CallTool records a call, and sends it if it is approved. Once a call has an operation, the operation's
        state is the answer; an error means that nothing was recorded, or that the operation is still approved and unsent.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.egress.v1.CallToolRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.egress.v1.CallToolResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.egress.v1.EgressService/DiscoverTools:
    servers:
    - url: https://{egress}
      variables:
        egress:
          default: localhost:7403
    post:
      operationId: EgressService_DiscoverTools
      tags: [EgressService]
      description: DiscoverTools lists the tools of MCP servers, and calls none.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.egress.v1.DiscoverToolsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.egress.v1.DiscoverToolsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.ApprovalService/ApproveOperation:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: ApprovalService_ApproveOperation
      tags: [ApprovalService]
      description: ApproveOperation approves one call with exactly the arguments shown.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ApproveOperationRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ApproveOperationResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.ApprovalService/DenyOperation:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: ApprovalService_DenyOperation
      tags: [ApprovalService]
      description: DenyOperation denies a call that has not been sent.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.DenyOperationRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.DenyOperationResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.ApprovalService/GrantStandingApproval:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: ApprovalService_GrantStandingApproval
      tags: [ApprovalService]
      description: GrantStandingApproval approves calls of one enabled tool in advance.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GrantStandingApprovalRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GrantStandingApprovalResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.ApprovalService/ListStandingApprovals:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: ApprovalService_ListStandingApprovals
      tags: [ApprovalService]
      description: ListStandingApprovals lists standing approvals, newest first.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListStandingApprovalsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListStandingApprovalsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.ApprovalService/ResolveOperation:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: ApprovalService_ResolveOperation
      tags: [ApprovalService]
      description: ResolveOperation records what became of an ambiguous call.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ResolveOperationRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ResolveOperationResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.ApprovalService/RevokeStandingApproval:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: ApprovalService_RevokeStandingApproval
      tags: [ApprovalService]
      description: RevokeStandingApproval ends a standing approval.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.RevokeStandingApprovalRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.RevokeStandingApprovalResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.ApprovalService/WatchApprovals:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: ApprovalService_WatchApprovals
      tags: [ApprovalService]
      description: WatchApprovals sends the calls that await approval, oldest first, then each new one, and each of them again
        when it stops waiting.
      requestBody:
        required: true
        content:
          application/connect+json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.WatchApprovalsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/connect+json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.WatchApprovalsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/CancelAttempt:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_CancelAttempt
      tags: [AttemptService]
      description: CancelAttempt stops an attempt, its unsent calls and its calls in flight.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.CancelAttemptRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.CancelAttemptResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/ComposeAttempt:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_ComposeAttempt
      tags: [AttemptService]
      description: ComposeAttempt freezes the workspace's enabled tools and installed skills.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ComposeAttemptRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ComposeAttemptResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/EndAttempt:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_EndAttempt
      tags: [AttemptService]
      description: EndAttempt closes an attempt. Calls in flight may finish.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.EndAttemptRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.EndAttemptResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/GetAttempt:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_GetAttempt
      tags: [AttemptService]
      description: GetAttempt returns an attempt.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GetAttemptRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GetAttemptResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/ListAttempts:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_ListAttempts
      tags: [AttemptService]
      description: ListAttempts lists attempts, newest first.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListAttemptsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListAttemptsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/RenewCapability:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_RenewCapability
      tags: [AttemptService]
      description: RenewCapability extends a live capability, up to the attempt's deadline.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.RenewCapabilityRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.RenewCapabilityResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/StartAttempt:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_StartAttempt
      tags: [AttemptService]
      description: StartAttempt raises the generation and issues a capability, which kills the one before it. Only the worker
        that composed the attempt can start it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.StartAttemptRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.StartAttemptResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AttemptService/WaitOperation:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AttemptService_WaitOperation
      tags: [AttemptService]
      description: WaitOperation returns once an operation is neither awaiting approval nor dispatched, or after 30 seconds.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.WaitOperationRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.WaitOperationResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AuditService/ExplainOperation:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AuditService_ExplainOperation
      tags: [AuditService]
      description: ExplainOperation returns one call's whole story.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ExplainOperationRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ExplainOperationResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AuditService/GetOperation:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AuditService_GetOperation
      tags: [AuditService]
      description: GetOperation returns an operation with its arguments and result.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GetOperationRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GetOperationResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AuditService/ListOperations:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AuditService_ListOperations
      tags: [AuditService]
      description: ListOperations lists operations, newest first.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListOperationsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListOperationsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.AuditService/ReadAudit:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AuditService_ReadAudit
      tags: [AuditService]
      description: ReadAudit streams events by rising ID. It never passes an ID that a running transaction may still commit,
        so reading on from the last ID misses and repeats nothing.
      requestBody:
        required: true
        content:
          application/connect+json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ReadAuditRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/connect+json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ReadAuditResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/DisableTool:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_DisableTool
      tags: [InstallationService]
      description: DisableTool takes a tool from every attempt, and refuses its unsent calls.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.DisableToolRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.DisableToolResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/EnableTool:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_EnableTool
      tags: [InstallationService]
      description: EnableTool lets new attempts freeze one tool.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.EnableToolRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.EnableToolResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/GetInstallation:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_GetInstallation
      tags: [InstallationService]
      description: GetInstallation returns an installation with all of its tools.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GetInstallationRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GetInstallationResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/Install:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_Install
      tags: [InstallationService]
      description: Install installs a version or replaces the installed one. Every tool is disabled afterwards, and no approval
        carries over.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.InstallRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.InstallResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/ListDrift:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_ListDrift
      tags: [InstallationService]
      description: ListDrift lists enabled tools that their servers were seen to change.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListDriftRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListDriftResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/ListInstallRecords:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_ListInstallRecords
      tags: [InstallationService]
      description: ListInstallRecords lists the diffs that were accepted, newest first.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListInstallRecordsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListInstallRecordsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/ListInstallations:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_ListInstallations
      tags: [InstallationService]
      description: ListInstallations lists installations with their enabled tools.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListInstallationsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListInstallationsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/PreviewInstall:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_PreviewInstall
      tags: [InstallationService]
      description: PreviewInstall shows what installing a version would change.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.PreviewInstallRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.PreviewInstallResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InstallationService/Uninstall:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InstallationService_Uninstall
      tags: [InstallationService]
      description: Uninstall removes an extension from a workspace.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.UninstallRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.UninstallResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SwitchService/ListSwitches:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SwitchService_ListSwitches
      tags: [SwitchService]
      description: ListSwitches lists the suspensions and revocations in force.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListSwitchesRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListSwitchesResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SwitchService/ResetAfterRestore:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SwitchService_ResetAfterRestore
      tags: [SwitchService]
      description: ResetAfterRestore ends every attempt, unsent call and standing approval, since a restored database can
        hold ones that were already spent.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ResetAfterRestoreRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ResetAfterRestoreResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SwitchService/Resume:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SwitchService_Resume
      tags: [SwitchService]
      description: Resume lifts a suspension. It revives no call.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ResumeRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ResumeResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SwitchService/RevokeVersion:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SwitchService_RevokeVersion
      tags: [SwitchService]
      description: RevokeVersion withdraws a version from every workspace, for good.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.RevokeVersionRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.RevokeVersionResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SwitchService/Suspend:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SwitchService_Suspend
      tags: [SwitchService]
      description: Suspend refuses the target's unsent calls and cancels those in flight.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.SuspendRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.SuspendResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.WorkspaceService/ApplyCommands:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: WorkspaceService_ApplyCommands
      tags: [WorkspaceService]
      description: ApplyCommands runs commands in order, in one transaction, each under the rules of its own RPC. A request
        that was already applied does nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ApplyCommandsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ApplyCommandsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.WorkspaceService/GetWorkspace:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: WorkspaceService_GetWorkspace
      tags: [WorkspaceService]
      description: GetWorkspace returns a workspace's authority as of one moment.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GetWorkspaceRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GetWorkspaceResponse'
        default:
          $ref: '#/components/responses/Error'
components:
  securitySchemes:
    identity:
      description: A certificate whose SPIFFE URI is in the access file.
      type: mutualTLS
  responses:
    Error:
      description: The request failed.
      content:
        application/json:
          schema:
            type: object
            properties:
              code:
                type: string
                description: The status code, such as permission_denied.
              details:
                type: array
                items:
                  type: object
                  properties:
                    debug:
                      type: object
                      description: The same detail as JSON.
                    type:
                      type: string
                      description: google.rpc.ErrorInfo, whose reason is a lumen.core.v1.Reason without its REASON_ prefix.
                    value:
                      type: string
                      description: The detail as a protobuf message, in unpadded base64.
              message:
                type: string
                description: The cause and the next step.
  schemas:
    lumen.catalog.v1.AgentPluginHeader:
      type: object
      description: AgentPluginHeader says what an upload must turn out to be.
      properties:
        archiveDigest:
          type: string
          description: The archive's digest, computed elsewhere.
        discoveryDigest:
          type: string
          description: The report's digest; empty when there is no report.
        layout:
          type: string
          description: The layout to read it as; empty to detect it.
        pluginRoot:
          type: string
          description: The plugin's folder, in an archive that holds several.
        source:
          $ref: '#/components/schemas/lumen.catalog.v1.Source'
          description: Its name, revision and visibility.
    lumen.catalog.v1.Finding:
      type: object
      description: Finding is something dropped, isolated or worth a look.
      properties:
        code:
          type: string
          description: A stable code.
        cure:
          type: string
          description: What to do about it.
        path:
          type: string
          description: The file or entry concerned.
        reason:
          type: string
          description: What is wrong.
    lumen.catalog.v1.GetToolRequest:
      type: object
      description: GetToolRequest names a tool of a version.
      properties:
        toolId:
          type: string
          description: The tool's ID.
        versionDigest:
          type: string
          description: The version's digest.
        workspace:
          type: string
          description: The workspace that must see the version; empty for any of the caller's.
    lumen.catalog.v1.GetToolResponse:
      type: object
      description: GetToolResponse holds the definition.
      properties:
        definition:
          $ref: '#/components/schemas/lumen.core.v1.ToolDefinition'
          description: The definition.
    lumen.catalog.v1.GetVersionRequest:
      type: object
      description: GetVersionRequest names a version.
      properties:
        versionDigest:
          type: string
          description: Its digest.
        workspace:
          type: string
          description: The workspace that must see it; empty for any of the caller's.
    lumen.catalog.v1.GetVersionResponse:
      type: object
      description: GetVersionResponse holds the version.
      properties:
        version:
          $ref: '#/components/schemas/lumen.catalog.v1.Version'
          description: The version.
    lumen.catalog.v1.ImportAgentPluginRequest:
      type: object
      description: ImportAgentPluginRequest is one part of an upload.
      properties:
        archiveChunk:
          type: string
          contentEncoding: base64
          description: Up to 1 MiB of the archive. At most one field of the group "part" is set.
        discoveryChunk:
          type: string
          contentEncoding: base64
          description: Up to 1 MiB of the discovery report. At most one field of the group "part" is set.
        header:
          $ref: '#/components/schemas/lumen.catalog.v1.AgentPluginHeader'
          description: The first message. At most one field of the group "part" is set.
    lumen.catalog.v1.ImportAgentPluginResponse:
      type: object
      description: ImportAgentPluginResponse holds the receipt.
      properties:
        receipt:
          $ref: '#/components/schemas/lumen.catalog.v1.Receipt'
          description: What was imported.
    lumen.catalog.v1.ImportOpenAPIRequest:
      type: object
      description: ImportOpenAPIRequest is one part of an upload.
      properties:
        documentChunk:
          type: string
          contentEncoding: base64
          description: Up to 1 MiB of the document. At most one field of the group "part" is set.
        header:
          $ref: '#/components/schemas/lumen.catalog.v1.OpenAPIHeader'
          description: The first message. At most one field of the group "part" is set.
    lumen.catalog.v1.ImportOpenAPIResponse:
      type: object
      description: ImportOpenAPIResponse holds the receipt.
      properties:
        receipt:
          $ref: '#/components/schemas/lumen.catalog.v1.Receipt'
          description: What was imported.
    lumen.catalog.v1.ListVersionsRequest:
      type: object
      description: ListVersionsRequest selects versions.
      properties:
        extension:
          type: string
          description: Only this extension.
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
        workspace:
          type: string
          description: Only what this workspace sees; empty for all of the caller's.
    lumen.catalog.v1.ListVersionsResponse:
      type: object
      description: ListVersionsResponse is one page.
      properties:
        nextPageToken:
          type: string
          description: Empty on the last page.
        versions:
          type: array
          description: The versions.
          items:
            $ref: '#/components/schemas/lumen.catalog.v1.VersionSummary'
    lumen.catalog.v1.Metadata:
      type: object
      description: Metadata is a package's own claims.
      properties:
        description:
          type: string
          description: Its description.
        license:
          type: string
          description: Its licence.
        name:
          type: string
          description: The name that it claims.
        version:
          type: string
          description: The version that it claims.
    lumen.catalog.v1.OpenAPIHeader:
      type: object
      description: OpenAPIHeader says what an upload must turn out to be.
      properties:
        documentDigest:
          type: string
          description: The document's digest, computed elsewhere.
        profile:
          type: string
          description: '"bounded", the default, or "extended".'
        serverUrl:
          type: string
          description: The server, where the document's is missing or relative.
        source:
          $ref: '#/components/schemas/lumen.catalog.v1.Source'
          description: Its name, revision and visibility.
    lumen.catalog.v1.ReadFilesRequest:
      type: object
      description: ReadFilesRequest names files of a version.
      properties:
        fileDigests:
          type: array
          description: The digests of up to 20,000 of its files.
          items:
            type: string
        versionDigest:
          type: string
          description: The version's digest.
        workspace:
          type: string
          description: The workspace that must see the version; empty for any of the caller's.
    lumen.catalog.v1.ReadFilesResponse:
      type: object
      description: ReadFilesResponse is one file.
      properties:
        content:
          type: string
          contentEncoding: base64
          description: Its exact bytes, at most 8 MiB.
        digest:
          type: string
          description: Its digest.
    lumen.catalog.v1.Receipt:
      type: object
      description: Receipt holds no local path, secret or package text.
      properties:
        archiveDigest:
          type: string
          description: The digest of the archive or document.
        created:
          type: boolean
          description: False when the catalog already held this version.
        discoveryDigest:
          type: string
          description: The report's digest, if there was one.
        extension:
          type: string
          description: The extension's name.
        findingCounts:
          type: object
          description: How many findings there are of each code.
          additionalProperties:
            type: integer
            format: int32
        layout:
          type: string
          description: The layout that it was read as, or "openapi".
        serverCount:
          type: integer
          format: int32
          description: How many servers were accepted.
        skillCount:
          type: integer
          format: int32
          description: How many skills were accepted.
        status:
          $ref: '#/components/schemas/lumen.catalog.v1.VersionStatus'
          description: Whether it can be installed.
        toolCount:
          type: integer
          format: int32
          description: How many tools it has.
        versionDigest:
          type: string
          description: The version's digest.
    lumen.catalog.v1.Server:
      type: object
      description: Server is a remote endpoint that Lumen accepted.
      properties:
        host:
          type: string
          description: Its host, in lower case, without a port.
        name:
          type: string
          description: Its name in the package.
        url:
          type: string
          description: Its URL.
    lumen.catalog.v1.Source:
      type: object
      description: Source is the operator's word on what is imported.
      properties:
        name:
          type: string
          description: 'The extension''s name: 1 to 64 of a-z, 0-9, ".", "_" and "-".'
        revision:
          type: string
          description: The commit or tag that was reviewed.
        workspace:
          type: string
          description: The one workspace that may see the version; empty for all.
    lumen.catalog.v1.Version:
      type: object
      description: Version is one immutable import.
      properties:
        archiveDigest:
          type: string
          description: The digest of the archive or document.
        discoveryDigest:
          type: string
          description: The report's digest, if there was one.
        findings:
          type: array
          description: What was dropped, isolated or noticed.
          items:
            $ref: '#/components/schemas/lumen.catalog.v1.Finding'
        metadata:
          $ref: '#/components/schemas/lumen.catalog.v1.Metadata'
          description: What the package says of itself.
        servers:
          type: array
          description: The accepted servers, sorted by name.
          items:
            $ref: '#/components/schemas/lumen.catalog.v1.Server'
        skills:
          type: array
          description: The accepted skills, sorted by name.
          items:
            $ref: '#/components/schemas/lumen.core.v1.Skill'
        summary:
          $ref: '#/components/schemas/lumen.catalog.v1.VersionSummary'
          description: Its name, digest and status.
        tools:
          type: array
          description: The tools, sorted by ID.
          items:
            $ref: '#/components/schemas/lumen.core.v1.ToolSummary'
    lumen.catalog.v1.VersionStatus:
      type: string
      description: |-
        VersionStatus says whether a version can be installed.

        - `VERSION_STATUS_REVIEWABLE`: At least one skill, server or operation was accepted.
        - `VERSION_STATUS_QUARANTINED`: Nothing is usable.
      enum:
      - VERSION_STATUS_UNSPECIFIED
      - VERSION_STATUS_REVIEWABLE
      - VERSION_STATUS_QUARANTINED
    lumen.catalog.v1.VersionSummary:
      type: object
      description: VersionSummary is a version's line in a listing.
      properties:
        extension:
          type: string
          description: The extension's name.
        hosts:
          type: array
          description: The hosts that it reaches.
          items:
            type: string
        importTime:
          type: string
          format: date-time
          description: When that was.
        importedBy:
          type: string
          description: The operator whose import made it visible to the caller.
        layout:
          type: string
          description: The layout that it was read as, or "openapi".
        skillCount:
          type: integer
          format: int32
          description: How many skills it has.
        sourceRevision:
          type: string
          description: The commit or tag that the operator named.
        status:
          $ref: '#/components/schemas/lumen.catalog.v1.VersionStatus'
          description: Whether it can be installed.
        toolCount:
          type: integer
          format: int32
          description: How many tools it has.
        versionDigest:
          type: string
          description: The version's digest.
    lumen.core.v1.Operation:
      type: object
      description: Operation is the record of one call.
      properties:
        approvedBy:
          type: string
          description: The reviewer who approved it, or who granted its standing approval.
        argumentsDigest:
          type: string
          description: The digest of the tool and its arguments.
        argumentsJson:
          type: string
          description: The exact arguments, in canonical form. Left out of a call's own reply, and of listings that do not
            ask for them.
        attemptId:
          type: string
          description: The attempt that made it.
        createTime:
          type: string
          format: date-time
          description: When it was recorded.
        definitionDigest:
          type: string
          description: The frozen definition's digest.
        expireTime:
          type: string
          format: date-time
          description: When the wait for a decision, the approval or the lease runs out.
        host:
          type: string
          description: The host that it reaches.
        id:
          type: string
          description: Its ID.
        idempotencyKey:
          type: string
          description: The caller's key.
        kind:
          $ref: '#/components/schemas/lumen.core.v1.ToolKind'
          description: The tool's kind.
        message:
          type: string
          description: The cause and the next step. It may quote an upstream, so it is untrusted.
        onBehalfOf:
          type: string
          description: The worker's word on whom the attempt serves.
        policyVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The frozen policy version.
        purged:
          type: boolean
          description: Whether retention has removed its arguments and result.
        reason:
          $ref: '#/components/schemas/lumen.core.v1.Reason'
          description: Why it did not succeed, or how it was settled.
        result:
          $ref: '#/components/schemas/lumen.core.v1.ToolResult'
          description: The upstream's answer. Left out of listings.
        retryTime:
          type: string
          format: date-time
          description: When a throttling upstream said to try again.
        standingApprovalId:
          type: string
          description: The standing approval that covered it, if one did.
        state:
          $ref: '#/components/schemas/lumen.core.v1.OperationState'
          description: Where it stands.
        task:
          type: string
          description: The worker's word on the attempt's task.
        toolId:
          type: string
          description: The tool that it calls.
        twinOperationId:
          type: string
          description: An ambiguous operation with the same tool and arguments, if there is one.
        updateTime:
          type: string
          format: date-time
          description: When its state last changed.
        versionDigest:
          type: string
          description: The frozen version's digest.
        worker:
          type: string
          description: The identity of the worker that asked.
        workspace:
          type: string
          description: Its workspace.
    lumen.core.v1.OperationState:
      type: string
      description: |-
        OperationState is where a call stands in the ledger.

        - `OPERATION_STATE_AWAITING_APPROVAL`: A person must decide.
        - `OPERATION_STATE_APPROVED`: Repeating the call with its key sends it.
        - `OPERATION_STATE_DISPATCHED`: An adapter holds the lease and may be sending it.
        - `OPERATION_STATE_SUCCEEDED`: The upstream answered with a result.
        - `OPERATION_STATE_FAILED`: It never left, or the upstream answered with an error.
        - `OPERATION_STATE_AMBIGUOUS`: It may have left and no answer came. It is never resent.
        - `OPERATION_STATE_DENIED`: A reviewer denied it. Nothing was sent.
        - `OPERATION_STATE_EXPIRED`: Its time for a decision or a dispatch ran out. Nothing was sent.
        - `OPERATION_STATE_CANCELLED`: Its attempt stopped first. Nothing was sent.
        - `OPERATION_STATE_REFUSED`: A check refused it. Nothing was sent.
      enum:
      - OPERATION_STATE_UNSPECIFIED
      - OPERATION_STATE_AWAITING_APPROVAL
      - OPERATION_STATE_APPROVED
      - OPERATION_STATE_DISPATCHED
      - OPERATION_STATE_SUCCEEDED
      - OPERATION_STATE_FAILED
      - OPERATION_STATE_AMBIGUOUS
      - OPERATION_STATE_DENIED
      - OPERATION_STATE_EXPIRED
      - OPERATION_STATE_CANCELLED
      - OPERATION_STATE_REFUSED
    lumen.core.v1.Reason:
      type: string
      description: |-
        Reason says why a request was refused or an operation did not succeed. An RPC error carries it in google.rpc.ErrorInfo, in the domain "lumen", without the REASON_ prefix.

        - `REASON_INTERNAL`: A fault in Lumen; the service's log has the detail.
        - `REASON_INVALID_REQUEST`: A field of the request is missing or malformed.
        - `REASON_LIMIT_EXCEEDED`: An input is past a stated limit.
        - `REASON_NOT_FOUND`: The ID does not exist, or belongs to another workspace.
        - `REASON_UNKNOWN_IDENTITY`: The certificate's identity is not in the access file.
        - `REASON_ROLE_DENIED`: The caller's role may not use this RPC.
        - `REASON_WORKSPACE_DENIED`: The workspace is not one of the caller's.
        - `REASON_UNAVAILABLE`: A service or the database cannot be reached; the request can be repeated.
        - `REASON_CANCELLED`: The caller went away.
        - `REASON_BUSY`: Too many calls are in flight; the request can be repeated.
        - `REASON_DIGEST_MISMATCH`: The uploaded bytes do not have the stated digest.
        - `REASON_PACKAGE_REJECTED`: The archive or its manifest breaks a rule.
        - `REASON_DISCOVERY_REPORT_REJECTED`: The discovery report breaks a rule.
        - `REASON_DOCUMENT_REJECTED`: The OpenAPI document breaks a rule of its profile.
        - `REASON_VERSION_QUARANTINED`: The version has nothing usable and cannot be installed.
        - `REASON_STALE_VERSION_DIGEST`: The version digest is not the installed one.
        - `REASON_STALE_DIFF_DIGEST`: The diff digest is not the one that policy computes.
        - `REASON_STALE_INSTALLATION_VERSION`: The installation has changed since the caller read it.
        - `REASON_HOST_MISMATCH`: The host is not the tool's.
        - `REASON_SIDE_EFFECTS_NOT_APPROVED`: External side effects were not approved.
        - `REASON_CREDENTIALS_UNSUPPORTED`: The tool needs a credential, or one was offered.
        - `REASON_ALREADY_DONE`: The command would change nothing.
        - `REASON_STALE_PLAN`: The workspace has changed since the plan was made.
        - `REASON_SUSPENDED`: An operator has suspended the tool, the host or the workspace.
        - `REASON_VERSION_REVOKED`: An operator has revoked the version for good.
        - `REASON_STALE_DEFINITION`: The definition digest or policy version is not the enabled tool's.
        - `REASON_STANDING_APPROVAL_FORBIDDEN`: The tool takes no standing approval.
        - `REASON_CAPABILITY_INVALID`: The capability is unknown, superseded, or another worker's.
        - `REASON_CAPABILITY_EXPIRED`: The capability was not renewed in time.
        - `REASON_ATTEMPT_CANCELLED`: The attempt was cancelled.
        - `REASON_ATTEMPT_ENDED`: The attempt has ended.
        - `REASON_ATTEMPT_EXPIRED`: The attempt's deadline has passed.
        - `REASON_BUDGET_EXHAUSTED`: The attempt has no calls left.
        - `REASON_TOOL_NOT_IN_MANIFEST`: The attempt's manifest does not hold the tool.
        - `REASON_TOOL_REVOKED`: The tool was disabled, upgraded or uninstalled after it was frozen.
        - `REASON_INVALID_ARGUMENTS`: The arguments are not JSON, or break the frozen schema.
        - `REASON_ARGUMENTS_MISMATCH`: The key, or the approval, is for other arguments.
        - `REASON_APPROVAL_DENIED`: A reviewer denied the call.
        - `REASON_APPROVAL_EXPIRED`: Nobody decided in time, or the approval was not used in time.
        - `REASON_WRONG_STATE`: The operation's state does not allow the command.
        - `REASON_TWIN_UNRESOLVED`: The same call is in flight or ambiguous.
        - `REASON_NOT_SENT`: The dispatch provably never left.
        - `REASON_LEASE_LAPSED`: The adapter recorded no outcome before its lease ended.
        - `REASON_RESOLVED_BY_REVIEWER`: A reviewer recorded the outcome of an ambiguous call.
        - `REASON_ADDRESS_REFUSED`: The URL or an address that it resolves to is not public.
        - `REASON_EGRESS_DENIED`: The host is not in the operator's allowlist.
        - `REASON_UPSTREAM_UNREACHABLE`: The lookup, the connection or the handshake failed.
        - `REASON_UPSTREAM_TLS`: The server's certificate is not valid for its name.
        - `REASON_UPSTREAM_REDIRECT`: The server answered with a redirect, which is never followed.
        - `REASON_UPSTREAM_NEEDS_LOGIN`: The server wants a login.
        - `REASON_UPSTREAM_ERROR`: The server answered with an error.
        - `REASON_UPSTREAM_MALFORMED`: The reply breaks the protocol.
        - `REASON_UPSTREAM_TOO_LARGE`: The reply is past a size limit.
        - `REASON_UPSTREAM_TIMEOUT`: No answer came in time.
        - `REASON_RESPONSE_LOST`: The connection ended before the answer.
        - `REASON_TOOL_DRIFTED`: The server no longer offers the tool as it was reviewed.
        - `REASON_UPSTREAM_UNSUPPORTED`: The server needs a protocol feature that Lumen does not offer.
        - `REASON_SESSION_EXPIRED`: The server no longer knows the session.
        - `REASON_RATE_LIMITED`: The server is throttling.
        - `REASON_REPOSITORY_NOT_ALLOWED`: The repository is not in the connector's allowlist for the workspace.
        - `REASON_ISSUE_NOT_FOUND`: The issue does not exist, was deleted, or is hidden from the app.
        - `REASON_ISSUE_LOCKED`: The issue is locked.
        - `REASON_IS_PULL_REQUEST`: The number is a pull request's.
        - `REASON_TARGET_MOVED`: The repository was renamed or the issue transferred.
        - `REASON_GITHUB_CREDENTIAL_REJECTED`: GitHub does not accept the connector's credential.
        - `REASON_GITHUB_FORBIDDEN`: The app lacks a permission.
        - `REASON_COMMENT_ABSENT`: A complete scan after the settle time did not find the comment.
      enum:
      - REASON_UNSPECIFIED
      - REASON_INTERNAL
      - REASON_INVALID_REQUEST
      - REASON_LIMIT_EXCEEDED
      - REASON_NOT_FOUND
      - REASON_UNKNOWN_IDENTITY
      - REASON_ROLE_DENIED
      - REASON_WORKSPACE_DENIED
      - REASON_UNAVAILABLE
      - REASON_CANCELLED
      - REASON_BUSY
      - REASON_DIGEST_MISMATCH
      - REASON_PACKAGE_REJECTED
      - REASON_DISCOVERY_REPORT_REJECTED
      - REASON_DOCUMENT_REJECTED
      - REASON_VERSION_QUARANTINED
      - REASON_STALE_VERSION_DIGEST
      - REASON_STALE_DIFF_DIGEST
      - REASON_STALE_INSTALLATION_VERSION
      - REASON_HOST_MISMATCH
      - REASON_SIDE_EFFECTS_NOT_APPROVED
      - REASON_CREDENTIALS_UNSUPPORTED
      - REASON_ALREADY_DONE
      - REASON_STALE_PLAN
      - REASON_SUSPENDED
      - REASON_VERSION_REVOKED
      - REASON_STALE_DEFINITION
      - REASON_STANDING_APPROVAL_FORBIDDEN
      - REASON_CAPABILITY_INVALID
      - REASON_CAPABILITY_EXPIRED
      - REASON_ATTEMPT_CANCELLED
      - REASON_ATTEMPT_ENDED
      - REASON_ATTEMPT_EXPIRED
      - REASON_BUDGET_EXHAUSTED
      - REASON_TOOL_NOT_IN_MANIFEST
      - REASON_TOOL_REVOKED
      - REASON_INVALID_ARGUMENTS
      - REASON_ARGUMENTS_MISMATCH
      - REASON_APPROVAL_DENIED
      - REASON_APPROVAL_EXPIRED
      - REASON_WRONG_STATE
      - REASON_TWIN_UNRESOLVED
      - REASON_NOT_SENT
      - REASON_LEASE_LAPSED
      - REASON_RESOLVED_BY_REVIEWER
      - REASON_ADDRESS_REFUSED
      - REASON_EGRESS_DENIED
      - REASON_UPSTREAM_UNREACHABLE
      - REASON_UPSTREAM_TLS
      - REASON_UPSTREAM_REDIRECT
      - REASON_UPSTREAM_NEEDS_LOGIN
      - REASON_UPSTREAM_ERROR
      - REASON_UPSTREAM_MALFORMED
      - REASON_UPSTREAM_TOO_LARGE
      - REASON_UPSTREAM_TIMEOUT
      - REASON_RESPONSE_LOST
      - REASON_TOOL_DRIFTED
      - REASON_UPSTREAM_UNSUPPORTED
      - REASON_SESSION_EXPIRED
      - REASON_RATE_LIMITED
      - REASON_REPOSITORY_NOT_ALLOWED
      - REASON_ISSUE_NOT_FOUND
      - REASON_ISSUE_LOCKED
      - REASON_IS_PULL_REQUEST
      - REASON_TARGET_MOVED
      - REASON_GITHUB_CREDENTIAL_REJECTED
      - REASON_GITHUB_FORBIDDEN
      - REASON_COMMENT_ABSENT
    lumen.core.v1.Skill:
      type: object
      description: Skill is a folder of instructions.
      properties:
        description:
          type: string
          description: The description in its front matter; untrusted.
        files:
          type: array
          description: The kept files, SKILL.md included, sorted by path.
          items:
            $ref: '#/components/schemas/lumen.core.v1.SkillFile'
        name:
          type: string
          description: The folder's name, unique in its extension.
    lumen.core.v1.SkillFile:
      type: object
      description: SkillFile is one kept file.
      properties:
        digest:
          type: string
          description: The SHA-256 of its bytes.
        path:
          type: string
          description: The slash-separated path within the skill.
        size:
          type: string
          pattern: ^-?[0-9]+$
          description: Its length in bytes.
    lumen.core.v1.ToolCall:
      type: object
      description: ToolCall asks for one call of a frozen tool.
      properties:
        argumentsJson:
          type: string
          description: A JSON object of at most 1 MiB, without duplicate keys.
        capability:
          type: string
          description: The attempt's current capability.
        idempotencyKey:
          type: string
          description: Up to 128 printable ASCII characters, scoped to the attempt. The same key returns the same operation.
        toolId:
          type: string
          description: A tool in the attempt's manifest.
        workspace:
          type: string
          description: The attempt's workspace.
    lumen.core.v1.ToolDefinition:
      type: object
      description: ToolDefinition is all that calling one tool takes. Its text is untrusted.
      properties:
        bindingJson:
          type: string
          description: 'For OpenAPI: the method, path and serialisation, as JSON.'
        description:
          type: string
          description: The reviewed description.
        endpoint:
          type: string
          description: The MCP endpoint, or the API's base URL.
        inputSchemaJson:
          type: string
          description: The self-contained JSON Schema of its arguments.
        kind:
          $ref: '#/components/schemas/lumen.core.v1.ToolKind'
          description: The adapter that calls it.
        name:
          type: string
          description: The name that the upstream knows it by.
        needsCredential:
          type: boolean
          description: Whether the upstream requires a credential; such a tool cannot be enabled.
        title:
          type: string
          description: A title for people.
    lumen.core.v1.ToolKind:
      type: string
      description: ToolKind says which adapter calls a tool.
      enum:
      - TOOL_KIND_UNSPECIFIED
      - TOOL_KIND_MCP
      - TOOL_KIND_OPENAPI
      - TOOL_KIND_GITHUB
    lumen.core.v1.ToolResult:
      type: object
      description: ToolResult is what an upstream answered.
      properties:
        evidenceEligible:
          type: boolean
          description: 'Always false: the text supports no claim.'
        isError:
          type: boolean
          description: Whether the tool itself reports a failure.
        json:
          type: string
          description: 'The answer as JSON: an MCP result, an HTTP response or a GitHub object.'
        untrusted:
          type: boolean
          description: 'Always true: the text is the upstream''s.'
    lumen.core.v1.ToolSummary:
      type: object
      description: ToolSummary names a tool of a version without its definition.
      properties:
        definitionDigest:
          type: string
          description: The digest of its definition.
        host:
          type: string
          description: The host that it reaches, in lower case, without a port.
        id:
          type: string
          description: '"<extension>/<server>/<name>", "<extension>/openapi:<operation>" or "github.<name>".'
        kind:
          $ref: '#/components/schemas/lumen.core.v1.ToolKind'
          description: The adapter that calls it.
        needsCredential:
          type: boolean
          description: Whether the upstream requires a credential.
    lumen.core.v1.WhoAmIRequest:
      type: object
      description: 'WhoAmIRequest is empty: the certificate says it all.'
    lumen.core.v1.WhoAmIResponse:
      type: object
      description: WhoAmIResponse describes the caller and the service that answered.
      properties:
        accessDigest:
          type: string
          description: The digest of the access file in force.
        identity:
          type: string
          description: The SPIFFE URI in the caller's certificate.
        problems:
          type: array
          description: What keeps the service from being ready, if anything.
          items:
            type: string
        role:
          type: string
          description: The caller's role in the access file.
        service:
          type: string
          description: The service that answered.
        serviceVersion:
          type: string
          description: The service's release.
        workspaces:
          type: array
          description: The workspaces that the caller may name.
          items:
            type: string
    lumen.egress.v1.CallToolRequest:
      type: object
      description: CallToolRequest holds the call.
      properties:
        call:
          $ref: '#/components/schemas/lumen.core.v1.ToolCall'
          description: A call of an MCP or OpenAPI tool.
    lumen.egress.v1.CallToolResponse:
      type: object
      description: CallToolResponse holds the call's record.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, as it stands on record.
    lumen.egress.v1.DiscoverToolsRequest:
      type: object
      description: DiscoverToolsRequest names the accepted servers of one archive.
      properties:
        archiveDigest:
          type: string
          description: The archive's digest, for the audit log.
        servers:
          type: array
          description: Up to 128 servers.
          items:
            $ref: '#/components/schemas/lumen.egress.v1.ServerAddress'
    lumen.egress.v1.DiscoverToolsResponse:
      type: object
      description: DiscoverToolsResponse has an entry for each server, in the request's order.
      properties:
        servers:
          type: array
          description: What each server offered.
          items:
            $ref: '#/components/schemas/lumen.egress.v1.DiscoveredServer'
    lumen.egress.v1.DiscoveredServer:
      type: object
      description: DiscoveredServer is one server's listing, or why there is none.
      properties:
        message:
          type: string
          description: The cause and the next step.
        name:
          type: string
          description: Its name in the request.
        protocolVersion:
          type: string
          description: The protocol revision that it speaks.
        reason:
          $ref: '#/components/schemas/lumen.core.v1.Reason'
          description: Why it could not be listed; unspecified when it could.
        refusedTools:
          type: array
          description: The tools that it cannot.
          items:
            $ref: '#/components/schemas/lumen.egress.v1.RefusedTool'
        tools:
          type: array
          description: The tools that Lumen can import.
          items:
            $ref: '#/components/schemas/lumen.egress.v1.DiscoveredTool'
    lumen.egress.v1.DiscoveredTool:
      type: object
      description: DiscoveredTool is a tool as its server describes it; untrusted.
      properties:
        description:
          type: string
          description: Its description.
        inputSchemaJson:
          type: string
          description: The JSON Schema of its arguments.
        name:
          type: string
          description: Its name.
        title:
          type: string
          description: Its title.
    lumen.egress.v1.RefusedTool:
      type: object
      description: RefusedTool is a listed tool that Lumen cannot import.
      properties:
        message:
          type: string
          description: Why not.
        name:
          type: string
          description: Its name.
    lumen.egress.v1.ServerAddress:
      type: object
      description: ServerAddress is a server as an archive declares it.
      properties:
        name:
          type: string
          description: Its name.
        url:
          type: string
          description: Its URL.
    lumen.policy.v1.ApplyCommandsRequest:
      type: object
      description: ApplyCommandsRequest is one workspace's part of a plan.
      properties:
        commands:
          type: array
          description: Up to 5,000 commands.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Command'
        revision:
          type: string
          pattern: ^-?[0-9]+$
          description: The revision that the plan was made from.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.ApplyCommandsResponse:
      type: object
      description: ApplyCommandsResponse says what happened.
      properties:
        alreadyApplied:
          type: boolean
          description: Whether an earlier request had applied these commands.
        revision:
          type: string
          pattern: ^-?[0-9]+$
          description: The workspace's revision now.
    lumen.policy.v1.ApproveOperationRequest:
      type: object
      description: ApproveOperationRequest presents what the reviewer saw.
      properties:
        argumentsDigest:
          type: string
          description: The digest of the arguments that were shown.
        note:
          type: string
          description: Why, for the audit log.
        operationId:
          type: string
          description: The operation.
        twinOperationId:
          type: string
          description: The ambiguous twin that was shown, if the operation has one.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.ApproveOperationResponse:
      type: object
      description: ApproveOperationResponse holds the operation.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation.
    lumen.policy.v1.Attempt:
      type: object
      description: Attempt is one run of an agent.
      properties:
        budget:
          type: string
          pattern: ^-?[0-9]+$
          description: How many calls it may send.
        callsUsed:
          type: string
          pattern: ^-?[0-9]+$
          description: How many it has sent.
        createTime:
          type: string
          format: date-time
          description: When it was composed.
        deadline:
          type: string
          format: date-time
          description: When it expires.
        generation:
          type: string
          pattern: ^-?[0-9]+$
          description: How many times it was started.
        id:
          type: string
          description: Its ID.
        manifestDigest:
          type: string
          description: The digest of what was frozen.
        onBehalfOf:
          type: string
          description: The worker's word on whom it serves.
        planning:
          type: boolean
          description: Whether it only plans, and so has no tool but github.read_issue.
        state:
          $ref: '#/components/schemas/lumen.policy.v1.AttemptState'
          description: Where it stands.
        task:
          type: string
          description: The worker's word on its task.
        worker:
          type: string
          description: The worker that composed it.
        workspace:
          type: string
          description: Its workspace.
    lumen.policy.v1.AttemptState:
      type: string
      description: AttemptState is where an attempt stands.
      enum:
      - ATTEMPT_STATE_UNSPECIFIED
      - ATTEMPT_STATE_COMPOSED
      - ATTEMPT_STATE_RUNNING
      - ATTEMPT_STATE_ENDED
      - ATTEMPT_STATE_CANCELLED
      - ATTEMPT_STATE_EXPIRED
    lumen.policy.v1.AuditEvent:
      type: object
      description: AuditEvent is one change of authority or state, or one refusal.
      properties:
        action:
          type: string
          description: What happened, such as "tool.enabled" or "operation.dispatched".
        actor:
          type: string
          description: The identity that acted, or "policy" for what time brought about.
        attemptId:
          type: string
          description: The attempt concerned.
        detail:
          type: object
          description: Digests, notes and the like; never arguments or results.
          additionalProperties:
            type: string
        id:
          type: string
          pattern: ^-?[0-9]+$
          description: Rises with time, with gaps.
        operationId:
          type: string
          description: The operation concerned.
        reason:
          $ref: '#/components/schemas/lumen.core.v1.Reason'
          description: Why it was refused or failed.
        time:
          type: string
          format: date-time
          description: When it happened.
        toolId:
          type: string
          description: The tool concerned.
        workspace:
          type: string
          description: The workspace; empty for what concerns all of them.
    lumen.policy.v1.CancelAttemptRequest:
      type: object
      description: CancelAttemptRequest names an attempt.
      properties:
        attemptId:
          type: string
          description: Its ID.
        note:
          type: string
          description: Why, for the audit log.
        workspace:
          type: string
          description: Its workspace.
    lumen.policy.v1.CancelAttemptResponse:
      type: object
      description: CancelAttemptResponse holds the attempt.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt.
    lumen.policy.v1.CapabilityChange:
      type: object
      description: CapabilityChange is one line of a diff. An addition has no before, and a removal no after.
      properties:
        after:
          type: string
          description: The new one.
        before:
          type: string
          description: The old host, URL, definition digest or file digest.
        kind:
          $ref: '#/components/schemas/lumen.policy.v1.CapabilityKind'
          description: What changes.
        name:
          type: string
          description: A host, a server's name, a tool's ID or "<skill>/<path>".
    lumen.policy.v1.CapabilityDiff:
      type: object
      description: CapabilityDiff is what one install changes for one workspace.
      properties:
        changes:
          type: array
          description: The changes, by kind and then by name, so hosts come first.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.CapabilityChange'
        digest:
          type: string
          description: The digest of all the fields below.
        extension:
          type: string
          description: The extension.
        fromVersionDigest:
          type: string
          description: The installed version; empty for a first install.
        toVersionDigest:
          type: string
          description: The new version.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.CapabilityKind:
      type: string
      description: CapabilityKind is a kind of thing that a version gives a workspace.
      enum:
      - CAPABILITY_KIND_UNSPECIFIED
      - CAPABILITY_KIND_HOST
      - CAPABILITY_KIND_SERVER
      - CAPABILITY_KIND_TOOL
      - CAPABILITY_KIND_FILE
    lumen.policy.v1.Command:
      type: object
      description: Command is one step of a plan. Its workspace must be the request's.
      properties:
        disableTool:
          $ref: '#/components/schemas/lumen.policy.v1.DisableToolRequest'
          description: Disable a tool. At most one field of the group "command" is set.
        enableTool:
          $ref: '#/components/schemas/lumen.policy.v1.EnableToolRequest'
          description: Enable a tool. At most one field of the group "command" is set.
        grantStandingApproval:
          $ref: '#/components/schemas/lumen.policy.v1.GrantStandingApprovalRequest'
          description: Grant a standing approval. At most one field of the group "command" is set.
        install:
          $ref: '#/components/schemas/lumen.policy.v1.InstallRequest'
          description: Install or upgrade. At most one field of the group "command" is set.
        revokeStandingApproval:
          $ref: '#/components/schemas/lumen.policy.v1.RevokeStandingApprovalRequest'
          description: Revoke one. At most one field of the group "command" is set.
        uninstall:
          $ref: '#/components/schemas/lumen.policy.v1.UninstallRequest'
          description: Uninstall. At most one field of the group "command" is set.
    lumen.policy.v1.ComposeAttemptRequest:
      type: object
      description: ComposeAttemptRequest describes an attempt. It carries no list of tools.
      properties:
        budget:
          type: string
          pattern: ^-?[0-9]+$
          description: 'How many calls it may send: 100 by default, at most 10,000,000.'
        onBehalfOf:
          type: string
          description: Whom it serves, in at most 256 bytes. No upstream sees it.
        planning:
          type: boolean
          description: Whether it only plans.
        task:
          type: string
          description: What it is for, in at most 1,024 bytes. No upstream sees it.
        timeout:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: 'How long it may run: an hour by default, at most 7 days.'
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.ComposeAttemptResponse:
      type: object
      description: ComposeAttemptResponse holds the attempt.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt, not yet started.
    lumen.policy.v1.DenyOperationRequest:
      type: object
      description: DenyOperationRequest names an operation.
      properties:
        note:
          type: string
          description: Why. The worker is told.
        operationId:
          type: string
          description: The operation.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.DenyOperationResponse:
      type: object
      description: DenyOperationResponse holds the operation.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation.
    lumen.policy.v1.DisableToolRequest:
      type: object
      description: DisableToolRequest names a tool.
      properties:
        installationVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The current installation version.
        note:
          type: string
          description: Why, for the audit log.
        toolId:
          type: string
          description: The tool.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.DisableToolResponse:
      type: object
      description: DisableToolResponse holds the result.
      properties:
        installation:
          $ref: '#/components/schemas/lumen.policy.v1.Installation'
          description: The installation, with its enabled tools.
    lumen.policy.v1.Drift:
      type: object
      description: Drift is the last difference seen for an enabled tool.
      properties:
        detail:
          type: string
          description: What changed; untrusted.
        firstSeenTime:
          type: string
          format: date-time
          description: When this difference was first seen.
        kind:
          $ref: '#/components/schemas/lumen.policy.v1.DriftKind'
          description: How it differs.
        toolId:
          type: string
          description: The tool.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.DriftKind:
      type: string
      description: |-
        DriftKind is how a live tool differs from the reviewed one.

        - `DRIFT_KIND_UNSPECIFIED`: It does not differ.
        - `DRIFT_KIND_MISSING`: The server no longer lists it; calls are refused.
        - `DRIFT_KIND_SCHEMA`: Its schema changed; calls are refused.
        - `DRIFT_KIND_DESCRIPTION`: Its description changed; calls go on, and agents see the reviewed one.
      enum:
      - DRIFT_KIND_UNSPECIFIED
      - DRIFT_KIND_MISSING
      - DRIFT_KIND_SCHEMA
      - DRIFT_KIND_DESCRIPTION
    lumen.policy.v1.EnableToolRequest:
      type: object
      description: EnableToolRequest presents what was reviewed.
      properties:
        approveExternalSideEffects:
          type: boolean
          description: 'Must be true: calls may change things outside Lumen.'
        diffDigest:
          type: string
          description: The diff that was accepted.
        host:
          type: string
          description: The host that the tool reaches.
        installationVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The current installation version.
        secretBinding:
          type: string
          description: 'Must be empty: credentialed remote execution is off.'
        toolId:
          type: string
          description: The tool.
        versionDigest:
          type: string
          description: The installed version.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.EnableToolResponse:
      type: object
      description: EnableToolResponse holds the result.
      properties:
        installation:
          $ref: '#/components/schemas/lumen.policy.v1.Installation'
          description: The installation, with its enabled tools.
    lumen.policy.v1.EndAttemptRequest:
      type: object
      description: EndAttemptRequest names an attempt.
      properties:
        attemptId:
          type: string
          description: Its ID.
        workspace:
          type: string
          description: Its workspace.
    lumen.policy.v1.EndAttemptResponse:
      type: object
      description: EndAttemptResponse holds the attempt.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt.
    lumen.policy.v1.ExplainOperationRequest:
      type: object
      description: ExplainOperationRequest names an operation.
      properties:
        operationId:
          type: string
          description: Its ID.
        workspace:
          type: string
          description: Its workspace; empty for any of the caller's.
    lumen.policy.v1.ExplainOperationResponse:
      type: object
      description: ExplainOperationResponse is one call's story.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt that made it.
        enabled:
          $ref: '#/components/schemas/lumen.policy.v1.AuditEvent'
          description: Who enabled its tool.
        events:
          type: array
          description: Its own events, oldest first; at most 1,000.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.AuditEvent'
        install:
          $ref: '#/components/schemas/lumen.policy.v1.InstallRecord'
          description: Who imported and who installed its version.
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, with its arguments and result.
        standingApproval:
          $ref: '#/components/schemas/lumen.policy.v1.StandingApproval'
          description: The standing approval that covered it, if one did.
    lumen.policy.v1.FrozenSkills:
      type: object
      description: FrozenSkills pins the skills of one extension.
      properties:
        extension:
          type: string
          description: The extension.
        skills:
          type: array
          description: The skills.
          items:
            $ref: '#/components/schemas/lumen.core.v1.Skill'
        versionDigest:
          type: string
          description: The version to read the files through.
    lumen.policy.v1.FrozenTool:
      type: object
      description: FrozenTool pins one tool.
      properties:
        definition:
          $ref: '#/components/schemas/lumen.core.v1.ToolDefinition'
          description: The reviewed definition, without its binding.
        definitionDigest:
          type: string
          description: Its definition's digest.
        id:
          type: string
          description: Its ID.
        installationId:
          type: string
          description: Its installation.
        policyVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: Its policy version.
        versionDigest:
          type: string
          description: Its version.
    lumen.policy.v1.GetAttemptRequest:
      type: object
      description: GetAttemptRequest names an attempt.
      properties:
        attemptId:
          type: string
          description: Its ID.
        workspace:
          type: string
          description: Its workspace; empty for any of the caller's.
    lumen.policy.v1.GetAttemptResponse:
      type: object
      description: GetAttemptResponse holds the attempt.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt.
    lumen.policy.v1.GetInstallationRequest:
      type: object
      description: GetInstallationRequest names an installation.
      properties:
        extension:
          type: string
          description: The extension.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.GetInstallationResponse:
      type: object
      description: GetInstallationResponse holds the installation.
      properties:
        installation:
          $ref: '#/components/schemas/lumen.policy.v1.Installation'
          description: The installation, with all of its tools.
    lumen.policy.v1.GetOperationRequest:
      type: object
      description: GetOperationRequest names an operation.
      properties:
        operationId:
          type: string
          description: Its ID.
        workspace:
          type: string
          description: Its workspace; empty for any of the caller's.
    lumen.policy.v1.GetOperationResponse:
      type: object
      description: GetOperationResponse holds the operation.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation.
    lumen.policy.v1.GetWorkspaceRequest:
      type: object
      description: GetWorkspaceRequest names a workspace.
      properties:
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.GetWorkspaceResponse:
      type: object
      description: GetWorkspaceResponse is a workspace's authority.
      properties:
        installations:
          type: array
          description: The installations, with their enabled tools.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Installation'
        revision:
          type: string
          pattern: ^-?[0-9]+$
          description: Rises with every change of it.
        standingApprovals:
          type: array
          description: The active standing approvals.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.StandingApproval'
    lumen.policy.v1.GrantStandingApprovalRequest:
      type: object
      description: GrantStandingApprovalRequest describes a standing approval.
      properties:
        argumentsSchemaJson:
          type: string
          description: An optional JSON Schema that the arguments must also meet.
        definitionDigest:
          type: string
          description: The definition that was reviewed.
        maxCalls:
          type: string
          pattern: ^-?[0-9]+$
          description: 'How many calls it covers: 1 to 10,000,000.'
        note:
          type: string
          description: Why, for the audit log.
        toolId:
          type: string
          description: An enabled tool.
        ttl:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: 'How long it lasts: at most 366 days.'
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.GrantStandingApprovalResponse:
      type: object
      description: GrantStandingApprovalResponse holds the result.
      properties:
        standingApproval:
          $ref: '#/components/schemas/lumen.policy.v1.StandingApproval'
          description: The standing approval.
    lumen.policy.v1.InstallRecord:
      type: object
      description: InstallRecord is one accepted install or upgrade.
      properties:
        diff:
          $ref: '#/components/schemas/lumen.policy.v1.CapabilityDiff'
          description: The diff that was accepted.
        importTime:
          type: string
          format: date-time
          description: When that was.
        importedBy:
          type: string
          description: The operator who imported the version; empty for the built-in extension.
        installTime:
          type: string
          format: date-time
          description: When.
        installationVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The installation version that it produced.
        installedBy:
          type: string
          description: The reviewer.
    lumen.policy.v1.InstallRequest:
      type: object
      description: InstallRequest presents what was reviewed.
      properties:
        diffDigest:
          type: string
          description: The preview's diff digest.
        installationVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The preview's installation version.
        versionDigest:
          type: string
          description: The version.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.InstallResponse:
      type: object
      description: InstallResponse holds the result.
      properties:
        installation:
          $ref: '#/components/schemas/lumen.policy.v1.Installation'
          description: The installation, with all of its tools.
    lumen.policy.v1.Installation:
      type: object
      description: Installation is an extension in a workspace.
      properties:
        diffDigest:
          type: string
          description: The diff that was accepted.
        extension:
          type: string
          description: The extension.
        id:
          type: string
          description: Its ID, which an upgrade keeps.
        installTime:
          type: string
          format: date-time
          description: When that was.
        installationVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: Rises by one with each command on it; each command presents it.
        installedBy:
          type: string
          description: The reviewer who installed this version.
        revoked:
          type: boolean
          description: Whether an operator has revoked the version.
        sourceRevision:
          type: string
          description: The installed version's source revision.
        tools:
          type: array
          description: Its tools, sorted by ID.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.InstalledTool'
        versionDigest:
          type: string
          description: The installed version.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.InstalledTool:
      type: object
      description: InstalledTool is a tool's authority in a workspace.
      properties:
        approvalRequired:
          type: boolean
          description: 'Whether each call needs an approval: true but for github.read_issue.'
        enabled:
          type: boolean
          description: Whether new attempts freeze it.
        policyVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: Rises whenever its authority changes.
        tool:
          $ref: '#/components/schemas/lumen.core.v1.ToolSummary'
          description: The tool.
    lumen.policy.v1.ListAttemptsRequest:
      type: object
      description: ListAttemptsRequest selects attempts.
      properties:
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
        state:
          $ref: '#/components/schemas/lumen.policy.v1.AttemptState'
          description: Only this state.
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.ListAttemptsResponse:
      type: object
      description: ListAttemptsResponse is one page.
      properties:
        attempts:
          type: array
          description: The attempts.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Attempt'
        nextPageToken:
          type: string
          description: Empty on the last page.
    lumen.policy.v1.ListDriftRequest:
      type: object
      description: ListDriftRequest selects drifted tools.
      properties:
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.ListDriftResponse:
      type: object
      description: ListDriftResponse is one page.
      properties:
        drifts:
          type: array
          description: The tools, by workspace and ID.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Drift'
        nextPageToken:
          type: string
          description: Empty on the last page.
    lumen.policy.v1.ListInstallRecordsRequest:
      type: object
      description: ListInstallRecordsRequest names an installation, present or removed.
      properties:
        extension:
          type: string
          description: The extension.
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.ListInstallRecordsResponse:
      type: object
      description: ListInstallRecordsResponse is one page.
      properties:
        nextPageToken:
          type: string
          description: Empty on the last page.
        records:
          type: array
          description: The records.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.InstallRecord'
    lumen.policy.v1.ListInstallationsRequest:
      type: object
      description: ListInstallationsRequest selects installations.
      properties:
        extension:
          type: string
          description: Only this extension.
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
        versionDigest:
          type: string
          description: Only this version.
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.ListInstallationsResponse:
      type: object
      description: ListInstallationsResponse is one page.
      properties:
        installations:
          type: array
          description: The installations, by workspace and extension.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Installation'
        nextPageToken:
          type: string
          description: Empty on the last page.
    lumen.policy.v1.ListOperationsRequest:
      type: object
      description: ListOperationsRequest selects operations.
      properties:
        attemptId:
          type: string
          description: Only this attempt.
        host:
          type: string
          description: Only this host.
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
        since:
          type: string
          format: date-time
          description: Only those recorded at or after this time.
        states:
          type: array
          description: Only these states.
          items:
            $ref: '#/components/schemas/lumen.core.v1.OperationState'
        toolId:
          type: string
          description: Only this tool.
        until:
          type: string
          format: date-time
          description: Only those recorded before this time.
        withArguments:
          type: boolean
          description: Whether to include arguments; a page then holds at most 25.
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.ListOperationsResponse:
      type: object
      description: ListOperationsResponse is one page.
      properties:
        nextPageToken:
          type: string
          description: Empty on the last page.
        operations:
          type: array
          description: The operations.
          items:
            $ref: '#/components/schemas/lumen.core.v1.Operation'
    lumen.policy.v1.ListStandingApprovalsRequest:
      type: object
      description: ListStandingApprovalsRequest selects standing approvals.
      properties:
        grantedBy:
          type: string
          description: Only those that this identity granted.
        includeInactive:
          type: boolean
          description: Also those that are spent, expired or revoked.
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
        toolId:
          type: string
          description: Only this tool.
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.ListStandingApprovalsResponse:
      type: object
      description: ListStandingApprovalsResponse is one page.
      properties:
        nextPageToken:
          type: string
          description: Empty on the last page.
        standingApprovals:
          type: array
          description: The standing approvals.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.StandingApproval'
    lumen.policy.v1.ListSwitchesRequest:
      type: object
      description: ListSwitchesRequest asks for a page.
      properties:
        pageSize:
          type: integer
          format: int32
          description: At most 500; 100 by default.
        pageToken:
          type: string
          description: The previous response's token.
    lumen.policy.v1.ListSwitchesResponse:
      type: object
      description: ListSwitchesResponse is one page.
      properties:
        nextPageToken:
          type: string
          description: Empty on the last page.
        switches:
          type: array
          description: The switches, less the suspensions of other people's workspaces.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Switch'
    lumen.policy.v1.Manifest:
      type: object
      description: Manifest is what was frozen, less what no longer resolves.
      properties:
        extensions:
          type: array
          description: The skills of each extension, sorted by extension.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.FrozenSkills'
        tools:
          type: array
          description: The tools, sorted by ID.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.FrozenTool'
    lumen.policy.v1.PreviewInstallRequest:
      type: object
      description: PreviewInstallRequest names a version and a workspace.
      properties:
        versionDigest:
          type: string
          description: The version's digest, or "github" for the built-in extension.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.PreviewInstallResponse:
      type: object
      description: PreviewInstallResponse holds what Install takes.
      properties:
        diff:
          $ref: '#/components/schemas/lumen.policy.v1.CapabilityDiff'
          description: What would change.
        enabledToolIds:
          type: array
          description: The tools that are enabled now, which the install would disable.
          items:
            type: string
        installationVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The installation version to present; 0 if it was never installed.
        tools:
          type: array
          description: The new version's tools.
          items:
            $ref: '#/components/schemas/lumen.core.v1.ToolSummary'
    lumen.policy.v1.ReadAuditRequest:
      type: object
      description: ReadAuditRequest selects events.
      properties:
        action:
          type: string
          description: Only this action.
        actor:
          type: string
          description: Only this identity.
        afterId:
          type: string
          pattern: ^-?[0-9]+$
          description: Only after this event.
        attemptId:
          type: string
          description: Only this attempt.
        follow:
          type: boolean
          description: Whether to go on with new events.
        operationId:
          type: string
          description: Only this operation.
        since:
          type: string
          format: date-time
          description: Only at or after this time.
        toolId:
          type: string
          description: Only this tool.
        until:
          type: string
          format: date-time
          description: Only before this time.
        workspace:
          type: string
          description: Only this workspace. Empty gives all of the caller's, and the events that belong to no workspace for
            those who see every one.
    lumen.policy.v1.ReadAuditResponse:
      type: object
      description: ReadAuditResponse is the next events.
      properties:
        events:
          type: array
          description: Up to 500 events.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.AuditEvent'
    lumen.policy.v1.RenewCapabilityRequest:
      type: object
      description: RenewCapabilityRequest presents a live capability.
      properties:
        capability:
          type: string
          description: The capability.
        workspace:
          type: string
          description: The attempt's workspace.
    lumen.policy.v1.RenewCapabilityResponse:
      type: object
      description: RenewCapabilityResponse says how things stand.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt.
        capabilityTtl:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: How long the capability now lives without a renewal.
        manifestOutdated:
          type: boolean
          description: Whether an attempt composed now would have another manifest.
    lumen.policy.v1.ResetAfterRestoreRequest:
      type: object
      description: ResetAfterRestoreRequest says how far to go.
      properties:
        disableTools:
          type: boolean
          description: Also disable every tool, since a disable made after the backup is lost.
        note:
          type: string
          description: Why; required.
    lumen.policy.v1.ResetAfterRestoreResponse:
      type: object
      description: ResetAfterRestoreResponse counts what ended.
      properties:
        ambiguousCalls:
          type: string
          pattern: ^-?[0-9]+$
          description: Dispatched calls made ambiguous.
        attempts:
          type: string
          pattern: ^-?[0-9]+$
          description: Attempts cancelled.
        cancelledCalls:
          type: string
          pattern: ^-?[0-9]+$
          description: Unsent calls cancelled.
        standingApprovals:
          type: string
          pattern: ^-?[0-9]+$
          description: Standing approvals revoked.
        tools:
          type: string
          pattern: ^-?[0-9]+$
          description: Tools disabled.
    lumen.policy.v1.ResolveOperationRequest:
      type: object
      description: ResolveOperationRequest is a reviewer's finding.
      properties:
        note:
          type: string
          description: How the reviewer knows; required.
        operationId:
          type: string
          description: The operation.
        state:
          $ref: '#/components/schemas/lumen.core.v1.OperationState'
          description: SUCCEEDED or FAILED.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.ResolveOperationResponse:
      type: object
      description: ResolveOperationResponse holds the operation.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation.
    lumen.policy.v1.ResumeRequest:
      type: object
      description: ResumeRequest names a suspension.
      properties:
        kind:
          $ref: '#/components/schemas/lumen.policy.v1.SwitchKind'
          description: TOOL, HOST or WORKSPACE.
        note:
          type: string
          description: Why; required.
        target:
          type: string
          description: Its ID or name.
    lumen.policy.v1.ResumeResponse:
      type: object
      description: ResumeResponse is empty.
    lumen.policy.v1.RevokeStandingApprovalRequest:
      type: object
      description: RevokeStandingApprovalRequest names a standing approval.
      properties:
        note:
          type: string
          description: Why, for the audit log.
        standingApprovalId:
          type: string
          description: Its ID.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.RevokeStandingApprovalResponse:
      type: object
      description: RevokeStandingApprovalResponse holds the result.
      properties:
        standingApproval:
          $ref: '#/components/schemas/lumen.policy.v1.StandingApproval'
          description: The standing approval.
    lumen.policy.v1.RevokeVersionRequest:
      type: object
      description: RevokeVersionRequest names a version.
      properties:
        note:
          type: string
          description: Why; required.
        versionDigest:
          type: string
          description: Its digest.
    lumen.policy.v1.RevokeVersionResponse:
      type: object
      description: RevokeVersionResponse says what stopped.
      properties:
        effect:
          $ref: '#/components/schemas/lumen.policy.v1.SwitchEffect'
          description: What stopped.
    lumen.policy.v1.StandingApproval:
      type: object
      description: StandingApproval approves calls of one tool in advance.
      properties:
        argumentsSchemaJson:
          type: string
          description: A JSON Schema, in canonical form, that the arguments must also meet.
        createTime:
          type: string
          format: date-time
          description: When it was granted.
        definitionDigest:
          type: string
          description: The definition that it is bound to.
        expireTime:
          type: string
          format: date-time
          description: When it expires.
        grantedBy:
          type: string
          description: The reviewer.
        id:
          type: string
          description: Its ID.
        maxCalls:
          type: string
          pattern: ^-?[0-9]+$
          description: How many calls it covers in all.
        note:
          type: string
          description: The reviewer's note.
        policyVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The policy version that it is bound to.
        remainingCalls:
          type: string
          pattern: ^-?[0-9]+$
          description: How many are left.
        state:
          $ref: '#/components/schemas/lumen.policy.v1.StandingApprovalState'
          description: Whether it still covers calls.
        toolId:
          type: string
          description: The tool.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.StandingApprovalState:
      type: string
      description: |-
        StandingApprovalState says whether a standing approval still covers calls.

        - `STANDING_APPROVAL_STATE_REVOKED`: Revoked by a person, or by a change of its tool's authority.
      enum:
      - STANDING_APPROVAL_STATE_UNSPECIFIED
      - STANDING_APPROVAL_STATE_ACTIVE
      - STANDING_APPROVAL_STATE_SPENT
      - STANDING_APPROVAL_STATE_EXPIRED
      - STANDING_APPROVAL_STATE_REVOKED
    lumen.policy.v1.StartAttemptRequest:
      type: object
      description: StartAttemptRequest names an attempt.
      properties:
        attemptId:
          type: string
          description: Its ID.
        workspace:
          type: string
          description: Its workspace.
    lumen.policy.v1.StartAttemptResponse:
      type: object
      description: StartAttemptResponse holds what a worker runs with.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt.
        capability:
          type: string
          description: A secret that is good for this attempt, generation and worker only.
        capabilityTtl:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: How long the capability lives without a renewal.
        manifest:
          $ref: '#/components/schemas/lumen.policy.v1.Manifest'
          description: Its tools and skills.
    lumen.policy.v1.SuspendRequest:
      type: object
      description: SuspendRequest names a tool, a host or a workspace.
      properties:
        kind:
          $ref: '#/components/schemas/lumen.policy.v1.SwitchKind'
          description: TOOL, HOST or WORKSPACE.
        note:
          type: string
          description: Why; required.
        target:
          type: string
          description: Its ID or name.
    lumen.policy.v1.SuspendResponse:
      type: object
      description: SuspendResponse says what stopped.
      properties:
        effect:
          $ref: '#/components/schemas/lumen.policy.v1.SwitchEffect'
          description: What stopped.
    lumen.policy.v1.Switch:
      type: object
      description: Switch is a suspension or a revocation.
      properties:
        kind:
          $ref: '#/components/schemas/lumen.policy.v1.SwitchKind'
          description: What it covers.
        note:
          type: string
          description: The operator's reason.
        setBy:
          type: string
          description: The operator.
        setTime:
          type: string
          format: date-time
          description: When it was set.
        target:
          type: string
          description: The tool ID, host, workspace or version digest.
    lumen.policy.v1.SwitchEffect:
      type: object
      description: SwitchEffect counts what a switch stopped.
      properties:
        cancelledCalls:
          type: string
          pattern: ^-?[0-9]+$
          description: Calls in flight that it cancelled.
        refusedCalls:
          type: string
          pattern: ^-?[0-9]+$
          description: Unsent calls that it refused.
        tools:
          type: string
          pattern: ^-?[0-9]+$
          description: Enabled tools that it covers, over all workspaces.
    lumen.policy.v1.SwitchKind:
      type: string
      description: |-
        SwitchKind is what a switch covers.

        - `SWITCH_KIND_TOOL`: A tool ID, in every workspace.
        - `SWITCH_KIND_HOST`: A host, on every port.
        - `SWITCH_KIND_VERSION`: A revoked version.
      enum:
      - SWITCH_KIND_UNSPECIFIED
      - SWITCH_KIND_TOOL
      - SWITCH_KIND_HOST
      - SWITCH_KIND_WORKSPACE
      - SWITCH_KIND_VERSION
    lumen.policy.v1.UninstallRequest:
      type: object
      description: UninstallRequest names an installation.
      properties:
        extension:
          type: string
          description: The extension.
        installationVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: The current installation version.
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.UninstallResponse:
      type: object
      description: UninstallResponse is empty.
    lumen.policy.v1.WaitOperationRequest:
      type: object
      description: WaitOperationRequest names an operation of the capability's attempt.
      properties:
        capability:
          type: string
          description: The attempt's current capability.
        operationId:
          type: string
          description: The operation.
        workspace:
          type: string
          description: The attempt's workspace.
    lumen.policy.v1.WaitOperationResponse:
      type: object
      description: WaitOperationResponse holds the operation.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, with its result if it has one.
    lumen.policy.v1.WatchApprovalsRequest:
      type: object
      description: WatchApprovalsRequest selects workspaces.
      properties:
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.WatchApprovalsResponse:
      type: object
      description: WatchApprovalsResponse is one change.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, with its arguments. Unset in one message, which marks the end of those that were already
            waiting.
