{{- $network := .Values.networkPolicy }}
{{- $fixed := include "lumen.fixed" . | fromYaml }}
{{- if $network.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lumen.metadata" (list $ (printf "%s-default-deny" .Release.Name) "network") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: lumen
      app.kubernetes.io/instance: {{ quote .Values.name }}
  policyTypes: [Ingress, Egress]
{{- range $s := include "lumen.services" . | fromJsonArray }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lumen.metadata" (list $ $s.name $s.service) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lumen.labels" (list $ $s.service) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $caller, $other := $fixed }}
    {{- if has $s.service ($other.calls | default list) }}
    - from:
        - podSelector:
            matchLabels:
              {{- include "lumen.labels" (list $ $caller) | nindent 14 }}
      ports: [{port: {{ $s.port }}, protocol: TCP}]
    {{- end }}
    {{- end }}
    {{- with $network.clients }}
    - from: {{ toJson . }}
      ports: [{port: {{ $s.port }}, protocol: TCP}]
    {{- end }}
    {{- with and $s.webPeers (get $network $s.webPeers) }}
    - from: {{ toJson . }}
      ports: [{port: {{ $s.webPort }}, protocol: TCP}]
    {{- end }}
    {{- with $network.monitoring }}
    - from: {{ toJson . }}
      ports: [{port: {{ $s.adminPort }}, protocol: TCP}]
    {{- end }}
  egress:
    {{- include "lumen.allowDNS" $ | nindent 4 }}
    {{- range $s.calls }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "lumen.labels" (list $ .) | nindent 14 }}
      ports: [{port: {{ (get $fixed .).port }}, protocol: TCP}]
    {{- end }}
    {{- if $s.database }}
    {{- include "lumen.allowRequired" (list $ "database") | nindent 4 }}
    {{- end }}
    {{- if eq $s.service "egress" }}
    {{- include "lumen.allowInternet" $network.internet | nindent 4 }}
    {{- end }}
    {{- if eq $s.service "github" }}
    {{- include "lumen.allowRequired" (list $ "github") | nindent 4 }}
    {{- end }}
    {{- if has $s.service (list "apis" "console") }}
    {{- $outbound := get $network $s.service }}
    {{- if and (or ($s.oidc).issuer $s.webhooksSecret) (not $outbound.internet) (not $outbound.private) }}
    {{- fail "the console could not reach its identity provider or webhooks; set networkPolicy.console" }}
    {{- end }}
    {{- if $outbound.internet }}
    {{- include "lumen.allowInternet" $network.internet | nindent 4 }}
    {{- end }}
    {{- range $outbound.private }}
    {{- include "lumen.allow" (list (printf "%s.private[]" $s.service) .) | nindent 4 }}
    {{- end }}
    {{- end }}
    {{- if $.Values.tracing.endpoint }}
    {{- include "lumen.allowRequired" (list $ "tracing") | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
