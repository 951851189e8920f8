{{- /* A pod mounts a Secret whole, so one that is shared would cross a trust boundary. */ -}}
{{- $uses := dict (include "lumen.ownerSecret" .) "migrations" }}
{{- range $s := include "lumen.services" . | fromJsonArray }}
{{- $secrets := list }}
{{- range $s.mounts }}{{ $secrets = append $secrets .secret }}{{ end }}
{{- range $secrets | compact | uniq }}
{{- if hasKey $uses . }}
{{- fail (printf "%s and %s would both mount the Secret %s; give each its own" (get $uses .) $s.service .) }}
{{- end }}
{{- $_ := set $uses . $s.service }}
{{- end }}
{{- end }}
