# A deployment of all four services, with every kind of network peer.
image: {repository: registry.example.org/lumen, tag: v1.0.0}
github: {enabled: true}
networkPolicy:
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
