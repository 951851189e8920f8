-- A past for a policy database in which a few real calls were made: 1,000
-- workspaces, 20,000 ended attempts, 1,000,000 operations and their 2,000,000
-- audit rows. Each row is a real one under other names. Their IDs sort before
-- real ones, as those of an earlier day do.
SET search_path = policy;
SET maintenance_work_mem = '256MB';

CREATE TEMPORARY TABLE teams AS SELECT n, 'team-' || n AS name FROM generate_series(0, 999) n;
INSERT INTO workspaces SELECT name, 1 FROM teams;
INSERT INTO installations SELECT r.* FROM installations i, teams t,
    jsonb_populate_record(i, jsonb_build_object('workspace', t.name, 'id', i.id || t.n)) r;
INSERT INTO tools SELECT r.* FROM tools o, teams t,
    jsonb_populate_record(o, jsonb_build_object('workspace', t.name, 'installation_id', o.installation_id || t.n)) r;
INSERT INTO standing_approvals SELECT r.* FROM standing_approvals s, teams t,
    jsonb_populate_record(s, jsonb_build_object('workspace', t.name, 'id', s.id || t.n)) r;

CREATE FUNCTION pg_temp.id(prefix text, n integer) RETURNS text IMMUTABLE
    RETURN prefix || lpad(n::text, 12, '0') || left(md5(n::text), 12);
-- Every thousandth attempt is of the workspace that is measured.
CREATE FUNCTION pg_temp.workspace(attempt integer) RETURNS text IMMUTABLE
    RETURN CASE attempt % 1000 WHEN 0 THEN 'alpha' ELSE 'team-' || attempt % 1000 END;

INSERT INTO attempts SELECT r.* FROM (SELECT a FROM attempts a LIMIT 1) sample, generate_series(0, 19999) n,
    jsonb_populate_record(a, jsonb_build_object('id', pg_temp.id('at_', n), 'workspace', pg_temp.workspace(n),
        'state', 'ENDED', 'on_behalf_of', 'user-' || n % 2000, 'capability_hash', sha256(n::text::bytea))) r;

-- A hundred attempts run at a time, of fifty calls each, over 200 tools on 20 hosts. One call in fifty fails.
INSERT INTO operations SELECT r.* FROM (SELECT o FROM operations o LIMIT 1) sample, generate_series(0, 999999) n,
    LATERAL (SELECT n / 5000 * 100 + n % 100 AS attempt) a,
    jsonb_populate_record(o, jsonb_build_object('id', pg_temp.id('op_', n), 'attempt_id', pg_temp.id('at_', attempt),
        'workspace', pg_temp.workspace(attempt), 'idempotency_key', md5(n::text),
        'arguments_digest', 'sha256:' || encode(sha256(n::text::bytea), 'hex'),
        'tool_id', 'past/main/tool_' || n % 199, 'host', 'host-' || n % 199 % 20 || '.example.com',
        'state', CASE n % 51 WHEN 0 THEN 'FAILED' ELSE 'SUCCEEDED' END)) r;

INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
SELECT e.at, o.workspace, e.actor, e.action, o.tool_id, o.attempt_id, o.id, e.reason, e.detail
FROM operations o, (SELECT * FROM audit WHERE operation_id = (SELECT max(operation_id) FROM audit)) e
WHERE o.tool_id LIKE 'past/%' ORDER BY o.id, e.id;
