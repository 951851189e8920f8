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
- name: APIService
  description: 'APIService calls the OpenAPI tools that are bound to a connection: an operator''s credential for one API.
    It alone holds those credentials.'
- name: CatalogService
  description: CatalogService imports packages and serves their immutable versions. All text that it returns comes from packages
    and is untrusted.
- name: ConsoleService
  description: ConsoleService is what the console tells the CLI.
- name: WebhookService
  description: WebhookService is served by the console, which holds the webhooks' secrets.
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
- name: CallService
  description: CallService follows calls that an adapter has recorded. It starts none. A gateway makes a session's call at
    an adapter, with the token as its capability. Unless its key is one that the attempt has used, the call joins the session's
    uncollected operation with the same tool and arguments, if there is one.
- name: InboxService
  description: InboxService reads the calls that wait for a person, and how calls end.
- name: InstallationService
  description: InstallationService decides what a workspace has and may call.
- name: SealService
  description: SealService gives what is needed to prove the audit log, and erases from it.
- name: SessionService
  description: SessionService hands an attempt to a sandbox. A session is a running attempt and a token that is worth its
    tools and skills, only when a gateway presents it.
- name: SignInService
  description: SignInService lets the holder of a certificate into the console.
- name: SwitchService
  description: SwitchService lets an operator take authority away everywhere at once. Once one of its commands has returned,
    no dispatch that it covers begins.
- name: WorkspaceService
  description: WorkspaceService reads and changes a whole workspace at once.
paths:
  /lumen.apis.v1.APIService/CallTool:
    servers:
    - url: https://{apis}
      variables:
        apis:
          default: localhost:7405
    post:
      operationId: APIService_CallTool
      tags: [APIService]
      description: CallTool is EgressService.CallTool for a tool that is bound to a connection.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.apis.v1.CallToolRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.apis.v1.CallToolResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.apis.v1.APIService/ListConnections:
    servers:
    - url: https://{apis}
      variables:
        apis:
          default: localhost:7405
    post:
      operationId: APIService_ListConnections
      tags: [APIService]
      description: ListConnections describes the connections of the caller's workspaces, without their secrets.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.apis.v1.ListConnectionsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.apis.v1.ListConnectionsResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.apis.v1.APIService/ListHiddenParameters:
    servers:
    - url: https://{apis}
      variables:
        apis:
          default: localhost:7405
    post:
      operationId: APIService_ListHiddenParameters
      tags: [APIService]
      description: ListHiddenParameters says which parameters to keep from an agent. A call that sets one is refused, and
        one that the frozen schema requires is not needed.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.apis.v1.ListHiddenParametersRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.apis.v1.ListHiddenParametersResponse'
        default:
          $ref: '#/components/responses/Error'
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
  /lumen.console.v1.ConsoleService/GetConsole:
    servers:
    - url: https://{console}
      variables:
        console:
          default: localhost:7407
    post:
      operationId: ConsoleService_GetConsole
      tags: [ConsoleService]
      description: GetConsole says where browsers find the console.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.console.v1.GetConsoleRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.console.v1.GetConsoleResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.console.v1.WebhookService/TestWebhooks:
    servers:
    - url: https://{console}
      variables:
        console:
          default: localhost:7407
    post:
      operationId: WebhookService_TestWebhooks
      tags: [WebhookService]
      description: TestWebhooks sends a test message, once, and says how each receiver answered.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.console.v1.TestWebhooksRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.console.v1.TestWebhooksResponse'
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
        when its twin changes or it stops waiting.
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
  /lumen.policy.v1.AuditService/ListAuditEvents:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: AuditService_ListAuditEvents
      tags: [AuditService]
      description: ListAuditEvents lists events, newest first. It is for browsing; ReadAudit is for following.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListAuditEventsRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListAuditEventsResponse'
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
  /lumen.policy.v1.CallService/AbandonRequest:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: CallService_AbandonRequest
      tags: [CallService]
      description: AbandonRequest notes that a client has stopped waiting for a request, which another replica of the gateway
        may be serving.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.AbandonRequestRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.AbandonRequestResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.CallService/CollectAnswers:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: CallService_CollectAnswers
      tags: [CallService]
      description: CollectAnswers reports whether final answers reached their clients. From handing one over until this report,
        or for 5 seconds, a call that would join its operation is held.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.CollectAnswersRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.CollectAnswersResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.CallService/FindCall:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: CallService_FindCall
      tags: [CallService]
      description: FindCall tells an attempt's worker what became of a key, even once the attempt is over.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.FindCallRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.FindCallResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.CallService/WaitSessionCall:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: CallService_WaitSessionCall
      tags: [CallService]
      description: WaitSessionCall answers once an operation is neither awaiting approval nor in flight, or after 30 seconds.
        It sends nothing, and collects nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.WaitSessionCallRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.WaitSessionCallResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InboxService/CountOutcomes:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InboxService_CountOutcomes
      tags: [InboxService]
      description: CountOutcomes counts calls by how they ended, hour by hour. It lags the ledger by a few seconds.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.CountOutcomesRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.CountOutcomesResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InboxService/GroupWaiting:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InboxService_GroupWaiting
      tags: [InboxService]
      description: GroupWaiting groups them. The group with the oldest call comes first.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GroupWaitingRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GroupWaitingResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.InboxService/ListWaiting:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: InboxService_ListWaiting
      tags: [InboxService]
      description: ListWaiting lists the calls that await approval, oldest first.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ListWaitingRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ListWaitingResponse'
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
      description: EnableTool lets new attempts freeze one tool. One that is enabled on other terms is first disabled, in
        the same transaction.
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
  /lumen.policy.v1.SealService/Erase:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SealService_Erase
      tags: [SealService]
      description: Erase removes what is personal of one end user or one call, an attempt at a time. It can be repeated, and
        then goes on where it was cut off.
      requestBody:
        required: true
        content:
          application/connect+json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.EraseRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/connect+json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.EraseResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SealService/ExportLog:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SealService_ExportLog
      tags: [SealService]
      description: ExportLog streams the whole sealed log as it stood at one moment, after the same wait. The caller needs
        every workspace.
      requestBody:
        required: true
        content:
          application/connect+json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ExportLogRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/connect+json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ExportLogResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SealService/GetCheckpoint:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SealService_GetCheckpoint
      tags: [SealService]
      description: GetCheckpoint returns the latest checkpoint. It first waits up to five seconds for the events so far to
        be sealed.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GetCheckpointRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GetCheckpointResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SessionService/GetSession:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SessionService_GetSession
      tags: [SessionService]
      description: GetSession tells a gateway what a live token is worth. Any other token is CAPABILITY_INVALID, with one
        message.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.GetSessionRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.GetSessionResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SessionService/OpenSession:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SessionService_OpenSession
      tags: [SessionService]
      description: OpenSession composes and starts an attempt, and issues its token. The token needs no renewal, and dies
        with the attempt or with its worker's access.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.OpenSessionRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.OpenSessionResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SessionService/ReplaceSessionToken:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SessionService_ReplaceSessionToken
      tags: [SessionService]
      description: ReplaceSessionToken raises the generation and issues a token, which kills the one before it. Only the worker
        that opened the session can.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.ReplaceSessionTokenRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.ReplaceSessionTokenResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SignInService/IssueSignInLink:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SignInService_IssueSignInLink
      tags: [SignInService]
      description: IssueSignInLink returns a token that works once, within a minute.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.IssueSignInLinkRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.IssueSignInLinkResponse'
        default:
          $ref: '#/components/responses/Error'
  /lumen.policy.v1.SignInService/SpendSignInLink:
    servers:
    - url: https://{policy}
      variables:
        policy:
          default: localhost:7402
    post:
      operationId: SignInService_SpendSignInLink
      tags: [SignInService]
      description: SpendSignInLink tells the console whose token it has been shown.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/lumen.policy.v1.SpendSignInLinkRequest'
      responses:
        '200':
          description: The reply.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/lumen.policy.v1.SpendSignInLinkResponse'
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
    lumen.apis.v1.CallToolRequest:
      type: object
      description: CallToolRequest holds the call.
      properties:
        call:
          $ref: '#/components/schemas/lumen.core.v1.ToolCall'
          description: A call of a bound tool.
    lumen.apis.v1.CallToolResponse:
      type: object
      description: CallToolResponse holds the call's record.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, as it stands on record.
    lumen.apis.v1.Connection:
      type: object
      description: Connection is one entry of the connections file.
      properties:
        hiddenParameters:
          type: array
          description: The parameters that no argument may set.
          items:
            $ref: '#/components/schemas/lumen.apis.v1.Parameter'
        kind:
          type: string
          description: bearer, header, query, basic, client_credentials or none.
        name:
          type: string
          description: The name by which a reviewer binds it.
        networks:
          type: array
          description: The private ranges that its host may resolve to.
          items:
            type: string
        problem:
          type: string
          description: Why it cannot be used; empty if it can.
        url:
          type: string
          description: The origin, and the path under which every request must stay.
        workspaces:
          type: array
          description: The caller's workspaces that it serves.
          items:
            type: string
    lumen.apis.v1.ListConnectionsRequest:
      type: object
      description: ListConnectionsRequest chooses connections.
      properties:
        workspace:
          type: string
          description: Only those that serve this workspace; empty for all of the caller's.
    lumen.apis.v1.ListConnectionsResponse:
      type: object
      description: ListConnectionsResponse holds them all.
      properties:
        connections:
          type: array
          description: Sorted by name.
          items:
            $ref: '#/components/schemas/lumen.apis.v1.Connection'
    lumen.apis.v1.ListHiddenParametersRequest:
      type: object
      description: ListHiddenParametersRequest names the connections of a manifest's tools.
      properties:
        connections:
          type: array
          description: The connections' names.
          items:
            type: string
        workspace:
          type: string
          description: The attempt's workspace.
    lumen.apis.v1.ListHiddenParametersResponse:
      type: object
      description: ListHiddenParametersResponse leaves out a connection that does not serve the workspace.
      properties:
        hidden:
          type: object
          description: By connection.
          additionalProperties:
            $ref: '#/components/schemas/lumen.apis.v1.Parameters'
    lumen.apis.v1.Parameter:
      type: object
      description: Parameter is a parameter of an HTTP request.
      properties:
        bucket:
          type: string
          description: 'The member of the arguments that holds it: "headers", "query", or "body" for a form.'
        name:
          type: string
          description: Its name, in any letter case.
    lumen.apis.v1.Parameters:
      type: object
      description: Parameters is a list of parameters.
      properties:
        parameters:
          type: array
          description: The parameters.
          items:
            $ref: '#/components/schemas/lumen.apis.v1.Parameter'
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
        privateServers:
          type: boolean
          description: Keep the operations at private hosts, which only a connection with networks can call.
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
    lumen.console.v1.GetConsoleRequest:
      type: object
      description: GetConsoleRequest is empty.
    lumen.console.v1.GetConsoleResponse:
      type: object
      description: GetConsoleResponse describes the console.
      properties:
        linkUrl:
          type: string
          description: Where to send a browser with a sign-in token, as the query parameter "token".
        url:
          type: string
          description: Its origin, such as "https://lumen.example.com".
    lumen.console.v1.TestWebhooksRequest:
      type: object
      description: TestWebhooksRequest names a webhook.
      properties:
        name:
          type: string
          description: Its name in the webhooks file; empty for all of them.
    lumen.console.v1.TestWebhooksResponse:
      type: object
      description: TestWebhooksResponse has an entry for each webhook, in the file's order.
      properties:
        results:
          type: array
          description: The results.
          items:
            $ref: '#/components/schemas/lumen.console.v1.WebhookTest'
    lumen.console.v1.WebhookTest:
      type: object
      description: WebhookTest is how one receiver answered.
      properties:
        delivered:
          type: boolean
          description: Whether the receiver took the message.
        failure:
          type: string
          description: Why not. It never holds the URL.
        name:
          type: string
          description: The webhook's name.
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
        connection:
          type: string
          description: The connection whose credential it uses, if any.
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
        readOnly:
          type: boolean
          description: Whether a reviewer marked its tool read-only.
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
          description: An operation with the same tool and arguments that may have taken effect without an answer, if there
            is one.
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
        - `OPERATION_STATE_FAILED`: It never left, the upstream answered with an error, or a read-only call got no answer.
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
        - `REASON_CONNECTION_REFUSED`: The connection is unknown or broken, or does not serve this workspace, origin or path.
        - `REASON_CREDENTIAL_REJECTED`: The API or its token endpoint refused the connection's credential.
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
      - REASON_CONNECTION_REFUSED
      - REASON_CREDENTIAL_REJECTED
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
          description: The attempt's current capability or, from a gateway, its session's token.
        idempotencyKey:
          type: string
          description: Up to 128 printable ASCII characters, scoped to the attempt. The same key returns the same operation.
            A gateway may leave it empty; see CallService.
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
          description: Whether the upstream requires a credential; such a tool needs a connection.
        title:
          type: string
          description: A title for people.
    lumen.core.v1.ToolKind:
      type: string
      description: |-
        ToolKind says which adapter calls a tool.

        - `TOOL_KIND_API`: An OpenAPI tool that is bound to a connection. No definition has this kind.
      enum:
      - TOOL_KIND_UNSPECIFIED
      - TOOL_KIND_MCP
      - TOOL_KIND_OPENAPI
      - TOOL_KIND_GITHUB
      - TOOL_KIND_API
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
        accessFormat:
          type: integer
          format: int32
          description: The newest format of access file that the service reads. 0 stands for 1, which has no people and none
            of the roles apis, gateway and console.
        identity:
          type: string
          description: The SPIFFE URI in the caller's certificate.
        problems:
          type: array
          description: What keeps the service from being ready, or is broken in it.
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
        warnings:
          type: array
          description: What may need mending, and may also be as the operator wants it.
          items:
            type: string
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
        readOnlyHint:
          type: boolean
          description: The server says that the tool changes nothing. It is a suggestion to the reviewer, and no part of a
            report or a definition.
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
    lumen.policy.v1.AbandonRequestRequest:
      type: object
      description: AbandonRequestRequest names a client's request.
      properties:
        request:
          type: string
          description: The gateway's tag for it, of up to 64 bytes. A session's last 256 are kept.
        token:
          type: string
          description: The session's token.
        workspace:
          type: string
          description: The session's workspace.
    lumen.policy.v1.AbandonRequestResponse:
      type: object
      description: AbandonRequestResponse is empty.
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
          description: Digests, notes and the like; never arguments or results. "via" names the console through which a person
            acted.
          additionalProperties:
            type: string
        id:
          type: string
          pattern: ^-?[0-9]+$
          description: Rises with time, with gaps.
        onBehalfOf:
          type: string
          description: The end user of its attempt.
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
    lumen.policy.v1.CollectAnswersRequest:
      type: object
      description: CollectAnswersRequest covers answers of any sessions.
      properties:
        answers:
          type: array
          description: Up to 1,000 answers. One that matches no uncollected operation is skipped.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.HandedAnswer'
    lumen.policy.v1.CollectAnswersResponse:
      type: object
      description: CollectAnswersResponse is empty.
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
    lumen.policy.v1.CountOutcomesRequest:
      type: object
      description: CountOutcomesRequest selects hours.
      properties:
        since:
          type: string
          format: date-time
          description: From the hour that holds this time. Counts are kept for 32 days.
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.CountOutcomesResponse:
      type: object
      description: CountOutcomesResponse holds the counts.
      properties:
        counts:
          type: array
          description: The hours in which a call ended, oldest first.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.OutcomeCount'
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
        - `DRIFT_KIND_SCHEMA`: What its schema accepts has changed; calls are refused.
        - `DRIFT_KIND_DESCRIPTION`: Its description, a default or the wording of its schema changed. Agents see the reviewed text, and only a call that relies on a changed default is refused.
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
        connection:
          type: string
          description: For an OpenAPI tool, the name of the connection through which the apis service calls it. A tool that
            needs a credential needs one.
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
        readOnly:
          type: boolean
          description: The reviewer's word that a call changes nothing. A lost answer is then a failure, and makes no later
            call wait. A comment cannot have the mark.
        secretBinding:
          type: string
          description: 'Must be empty: a credential reaches a tool only through a connection.'
        timeout:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: 'How long a call may take, in place of its adapter''s limit: whole seconds, at most 30 minutes. GitHub''s
            tools take none.'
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
    lumen.policy.v1.EraseRequest:
      type: object
      description: EraseRequest names an end user or a call, not both.
      properties:
        confirm:
          type: boolean
          description: Whether to erase. Otherwise the answer says what would be erased.
        note:
          type: string
          description: Why, for the audit log. It must not hold the end user's name.
        onBehalfOf:
          type: string
          description: The end user, exactly as attempts name them.
        operationId:
          type: string
          description: The call.
        workspace:
          type: string
          description: Only in this workspace; empty for all.
    lumen.policy.v1.EraseResponse:
      type: object
      description: EraseResponse is what was, or would be, erased of one attempt or of one standing approval.
      properties:
        attemptErased:
          type: boolean
          description: Whether the attempt loses its end user and task.
        attemptId:
          type: string
          description: The attempt.
        attemptOpen:
          type: boolean
          description: Whether the attempt is still open, so that all of it is left.
        events:
          type: string
          pattern: ^-?[0-9]+$
          description: How many events lose their end user, notes, digests and salt.
        leftOperationIds:
          type: array
          description: The calls that are left, as they are unsettled or their attempt is open; at most 1,000 are named.
          items:
            type: string
        operations:
          type: string
          pattern: ^-?[0-9]+$
          description: How many calls lose their arguments, result, message, digest and key.
        standingApprovalActive:
          type: boolean
          description: Whether the standing approval is still active, so that all of it is left.
        standingApprovalId:
          type: string
          description: In place of an attempt, a standing approval that loses its schema and notes.
        workspace:
          type: string
          description: Its workspace.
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
        inclusions:
          type: array
          description: A proof for each of its events that is sealed.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Inclusion'
        install:
          $ref: '#/components/schemas/lumen.policy.v1.InstallRecord'
          description: Who imported and who installed its version.
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, with its arguments and result.
        seal:
          $ref: '#/components/schemas/lumen.policy.v1.Seal'
          description: What the inclusions are proved against; absent if the log is not sealed.
        standingApproval:
          $ref: '#/components/schemas/lumen.policy.v1.StandingApproval'
          description: The standing approval that covered it, if one did.
    lumen.policy.v1.ExportHeader:
      type: object
      description: ExportHeader opens an export.
      properties:
        prunedLeaves:
          type: string
          pattern: ^-?[0-9]+$
          description: How many leaves, from the first, retention has been through.
        seal:
          $ref: '#/components/schemas/lumen.policy.v1.Seal'
          description: What the leaves must add up to.
        unsealedEvents:
          type: string
          pattern: ^-?[0-9]+$
          description: How many newer events are not sealed yet, counted up to a million.
    lumen.policy.v1.ExportLogRequest:
      type: object
      description: ExportLogRequest is empty.
    lumen.policy.v1.ExportLogResponse:
      type: object
      description: ExportLogResponse is the header, in the first message, or the next leaves.
      properties:
        header:
          $ref: '#/components/schemas/lumen.policy.v1.ExportHeader'
          description: The header.
        leaves:
          type: array
          description: The next leaves, in order.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.Leaf'
    lumen.policy.v1.FindCallRequest:
      type: object
      description: FindCallRequest names a key of one of the worker's own attempts.
      properties:
        attemptId:
          type: string
          description: The attempt.
        idempotencyKey:
          type: string
          description: The key.
        workspace:
          type: string
          description: The attempt's workspace.
    lumen.policy.v1.FindCallResponse:
      type: object
      description: FindCallResponse holds what the key made.
      properties:
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, with its result; unset if the key has none.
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
        connection:
          type: string
          description: The connection that it is bound to, if any. The apis service then takes its calls.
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
        readOnly:
          type: boolean
          description: Whether its reviewer marked it read-only.
        timeout:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: The time that its reviewer gave each call; unset for its adapter's own.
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
    lumen.policy.v1.GetCheckpointRequest:
      type: object
      description: GetCheckpointRequest is empty.
    lumen.policy.v1.GetCheckpointResponse:
      type: object
      description: GetCheckpointResponse holds the checkpoint.
      properties:
        seal:
          $ref: '#/components/schemas/lumen.policy.v1.Seal'
          description: The checkpoint, and the handovers that lead to its key.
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
    lumen.policy.v1.GetSessionRequest:
      type: object
      description: GetSessionRequest presents a token.
      properties:
        token:
          type: string
          description: The token.
        withManifest:
          type: boolean
          description: Whether to return the manifest too.
        workspace:
          type: string
          description: The session's workspace, if the gateway knows it. It only says whose share of policy's memory and connections
            the request uses.
    lumen.policy.v1.GetSessionResponse:
      type: object
      description: GetSessionResponse is what a token is worth.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt.
        manifest:
          $ref: '#/components/schemas/lumen.policy.v1.Manifest'
          description: All that the attempt froze, less the skills of revoked versions. It is the same for all attempts with
            one manifest digest.
        options:
          $ref: '#/components/schemas/lumen.policy.v1.SessionOptions'
          description: How to present it.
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
        madeFromOperationId:
          type: string
          description: The call whose arguments the schema pins, if any. Erasing that call, or its end user, then erases the
            schema too.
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
    lumen.policy.v1.GroupWaitingRequest:
      type: object
      description: GroupWaitingRequest selects waiting calls, and says how to group them.
      properties:
        by:
          $ref: '#/components/schemas/lumen.policy.v1.WaitingKey'
          description: What to group by; required.
        filter:
          $ref: '#/components/schemas/lumen.policy.v1.WaitingFilter'
          description: Which calls.
        pageSize:
          type: integer
          format: int32
          description: 'How many groups: at most 500; 100 by default.'
        pageToken:
          type: string
          description: The previous response's token.
        workspace:
          type: string
          description: Only this workspace; empty for all of the caller's.
    lumen.policy.v1.GroupWaitingResponse:
      type: object
      description: GroupWaitingResponse is one page.
      properties:
        groups:
          type: array
          description: The groups.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.WaitingGroup'
        nextPageToken:
          type: string
          description: Empty on the last page.
        total:
          type: string
          pattern: ^-?[0-9]+$
          description: How many calls the request selects, on all pages.
    lumen.policy.v1.HandedAnswer:
      type: object
      description: HandedAnswer is a final answer that a gateway was given for a client.
      properties:
        operationId:
          type: string
          description: The operation.
        token:
          type: string
          description: The session's token.
        workspace:
          type: string
          description: The session's workspace.
        written:
          type: boolean
          description: Whether the client was sent it. If not, a repeat gets the same answer.
    lumen.policy.v1.Inclusion:
      type: object
      description: Inclusion proves that an event is in a checkpoint's tree.
      properties:
        event:
          $ref: '#/components/schemas/lumen.policy.v1.SealedEvent'
          description: The event.
        leaf:
          type: string
          pattern: ^-?[0-9]+$
          description: Its place in the tree, from 0.
        path:
          type: array
          description: The hashes that lead from it to the root, as in RFC 6962.
          items:
            type: string
            contentEncoding: base64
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
        connection:
          type: string
          description: The connection that it is bound to, if any.
        definitionBytes:
          type: string
          pattern: ^-?[0-9]+$
          description: The size of its definition, which is about what it adds to an agent's listing; 0 while it is disabled.
        enabled:
          type: boolean
          description: Whether new attempts freeze it.
        policyVersion:
          type: string
          pattern: ^-?[0-9]+$
          description: Rises whenever its authority changes.
        readOnly:
          type: boolean
          description: Whether its reviewer marked it read-only.
        timeout:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: The time that its reviewer gave each call; unset for its adapter's own.
        tool:
          $ref: '#/components/schemas/lumen.core.v1.ToolSummary'
          description: The tool.
    lumen.policy.v1.IssueSignInLinkRequest:
      type: object
      description: 'IssueSignInLinkRequest is empty: the certificate says whose link it is.'
    lumen.policy.v1.IssueSignInLinkResponse:
      type: object
      description: IssueSignInLinkResponse holds the token.
      properties:
        expireTime:
          type: string
          format: date-time
          description: When it stops working.
        token:
          type: string
          description: 256 random bits. Policy keeps only their hash.
    lumen.policy.v1.Leaf:
      type: object
      description: Leaf is one place in the tree, a subtree whose events are all pruned, or an event that lies between two
        places.
      properties:
        event:
          $ref: '#/components/schemas/lumen.policy.v1.SealedEvent'
          description: The event, unless it is gone.
        eventId:
          type: string
          pattern: ^-?[0-9]+$
          description: The ID of the event that was sealed here.
        hash:
          type: string
          contentEncoding: base64
          description: The hash that was sealed here; empty for an event that has no place.
        level:
          type: integer
          format: int32
          description: Above 0, hash is the root of a subtree of 2^level places.
    lumen.policy.v1.ListAttemptsRequest:
      type: object
      description: ListAttemptsRequest selects attempts.
      properties:
        onBehalfOf:
          type: string
          description: Only those that serve this end user.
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
    lumen.policy.v1.ListAuditEventsRequest:
      type: object
      description: ListAuditEventsRequest selects events.
      properties:
        action:
          type: string
          description: Only this action.
        actor:
          type: string
          description: Only this identity.
        attemptId:
          type: string
          description: Only this attempt.
        host:
          type: string
          description: Only the events that name this host, such as a call's first and its dispatch.
        onBehalfOf:
          type: string
          description: Only the events of this end user's attempts.
        operationId:
          type: string
          description: Only this operation.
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
          description: Only this workspace. Empty means what it does for ReadAudit.
    lumen.policy.v1.ListAuditEventsResponse:
      type: object
      description: ListAuditEventsResponse is one page.
      properties:
        events:
          type: array
          description: The events.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.AuditEvent'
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
        onBehalfOf:
          type: string
          description: Only those made for this end user.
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
    lumen.policy.v1.ListWaitingRequest:
      type: object
      description: ListWaitingRequest selects waiting calls.
      properties:
        filter:
          $ref: '#/components/schemas/lumen.policy.v1.WaitingFilter'
          description: Which calls.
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
    lumen.policy.v1.ListWaitingResponse:
      type: object
      description: ListWaitingResponse is one page.
      properties:
        calls:
          type: array
          description: The calls.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.WaitingCall'
        nextPageToken:
          type: string
          description: Empty on the last page.
        total:
          type: string
          pattern: ^-?[0-9]+$
          description: How many the request selects, on all pages.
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
    lumen.policy.v1.OpenSessionRequest:
      type: object
      description: OpenSessionRequest describes an attempt, as ComposeAttemptRequest does.
      properties:
        budget:
          type: string
          pattern: ^-?[0-9]+$
          description: 'How many calls it may send: 100 by default, at most 10,000,000.'
        onBehalfOf:
          type: string
          description: Whom it serves, in at most 256 bytes. No upstream sees it.
        options:
          $ref: '#/components/schemas/lumen.policy.v1.SessionOptions'
          description: How a gateway presents it.
        planning:
          type: boolean
          description: Whether it only plans.
        task:
          type: string
          description: What it is for, in at most 1,024 bytes. No upstream sees it.
        timeout:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: 'How long it and its token last: an hour by default, at most 7 days.'
        workspace:
          type: string
          description: The workspace.
    lumen.policy.v1.OpenSessionResponse:
      type: object
      description: OpenSessionResponse holds what a sandbox is given.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt, running.
        token:
          type: string
          description: The bearer token. Policy keeps only its hash.
        url:
          type: string
          description: The gateway's MCP endpoint.
    lumen.policy.v1.OutcomeCount:
      type: object
      description: OutcomeCount is how the calls ended that ended in one hour.
      properties:
        ambiguous:
          type: string
          pattern: ^-?[0-9]+$
          description: Calls that became ambiguous, and still are.
        failed:
          type: string
          pattern: ^-?[0-9]+$
          description: Calls that failed.
        hour:
          type: string
          format: date-time
          description: The hour's start.
        succeeded:
          type: string
          pattern: ^-?[0-9]+$
          description: Calls that succeeded.
        unsent:
          type: string
          pattern: ^-?[0-9]+$
          description: Calls that were denied, expired, cancelled or refused.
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
        host:
          type: string
          description: Only the events that name this host.
        onBehalfOf:
          type: string
          description: Only the events of this end user's attempts.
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
    lumen.policy.v1.ReplaceSessionTokenRequest:
      type: object
      description: ReplaceSessionTokenRequest names a session.
      properties:
        attemptId:
          type: string
          description: Its attempt.
        workspace:
          type: string
          description: Its workspace.
    lumen.policy.v1.ReplaceSessionTokenResponse:
      type: object
      description: ReplaceSessionTokenResponse holds what a sandbox is given.
      properties:
        attempt:
          $ref: '#/components/schemas/lumen.policy.v1.Attempt'
          description: The attempt.
        token:
          type: string
          description: The new bearer token.
        url:
          type: string
          description: The gateway's MCP endpoint.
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
          description: TOOL, HOST, WORKSPACE or CONNECTION.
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
    lumen.policy.v1.Seal:
      type: object
      description: Seal is what policy has signed, as notes in the C2SP signed-note format.
      properties:
        checkpoint:
          type: string
          description: 'The latest checkpoint: the log''s origin, its size and its root hash.'
        handovers:
          type: array
          description: Each change of key or origin, oldest first, signed by both keys.
          items:
            type: string
    lumen.policy.v1.SealedEvent:
      type: object
      description: SealedEvent is an audit event with all that its leaf's hash is made from.
      properties:
        action:
          type: string
          description: What happened.
        actor:
          type: string
          description: The identity that acted.
        attemptId:
          type: string
          description: The attempt concerned.
        commitment:
          type: string
          contentEncoding: base64
          description: Their salted hash, which stands for them once they are erased.
        detail:
          type: object
          description: Digests, notes and the like.
          additionalProperties:
            type: string
        erasedBy:
          type: string
          pattern: ^-?[0-9]+$
          description: The ID of the event that records their erasure, or 0.
        id:
          type: string
          pattern: ^-?[0-9]+$
          description: The event's ID.
        onBehalfOf:
          type: string
          description: The end user of its attempt.
        operationId:
          type: string
          description: The operation concerned.
        reason:
          type: string
          description: The reason's name, without REASON_.
        salt:
          type: string
          contentEncoding: base64
          description: Keeps the erasable fields from being guessed. Empty once they are erased.
        time:
          type: string
          format: date-time
          description: When it happened.
        toolId:
          type: string
          description: The tool concerned.
        workspace:
          type: string
          description: Its workspace.
    lumen.policy.v1.SessionOptions:
      type: object
      description: SessionOptions say how a gateway presents a session. They grant nothing.
      properties:
        search:
          type: boolean
          description: Whether to list three tools that find, describe and call the others.
        shortNames:
          type: boolean
          description: Whether listed names are kept short; unset for the gateway's default.
        wait:
          type: string
          pattern: ^-?[0-9]+(\.[0-9]{1,9})?s$
          description: How long a call waits before it answers that it is pending, at most an hour; 0 for no limit, and unset
            for the gateway's default.
    lumen.policy.v1.SpendSignInLinkRequest:
      type: object
      description: SpendSignInLinkRequest presents a token.
      properties:
        token:
          type: string
          description: The token.
    lumen.policy.v1.SpendSignInLinkResponse:
      type: object
      description: SpendSignInLinkResponse names its owner.
      properties:
        identity:
          type: string
          description: The SPIFFE ID that asked for it.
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
      description: SuspendRequest names a tool, a host, a workspace or a connection.
      properties:
        kind:
          $ref: '#/components/schemas/lumen.policy.v1.SwitchKind'
          description: TOOL, HOST, WORKSPACE or CONNECTION.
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
          description: The tool ID, host, workspace, connection or version digest.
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
        - `SWITCH_KIND_CONNECTION`: A connection, by name, in every workspace.
      enum:
      - SWITCH_KIND_UNSPECIFIED
      - SWITCH_KIND_TOOL
      - SWITCH_KIND_HOST
      - SWITCH_KIND_WORKSPACE
      - SWITCH_KIND_VERSION
      - SWITCH_KIND_CONNECTION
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
    lumen.policy.v1.WaitSessionCallRequest:
      type: object
      description: WaitSessionCallRequest names an operation of a session.
      properties:
        operationId:
          type: string
          description: The operation.
        request:
          type: string
          description: The gateway's tag for the client's request, if that can be abandoned.
        token:
          type: string
          description: The session's token.
        workspace:
          type: string
          description: The session's workspace.
    lumen.policy.v1.WaitSessionCallResponse:
      type: object
      description: WaitSessionCallResponse says how the operation stands.
      properties:
        abandoned:
          type: boolean
          description: Whether the request was abandoned.
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation, without its result.
    lumen.policy.v1.WaitingCall:
      type: object
      description: WaitingCall is a call that awaits approval.
      properties:
        argumentsBytes:
          type: string
          pattern: ^-?[0-9]+$
          description: The size of the whole arguments.
        argumentsStart:
          type: string
          description: The start of longer arguments, which is not valid JSON.
        operation:
          $ref: '#/components/schemas/lumen.core.v1.Operation'
          description: The operation. It holds its arguments if they are at most 2,000 bytes.
    lumen.policy.v1.WaitingFilter:
      type: object
      description: WaitingFilter selects waiting calls.
      properties:
        onBehalfOf:
          type: string
          description: Only this end user.
        operationIds:
          type: array
          description: Only these operations, at most 500.
          items:
            type: string
        since:
          type: string
          format: date-time
          description: Only those recorded at or after this time.
        toolId:
          type: string
          description: Only this tool.
        until:
          type: string
          format: date-time
          description: Only those recorded before this time.
    lumen.policy.v1.WaitingGroup:
      type: object
      description: WaitingGroup is the waiting calls that share a workspace, tool or end user.
      properties:
        count:
          type: string
          pattern: ^-?[0-9]+$
          description: How many there are.
        key:
          type: string
          description: What they share.
        oldest:
          type: array
          description: The oldest four.
          items:
            $ref: '#/components/schemas/lumen.policy.v1.WaitingCall'
    lumen.policy.v1.WaitingKey:
      type: string
      description: WaitingKey is what the calls of a group share.
      enum:
      - WAITING_KEY_UNSPECIFIED
      - WAITING_KEY_WORKSPACE
      - WAITING_KEY_TOOL
      - WAITING_KEY_END_USER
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
