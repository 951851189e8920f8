-- Kept files, tool definitions and OpenAPI manifests, each under its own digest.
CREATE TABLE blobs (
    digest  text COLLATE "C" PRIMARY KEY,
    content bytea NOT NULL,
    CHECK (digest = 'sha256:' || encode(sha256(content), 'hex'))
);

-- A version is one row, so nothing can be added to it later either.
CREATE TABLE versions (
    digest      text COLLATE "C" PRIMARY KEY,
    extension   text NOT NULL,
    layout      text NOT NULL,
    summary     bytea NOT NULL,  -- lumen.catalog.v1.VersionSummary
    detail      bytea NOT NULL,  -- lumen.catalog.v1.Version, less its summary
    files       text[] NOT NULL, -- the blobs that ReadFiles may serve
    definitions jsonb NOT NULL,  -- MCP tool ID to blob
    manifest    text NOT NULL    -- an OpenAPI version's blob, or ''
);
CREATE INDEX ON versions (extension);

-- Who may see a version, and on whose word.
CREATE TABLE imports (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    version     text COLLATE "C" NOT NULL REFERENCES versions,
    workspace   text NOT NULL, -- '' for every workspace
    imported_by text NOT NULL,
    imported_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    UNIQUE (version, workspace)
);

-- The triggers bind the tables' owner as well, which the grants do not.
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'catalog.% is immutable: % is refused', TG_TABLE_NAME, TG_OP
        USING ERRCODE = 'restrict_violation', HINT = 'Import a new version, or revoke this one with lumen revoke.';
END
$$;
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON blobs FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON versions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON imports FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

GRANT SELECT, INSERT ON blobs, versions, imports TO lumen_catalog;
