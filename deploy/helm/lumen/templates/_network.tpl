{{/* To Kubernetes a rule with no peers allows everyone, so none is ever written. */}}

{{- define "lumen.allowDNS" -}}
{{- with .Values.networkPolicy.dns -}}
- to: {{ toJson . }}
  ports:
    {{- range $.Values.networkPolicy.dnsPorts | default (list 53) }}
    - {port: {{ int . }}, protocol: UDP}
    - {port: {{ int . }}, protocol: TCP}
    {{- end }}
{{- end -}}
{{- end -}}

{{/* From (list $ KEY), for a key of networkPolicy that has `to` and `port`. */}}
{{- define "lumen.allowRequired" -}}
{{- include "lumen.allow" (list (index . 1) (get (index . 0).Values.networkPolicy (index . 1))) -}}
{{- end -}}

{{/* From (list KEY RULE). */}}
{{- define "lumen.allow" -}}
{{- $rule := index . 1 -}}
{{- if not $rule.to -}}
{{- fail (printf "networkPolicy.%s.to is empty, so nothing could connect there; list its peers, such as [{ipBlock: {cidr: 192.0.2.10/32}}]" (index . 0)) -}}
{{- end -}}
- to: {{ toJson $rule.to }}
  ports: [{port: {{ int $rule.port }}, protocol: TCP}]
{{- end -}}

{{/* The special-purpose ranges that egress itself refuses, and the operator's own. */}}
{{- define "lumen.allowInternet" -}}
{{- $v4 := list "0.0.0.0/8" "10.0.0.0/8" "100.64.0.0/10" "127.0.0.0/8" "169.254.0.0/16" "172.16.0.0/12"
  "192.0.0.0/24" "192.0.2.0/24" "192.31.196.0/24" "192.52.193.0/24" "192.88.99.0/24" "192.168.0.0/16"
  "192.175.48.0/24" "198.18.0.0/15" "198.51.100.0/24" "203.0.113.0/24" "224.0.0.0/4" "240.0.0.0/4" -}}
{{- $v6 := list "2001::/23" "2001:db8::/32" "2002::/16" "2620:4f:8000::/48" "3fff::/20" -}}
{{- range .except -}}
  {{- if contains ":" . }}{{ $v6 = append $v6 . }}{{ else }}{{ $v4 = append $v4 . }}{{ end -}}
{{- end -}}
{{- with .ports -}}
- to:
    - ipBlock: {cidr: 0.0.0.0/0, except: {{ toJson $v4 }}}
    - ipBlock: {cidr: "2000::/3", except: {{ toJson $v6 }}}
  ports:
    {{- range . }}
    - {port: {{ int . }}, protocol: TCP}
    {{- end }}
{{- end -}}
{{- end -}}
