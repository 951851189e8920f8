# Prometheus alert rules for Lumen. Load this file with rule_files, or set
# monitoring.rules in the chart. Deployments are told apart by a namespace label.
groups:
  - name: lumen
    rules:
      - alert: LumenUnresolvedOperations
        # A lost comment is usually reconciled within a few minutes, with no help.
        expr: max by (namespace) (lumen_policy_oldest_unresolved_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: For {{ $value | humanizeDuration }}, nobody has known whether a call took effect.
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#unresolved-operations

      - alert: LumenApprovalWaiting
        # Keep this well below policy's --pending-ttl, when the call expires.
        expr: max by (namespace) (lumen_policy_oldest_pending_approval_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A call has waited {{ $value | humanizeDuration }} for a reviewer.
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#pending-approvals

      - alert: LumenToolDrifted
        expr: max by (namespace) (lumen_policy_drifted_tools) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Enabled tools that their servers no longer offer as reviewed: {{ $value }}."
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#a-tool-has-drifted

      - alert: LumenManyCallsRefused
        expr: |
          sum by (namespace, reason) (increase(lumen_calls_total{state=~"REFUSED|ERROR", reason!="CANCELLED"}[5m])) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} tool calls were refused with {{ $labels.reason }} in five minutes.'
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#many-refusals

      - alert: LumenManyCallersRefused
        expr: |
          sum by (namespace, reason) (increase(lumen_rpc_requests_total{reason=~"UNKNOWN_IDENTITY|ROLE_DENIED|WORKSPACE_DENIED"}[5m])) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} RPCs were refused with {{ $labels.reason }} in five minutes.'
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#many-refusals

      # These two suit certificates that are renewed with weeks to spare, as the
      # chart's are. Lower them for short-lived ones, such as SPIRE's.
      - alert: LumenCertificateExpiring
        expr: lumen_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.instance }} has under 14 days left.
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#a-certificate-is-about-to-expire

      - alert: LumenCertificateNearlyExpired
        expr: lumen_certificate_expiry_timestamp_seconds - time() < 2 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The certificate of {{ $labels.instance }} has under 2 days left.
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#a-certificate-is-about-to-expire

      - alert: LumenAuthorityExpiring
        expr: min by (namespace) (lumen_bundle_expiry_timestamp_seconds) - time() < 30 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The last authority in a trust bundle has under 30 days left.
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#a-certificate-is-about-to-expire

      - alert: LumenFileRefused
        # Access that the new file takes away is still in force.
        expr: lumen_reload_failing > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses its new {{ $labels.file }} file, and is using the old one."
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#a-file-is-refused

      - alert: LumenSealerLagging
        # A deployment that has no audit key seals nothing, on purpose.
        expr: |
          max by (namespace) (lumen_policy_audit_seal_lag_seconds) > 60
            and max by (namespace) (lumen_policy_audit_sealing) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An audit event has gone unsealed for {{ $value | humanizeDuration }}, and could be changed unseen.
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#the-sealer-lags

      - alert: LumenWebhookFailing
        expr: max by (namespace, webhook) (lumen_console_webhook_failures) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The receiver of the webhook {{ $labels.webhook }} has taken no message for 10 minutes.
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#a-webhook-is-dead

      - alert: LumenMemoryBudgetExhausted
        # A burst is refused and retried, which is the budget at work. This is for one that does not end.
        expr: increase(lumen_memory_budget_refusals_total[5m]) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} answered BUSY {{ $value | printf "%.0f" }} times in five minutes, for want of memory.'
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#many-requests-are-busy

      - alert: LumenManyRequestsBusy
        expr: sum by (namespace) (increase(lumen_rpc_requests_total{reason="BUSY"}[5m])) > 3000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} RPCs met a quota or a budget in five minutes.'
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#many-requests-are-busy

      - alert: LumenConnectionBroken
        expr: max by (namespace) (lumen_apis_broken_connections) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Connections whose tools cannot be called: {{ $value }}."
          runbook_url: https://github.com/lumen/lumen/blob/main/docs/runbook.md#a-connection-is-broken
