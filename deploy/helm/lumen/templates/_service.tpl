{{/*
The enabled services, as a JSON list: each is its values, with the defaults
filled in, and what is fixed about it.
*/}}
{{- define "lumen.services" -}}
{{- $fixed := list
  (dict "service" "catalog" "port" 7401 "adminPort" 9401 "calledBy" (list "policy") "database" true)
  (dict "service" "policy" "port" 7402 "adminPort" 9402 "calledBy" (list "egress" "github") "database" true "calls" "catalog" "callsPort" 7401)
  (dict "service" "egress" "port" 7403 "adminPort" 9403 "calls" "policy" "callsPort" 7402)
  (dict "service" "github" "port" 7404 "adminPort" 9404 "calls" "policy" "callsPort" 7402) -}}
{{- $enabled := list -}}
{{- range $fixed -}}
  {{- $s := mergeOverwrite (deepCopy (get $.Values .service)) . -}}
  {{- if $s.enabled -}}
    {{- $name := printf "%s-%s" $.Values.name .service -}}
    {{- $_ := set $s "name" $name -}}
    {{- $_ = set $s "tlsSecret" ($s.tlsSecret | default (printf "%s-tls" $name)) -}}
    {{- if .database -}}
      {{- $_ = set $s "databaseSecret" ($s.databaseSecret | default (printf "%s-database" $name)) -}}
    {{- end -}}
    {{- if eq .service "github" -}}
      {{- $_ = set $s "credentialSecret" ($s.credentialSecret | default (printf "%s-credential" $name)) -}}
    {{- end -}}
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
