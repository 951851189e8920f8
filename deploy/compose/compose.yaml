# Lumen on one machine. Run ./prepare first; docs/deployment.md has the steps.
name: lumen

x-image: &image
  image: lumen:local
  pull_policy: never
  # The owner of the keys, which nobody else can read.
  user: ${LUMEN_USER:?run ./prepare first}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  mem_limit: 1g

x-service: &service
  <<: *image
  restart: unless-stopped
  # Longer than the services' --drain-timeout.
  stop_grace_period: 100s

x-files: &files
  # Three quarters of mem_limit.
  GOMEMLIMIT: 768MiB
  LUMEN_CERT: /etc/lumen/tls/tls.crt
  LUMEN_KEY: /etc/lumen/tls/tls.key
  LUMEN_BUNDLE: /etc/lumen/tls/ca.crt
  LUMEN_ACCESS_FILE: /etc/lumen/access/access.yaml

x-migration: &migration
  <<: *image
  environment:
    LUMEN_DATABASE_URL: postgres://lumen_owner:${OWNER_PASSWORD:?}@postgres:5432/lumen?sslmode=disable
  networks: [database]
  depends_on:
    postgres: {condition: service_healthy}

# Folders are mounted, not files: a mounted file that is replaced keeps its old contents.
services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_DB: lumen
      POSTGRES_PASSWORD: ${ADMIN_PASSWORD:?}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?}
      CATALOG_PASSWORD: ${CATALOG_PASSWORD:?}
      POLICY_PASSWORD: ${POLICY_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ../postgres/roles.sql:/docker-entrypoint-initdb.d/1-roles.sql:ro
      - ./passwords.sql:/docker-entrypoint-initdb.d/2-passwords.sql:ro
    networks: [database]
    healthcheck:
      # Over TCP, which is closed until those two scripts have run.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 60

  catalog-migrate:
    <<: *migration
    command: [lumen-catalog, migrate]

  policy-migrate:
    <<: *migration
    command: [lumen-policy, migrate]

  catalog:
    <<: *service
    command: [lumen-catalog, "--listen=:7401", "--admin-listen=:9401"]
    environment:
      <<: *files
      LUMEN_DATABASE_URL: postgres://lumen_catalog:${CATALOG_PASSWORD:?}@postgres:5432/lumen?sslmode=disable
      TMPDIR: /var/lumen/uploads
      # The uploads are held in memory here.
      LUMEN_MAX_UPLOADS: "2"
      GOMEMLIMIT: 1536MiB
    mem_limit: 4g
    volumes:
      - ./lumen-pki/catalog:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
    tmpfs: ["/var/lumen/uploads:mode=1777"]
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7401:7401", "127.0.0.1:9401:9401"]
    networks: [database, published, gateway-catalog, console-catalog]
    depends_on:
      catalog-migrate: {condition: service_completed_successfully}

  policy:
    <<: *service
    command: [lumen-policy, "--listen=:7402", "--admin-listen=:9402", "--catalog=catalog:7401"]
    environment:
      <<: *files
      LUMEN_DATABASE_URL: postgres://lumen_policy:${POLICY_PASSWORD:?}@postgres:5432/lumen?sslmode=disable
      LUMEN_AUDIT_KEY_FILE: ${LUMEN_AUDIT_KEY:+/etc/lumen/audit/audit.key}
      LUMEN_LEDGER_RETENTION: ${LUMEN_LEDGER_RETENTION:-}
      LUMEN_AUDIT_RETENTION: ${LUMEN_AUDIT_RETENTION:-}
      LUMEN_GATEWAY_URL: ${LUMEN_GATEWAY_URL:-}
    volumes:
      - ./lumen-pki/policy:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
      - ./audit:/etc/lumen/audit:ro
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7402:7402", "127.0.0.1:9402:9402"]
    networks: [database, published, egress-policy, github-policy, apis-policy, gateway-policy, console-policy]
    depends_on:
      policy-migrate: {condition: service_completed_successfully}

  egress:
    <<: *service
    command: [lumen-egress, "--listen=:7403", "--admin-listen=:9403", "--policy=policy:7402"]
    environment:
      <<: *files
      LUMEN_OPENAPI_ALLOWED_HOSTS: ${LUMEN_OPENAPI_ALLOWED_HOSTS:-}
    volumes:
      - ./lumen-pki/egress:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7403:7403", "127.0.0.1:9403:9403"]
    networks: [egress-policy, egress-internet, gateway-egress]

  github:
    <<: *service
    command: [lumen-github, "--listen=:7404", "--admin-listen=:9404", "--policy=policy:7402"]
    environment:
      <<: *files
      LUMEN_CREDENTIAL_FILE: /etc/lumen/github/credential.yaml
      LUMEN_ALLOWLIST_FILE: /etc/lumen/github/allowlist.yaml
    volumes:
      - ./lumen-pki/github:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
      - ./github:/etc/lumen/github:ro
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7404:7404", "127.0.0.1:9404:9404"]
    networks: [github-policy, github-internet, gateway-github, console-github]

  # These three start only if COMPOSE_PROFILES in .env names them.
  apis:
    <<: *service
    profiles: [apis]
    command: [lumen-apis, "--listen=:7405", "--admin-listen=:9405", "--policy=policy:7402"]
    environment:
      <<: *files
      LUMEN_CONNECTIONS_FILE: /etc/lumen/apis/connections.yaml
    volumes:
      - ./lumen-pki/apis:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
      - ./apis:/etc/lumen/apis:ro
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7405:7405", "127.0.0.1:9405:9405"]
    networks: [apis-policy, apis-internet, gateway-apis, console-apis]

  # Its MCP port and the console's pages are plain HTTP, so they are published on loopback alone.
  gateway:
    <<: *service
    profiles: [gateway]
    command: [lumen-gateway, "--listen=:7406", "--admin-listen=:9406", "--mcp-listen=:7411", --mcp-plaintext,
      "--policy=policy:7402", "--catalog=catalog:7401", "--egress=egress:7403", "--github=github:7404"]
    environment:
      <<: *files
      LUMEN_APIS: ${LUMEN_APIS:-}
    volumes:
      - ./lumen-pki/gateway:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7406:7406", "127.0.0.1:9406:9406", "127.0.0.1:7411:7411"]
    networks: [sandboxes, gateway-policy, gateway-catalog, gateway-egress, gateway-github, gateway-apis]

  console:
    <<: *service
    profiles: [console]
    command: [lumen-console, "--listen=:7407", "--admin-listen=:9407", "--web-listen=:7480",
      "--policy=policy:7402", "--catalog=catalog:7401", "--github=github:7404"]
    environment:
      <<: *files
      LUMEN_APIS: ${LUMEN_APIS:-}
      LUMEN_URL: ${LUMEN_CONSOLE_URL:-http://127.0.0.1:7480}
      LUMEN_AUDIT_KEY: ${LUMEN_AUDIT_KEY:-}
      LUMEN_SESSION_KEY_FILE: /etc/lumen/console/session.key
      LUMEN_WEBHOOKS_FILE: /etc/lumen/console/webhooks.yaml
    volumes:
      - ./lumen-pki/console:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
      - ./console:/etc/lumen/console:ro
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7407:7407", "127.0.0.1:9407:9407", "127.0.0.1:7480:7480"]
    networks: [console-internet, console-policy, console-catalog, console-github, console-apis]

networks:
  database: {internal: true}
  egress-policy: {internal: true}
  github-policy: {internal: true}
  apis-policy: {internal: true}
  gateway-policy: {internal: true}
  gateway-catalog: {internal: true}
  gateway-egress: {internal: true}
  gateway-github: {internal: true}
  gateway-apis: {internal: true}
  console-policy: {internal: true}
  console-catalog: {internal: true}
  console-github: {internal: true}
  console-apis: {internal: true}
  # An internal network publishes no port. This one does, and has no NAT to the outside.
  published: &unrouted
    driver_opts: {com.docker.network.bridge.enable_ip_masquerade: "false"}
  # Containers that join lumen_sandboxes find the gateway, and no other service.
  sandboxes: *unrouted
  egress-internet: {}
  github-internet: {}
  apis-internet: {}
  console-internet: {}

volumes:
  postgres: {}
