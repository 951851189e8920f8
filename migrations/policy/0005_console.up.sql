SELECT lock_for_migration('operations');

-- The calls that wait for a person, narrow enough to count and group at each
-- look. Triggers keep it, so it is right whichever release's replica writes.
CREATE TABLE inbox (
    id              text COLLATE "C" PRIMARY KEY,
    workspace       text COLLATE "C" NOT NULL,
    tool_id         text COLLATE "C" NOT NULL,
    on_behalf_of    text COLLATE "C" NOT NULL,
    arguments_bytes integer NOT NULL
);
CREATE INDEX ON inbox (workspace, id);
CREATE INDEX ON inbox (tool_id, id);
CREATE INDEX ON inbox (on_behalf_of, id);

-- The last minutes' changes of the inbox. A watcher asks for those that its
-- previous snapshot could not see, which neither misses nor repeats one.
CREATE TABLE inbox_changes (
    operation_id text COLLATE "C" NOT NULL,
    workspace    text COLLATE "C" NOT NULL,
    written_by   xid8 NOT NULL DEFAULT pg_current_xact_id(),
    at           timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON inbox_changes (written_by);
CREATE INDEX ON inbox_changes (at);

CREATE FUNCTION keep_inbox() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NEW.state = 'AWAITING_APPROVAL' THEN
        INSERT INTO inbox SELECT NEW.id, NEW.workspace, NEW.tool_id, a.on_behalf_of, coalesce(octet_length(NEW.arguments), 0)
        FROM attempts a WHERE a.id = NEW.attempt_id ON CONFLICT DO NOTHING;
    ELSE
        DELETE FROM inbox WHERE id = NEW.id;
    END IF;
    INSERT INTO inbox_changes VALUES (NEW.id, NEW.workspace);
    RETURN NULL;
END $$;
CREATE TRIGGER inbox_on_insert AFTER INSERT ON operations FOR EACH ROW
    WHEN (NEW.state = 'AWAITING_APPROVAL') EXECUTE FUNCTION keep_inbox();
CREATE TRIGGER inbox_on_update AFTER UPDATE ON operations FOR EACH ROW
    WHEN (OLD.state = 'AWAITING_APPROVAL' OR NEW.state = 'AWAITING_APPROVAL') EXECUTE FUNCTION keep_inbox();

INSERT INTO inbox SELECT o.id, o.workspace, o.tool_id, a.on_behalf_of, coalesce(octet_length(o.arguments), 0)
FROM operations o JOIN attempts a ON a.id = o.attempt_id WHERE o.state = 'AWAITING_APPROVAL';

-- How many calls ended in each hour, counted from the audit log in the
-- background. The workspace '' stands for all of them.
CREATE TABLE outcome_counts (
    workspace text COLLATE "C",
    hour      timestamptz,
    succeeded bigint NOT NULL,
    failed    bigint NOT NULL,
    unsent    bigint NOT NULL,
    PRIMARY KEY (workspace, hour)
) WITH (fillfactor = 80);
CREATE INDEX ON outcome_counts (hour);

-- One row: the last audit event that has been counted.
CREATE TABLE outcome_cursor (audit_id bigint NOT NULL);
INSERT INTO outcome_cursor VALUES (0);

-- The planner learns nothing from a partial index, and would read all of a busy host's events for one page of them.
CREATE STATISTICS audit_hosts ON (detail ->> 'host') FROM audit;

CREATE TABLE sign_in_links (
    token_hash bytea PRIMARY KEY,
    identity   text NOT NULL,
    expires_at timestamptz NOT NULL
);

GRANT SELECT, INSERT, DELETE ON inbox, inbox_changes, sign_in_links TO lumen_policy;
GRANT SELECT, INSERT, UPDATE, DELETE ON outcome_counts TO lumen_policy;
GRANT SELECT, UPDATE ON outcome_cursor TO lumen_policy;
