{{- range $s := include "lumen.services" . | fromJsonArray }}
{{- if and $s.database $.Values.migrations.enabled }}
{{- $component := printf "%s-migrate" $s.service }}
{{- $name := printf "%s-migrate" $s.name }}
{{- $labels := include "lumen.labels" (list $ $component) }}
{{- if $.Values.networkPolicy.enabled }}
---
# A hook too, since the Job runs before the release's own policies are applied.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lumen.metadata" (list $ $name $component) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  podSelector:
    matchLabels:
      {{- $labels | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "lumen.allowDNS" $ | nindent 4 }}
    {{- include "lumen.allowRequired" (list $ "database") | nindent 4 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "lumen.metadata" (list $ $name $component) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # No deadline: a migration that is killed has to be settled by hand.
  backoffLimit: 3
  template:
    metadata:
      labels: {{ merge (fromYaml $labels) $s.podLabels | toJson }}
      {{- with $s.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      restartPolicy: Never
      {{- include "lumen.pod" (list $ $s) | nindent 6 }}
      containers:
        - name: migrate
          {{- include "lumen.container" (list $ $s) | nindent 10 }}
          args: [migrate]
          env:
            - name: LUMEN_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ include "lumen.ownerSecret" $ | quote }}, key: url}
          resources: {{ toJson $.Values.migrations.resources }}
          volumeMounts:
            - {name: database, mountPath: /etc/lumen/database, readOnly: true}
      volumes:
        - name: database
          secret: {secretName: {{ include "lumen.ownerSecret" $ | quote }}, defaultMode: 288} # 0440
{{- end }}
{{- end }}
