-- Every transaction that changes a workspace holds that workspace's lock, and
-- one that changes all of them holds the global lock alone. So a check and the
-- write that follows it cannot be split by a revocation, in any replica.
CREATE FUNCTION lock_workspaces(keys integer[]) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    key integer;
BEGIN
    -- A commit that a crash can lose would let a call be sent twice.
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    IF keys IS NULL THEN
        PERFORM pg_advisory_xact_lock(1280658736, 0);
    ELSE
        PERFORM pg_advisory_xact_lock_shared(1280658736, 0);
        FOREACH key IN ARRAY keys LOOP
            PERFORM pg_advisory_xact_lock(1280658737, key);
        END LOOP;
    END IF;
    RETURN clock_timestamp();
END $$;

CREATE TABLE workspaces (
    name     text COLLATE "C" PRIMARY KEY,
    revision bigint NOT NULL
);

CREATE TABLE applied_plans (
    workspace text COLLATE "C",
    digest    text COLLATE "C",
    PRIMARY KEY (workspace, digest)
);

-- Copies of what the catalog said, so that attempts and calls never need it.
CREATE TABLE versions (
    digest  text COLLATE "C" PRIMARY KEY,
    version bytea NOT NULL -- lumen.catalog.v1.Version
);

CREATE TABLE definitions (
    digest     text COLLATE "C" PRIMARY KEY,
    definition bytea NOT NULL -- lumen.core.v1.ToolDefinition
);

-- Rows of installations and tools outlive an uninstall, so that their counters never repeat.
CREATE TABLE installations (
    workspace            text COLLATE "C",
    extension            text COLLATE "C",
    id                   text COLLATE "C" NOT NULL,
    installation_version bigint NOT NULL,
    version_digest       text COLLATE "C" NOT NULL, -- empty once uninstalled
    diff_digest          text COLLATE "C" NOT NULL,
    source_revision      text NOT NULL,
    installed_by         text NOT NULL,
    installed_at         timestamptz NOT NULL,
    PRIMARY KEY (workspace, extension)
);
CREATE INDEX ON installations (extension, workspace);

CREATE TABLE install_records (
    workspace            text COLLATE "C",
    extension            text COLLATE "C",
    installation_version bigint,
    record               bytea NOT NULL, -- lumen.policy.v1.InstallRecord
    PRIMARY KEY (workspace, extension, installation_version)
);

CREATE TABLE tools (
    workspace         text COLLATE "C",
    tool_id           text COLLATE "C",
    extension         text COLLATE "C" NOT NULL,
    enabled           boolean NOT NULL,
    policy_version    bigint NOT NULL,
    kind              text COLLATE "C" NOT NULL,
    host              text COLLATE "C" NOT NULL,
    installation_id   text COLLATE "C" NOT NULL,
    version_digest    text COLLATE "C" NOT NULL,
    definition_digest text COLLATE "C" NOT NULL REFERENCES definitions,
    drift_kind        text COLLATE "C" NOT NULL DEFAULT '',
    drift_detail      text NOT NULL DEFAULT '',
    drift_seen_at     timestamptz,
    PRIMARY KEY (workspace, tool_id)
);
CREATE INDEX ON tools (workspace, tool_id) WHERE drift_kind <> '';

CREATE TABLE switches (
    target text COLLATE "C",
    kind   text COLLATE "C",
    note   text NOT NULL,
    set_by text NOT NULL,
    set_at timestamptz NOT NULL,
    PRIMARY KEY (target, kind)
);

CREATE TABLE standing_approvals (
    id                text COLLATE "C" PRIMARY KEY,
    workspace         text COLLATE "C" NOT NULL,
    tool_id           text COLLATE "C" NOT NULL,
    definition_digest text COLLATE "C" NOT NULL,
    policy_version    bigint NOT NULL,
    max_calls         bigint NOT NULL,
    used_calls        bigint NOT NULL DEFAULT 0 CHECK (used_calls <= max_calls),
    arguments_schema  text NOT NULL,
    revoked           boolean NOT NULL DEFAULT false,
    granted_by        text NOT NULL,
    note              text NOT NULL,
    created_at        timestamptz NOT NULL,
    expires_at        timestamptz NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX ON standing_approvals (workspace, tool_id, expires_at) WHERE NOT revoked;
CREATE INDEX ON standing_approvals (workspace, id);

-- Attempts that froze the same things share one manifest.
CREATE TABLE manifests (
    digest     text COLLATE "C" PRIMARY KEY,
    extensions jsonb NOT NULL
);

CREATE TABLE manifest_tools (
    manifest_digest   text COLLATE "C",
    tool_id           text COLLATE "C",
    kind              text COLLATE "C" NOT NULL,
    host              text COLLATE "C" NOT NULL,
    installation_id   text COLLATE "C" NOT NULL,
    version_digest    text COLLATE "C" NOT NULL,
    definition_digest text COLLATE "C" NOT NULL,
    policy_version    bigint NOT NULL,
    PRIMARY KEY (manifest_digest, tool_id)
);

CREATE TABLE attempts (
    id                    text COLLATE "C" PRIMARY KEY,
    workspace             text COLLATE "C" NOT NULL,
    worker                text NOT NULL,
    state                 text COLLATE "C" NOT NULL,
    planning              boolean NOT NULL,
    generation            bigint NOT NULL DEFAULT 0,
    budget                bigint NOT NULL,
    calls_used            bigint NOT NULL DEFAULT 0 CHECK (calls_used <= budget),
    operations            bigint NOT NULL DEFAULT 0,
    deadline              timestamptz NOT NULL,
    on_behalf_of          text NOT NULL,
    task                  text NOT NULL,
    manifest_digest       text COLLATE "C" NOT NULL REFERENCES manifests,
    capability_hash       bytea UNIQUE,
    capability_expires_at timestamptz NOT NULL DEFAULT 'epoch',
    created_at            timestamptz NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX ON attempts (workspace, id);
CREATE INDEX ON attempts (deadline) WHERE state IN ('COMPOSED', 'RUNNING');

-- IDs begin with their time of creation, so their order is the order of time.
CREATE TABLE operations (
    id                   text COLLATE "C" PRIMARY KEY,
    workspace            text COLLATE "C" NOT NULL,
    attempt_id           text COLLATE "C" NOT NULL,
    idempotency_key      text COLLATE "C" NOT NULL,
    tool_id              text COLLATE "C" NOT NULL,
    kind                 text COLLATE "C" NOT NULL,
    host                 text COLLATE "C" NOT NULL,
    version_digest       text COLLATE "C" NOT NULL,
    definition_digest    text COLLATE "C" NOT NULL,
    policy_version       bigint NOT NULL,
    arguments_digest     text COLLATE "C" NOT NULL,
    marker               text NOT NULL, -- a comment's secret; empty for other calls
    created_at           timestamptz NOT NULL,
    state                text COLLATE "C" NOT NULL,
    reason               text COLLATE "C" NOT NULL,
    message              text NOT NULL,
    approved_by          text NOT NULL,
    standing_approval_id text COLLATE "C" NOT NULL,
    twin_id              text COLLATE "C" NOT NULL,
    dispatch_id          text COLLATE "C" NOT NULL,
    approval_expires_at  timestamptz,
    expires_at           timestamptz, -- of the wait, the approval or the lease, by state
    cancelled_at         timestamptz,
    retry_at             timestamptz,
    updated_at           timestamptz NOT NULL,
    claimed_until        timestamptz,
    result_is_error      boolean NOT NULL,
    result               text,
    arguments            text, -- null once retention has removed it
    UNIQUE (attempt_id, idempotency_key)
);
-- Leaving out calls in flight costs a call one entry in each of these, not two.
CREATE INDEX ON operations (workspace, id) WHERE state <> 'DISPATCHED';
CREATE INDEX ON operations (tool_id, id) WHERE state <> 'DISPATCHED';
CREATE INDEX ON operations (host, id) WHERE state <> 'DISPATCHED';
CREATE INDEX ON operations (state, id) WHERE state <> 'SUCCEEDED';
CREATE INDEX operations_twins ON operations (workspace, arguments_digest)
    WHERE state = 'AMBIGUOUS' OR (state = 'DISPATCHED' AND marker <> '');
CREATE INDEX ON operations (cancelled_at) WHERE cancelled_at IS NOT NULL;
CREATE INDEX operations_to_purge ON operations (updated_at)
    WHERE arguments IS NOT NULL AND state NOT IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS');

-- One row: each identity's role and workspaces, as the audit log last told them.
CREATE TABLE recorded_access (grants jsonb NOT NULL);
INSERT INTO recorded_access VALUES ('{}');

CREATE TABLE audit (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at           timestamptz NOT NULL,
    workspace    text COLLATE "C" NOT NULL,
    actor        text NOT NULL,
    action       text COLLATE "C" NOT NULL,
    tool_id      text COLLATE "C" NOT NULL,
    attempt_id   text COLLATE "C" NOT NULL,
    operation_id text COLLATE "C" NOT NULL,
    reason       text COLLATE "C" NOT NULL,
    detail       jsonb NOT NULL
);
CREATE INDEX ON audit (workspace, id);
CREATE INDEX ON audit (attempt_id, id);
CREATE INDEX ON audit (operation_id);
CREATE INDEX ON audit (workspace, tool_id, id) WHERE action = 'tool.enabled';
CREATE INDEX ON audit USING brin (at);

GRANT SELECT, INSERT ON applied_plans, versions, definitions, install_records, manifests, manifest_tools, audit TO lumen_policy;
GRANT SELECT, INSERT, UPDATE ON workspaces, installations, tools, standing_approvals, attempts, operations TO lumen_policy;
GRANT SELECT, INSERT, DELETE ON switches TO lumen_policy;
GRANT SELECT, UPDATE ON recorded_access TO lumen_policy;
