# Cases for `promtool test rules`. Each lists every alert that fires.
rule_files: [../../../deploy/helm/lumen/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy deployment, just short of each threshold
    interval: 1m
    input_series:
      - {series: lumen_policy_oldest_unresolved_seconds, values: 600+0x30}
      - {series: lumen_policy_oldest_pending_approval_seconds, values: 900+0x30}
      - {series: lumen_policy_drifted_tools, values: 0+0x30}
      - {series: 'lumen_calls_total{state="REFUSED", reason="TOOL_REVOKED"}', values: 0+5x30}
      - {series: 'lumen_calls_total{state="ERROR", reason="CANCELLED"}', values: 0+100x30}
      - {series: 'lumen_calls_total{state="FAILED", reason="UPSTREAM_ERROR"}', values: 0+100x30}
      - {series: 'lumen_rpc_requests_total{reason="OK"}', values: 0+100x30}
      - {series: 'lumen_rpc_requests_total{reason="ROLE_DENIED"}', values: 0+5x30}
      - {series: lumen_certificate_expiry_timestamp_seconds, values: 1296000+0x30} # day 15
      - {series: lumen_bundle_expiry_timestamp_seconds, values: 2678400+0x30} # day 31
      - {series: lumen_reload_failing, values: 0+0x27 1 1 1}
      - {series: 'lumen_policy_audit_seal_lag_seconds{namespace="sealed"}', values: 60+0x30}
      - {series: 'lumen_policy_audit_sealing{namespace="sealed"}', values: 1+0x30}
      - {series: 'lumen_policy_audit_seal_lag_seconds{namespace="keyless"}', values: 0+60x30}
      - {series: 'lumen_policy_audit_sealing{namespace="keyless"}', values: 0+0x30}
      - {series: lumen_console_webhook_failures, values: 0+0x24 1+1x5}
      - {series: lumen_apis_broken_connections, values: 0+0x27 1 1 1}
      - {series: lumen_memory_budget_refusals_total, values: 0+5x30}
      - {series: 'lumen_rpc_requests_total{reason="BUSY"}', values: 0+500x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 30m
        exp_samples: []

  - name: everything wrong, with one alert for what two replicas share
    interval: 1m
    input_series:
      - {series: 'lumen_policy_oldest_unresolved_seconds{instance="a"}', values: 0+60x30}
      - {series: 'lumen_policy_oldest_unresolved_seconds{instance="b"}', values: 0+60x30}
      - {series: lumen_policy_oldest_pending_approval_seconds, values: 0+60x30}
      - {series: lumen_policy_drifted_tools, values: 1+0x30}
      - {series: 'lumen_calls_total{state="REFUSED", reason="TOOL_REVOKED", instance="a"}', values: 0+4x30}
      - {series: 'lumen_calls_total{state="REFUSED", reason="TOOL_REVOKED", instance="b"}', values: 0+4x30}
      - {series: 'lumen_rpc_requests_total{reason="UNKNOWN_IDENTITY"}', values: 0+7x30}
      - {series: 'lumen_certificate_expiry_timestamp_seconds{instance="a"}', values: 1123200+0x30} # day 13
      - {series: 'lumen_certificate_expiry_timestamp_seconds{instance="b"}', values: 86400+0x30}
      - {series: lumen_bundle_expiry_timestamp_seconds, values: 2505600+0x30} # day 29
      - {series: 'lumen_reload_failing{file="access"}', values: 1+0x30}
      - {series: lumen_policy_audit_seal_lag_seconds, values: 0+60x30}
      - {series: lumen_policy_audit_sealing, values: 1+0x30}
      - {series: 'lumen_console_webhook_failures{webhook="chat", instance="a"}', values: 1+1x30}
      - {series: 'lumen_console_webhook_failures{webhook="chat", instance="b"}', values: 1+1x30}
      - {series: lumen_apis_broken_connections, values: 1+0x30}
      - {series: lumen_memory_budget_refusals_total, values: 0+7x30}
      - {series: 'lumen_rpc_requests_total{reason="BUSY"}', values: 0+700x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="LumenUnresolvedOperations"}', value: 1}
          - {labels: '{alertname="LumenApprovalWaiting"}', value: 1}
          - {labels: '{alertname="LumenToolDrifted"}', value: 1}
          - {labels: '{alertname="LumenManyCallsRefused"}', value: 1}
          - {labels: '{alertname="LumenManyCallersRefused"}', value: 1}
          - {labels: '{alertname="LumenCertificateExpiring"}', value: 2}
          - {labels: '{alertname="LumenCertificateNearlyExpired"}', value: 1}
          - {labels: '{alertname="LumenAuthorityExpiring"}', value: 1}
          - {labels: '{alertname="LumenFileRefused"}', value: 1}
          - {labels: '{alertname="LumenSealerLagging"}', value: 1}
          - {labels: '{alertname="LumenWebhookFailing"}', value: 1}
          - {labels: '{alertname="LumenMemoryBudgetExhausted"}', value: 1}
          - {labels: '{alertname="LumenManyRequestsBusy"}', value: 1}
          - {labels: '{alertname="LumenConnectionBroken"}', value: 1}
