-- Copies the one real waiting call, with its attempt and its event: bench.calls times
-- as it is, and 100 times as an ambiguous call. Half of the copies are in its workspace,
-- over bench.spread end users and tools, and half in as many other workspaces.
SET search_path = policy;

CREATE TEMPORARY TABLE sample AS SELECT * FROM operations WHERE state = 'AWAITING_APPROVAL';
CREATE TEMPORARY TABLE senders AS
SELECT n, attempt_id || n AS attempt, CASE n % 2 WHEN 0 THEN workspace ELSE 'team-' || n END AS workspace
FROM sample, generate_series(0, 2 * current_setting('bench.spread')::integer - 1) n;

INSERT INTO attempts SELECT r.* FROM attempts a JOIN sample ON a.id = sample.attempt_id, senders s,
    jsonb_populate_record(a, jsonb_build_object('id', s.attempt, 'workspace', s.workspace, 'capability_hash', null,
        'on_behalf_of', 'waiter-' || s.n)) r;

INSERT INTO operations SELECT r.* FROM sample o, generate_series(0, 99 + current_setting('bench.calls')::integer) c
    JOIN senders s ON s.n = c % (SELECT count(*) FROM senders),
    jsonb_populate_record(o, jsonb_build_object('id', o.id || lpad(c::text, 6, '0'), 'idempotency_key', c::text,
        'attempt_id', s.attempt, 'workspace', s.workspace, 'tool_id', 'waited/main/tool_' || s.n,
        'arguments_digest', 'sha256:' || encode(sha256(c::text::bytea), 'hex'),
        'state', CASE WHEN c < 100 THEN 'AMBIGUOUS' ELSE o.state END)) r;

INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
SELECT e.at, o.workspace, e.actor, e.action, o.tool_id, o.attempt_id, o.id, e.reason, e.detail
FROM operations o JOIN senders s ON s.attempt = o.attempt_id, audit e JOIN sample ON e.operation_id = sample.id
ORDER BY o.id;
