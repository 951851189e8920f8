-- Differs in a copy of the database: after pg_restore, a recovery to a point in
-- time, or a standby's promotion. A copy may have lost the newest events.
CREATE FUNCTION database_identity() RETURNS text LANGUAGE sql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
    SELECT concat_ws('/', system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8),
        (SELECT oid FROM pg_database WHERE datname = current_database()), 'audit'::regclass::oid)
    FROM pg_control_system()
$$;

SELECT lock_for_migration('audit', 'attempts', 'standing_approvals');

CREATE INDEX ON attempts (on_behalf_of, id) WHERE on_behalf_of <> '';

-- The call whose arguments a standing approval pins, and that call's end user, by which an erasure finds it.
ALTER TABLE standing_approvals ADD COLUMN made_from text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN on_behalf_of text NOT NULL DEFAULT '';
CREATE FUNCTION name_pinned_user() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.on_behalf_of := coalesce((SELECT a.on_behalf_of FROM policy.operations o JOIN policy.attempts a ON a.id = o.attempt_id
        WHERE o.id = NEW.made_from AND o.workspace = NEW.workspace), '');
    RETURN NEW;
END $$;
CREATE TRIGGER name_pinned_user BEFORE INSERT ON standing_approvals FOR EACH ROW WHEN (NEW.made_from <> '')
    EXECUTE FUNCTION name_pinned_user();

-- An event's erasable fields are hashed with its salt. An erasure removes them and the salt,
-- keeps that hash as the commitment, and names its own event in erased_by.
ALTER TABLE audit ADD COLUMN on_behalf_of text NOT NULL DEFAULT '', ADD COLUMN salt uuid,
    ADD COLUMN erased_by bigint, ADD COLUMN commitment bytea;
-- Set apart, as a random default on a new column would rewrite the table.
ALTER TABLE audit ALTER COLUMN salt SET DEFAULT gen_random_uuid();

-- Each of these reads the table once, and writers wait until all are done.
CREATE INDEX ON audit (on_behalf_of, id) WHERE on_behalf_of <> '';
CREATE INDEX ON audit (tool_id, id) WHERE tool_id <> '';
CREATE INDEX ON audit ((detail ->> 'host'), id) WHERE detail ->> 'host' IS NOT NULL;
-- The two actions of a call that goes well are so common that reading in order finds them.
CREATE INDEX ON audit (action, id) WHERE action NOT IN ('operation.dispatched', 'operation.succeeded');
DROP INDEX audit_at_idx;
CREATE INDEX ON audit (at, id);

-- This also serves replicas that know nothing of the column. A refused command can name
-- anyone's attempt, so the workspace must match.
CREATE FUNCTION name_end_user() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.on_behalf_of := coalesce((SELECT on_behalf_of FROM policy.attempts WHERE id = NEW.attempt_id AND workspace = NEW.workspace), '');
    RETURN NEW;
END $$;
CREATE TRIGGER name_end_user BEFORE INSERT ON audit FOR EACH ROW WHEN (NEW.attempt_id <> '' AND NEW.action <> 'data.erased')
    EXECUTE FUNCTION name_end_user();

-- The Merkle tree, a run of leaves to a row: the IDs of their events, and the
-- hashes that golang.org/x/mod/sumdb/tlog stores for them, end to end.
CREATE TABLE audit_tree (
    first_leaf bigint PRIMARY KEY,
    last_id    bigint NOT NULL UNIQUE,
    ids        bigint[] NOT NULL,
    hashes     bytea NOT NULL
);
ALTER TABLE audit_tree ALTER COLUMN hashes SET STORAGE EXTERNAL;

-- What is left of the runs whose events are all pruned: the hashes of the largest subtrees among
-- them, each of 2^level leaves, and of those that also hold other leaves.
CREATE TABLE audit_subtrees (
    first_leaf bigint,
    level      integer,
    hash       bytea NOT NULL,
    PRIMARY KEY (first_leaf, level)
);

-- The sizes of the checkpoints that were handed out to be kept, and of handovers.
-- No subtree takes the place of leaves on both sides of one, so each can still be compared.
CREATE TABLE audit_marks (size bigint PRIMARY KEY);

CREATE TABLE audit_handovers (
    n      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    signed text NOT NULL
);

-- One row, whose lock makes a replica the sealer.
CREATE TABLE audit_head (
    checkpoint   text NOT NULL, -- empty until the log is first sealed
    sealed_in    text NOT NULL, -- the database_identity() in which it was signed
    last_restore bigint NOT NULL -- the latest database.restored event that has its new origin
) WITH (fillfactor = 10);
INSERT INTO audit_head VALUES ('', '', 0);

-- One row, which only this file's functions change.
CREATE TABLE audit_state (
    -- The database in which IDs were last drawn. A log from an earlier release may itself be a restored one.
    numbered_in     text NOT NULL,
    -- Events up to this ID are older than the columns above, and still lack a salt and an end user.
    unsalted_up_to  bigint NOT NULL,
    -- How many leaves, from the first, retention has been through, and the ID of the last one's event.
    pruned_leaves   bigint NOT NULL DEFAULT 0,
    pruned_up_to    bigint NOT NULL DEFAULT 0
);
INSERT INTO audit_state SELECT CASE WHEN max(id) IS NULL THEN database_identity() ELSE '' END, coalesce(max(id), 0) FROM audit;

CREATE VIEW unsettled_operations AS
    SELECT id, workspace, attempt_id, tool_id, policy_version, standing_approval_id, twin_id FROM operations
    WHERE state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS');
CREATE VIEW open_attempts AS SELECT id FROM attempts WHERE state IN ('COMPOSED', 'RUNNING');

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

-- Gives some of the older events their salt and end user, newest first, and returns whether any are left.
CREATE FUNCTION salt_old_events(most integer) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
DECLARE
    top bigint;
    below bigint;
BEGIN
    SELECT unsalted_up_to INTO top FROM audit_state WHERE unsalted_up_to > 0 FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    below := coalesce((SELECT id FROM audit WHERE id <= top ORDER BY id DESC OFFSET most LIMIT 1), 0);
    UPDATE audit e SET salt = gen_random_uuid(),
        on_behalf_of = coalesce((SELECT on_behalf_of FROM attempts WHERE id = e.attempt_id AND workspace = e.workspace), '')
    WHERE id > below AND id <= top;
    UPDATE audit_state SET unsalted_up_to = below;
    RETURN below > 0;
END $$;

CREATE FUNCTION append_event(workspace text, actor text, action text, attempt_id text, operation_id text, detail jsonb)
RETURNS bigint LANGUAGE sql SET search_path = policy, pg_temp AS $$
    INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
    VALUES (clock_timestamp(), workspace, actor, action, '', attempt_id, operation_id, '', detail) RETURNING id
$$;

-- Erases some events and calls of one closed attempt, and with whole its end user and task. A non-empty
-- one_operation is the only call concerned. Whatever it is asked, it leaves what is unsettled.
CREATE FUNCTION erase(
    in_workspace text, of_attempt text, one_operation text,
    event_ids bigint[], commitments bytea[], operation_ids text[], whole boolean, operator text, note text
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
DECLARE
    unsettled text[] := ARRAY(SELECT id FROM unsettled_operations WHERE attempt_id = of_attempt);
    erasure bigint;
BEGIN
    IF of_attempt = '' OR EXISTS (SELECT FROM open_attempts WHERE id = of_attempt) THEN
        RAISE 'only a closed attempt can be erased';
    END IF;
    erasure := append_event(in_workspace, operator, 'data.erased', of_attempt, one_operation, jsonb_build_object(
        'events', cardinality(event_ids)::text, 'operations', cardinality(operation_ids)::text, 'note', note));

    UPDATE audit e SET on_behalf_of = '', salt = NULL, erased_by = erasure, commitment = given.commitment,
        detail = detail - ARRAY['on_behalf_of', 'task', 'note', 'arguments_digest', 'result_digest', 'twin_operation_id']
    FROM unnest(event_ids, commitments) given(id, commitment)
    WHERE e.id = given.id AND workspace = in_workspace AND attempt_id = of_attempt AND one_operation IN ('', operation_id)
        AND erased_by IS NULL AND action <> 'data.erased' AND operation_id <> ALL (unsettled);

    UPDATE operations SET arguments = NULL, result = NULL, arguments_digest = '', idempotency_key = 'erased ' || id,
        marker = '', twin_id = '', message = 'an operator erased the details of this call'
    WHERE id = ANY (operation_ids) AND workspace = in_workspace AND attempt_id = of_attempt AND id <> ALL (unsettled);

    UPDATE attempts SET on_behalf_of = '', task = ''
    WHERE whole AND id = of_attempt AND workspace = in_workspace AND cardinality(unsettled) = 0;

    -- A sweep deletes these too, but may not have come by yet.
    DELETE FROM uncollected WHERE attempt_id = of_attempt;
    DELETE FROM abandoned_requests WHERE attempt_id = of_attempt;
END $$;

-- Erases the schema and notes of a standing approval that has ended, and of its events.
CREATE FUNCTION erase_standing(in_workspace text, of_standing text, event_ids bigint[], commitments bytea[], operator text, why text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
DECLARE
    erasure bigint;
BEGIN
    -- The schema false covers no call, whereas an empty one would cover all.
    UPDATE standing_approvals SET arguments_schema = 'false', note = '', made_from = '', on_behalf_of = ''
    WHERE id = of_standing AND workspace = in_workspace AND (revoked OR expires_at <= now() OR used_calls >= max_calls);
    IF NOT FOUND THEN
        RAISE 'only a standing approval that has ended can be erased';
    END IF;
    erasure := append_event(in_workspace, operator, 'data.erased', '', '', jsonb_build_object(
        'events', cardinality(event_ids)::text, 'standing_approval_id', of_standing, 'note', why));

    UPDATE audit e SET salt = NULL, erased_by = erasure, commitment = given.commitment, detail = detail - ARRAY['note', 'arguments_schema']
    FROM unnest(event_ids, commitments) given(id, commitment)
    WHERE e.id = given.id AND workspace = in_workspace AND action LIKE 'standing_approval.%'
        AND detail ->> 'standing_approval_id' = of_standing AND erased_by IS NULL;
END $$;

-- Whether an event tells of something that is still in force or unsettled.
CREATE FUNCTION still_needed(e audit) RETURNS boolean LANGUAGE plpgsql STABLE SET search_path = policy, pg_temp AS $$
BEGIN
    RETURN CASE e.action
    WHEN 'database.restored' THEN true
    WHEN 'data.erased' THEN EXISTS (SELECT FROM audit WHERE attempt_id = e.attempt_id AND erased_by = e.id)
    WHEN 'access.changed' THEN (SELECT grants ->> (e.detail ->> 'identity') FROM recorded_access) IS NOT DISTINCT FROM coalesce(e.detail ->> 'after', '')
    WHEN 'tool.enabled' THEN
        EXISTS (SELECT FROM tools WHERE (workspace, tool_id, policy_version::text) = (e.workspace, e.tool_id, e.detail ->> 'policy_version') AND enabled)
        OR EXISTS (SELECT FROM unsettled_operations
            WHERE (workspace, tool_id, policy_version::text) = (e.workspace, e.tool_id, e.detail ->> 'policy_version'))
    WHEN 'standing_approval.granted' THEN
        EXISTS (SELECT FROM standing_approvals WHERE id = e.detail ->> 'standing_approval_id' AND NOT revoked AND expires_at > now())
        OR EXISTS (SELECT FROM unsettled_operations WHERE workspace = e.workspace AND standing_approval_id = e.detail ->> 'standing_approval_id')
    ELSE
        EXISTS (SELECT FROM switches WHERE e.action LIKE 'switch.%' AND target = e.detail ->> 'target' AND lower(kind) = e.detail ->> 'kind')
        OR EXISTS (SELECT FROM installations WHERE e.action LIKE 'installation.%' AND workspace = e.workspace
            AND extension = e.detail ->> 'extension' AND version_digest <> '')
    END;
END $$;

-- Deletes what is sealed, older than keep and not needed, among the next events after an ID. It returns
-- the ID to go on from, or null at the end of the old ones. Its own event accounts for every gap so far.
CREATE FUNCTION prune_audit(after_id bigint, keep interval, most integer) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
DECLARE
    cutoff timestamptz := now() - keep;
    sealed bigint := (SELECT max(last_id) FROM audit_tree);
    state audit_state;
    last bigint;
    doomed bigint[];
BEGIN
    SELECT * INTO state FROM audit_state FOR UPDATE;
    SELECT max(id) INTO last FROM (SELECT id, at FROM audit WHERE id > after_id AND id <= sealed ORDER BY id LIMIT most) next WHERE at < cutoff;
    -- Pruning nothing but earlier prunings would go on for ever.
    SELECT array_agg(id) INTO doomed FROM audit e
    WHERE id > after_id AND id <= last AND at < cutoff
        AND attempt_id NOT IN (SELECT id FROM open_attempts)
        AND operation_id NOT IN (SELECT id FROM unsettled_operations)
        AND (operation_id <> '' OR attempt_id NOT IN (SELECT attempt_id FROM unsettled_operations))
        AND (action LIKE 'operation.%' OR NOT still_needed(e))
    HAVING bool_or(action <> 'audit.pruned');
    IF doomed IS NULL THEN
        RETURN last;
    END IF;

    DELETE FROM audit WHERE id = ANY (doomed);
    IF last > state.pruned_up_to THEN
        UPDATE audit_state SET pruned_up_to = last, pruned_leaves = (
            SELECT first_leaf + array_position(ids, last) FROM audit_tree WHERE last_id >= last ORDER BY last_id LIMIT 1)
        RETURNING * INTO state;
    END IF;
    PERFORM append_event('', 'policy', 'audit.pruned', '', '', jsonb_build_object(
        'events', cardinality(doomed)::text, 'leaves', state.pruned_leaves::text,
        'before', to_char(cutoff AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
        'kept_digest', (SELECT 'sha256:' || encode(sha256(coalesce(string_agg(int8send(id), '' ORDER BY id), '')), 'hex')
            FROM audit WHERE id <= state.pruned_up_to)));
    RETURN last;
END $$;

-- The runs of which retention has left no event, but for the last, from which the sealer goes on.
CREATE VIEW emptied_runs AS SELECT first_leaf FROM audit_tree r
    WHERE first_leaf < (SELECT pruned_leaves FROM audit_state) AND first_leaf + cardinality(ids) <= (SELECT pruned_leaves FROM audit_state)
        AND first_leaf < (SELECT max(first_leaf) FROM audit_tree)
        AND (SELECT id FROM audit WHERE id >= r.ids[1] ORDER BY id LIMIT 1) > last_id;

-- Whether the subtree that holds a leaf at some level, and its sibling, both lie among the leaves from low up to high.
CREATE FUNCTION parent_within(leaf bigint, level integer, low bigint, high bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (leaf >> (level + 1)) << (level + 1) >= low AND ((leaf >> (level + 1)) + 1) << (level + 1) <= high
$$;

-- Folds the next stretch of emptied runs into subtrees, which changes no root. It returns the leaf to go on from, or null.
CREATE FUNCTION fold_tree(from_leaf bigint, most integer) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
DECLARE
    start bigint;
    low bigint;
    high bigint;
BEGIN
    PERFORM FROM audit_state FOR UPDATE;
    SELECT first_leaf INTO start FROM emptied_runs WHERE first_leaf >= from_leaf ORDER BY first_leaf LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    -- The stretch joins what was folded before on either side, as far as a mark or a run that stays.
    low := greatest(0, (SELECT max(size) FROM audit_marks WHERE size <= start),
        (SELECT first_leaf + cardinality(ids) FROM audit_tree WHERE first_leaf < start ORDER BY first_leaf DESC LIMIT 1));
    high := least((SELECT min(size) FROM audit_marks WHERE size > start), (
        SELECT first_leaf FROM audit_tree WHERE first_leaf > start
            AND first_leaf NOT IN (SELECT first_leaf FROM emptied_runs WHERE first_leaf > start AND first_leaf < start + most)
        ORDER BY first_leaf LIMIT 1));

    DELETE FROM audit_subtrees WHERE first_leaf >= low AND first_leaf < high AND parent_within(first_leaf, level, low, high);
    -- A leaf completes one subtree for each 1 with which its number ends, and their hashes follow its own.
    WITH gone AS (DELETE FROM audit_tree WHERE first_leaf >= start AND first_leaf < high RETURNING *)
    INSERT INTO audit_subtrees SELECT (leaf >> level) << level, level,
        substr(hashes, 32 * (2 * (leaf - first_leaf) - bit_count(leaf::bit(64)) + bit_count(first_leaf::bit(64)) + level)::integer + 1, 32)
    FROM gone, generate_series(first_leaf, first_leaf + cardinality(ids) - 1) leaf,
        generate_series(0, bit_count((leaf # (leaf + 1))::bit(64))::integer - 1) level
    WHERE NOT parent_within(leaf, level, low, high);
    RETURN high;
END $$;

-- Deletes the settled calls of the next attempts after an ID that are closed, and whose last event is sealed and
-- older than keep; then those attempts, if no call is left. It returns the ID to go on from, or null at the end.
CREATE FUNCTION prune_ledger(after_id text, keep interval, most integer) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = policy, pg_temp AS $$
DECLARE
    cutoff timestamptz := now() - keep;
    sealed bigint := coalesce((SELECT max(last_id) FROM audit_tree), 0);
    last text;
    over text[];
    operations_gone bigint;
    attempts_gone bigint;
BEGIN
    PERFORM FROM audit_state FOR UPDATE;
    SELECT max(id), array_agg(id) FILTER (WHERE id NOT IN (SELECT id FROM open_attempts) AND coalesce(
        (SELECT id <= sealed AND at < cutoff FROM audit WHERE attempt_id = a.id ORDER BY id DESC LIMIT 1), true))
    INTO last, over FROM (SELECT id, created_at FROM attempts WHERE id > after_id ORDER BY id LIMIT most) a WHERE created_at < cutoff;

    DELETE FROM operations WHERE id = ANY (ARRAY(
        SELECT id FROM operations WHERE attempt_id = ANY (over) AND updated_at < cutoff
            AND id NOT IN (SELECT unnest(ARRAY[id, twin_id]) FROM unsettled_operations) LIMIT most));
    GET DIAGNOSTICS operations_gone = ROW_COUNT;
    DELETE FROM attempts a WHERE id = ANY (over) AND NOT EXISTS (SELECT FROM operations WHERE attempt_id = a.id);
    GET DIAGNOSTICS attempts_gone = ROW_COUNT;

    IF operations_gone + attempts_gone > 0 THEN
        PERFORM append_event('', 'policy', 'ledger.pruned', '', '', jsonb_build_object(
            'operations', operations_gone::text, 'attempts', attempts_gone::text,
            'before', to_char(cutoff AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')));
    END IF;
    RETURN CASE WHEN operations_gone = most THEN after_id ELSE last END;
END $$;

REVOKE ALL ON FUNCTION database_identity, skip_lost_audit_ids, salt_old_events, append_event, erase, erase_standing,
    still_needed, prune_audit, fold_tree, prune_ledger FROM PUBLIC;
GRANT EXECUTE ON FUNCTION database_identity, skip_lost_audit_ids, salt_old_events, erase, erase_standing,
    prune_audit, fold_tree, prune_ledger TO lumen_policy;
GRANT SELECT ON audit_state, audit_subtrees, unsettled_operations, open_attempts TO lumen_policy;
GRANT SELECT, INSERT ON audit_tree, audit_marks, audit_handovers TO lumen_policy;
GRANT SELECT, UPDATE ON audit_head TO lumen_policy;
