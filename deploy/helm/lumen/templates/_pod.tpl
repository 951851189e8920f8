{{/* What a service's pods and its migration's share, from (list $ SERVICE). */}}
{{- define "lumen.pod" -}}
{{- $values := (index . 0).Values -}}
{{- $s := index . 1 -}}
automountServiceAccountToken: false
# A Service called lumen-catalog would set LUMEN_CATALOG_* variables.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with $values.runAs }}
  runAsUser: {{ int64 .user }}
  runAsGroup: {{ int64 .group }}
  fsGroup: {{ int64 .group }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- with $values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $s $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The same for their containers. */}}
{{- define "lumen.container" -}}
{{- $shared := (index . 0).Values.image -}}
{{- $s := index . 1 -}}
{{- $repository := $s.image.repository | default $shared.repository | required "set image.repository to where you pushed the image that the Dockerfile builds" -}}
{{- $version := ternary $s.image $shared (not (empty (or $s.image.digest $s.image.tag))) -}}
{{- if $version.digest -}}
image: {{ printf "%s@%s" $repository $version.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $repository ($version.tag | required "set image.tag or image.digest") | quote }}
{{- end }}
imagePullPolicy: {{ $s.image.pullPolicy | default $shared.pullPolicy }}
command: [/usr/local/bin/lumen-{{ $s.service }}]
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* A flag's value. Helm would print a large number with an exponent. */}}
{{- define "lumen.flagValue" -}}
{{- if kindIs "slice" . }}{{ join "," . }}{{ else if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end -}}

{{/* Three quarters of a memory limit, in MiB. The rest is for what Go does not count, and for a collection to catch up. */}}
{{- define "lumen.goMemoryLimit" -}}
{{- $limit := include "lumen.flagValue" . -}}
{{- $number := regexFind "^[0-9.]+" $limit -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := get $units (trimPrefix $number $limit) | required (printf "write the memory limit %s in Mi or Gi" $limit) -}}
{{- divf (mulf $number $unit 0.75) 1048576 | int64 }}MiB
{{- end -}}
