{{- range $s := include "lumen.services" . | fromJsonArray }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lumen.metadata" (list $ $s.name $s.service) | nindent 2 }}
spec:
  # Headless: clients spread calls over every address of the name.
  clusterIP: None
  selector:
    {{- include "lumen.labels" (list $ $s.service) | nindent 4 }}
  ports:
    - {name: rpc, port: {{ $s.port }}, targetPort: rpc, appProtocol: tls}
{{- if $s.webPort }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lumen.metadata" (list $ (printf "%s-web" $s.name) $s.service) | nindent 2 }}
  {{- with $s.web.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ $s.web.type }}
  {{- if ne $s.web.type "ClusterIP" }}
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "lumen.labels" (list $ $s.service) | nindent 4 }}
  ports:
    {{- if $s.web.plaintext }}
    - {name: http, port: 80, targetPort: web, appProtocol: http}
    {{- else }}
    - {name: https, port: 443, targetPort: web, appProtocol: https}
    {{- end }}
{{- end }}
{{- if $s.external.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lumen.metadata" (list $ (printf "%s-external" $s.name) $s.service) | nindent 2 }}
  {{- with $s.external.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ $s.external.type }}
  {{- if ne $s.external.type "ClusterIP" }}
  # Keeps the caller's address, for networkPolicy.clients to judge.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "lumen.labels" (list $ $s.service) | nindent 4 }}
  ports:
    - {name: rpc, port: {{ $s.port }}, targetPort: rpc, appProtocol: tls}
{{- end }}
{{- end }}
