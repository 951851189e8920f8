{{- $chartFlags := list "listen" "admin-listen" "cert" "key" "bundle" "access-file" "drain-timeout" "otlp-endpoint"
  "database-url" "catalog" "policy" "github-host" "base-url" "ca-file" "credential-file" "allowlist-file" }}
{{- range $s := include "lumen.services" . | fromJsonArray }}
{{- $labels := include "lumen.labels" (list $ $s.service) }}
{{- $bundle := $.Values.tls.bundleConfigMap }}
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
            - --listen=:{{ $s.port }}
            - --admin-listen=:{{ $s.adminPort }}
            - --cert=/etc/lumen/tls/tls.crt
            - --key=/etc/lumen/tls/tls.key
            - --bundle=/etc/lumen/{{ if $bundle }}bundle{{ else }}tls{{ end }}/ca.crt
            - --access-file=/etc/lumen/access/access.yaml
            - --drain-timeout={{ int $s.drainSeconds }}s
            {{- with $s.calls }}
            - --{{ . }}={{ $.Values.name }}-{{ . }}:{{ $s.callsPort }}
            {{- end }}
            {{- with $.Values.tracing.endpoint }}
            - {{ printf "--otlp-endpoint=%s" . | quote }}
            {{- end }}
            {{- if eq $s.service "policy" }}
            - {{ printf "--github-host=%s" (urlParse $.Values.github.baseURL).hostname | quote }}
            {{- end }}
            {{- if eq $s.service "github" }}
            - {{ printf "--base-url=%s" $s.baseURL | quote }}
            - --credential-file=/etc/lumen/credential/credential.yaml
            - --allowlist-file=/etc/lumen/allowlist/allowlist.yaml
            {{- end }}
            {{- if $s.caConfigMap }}
            - --ca-file=/etc/lumen/github-ca/ca.crt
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
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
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
            - {name: tls, mountPath: /etc/lumen/tls, readOnly: true}
            - {name: access, mountPath: /etc/lumen/access, readOnly: true}
            {{- if $bundle }}
            - {name: bundle, mountPath: /etc/lumen/bundle, readOnly: true}
            {{- end }}
            {{- if $s.databaseSecret }}
            - {name: database, mountPath: /etc/lumen/database, readOnly: true}
            {{- end }}
            {{- if $s.tmpSize }}
            - {name: uploads, mountPath: /var/lumen/uploads}
            {{- end }}
            {{- if $s.credentialSecret }}
            - {name: credential, mountPath: /etc/lumen/credential, readOnly: true}
            - {name: allowlist, mountPath: /etc/lumen/allowlist, readOnly: true}
            {{- end }}
            {{- if $s.caConfigMap }}
            - {name: github-ca, mountPath: /etc/lumen/github-ca, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: {{ quote $s.tlsSecret }}, defaultMode: 288} # 0440
        - name: access
          configMap: {name: {{ $.Values.accessConfigMap | default (printf "%s-access" $.Values.name) | quote }}}
        {{- with $bundle }}
        - name: bundle
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- with $s.databaseSecret }}
        - name: database
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        {{- with $s.tmpSize }}
        - name: uploads
          emptyDir: {sizeLimit: {{ quote . }}}
        {{- end }}
        {{- with $s.credentialSecret }}
        # Optional, so that deleting either empties the folder. Otherwise a running pod would keep its copy.
        - name: credential
          secret: {secretName: {{ quote . }}, defaultMode: 288, optional: true}
        - name: allowlist
          configMap: {name: {{ $s.allowlistConfigMap | default (printf "%s-allowlist" $s.name) | quote }}, optional: true}
        {{- end }}
        {{- with $s.caConfigMap }}
        - name: github-ca
          configMap: {name: {{ quote . }}}
        {{- end }}
{{- end }}
