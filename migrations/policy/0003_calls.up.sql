SELECT lock_for_migration('operations');

-- lock_within takes the locks of some workspaces or, for null, the global lock
-- alone. It waits at most patience_ms for each, and returns the keys that it
-- missed. The global lock is shared last, so that a suspension waits only for
-- transactions that are at work, and never for one that waits for a workspace.
CREATE FUNCTION lock_within(keys integer[], patience_ms integer, OUT at timestamptz, OUT missed integer[])
LANGUAGE plpgsql AS $$
DECLARE
    key integer;
    usual_timeout text;
BEGIN
    -- A commit that a crash or a failover can lose would let a call be sent twice.
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    FOREACH key IN ARRAY coalesce(keys, '{0}') LOOP
        CONTINUE WHEN keys IS NOT NULL AND pg_try_advisory_xact_lock(1280658737, key);
        IF patience_ms = 0 THEN
            missed := missed || key;
            CONTINUE;
        END IF;
        BEGIN
            usual_timeout := current_setting('lock_timeout');
            PERFORM set_config('lock_timeout', coalesce(patience_ms, 0)::text, true);
            PERFORM pg_advisory_xact_lock(CASE WHEN keys IS NULL THEN 1280658736 ELSE 1280658737 END, key);
            PERFORM set_config('lock_timeout', usual_timeout, true);
        EXCEPTION WHEN lock_not_available THEN
            missed := missed || key;
        END;
    END LOOP;
    IF keys IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock_shared(1280658736, 0);
    END IF;
    at := clock_timestamp();
END $$;

-- Replicas of the release before take the same locks in the same order, and wait for as long as it takes.
CREATE OR REPLACE FUNCTION lock_workspaces(keys integer[]) RETURNS timestamptz LANGUAGE sql
SET search_path FROM CURRENT AS 'SELECT at FROM lock_within(keys, NULL)';

ALTER TABLE operations
    ADD COLUMN read_only boolean NOT NULL DEFAULT false,
    ADD COLUMN connection text COLLATE "C" NOT NULL DEFAULT '';

-- Large values are compressed under their workspace's lock, and lz4 takes a small part of the default's time.
DO $$ BEGIN
    ALTER TABLE operations ALTER result SET COMPRESSION lz4, ALTER arguments SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN -- PostgreSQL was built without it
END $$;

-- Each of these two reads the whole table once, and calls wait until it is done.
-- Any call in flight that has an effect can become a twin.
DROP INDEX operations_twins;
CREATE INDEX operations_twins ON operations (workspace, arguments_digest)
    WHERE state = 'AMBIGUOUS' OR state = 'DISPATCHED' AND (marker <> '' OR NOT read_only);
CREATE INDEX operations_waiting ON operations (workspace, state) WHERE state IN ('AWAITING_APPROVAL', 'APPROVED');

-- Each running replica of an adapter, and until when it counts as alive.
CREATE TABLE adapter_replicas (
    id         text COLLATE "C" PRIMARY KEY,
    stream_id  text NOT NULL,
    seen_until timestamptz NOT NULL
) WITH (fillfactor = 50);

-- Dispatch IDs that their adapters gave up, and that a late Begin must not be granted.
CREATE TABLE abandoned_dispatches (
    id text COLLATE "C" PRIMARY KEY,
    at timestamptz NOT NULL
);
CREATE INDEX ON abandoned_dispatches (at);

-- The operations of open sessions whose answers no client has had. They have a
-- table of their own, since to change an operation's row costs an entry in each of its indexes.
CREATE TABLE uncollected (
    attempt_id       text COLLATE "C",
    arguments_digest text COLLATE "C",
    operation_id     text COLLATE "C" NOT NULL,
    handed_until     timestamptz, -- until when a gateway may be writing the answer
    PRIMARY KEY (attempt_id, arguments_digest)
);

-- The requests of an open session that its client stopped waiting for, oldest first.
CREATE TABLE abandoned_requests (
    attempt_id text COLLATE "C" PRIMARY KEY,
    requests   text[] NOT NULL
);

GRANT SELECT, INSERT, UPDATE, DELETE ON adapter_replicas, uncollected, abandoned_requests TO lumen_policy;
GRANT SELECT, INSERT, DELETE ON abandoned_dispatches TO lumen_policy;
