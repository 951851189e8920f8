# A deployment of all seven services, with every kind of network peer.
image: {repository: registry.example.org/lumen, tag: v1.0.0}
github: {enabled: true}
policy: {auditKeySecret: lumen-audit-key}
apis: {enabled: true}
gateway: {enabled: true, url: "https://mcp.example.org/mcp", web: {tlsSecret: lumen-mcp-tls}}
console:
  enabled: true
  url: https://lumen.example.org
  web: {plaintext: true}
  oidc: {issuer: "https://id.example.org", clientID: lumen, secret: lumen-oidc}
  webhooksSecret: lumen-webhooks
networkPolicy:
  sandboxes:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: agents}}
      podSelector: {matchLabels: {app: sandbox}}
  browsers: [{ipBlock: {cidr: 10.9.0.0/16}}]
  apis:
    private: [{to: [{ipBlock: {cidr: 192.168.0.0/24}}], port: 443}]
  console:
    private: [{to: [{ipBlock: {cidr: 10.3.0.1/32}}], port: 443}]
  clients:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: agents}}
      podSelector: {matchLabels: {app: worker}}
    - ipBlock: {cidr: 10.9.0.0/16}
  monitoring:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      podSelector: {matchLabels: {app: prometheus}}
  database:
    to: [{ipBlock: {cidr: 10.1.0.5/32}}]
  github:
    to: [{ipBlock: {cidr: 10.2.0.0/24}}]
  tracing:
    to:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
        podSelector: {matchLabels: {app: collector}}
