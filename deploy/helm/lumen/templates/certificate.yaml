{{- $issue := .Values.tls.certManager }}
{{- if $issue.enabled }}
{{- $domain := $issue.trustDomain | required "set tls.certManager.trustDomain to the domain of your SPIFFE IDs, such as example.org" }}
{{- $_ := $issue.issuerRef.name | required "set tls.certManager.issuerRef.name to an issuer that signs for Lumen alone" }}
{{- range $s := include "lumen.services" . | fromJsonArray }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "lumen.metadata" (list $ $s.name $s.service) | nindent 2 }}
spec:
  secretName: {{ quote $s.tlsSecret }}
  issuerRef: {{ toJson $issue.issuerRef }}
  duration: {{ $issue.duration }}
  renewBefore: {{ $issue.renewBefore }}
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  usages: [digital signature, server auth, client auth]
  uris: ["spiffe://{{ $domain }}/lumen/{{ $s.service }}"]
  # For curl and grpcurl; Lumen's own clients check the URI.
  dnsNames: {{ concat (list $s.name (printf "%s.%s.svc" $s.name $.Release.Namespace)) $s.external.hosts | toJson }}
{{- end }}
{{- end }}
