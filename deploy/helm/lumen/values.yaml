# docs/deployment.md walks through an install. The chart creates no Secret and
# no access file, so a rollback never brings back a key or a grant.

# Objects are called NAME-SERVICE. Releases in one namespace that share a name
# form one deployment, so each service can be a release of its own.
name: lumen
# Which of github and apis another such release runs. The gateway and the console call them too.
elsewhere: []

# Built from the repository's Dockerfile. A service's own `image` overrides these.
image:
  repository: ""
  tag: ""
  # sha256:HEX. It wins over the tag at the same level.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The ConfigMap with the key access.yaml. Default: NAME-access.
accessConfigMap: ""

tls:
  # A ConfigMap whose key ca.crt is the trust bundle. Default: the ca.crt of each
  # service's own Secret, which under cert-manager cannot hold a second authority.
  bundleConfigMap: ""
  # Have cert-manager fill each service's tlsSecret.
  certManager:
    enabled: false
    trustDomain: ""
    issuerRef: {name: "", kind: Issuer, group: cert-manager.io}
    duration: 2160h
    renewBefore: 720h

# A Job for each of catalog and policy, run before every install and upgrade.
migrations:
  enabled: true
  # The Secret whose key `url` logs in as lumen_owner. Default: NAME-owner-database.
  databaseSecret: ""
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {cpu: "1", memory: 256Mi}

# Each list holds NetworkPolicy peers, and an empty one allows nothing.
networkPolicy:
  enabled: true
  # Workers and people, who may reach every service's RPC port. Never a sandbox.
  clients: []
  # Who may reach the gateway's MCP port, and the console's pages: sandboxes and browsers, or their ingress.
  sandboxes: []
  browsers: []
  # Who may reach the metrics and probes, which have no authentication.
  monitoring: []
  dns:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      podSelector: {matchLabels: {k8s-app: kube-dns}}
  # The port of the DNS pods, not of their Service. On OpenShift it is 5353.
  dnsPorts: [53]
  # Required for catalog and policy.
  database: {to: [], port: 5432}
  # Required for github: the addresses of the host in github.baseURL.
  github: {to: [], port: 443}
  # Egress may reach these ports of public addresses. List in `except` any public
  # ranges that are your own, such as those of the nodes or of IPv6 pods.
  internet: {ports: [443], except: []}
  # Where apis finds its connections and token URLs, and the console its identity provider and
  # webhooks: at public addresses as above, and at each {to: [PEER], port: PORT} of `private`.
  apis: {internet: true, private: []}
  console: {internet: false, private: []}
  # The collector, if tracing.endpoint is set.
  tracing: {to: [], port: 4317}

tracing:
  # An OTLP/gRPC collector: http://host:port or https://host:port.
  endpoint: ""

# Objects for the Prometheus Operator.
monitoring:
  podMonitor: false
  rules: false
  labels: {}

# Set to null where the platform assigns them, as OpenShift does.
runAs: {user: 65532, group: 65532}

# Every service has the keys from `enabled` to `affinity`.
catalog:
  enabled: true
  # null leaves the number to an autoscaler.
  replicas: 2
  image: {}
  # The Secret with tls.crt, tls.key and ca.crt. Default: NAME-SERVICE-tls.
  tlsSecret: ""
  # Any setting of docs/configuration.md, without its dashes.
  flags: {max-uploads: 8}
  env: []
  # How long calls in flight may take after SIGTERM. Keep it above call-timeout.
  drainSeconds: 90
  # GOMEMLIMIT is three quarters of limits.memory, unless env sets it.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {cpu: "2", memory: 2Gi}
  # A second Service, for callers outside the cluster. It must pass TLS through.
  external: {enabled: false, type: LoadBalancer, annotations: {}, hosts: []}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # The Secret whose key `url` logs in as lumen_catalog. Default: NAME-catalog-database.
  # Its other keys are files in /etc/lumen/database, for sslrootcert and the like.
  databaseSecret: ""
  # Room for max-uploads archives of the largest size. A pod that uses more is evicted.
  tmpSize: 9Gi

policy:
  enabled: true
  replicas: 2
  image: {}
  tlsSecret: ""
  flags: {}
  env: []
  drainSeconds: 90
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {cpu: "2", memory: 1Gi}
  external: {enabled: false, type: LoadBalancer, annotations: {}, hosts: []}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # As the catalog's, for lumen_policy. Default: NAME-policy-database.
  databaseSecret: ""
  # A Secret whose key audit.key signs the audit log. Without one the log is not sealed.
  auditKeySecret: ""

egress:
  enabled: true
  replicas: 2
  image: {}
  tlsSecret: ""
  # OpenAPI tools reach no host until openapi-allowed-hosts lists it.
  flags: {}
  env: []
  drainSeconds: 90
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {cpu: "2", memory: 1Gi}
  external: {enabled: false, type: LoadBalancer, annotations: {}, hosts: []}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

github:
  enabled: false
  replicas: 2
  image: {}
  tlsSecret: ""
  flags: {}
  env: []
  drainSeconds: 90
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {cpu: "1", memory: 1Gi}
  external: {enabled: false, type: LoadBalancer, annotations: {}, hosts: []}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # https://HOST/api/v3 for GitHub Enterprise Server. Policy is told its host.
  baseURL: https://api.github.com
  # The Secret with the key credential.yaml. Default: NAME-github-credential.
  credentialSecret: ""
  # The ConfigMap with the key allowlist.yaml. Default: NAME-github-allowlist.
  allowlistConfigMap: ""
  # A ConfigMap whose key ca.crt replaces the public authorities for baseURL.
  caConfigMap: ""

apis:
  enabled: false
  replicas: 2
  image: {}
  tlsSecret: ""
  flags: {}
  env: []
  drainSeconds: 90
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "2", memory: 1Gi}
  external: {enabled: false, type: LoadBalancer, annotations: {}, hosts: []}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # The Secret with the key connections.yaml, and a key for each file that it names.
  # Default: NAME-apis-connections.
  connectionsSecret: ""

gateway:
  enabled: false
  replicas: 2
  image: {}
  tlsSecret: ""
  flags: {}
  env: []
  drainSeconds: 90
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {cpu: "2", memory: 1Gi}
  external: {enabled: false, type: LoadBalancer, annotations: {}, hosts: []}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Required: where sandboxes reach the Service NAME-gateway-web, ending in /mcp.
  # Policy is told it too, so set it in policy's release as well.
  url: ""
  web:
    # The Secret with tls.crt and tls.key, an ordinary server certificate for the host of url.
    tlsSecret: ""
    # Set this in place of tlsSecret where an ingress or a mesh ends TLS.
    plaintext: false
    type: ClusterIP
    annotations: {}

console:
  enabled: false
  replicas: 2
  image: {}
  tlsSecret: ""
  flags: {}
  env: []
  drainSeconds: 90
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {cpu: "1", memory: 1Gi}
  external: {enabled: false, type: LoadBalancer, annotations: {}, hosts: []}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Required: the https origin at which browsers reach the Service NAME-console-web.
  url: ""
  # As the gateway's.
  web: {tlsSecret: "", plaintext: false, type: ClusterIP, annotations: {}}
  # The Secret with the key session.key: 32 or more random characters. Default: NAME-console-session.
  sessionSecret: ""
  # The audit log's public key, the text of audit.pub. With it a call's page checks that its events are sealed.
  auditKey: ""
  # Without an issuer, people come in by `lumen console open`. The Secret has the key client-secret.
  # Its other keys are files in /etc/lumen/oidc, for the flag oidc-ca-file.
  oidc: {issuer: "", clientID: "", secret: ""}
  # A Secret with the key webhooks.yaml, and a key for each file that it names.
  webhooksSecret: ""
