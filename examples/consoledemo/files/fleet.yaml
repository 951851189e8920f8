schema_version: 1
installs:
  - extension: helpdesk
    version: HELPDESK
    workspaces: [support]
    tools:
      - id: helpdesk/desk/search_tickets
        host: desk.example.com
        approve_external_side_effects: true
        read_only: true
        standing_approvals:
          - max_calls: 5000
            ttl: 30d
            reason: Searching open tickets changes nothing
            arguments_schema: {required: [status], properties: {status: {const: open}}}
      - {id: helpdesk/desk/close_ticket, host: desk.example.com, approve_external_side_effects: true}
      - {id: helpdesk/desk/reply_to_customer, host: desk.example.com, approve_external_side_effects: true}
  - extension: wiki
    version: WIKI
    workspaces: [support, payments]
    tools:
      - id: wiki/wiki/search
        host: wiki.example.com
        approve_external_side_effects: true
        read_only: true
        standing_approvals: [{max_calls: 1000, ttl: 7d, reason: Everyone may read the wiki}]
      - {id: wiki/wiki/update_page, host: wiki.example.com, approve_external_side_effects: true}
  - extension: billing
    version: BILLING
    workspaces: [payments]
    tools:
      - id: billing/openapi:getInvoice
        host: billing.example.com
        approve_external_side_effects: true
        connection: billing
        read_only: true
        standing_approvals: [{max_calls: 500, ttl: 7d, reason: The refund agent reads invoices first}]
      - {id: "billing/openapi:createRefund", host: billing.example.com, approve_external_side_effects: true, connection: billing}
  - extension: github
    version: github
    workspaces: [support]
    tools:
      - {id: github.create_issue_comment, host: 127.0.0.1, approve_external_side_effects: true}
