{{/* The flags that the chart derives from its values, from (list $ SERVICE). */}}
{{- define "lumen.settings" -}}
{{- $values := (index . 0).Values -}}
{{- $fixed := include "lumen.fixed" (index . 0) | fromYaml -}}
{{- $s := index . 1 -}}
- --listen=:{{ $s.port }}
- --admin-listen=:{{ $s.adminPort }}
- --cert=/etc/lumen/tls/tls.crt
- --key=/etc/lumen/tls/tls.key
- --bundle=/etc/lumen/{{ if $values.tls.bundleConfigMap }}bundle{{ else }}tls{{ end }}/ca.crt
- --access-file=/etc/lumen/access/access.yaml
- --drain-timeout={{ int $s.drainSeconds }}s
{{- range $s.calls }}
{{- if or (has . (list "catalog" "policy" "egress")) (get $values .).enabled (has . ($values.elsewhere | default list)) }}
- --{{ . }}={{ $values.name }}-{{ . }}:{{ (get $fixed .).port }}
{{- end }}
{{- end }}
{{- with $values.tracing.endpoint }}
- {{ printf "--otlp-endpoint=%s" . | quote }}
{{- end }}

{{- if $s.webPort }}
{{- $_ := $s.url | required (printf "set %s.url to where %s reach it" $s.service $s.webPeers) }}
{{- if eq (empty $s.web.tlsSecret) (not $s.web.plaintext) }}
{{- fail (printf "set either %s.web.tlsSecret or, where an ingress ends TLS, %s.web.plaintext" $s.service $s.service) }}
{{- end }}
- --{{ $s.webFlag }}-listen=:{{ $s.webPort }}
{{- if $s.web.tlsSecret }}
- --{{ $s.webFlag }}-cert=/etc/lumen/web-tls/tls.crt
- --{{ $s.webFlag }}-key=/etc/lumen/web-tls/tls.key
{{- else if eq $s.service "gateway" }}
- --mcp-plaintext
{{- end }}
{{- end }}

{{- if eq $s.service "policy" }}
- {{ printf "--github-host=%s" (urlParse $values.github.baseURL).hostname | quote }}
{{- with ($values.gateway).url }}
- {{ printf "--gateway-url=%s" . | quote }}
{{- end }}
{{- if $s.auditKeySecret }}
- --audit-key-file=/etc/lumen/audit-key/audit.key
{{- end }}

{{- else if eq $s.service "github" }}
- {{ printf "--base-url=%s" $s.baseURL | quote }}
- --credential-file=/etc/lumen/credential/credential.yaml
- --allowlist-file=/etc/lumen/allowlist/allowlist.yaml
{{- if $s.caConfigMap }}
- --ca-file=/etc/lumen/github-ca/ca.crt
{{- end }}

{{- else if eq $s.service "apis" }}
- --connections-file=/etc/lumen/connections/connections.yaml

{{- else if eq $s.service "console" }}
- {{ printf "--url=%s" $s.url | quote }}
- --session-key-file=/etc/lumen/session/session.key
{{- with $s.auditKey }}
- {{ printf "--audit-key=%s" (trim .) | quote }}
{{- end }}
{{- with $s.oidc.issuer }}
- {{ printf "--oidc-issuer=%s" . | quote }}
- {{ $s.oidc.clientID | required "set console.oidc.clientID" | printf "--oidc-client-id=%s" | quote }}
{{- end }}
{{- if $s.oidc.secret }}
- --oidc-client-secret-file=/etc/lumen/oidc/client-secret
{{- end }}
{{- if $s.webhooksSecret }}
- --webhooks-file=/etc/lumen/webhooks/webhooks.yaml
{{- end }}
{{- end }}
{{- end -}}

{{/*
The Secrets and ConfigMaps that a service mounts, each at /etc/lumen/NAME, from (list $ SERVICE).
Deleting an optional one empties its folder, where a running pod would otherwise keep its copy.
*/}}
{{- define "lumen.mounts" -}}
{{- $values := (index . 0).Values -}}
{{- $s := index . 1 -}}
- {name: tls, secret: {{ quote $s.tlsSecret }}}
- {name: access, configMap: {{ $values.accessConfigMap | default (printf "%s-access" $values.name) | quote }}}
{{- with $values.tls.bundleConfigMap }}
- {name: bundle, configMap: {{ quote . }}}
{{- end }}
{{- range $name, $secret := dict "database" $s.databaseSecret "audit-key" $s.auditKeySecret
  "web-tls" ($s.web).tlsSecret "oidc" ($s.oidc).secret "webhooks" $s.webhooksSecret }}
{{- with $secret }}
- {name: {{ $name }}, secret: {{ quote . }}}
{{- end }}
{{- end }}
{{- if eq $s.service "github" }}
- {name: credential, optional: true, secret: {{ $s.credentialSecret | default (printf "%s-credential" $s.name) | quote }}}
- {name: allowlist, optional: true, configMap: {{ $s.allowlistConfigMap | default (printf "%s-allowlist" $s.name) | quote }}}
{{- with $s.caConfigMap }}
- {name: github-ca, configMap: {{ quote . }}}
{{- end }}
{{- else if eq $s.service "apis" }}
- {name: connections, optional: true, secret: {{ $s.connectionsSecret | default (printf "%s-connections" $s.name) | quote }}}
{{- else if eq $s.service "console" }}
- {name: session, secret: {{ $s.sessionSecret | default (printf "%s-session" $s.name) | quote }}}
{{- end }}
{{- end -}}
