{{- $chartFlags := list "listen" "admin-listen" "cert" "key" "bundle" "access-file" "drain-timeout" "otlp-endpoint"
  "database-url" "catalog" "policy" "github-host" "base-url" "ca-file" "credential-file" "allowlist-file"
  "egress" "github" "apis" "gateway-url" "audit-key-file" "connections-file" "mcp-listen" "mcp-cert" "mcp-key"
  "mcp-plaintext" "url" "web-listen" "web-cert" "web-key" "session-key-file" "oidc-issuer" "oidc-client-id"
  "oidc-client-secret-file" "webhooks-file" "audit-key" }}
{{- range $s := include "lumen.services" . | fromJsonArray }}
{{- $labels := include "lumen.labels" (list $ $s.service) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lumen.metadata" (list $ $s.name $s.service) | nindent 2 }}
  {{- with $s.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "lumen.metadata" (list $ $s.name $s.service) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lumen.metadata" (list $ $s.name $s.service) | nindent 2 }}
spec:
  {{- if not (kindIs "invalid" $s.replicas) }}
  replicas: {{ int $s.replicas }}
  {{- end }}
  # Clients find replicas by DNS, which clusters cache for up to 30 seconds. An
  # old pod stops only once every cache has had time to learn of its successor.
  minReadySeconds: 35
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (fromYaml $labels) $s.podLabels | toJson }}
      {{- with $s.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $s.name }}
      terminationGracePeriodSeconds: {{ add $s.drainSeconds 15 }}
      {{- include "lumen.pod" (list $ $s) | nindent 6 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $labels | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $s.service }}
          {{- include "lumen.container" (list $ $s) | nindent 10 }}
          args:
            {{- range $s.settings }}
            - {{ quote . }}
            {{- end }}
            {{- range $flag, $value := $s.flags }}
            {{- if has $flag $chartFlags }}
            {{- fail (printf "%s.flags cannot set %s, which the chart derives from its other values; see values.yaml" $s.service $flag) }}
            {{- end }}
            {{- if not (kindIs "invalid" $value) }}
            - {{ printf "--%s=%s" $flag (include "lumen.flagValue" $value) | quote }}
            {{- end }}
            {{- end }}
          env:
            {{- $own := list }}
            {{- range $s.env }}{{ $own = append $own .name }}{{ end }}
            {{- if and (($s.resources).limits).memory (not (has "GOMEMLIMIT" $own)) }}
            - {name: GOMEMLIMIT, value: {{ include "lumen.goMemoryLimit" $s.resources.limits.memory }}}
            {{- end }}
            {{- with $s.databaseSecret }}
            - name: LUMEN_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: url}
            {{- end }}
            {{- if $s.tmpSize }}
            - {name: TMPDIR, value: /var/lumen/uploads}
            {{- end }}
            {{- range $s.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: rpc, containerPort: {{ $s.port }}}
            - {name: admin, containerPort: {{ $s.adminPort }}}
            {{- with $s.webPort }}
            - {name: web, containerPort: {{ . }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            # A service gives a dependency three seconds.
            timeoutSeconds: 4
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson $s.resources }}
          # No subPath: a file mounted that way is never updated.
          volumeMounts:
            {{- range $s.mounts }}
            - {name: {{ .name }}, mountPath: /etc/lumen/{{ .name }}, readOnly: true}
            {{- end }}
            {{- if $s.tmpSize }}
            - {name: uploads, mountPath: /var/lumen/uploads}
            {{- end }}
      volumes:
        {{- range $s.mounts }}
        - name: {{ .name }}
          {{- $optional := ternary ", optional: true" "" (not (empty .optional)) }}
          {{- if .secret }}
          secret: {secretName: {{ quote .secret }}, defaultMode: 288{{ $optional }}} # 0440
          {{- else }}
          configMap: {name: {{ quote .configMap }}{{ $optional }}}
          {{- end }}
        {{- end }}
        {{- with $s.tmpSize }}
        - name: uploads
          emptyDir: {sizeLimit: {{ quote . }}}
        {{- end }}
{{- end }}
