-- Differs in a copy of the database: after pg_restore, a recovery to a point in
-- time, or a standby's promotion. A copy may have lost the newest events.
CREATE FUNCTION database_identity() RETURNS text LANGUAGE sql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
    SELECT concat_ws('/', system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8),
        (SELECT oid FROM pg_database WHERE datname = current_database()), 'audit'::regclass::oid)
    FROM pg_control_system()
$$;

-- One row, which only this file's functions change.
CREATE TABLE audit_state (
    -- The database in which IDs were last drawn. A log from an earlier release may itself be a restored one.
    numbered_in text NOT NULL
);
INSERT INTO audit_state SELECT CASE WHEN EXISTS (SELECT FROM audit) THEN '' ELSE database_identity() END;

-- Moves the audit IDs past any that a lost part of the log can have used: to the
-- clock in microseconds, which runs faster than IDs are drawn.
CREATE FUNCTION skip_lost_audit_ids(restored boolean) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
DECLARE
    clock bigint;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RETURN;
    END IF;
    UPDATE audit_state SET numbered_in = database_identity() WHERE restored OR numbered_in <> database_identity();
    IF FOUND THEN
        clock := extract(epoch FROM clock_timestamp()) * 1000000;
        -- The margin keeps a writer who draws IDs meanwhile from overtaking the new value.
        PERFORM setval('audit_id_seq', clock + 10000) FROM audit_id_seq WHERE last_value < clock;
    END IF;
END $$;

REVOKE ALL ON FUNCTION database_identity, skip_lost_audit_ids FROM PUBLIC;
GRANT EXECUTE ON FUNCTION database_identity, skip_lost_audit_ids TO lumen_policy;
