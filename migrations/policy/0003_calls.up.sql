ALTER TABLE operations ADD COLUMN read_only boolean NOT NULL DEFAULT false;

-- Any call in flight that has an effect can become a twin. Building this reads
-- the whole table once, and calls wait until it is done.
DROP INDEX operations_twins;
CREATE INDEX operations_twins ON operations (workspace, arguments_digest)
    WHERE state = 'AMBIGUOUS' OR state = 'DISPATCHED' AND (marker <> '' OR NOT read_only);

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

GRANT SELECT, INSERT, UPDATE, DELETE ON adapter_replicas TO lumen_policy;
GRANT SELECT, INSERT, DELETE ON abandoned_dispatches TO lumen_policy;
