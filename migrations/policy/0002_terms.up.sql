-- Replicas lock tables in every order, so a migration first takes the global
-- lock and all the tables that it changes, or none. It lets go before
-- PostgreSQL would look for a deadlock and end a replica's query.
CREATE FUNCTION lock_for_migration(VARIADIC tables regclass[]) RETURNS void LANGUAGE plpgsql SET lock_timeout = 0 AS $$
DECLARE
    patience_ms integer := ceil(extract(epoch FROM current_setting('deadlock_timeout')::interval) * 1000 / 2 / cardinality(tables));
BEGIN
    LOOP
        BEGIN
            PERFORM lock_workspaces(NULL);
            PERFORM set_config('lock_timeout', patience_ms::text, true);
            EXECUTE 'LOCK TABLE ' || array_to_string(tables, ', ');
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
REVOKE EXECUTE ON FUNCTION lock_for_migration FROM PUBLIC;

SELECT lock_for_migration('attempts', 'manifest_tools', 'installations', 'tools');

-- The terms on which a reviewer enabled a tool. An attempt freezes them with it.
ALTER TABLE tools
    ADD COLUMN read_only        boolean NOT NULL DEFAULT false,
    ADD COLUMN timeout          interval NOT NULL DEFAULT '0',
    ADD COLUMN connection       text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN needs_credential boolean NOT NULL DEFAULT false;
ALTER TABLE manifest_tools
    ADD COLUMN read_only  boolean NOT NULL DEFAULT false,
    ADD COLUMN timeout    interval NOT NULL DEFAULT '0',
    ADD COLUMN connection text COLLATE "C" NOT NULL DEFAULT '';

-- A replica that knows no terms disables and enables a tool without naming
-- them. So they end here, whoever disables it.
CREATE FUNCTION end_terms() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.read_only := false;
    NEW.timeout := '0';
    NEW.connection := '';
    NEW.needs_credential := false;
    RETURN NEW;
END $$;
CREATE TRIGGER end_terms BEFORE UPDATE ON tools FOR EACH ROW WHEN (NOT NEW.enabled) EXECUTE FUNCTION end_terms();

-- Such a replica also freezes a tool without them, which leaves read_only null.
-- It holds the workspace's lock, so the enabled tool is the one that it means.
ALTER TABLE manifest_tools ALTER COLUMN read_only DROP DEFAULT;
CREATE INDEX ON installations (id);
CREATE FUNCTION freeze_terms() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    SELECT t.read_only, t.timeout, t.connection INTO STRICT NEW.read_only, NEW.timeout, NEW.connection
    FROM installations i JOIN tools t ON t.workspace = i.workspace AND t.tool_id = NEW.tool_id
    WHERE i.id = NEW.installation_id AND t.policy_version = NEW.policy_version;
    RETURN NEW;
END $$;
CREATE TRIGGER freeze_terms BEFORE INSERT ON manifest_tools FOR EACH ROW WHEN (NEW.read_only IS NULL)
    EXECUTE FUNCTION freeze_terms();

-- How a gateway presents a session; null for an attempt that is none.
ALTER TABLE attempts ADD COLUMN session_options jsonb;
-- The quota counts a workspace's open attempts.
CREATE INDEX attempts_open ON attempts (workspace, deadline) WHERE state IN ('COMPOSED', 'RUNNING');
