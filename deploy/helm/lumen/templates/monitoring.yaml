{{- $labels := merge (include "lumen.labels" (list $ "monitoring") | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.podMonitor }}
{{- range $s := include "lumen.services" . | fromJsonArray }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $s.name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels:
      {{- include "lumen.labels" (list $ $s.service) | nindent 6 }}
  podMetricsEndpoints:
    - {port: admin, path: /metrics}
{{- end }}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
