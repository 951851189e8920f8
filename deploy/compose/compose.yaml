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
    mem_limit: 4g
    volumes:
      - ./lumen-pki/catalog:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
    tmpfs: ["/var/lumen/uploads:mode=1777"]
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7401:7401", "127.0.0.1:9401:9401"]
    networks: [database, published]
    depends_on:
      catalog-migrate: {condition: service_completed_successfully}

  policy:
    <<: *service
    command: [lumen-policy, "--listen=:7402", "--admin-listen=:9402", "--catalog=catalog:7401"]
    environment:
      <<: *files
      LUMEN_DATABASE_URL: postgres://lumen_policy:${POLICY_PASSWORD:?}@postgres:5432/lumen?sslmode=disable
    volumes:
      - ./lumen-pki/policy:/etc/lumen/tls:ro
      - ./access:/etc/lumen/access:ro
    ports: ["${LUMEN_ADDRESS:-127.0.0.1}:7402:7402", "127.0.0.1:9402:9402"]
    networks: [database, published, egress-policy, github-policy]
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
    networks: [egress-policy, egress-internet]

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
    networks: [github-policy, github-internet]

networks:
  database: {internal: true}
  egress-policy: {internal: true}
  github-policy: {internal: true}
  # An internal network publishes no port. This one does, and has no NAT to the outside.
  published:
    driver_opts: {com.docker.network.bridge.enable_ip_masquerade: "false"}
  egress-internet: {}
  github-internet: {}

volumes:
  postgres: {}
