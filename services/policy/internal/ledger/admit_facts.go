package ledger

import (
	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// frozen is what a capability and a tool's ID lead to.
type frozen struct {
	attempt *rule.Attempt
	// pin has no ToolID if the manifest lacks the tool.
	pin               rule.Pin
	livePolicyVersion int64
	stoppedBy         *rule.Switch
}

type frozenKey struct {
	capability Capability
	toolID     string
}

// pair is two strings as a map key.
type pair [2]string

// admissionFacts are what the admissions of a batch share. They see each
// other's effects, as if each had a transaction of its own.
type admissionFacts struct {
	frozen      map[frozenKey]*frozen
	byKey       map[pair]*rule.Operation  // attempt, idempotency key
	twins       map[pair]string           // workspace, arguments digest
	standing    map[pair][]*rule.Standing // workspace, tool
	abandoned   map[string]bool           // dispatch ID
	uncollected map[pair]*uncollected     // attempt, arguments digest
	waiting     map[pair]int              // workspace, state; counted when first needed
}

const selectFrozen = `SELECT ` + attemptColumns + `, i.n, coalesce(m.tool_id, ''), coalesce(m.kind, ''), coalesce(m.host, ''),
		coalesce(m.version_digest, ''), coalesce(m.definition_digest, ''), coalesce(m.policy_version, 0),
		coalesce(m.read_only, false), coalesce(m.timeout, '0'), coalesce(m.connection, ''),
		coalesce((SELECT t.policy_version FROM tools t WHERE t.workspace = a.workspace AND t.tool_id = i.tool_id AND t.enabled), 0),
		(SELECT ARRAY[s.kind, s.target] FROM switches s
			WHERE s.target = ANY(ARRAY[m.version_digest, a.workspace, m.host, m.tool_id, m.connection])
			AND (s.kind, s.target) IN (('VERSION', m.version_digest), ('WORKSPACE', a.workspace), ('HOST', m.host),
				('TOOL', m.tool_id), ('CONNECTION', m.connection)) LIMIT 1)
	FROM unnest($1::bytea[], $2::text[]) WITH ORDINALITY i(capability_hash, tool_id, n)
	CROSS JOIN LATERAL (SELECT * FROM attempts WHERE capability_hash = i.capability_hash LIMIT 1) a
	LEFT JOIN LATERAL (SELECT * FROM manifest_tools WHERE manifest_digest = a.manifest_digest AND tool_id = i.tool_id LIMIT 1) m ON true`

// scanFrozen reads a row of selectFrozen, and the place of its key from 1.
func scanFrozen(row pgx.CollectableRow, n *int) (*frozen, error) {
	var (
		f         frozen
		kind      string
		stoppedBy []string
		err       error
	)
	f.attempt, err = scanAttempt(row, n, &f.pin.ToolID, &kind, &f.pin.Host,
		&f.pin.VersionDigest, &f.pin.DefinitionDigest, &f.pin.PolicyVersion,
		&f.pin.ReadOnly, &f.pin.Timeout, &f.pin.Connection, &f.livePolicyVersion, &stoppedBy)
	f.pin.Kind = tool.Kind(kind)
	if len(stoppedBy) == 2 {
		f.stoppedBy = &rule.Switch{Kind: rule.SwitchKind(stoppedBy[0]), Target: stoppedBy[1]}
	}
	return &f, err
}

func (t *Tx) loadAdmissionFacts(reads *pgx.Batch, admissions []*Admission) *admissionFacts {
	facts := &admissionFacts{
		frozen: map[frozenKey]*frozen{}, byKey: map[pair]*rule.Operation{},
		twins: map[pair]string{}, standing: map[pair][]*rule.Standing{}, abandoned: map[string]bool{},
		uncollected: map[pair]*uncollected{}, waiting: map[pair]int{},
	}
	var keys []frozenKey
	var tools, calls []pair
	for _, a := range admissions {
		if key := (frozenKey{a.Capability, a.ToolID}); !has(facts.frozen, key) {
			facts.frozen[key], keys = &frozen{}, append(keys, key)
		}
		if key := (pair{a.Workspace, a.ToolID}); !has(facts.standing, key) {
			facts.standing[key], tools = nil, append(tools, key)
		}
		if key := (pair{a.Workspace, a.ArgumentsDigest}); !has(facts.twins, key) {
			facts.twins[key], calls = "", append(calls, key)
		}
	}

	attempts := map[string]*rule.Attempt{}
	pg.Each(reads, func(row pgx.CollectableRow) error {
		var n int
		f, err := scanFrozen(row, &n)
		if err != nil {
			return err
		}
		if !has(attempts, f.attempt.ID) {
			attempts[f.attempt.ID] = f.attempt
		}
		f.attempt = attempts[f.attempt.ID]
		facts.frozen[keys[n-1]] = f
		return nil
	}, selectFrozen, pg.Column(keys, func(k frozenKey) []byte { return k.capability[:] }),
		pg.Column(keys, func(k frozenKey) string { return k.toolID }))

	pg.Each(reads, func(row pgx.CollectableRow) error {
		o, err := t.track(row)
		if err == nil {
			facts.byKey[pair{o.AttemptID, o.Key}] = o
		}
		return err
	}, selectByKey, capabilities(admissions), pg.Column(admissions, func(a *Admission) string { return a.Key }))

	pg.Each(reads, func(row pgx.CollectableRow) error {
		var key pair
		var id string
		err := row.Scan(&key[0], &key[1], &id)
		facts.twins[key] = id
		return err
	}, selectTwins, firsts(calls), seconds(calls))

	pg.Each(reads, func(row pgx.CollectableRow) error {
		var key pair
		s, err := scanStanding(row, &key[0], &key[1])
		facts.standing[key] = append(facts.standing[key], s)
		return err
	}, selectStanding, firsts(tools), seconds(tools))

	pg.Each(reads, func(row pgx.CollectableRow) error {
		id, err := pgx.RowTo[string](row)
		facts.abandoned[id] = true
		return err
	}, "SELECT id FROM abandoned_dispatches WHERE id = ANY($1)",
		pg.Column(admissions, func(a *Admission) string { return a.DispatchID }))

	t.loadUncollected(reads, admissions, facts.uncollected)
	return facts
}

func capabilities(admissions []*Admission) [][]byte {
	return pg.Column(admissions, func(a *Admission) []byte { return a.Capability[:] })
}

func firsts(pairs []pair) []string  { return pg.Column(pairs, func(p pair) string { return p[0] }) }
func seconds(pairs []pair) []string { return pg.Column(pairs, func(p pair) string { return p[1] }) }

const selectByKey = `SELECT ` + operationColumns + string(withSmallResult) + `
	FROM unnest($1::bytea[], $2::text[]) i(capability_hash, key), LATERAL (SELECT * FROM operations
		WHERE attempt_id = (SELECT id FROM attempts WHERE capability_hash = i.capability_hash) AND idempotency_key = i.key LIMIT 1) o`

var selectTwins = `SELECT * FROM (SELECT i.workspace, i.digest, ` + twinOf("i.workspace", "i.digest") + ` AS id
	FROM unnest($1::text[], $2::text[]) i(workspace, digest) OFFSET 0) found WHERE id <> ''`

func has[K comparable, V any](m map[K]V, key K) bool {
	_, ok := m[key]
	return ok
}
