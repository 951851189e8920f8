{{/* What is fixed about each service. Who may call whom is stated here alone. */}}
{{- define "lumen.fixed" -}}
catalog: {port: 7401, adminPort: 9401, database: true}
policy: {port: 7402, adminPort: 9402, database: true, calls: [catalog]}
egress: {port: 7403, adminPort: 9403, calls: [policy]}
github: {port: 7404, adminPort: 9404, calls: [policy]}
apis: {port: 7405, adminPort: 9405, calls: [policy]}
gateway:
  {port: 7406, adminPort: 9406, calls: [policy, catalog, egress, github, apis],
  webPort: 7411, webFlag: mcp, webPeers: sandboxes}
console:
  {port: 7407, adminPort: 9407, calls: [policy, catalog, github, apis],
  webPort: 7480, webFlag: web, webPeers: browsers}
{{- end -}}

{{/*
The enabled services, as a JSON list: each is its values, with the defaults
filled in, what is fixed about it, and its settings and mounts.
*/}}
{{- define "lumen.services" -}}
{{- $fixed := include "lumen.fixed" . | fromYaml -}}
{{- $enabled := list -}}
{{- range $service := list "catalog" "policy" "egress" "github" "apis" "gateway" "console" -}}
  {{- $s := mergeOverwrite (deepCopy (get $.Values $service | default dict)) (get $fixed $service) -}}
  {{- if $s.enabled -}}
    {{- $name := printf "%s-%s" $.Values.name $service -}}
    {{- $_ := set $s "service" $service -}}
    {{- $_ = set $s "name" $name -}}
    {{- $_ = set $s "tlsSecret" ($s.tlsSecret | default (printf "%s-tls" $name)) -}}
    {{- if $s.database -}}
      {{- $_ = set $s "databaseSecret" ($s.databaseSecret | default (printf "%s-database" $name)) -}}
    {{- end -}}
    {{- $_ = set $s "settings" (include "lumen.settings" (list $ $s) | fromYamlArray) -}}
    {{- $_ = set $s "mounts" (include "lumen.mounts" (list $ $s) | fromYamlArray) -}}
    {{- $enabled = append $enabled $s -}}
  {{- end -}}
{{- end -}}
{{- toJson $enabled -}}
{{- end -}}

{{- define "lumen.ownerSecret" -}}
{{- .Values.migrations.databaseSecret | default (printf "%s-owner-database" .Values.name) -}}
{{- end -}}

{{/*
The labels of a component, from (list $ COMPONENT). They hold no release and no
version: peers in other releases match them, and a new chart restarts no pod.
*/}}
{{- define "lumen.labels" -}}
app.kubernetes.io/name: lumen
app.kubernetes.io/instance: {{ (index . 0).Values.name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end -}}

{{/* From (list $ NAME COMPONENT). */}}
{{- define "lumen.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels:
  {{- include "lumen.labels" (list (index . 0) (index . 2)) | nindent 2 }}
{{- end -}}
