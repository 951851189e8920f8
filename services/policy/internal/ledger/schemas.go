package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/cache"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// standingSchemas holds arguments to the schemas of standing approvals. That can
// take seconds, so it happens outside any transaction, and a workspace does one
// small and one large check at a time. A schema never changes, so nothing here goes stale.
type standingSchemas struct {
	db *pg.DB
	// compiled is by approval, and has nil for a schema that does not compile.
	compiled *cache.Cache[string, *schema.Schema]
	// findings is by approval and arguments digest, so that a repeat costs nothing.
	findings *cache.Cache[pair, bool]
	// expected names a workspace's and tool's approvals with schemas, as the last
	// batch saw them. Checking those first spares a step its second batch.
	expected     *cache.Cache[pair, []string]
	small, large budget.Turns
}

func newStandingSchemas(db *pg.DB) *standingSchemas {
	return &standingSchemas{
		db: db, compiled: cache.New[string, *schema.Schema](64 << 20),
		findings: cache.New[pair, bool](4 << 20), expected: cache.New[pair, []string](4 << 20),
	}
}

// withSchemas returns the IDs of those standing approvals that have a schema.
func withSchemas(standing []*rule.Standing) (ids []string) {
	for _, s := range standing {
		if s.HasSchema {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (s *standingSchemas) expect(standing map[pair][]*rule.Standing) {
	for key, approvals := range standing {
		if before, _ := s.expected.Get(key); !slices.Equal(before, withSchemas(approvals)) {
			s.expected.Add(key, withSchemas(approvals), int64(64*len(approvals)+len(key[1])))
		}
	}
}

// check holds a call's arguments to the schemas of some approvals, in order, until one is met that was not known to
// be. It waits for its turn until a deadline. It then keeps the turn, or calls that take long would all end half done.
func (s *standingSchemas) check(ctx context.Context, a *Admission, ids []string, deadline time.Time) error {
	if a.meets == nil {
		a.meets = map[string]bool{}
	}
	if s.nextToValidate(a, ids) == "" {
		return nil
	}
	turn := s.small.Of(a.Workspace)
	if len(a.Arguments) > size.ShortArguments {
		turn = s.large.Of(a.Workspace)
	}
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if turn.Take(waiting) != nil {
		return tooLate(a.Workspace)
	}
	defer turn.Leave()

	memory, parsed := budget.Of(ctx), size.Parsed(len(a.Arguments))
	if err := memory.Charge(parsed); err != nil {
		return err
	}
	defer memory.Refund(parsed)
	value, unreadable := schema.Parse([]byte(a.Arguments))
	for id := s.nextToValidate(a, ids); id != "" && ctx.Err() == nil; id = s.nextToValidate(a, ids) {
		compiled, err := s.compile(ctx, id)
		if err != nil {
			return err
		}
		met := unreadable == nil && compiled != nil && compiled.ValidateValue(value) == nil
		s.findings.Add(pair{id, a.ArgumentsDigest}, met, int64(len(id)+len(a.ArgumentsDigest)))
		if a.meets[id] = met; met {
			break
		}
	}
	return ctx.Err()
}

// nextToValidate gives a call the findings that are remembered, and returns the first approval that it still needs one for.
func (s *standingSchemas) nextToValidate(a *Admission, ids []string) string {
	for _, id := range ids {
		if has(a.meets, id) {
			continue
		}
		met, known := s.findings.Get(pair{id, a.ArgumentsDigest})
		if !known {
			return id
		}
		if a.meets[id] = met; met {
			break
		}
	}
	return ""
}

func (s *standingSchemas) compile(ctx context.Context, id string) (*schema.Schema, error) {
	if compiled, ok := s.compiled.Get(id); ok {
		return compiled, nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var text string
	err := s.db.Pool.QueryRow(ctx, "SELECT arguments_schema FROM standing_approvals WHERE id = $1", id).Scan(&text)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	compiled, err := schema.Compile([]byte(text))
	if err != nil {
		s.compiled.Add(id, nil, 0)
		return nil, nil // It covers no call.
	}
	s.compiled.Add(id, compiled, int64(compiled.Weight()))
	return compiled, nil
}
