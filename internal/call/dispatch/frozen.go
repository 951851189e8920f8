package dispatch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/cache"
	"github.com/lumen/lumen/internal/platform/fault"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	// What an adapter keeps of compiled tools, and of what leads to them.
	compiledToolBytes = 64 << 20
	pinBytes          = 12 << 20
	answerSizeBytes   = 4 << 20
	// loadsAtOnce bounds the definitions that one workspace fetches and compiles at a time.
	loadsAtOnce = 4
	// compileCost is the memory that compiling takes for each byte of a usual schema.
	compileCost = 100
)

// frozenTools remembers which definition a capability and a tool's ID lead to.
// That never changes, and it grants nothing: policy judges every call afresh.
type frozenTools struct {
	policy   policyv1.DispatchServiceClient
	pins     *cache.Cache[pinKey, pin]
	byDigest *cache.Cache[string, *compiledTool]
	answers  *cache.Cache[answerKey, *answerSize]
	loads    turns
}

type pinKey struct {
	worker, gateway, workspace, toolID string
	capability                         [sha256.Size]byte
}

// pin is what policy said of one tool of one attempt, but for its definition.
type pin struct {
	attemptID, definitionDigest, connection string
	readOnly                                bool
	timeout                                 time.Duration
	answers                                 *answerSize
}

type compiledTool struct {
	definition *tool.Definition
	schema     *schema.Schema
}

// frozenTool is what one call needs to know of its tool.
type frozenTool struct {
	*compiledTool
	*answerSize
}

func newFrozenTools(policy policyv1.DispatchServiceClient) *frozenTools {
	return &frozenTools{
		policy: policy, pins: cache.New[pinKey, pin](pinBytes), byDigest: cache.New[string, *compiledTool](compiledToolBytes),
		answers: cache.New[answerKey, *answerSize](answerSizeBytes), loads: turns{byWorkspace: map[string]*queue{}},
	}
}

// resolve returns a call without its arguments, and its tool.
func (f *frozenTools) resolve(ctx context.Context, o *policyv1.CallOrigin) (*Call, *frozenTool, error) {
	key := pinKey{o.GetWorker(), o.GetGateway(), o.GetWorkspace(), o.GetToolId(), sha256.Sum256([]byte(o.GetCapability()))}
	p, t := f.cached(key)
	if t == nil {
		loading, cancel := context.WithTimeout(ctx, admitPatience)
		defer cancel()
		var err error
		if p, t, err = f.load(loading, key, o); err != nil && errors.Is(loading.Err(), context.DeadlineExceeded) {
			return nil, nil, unavailable(err)
		} else if err != nil {
			return nil, nil, err
		}
	}
	return &Call{
		Workspace: o.GetWorkspace(), AttemptID: p.attemptID, ToolID: o.GetToolId(), Definition: t.definition,
		DefinitionDigest: p.definitionDigest, ReadOnly: p.readOnly, Connection: p.connection, Timeout: p.timeout,
	}, &frozenTool{t, p.answers}, nil
}

func (f *frozenTools) cached(key pinKey) (pin, *compiledTool) {
	p, _ := f.pins.Get(key)
	t, _ := f.byDigest.Get(p.definitionDigest)
	return p, t
}

func (f *frozenTools) load(ctx context.Context, key pinKey, o *policyv1.CallOrigin) (pin, *compiledTool, error) {
	done, err := f.loads.take(ctx, key.workspace)
	if err != nil {
		return pin{}, nil, fault.From(err)
	}
	defer done()
	if p, t := f.cached(key); t != nil {
		return p, t, nil
	}
	res, err := f.policy.ResolveTool(ctx, &policyv1.ResolveToolRequest{Origin: o})
	if err != nil {
		return pin{}, nil, fault.From(err)
	}
	t, ok := f.byDigest.Get(res.GetDefinitionDigest())
	if !ok {
		cost := int64(compileCost * len(res.GetDefinition().GetInputSchemaJson()))
		if err := budget.Of(ctx).Charge(cost); err != nil {
			return pin{}, nil, err
		}
		defer budget.Of(ctx).Refund(cost)
		if t, err = f.compile(res); err != nil {
			return pin{}, nil, fmt.Errorf("the frozen definition of %s: %w", o.GetToolId(), err)
		}
	}
	p := pin{
		attemptID: res.GetAttemptId(), definitionDigest: res.GetDefinitionDigest(), connection: res.GetConnection(),
		readOnly: res.GetReadOnly(), timeout: res.GetTimeout().AsDuration(), answers: f.answerSize(key),
	}
	f.pins.Add(key, p, int64(384+len(key.worker)+len(key.gateway)+len(key.toolID)))
	return p, t, nil
}

func (f *frozenTools) compile(res *policyv1.ResolveToolResponse) (*compiledTool, error) {
	d, err := tool.Verified(res.GetDefinition(), res.GetDefinitionDigest())
	if err != nil {
		return nil, err
	}
	compiled, err := toolrule.Schema(d)
	if err != nil {
		return nil, err
	}
	t := &compiledTool{d, compiled}
	weight := compiled.Weight() + len(d.InputSchema) + len(d.Binding) + len(d.Description) + len(d.Title) + len(d.Endpoint)
	f.byDigest.Add(res.GetDefinitionDigest(), t, int64(weight))
	return t, nil
}

// turns lets each workspace do loadsAtOnce things at a time.
type turns struct {
	mu          sync.Mutex
	byWorkspace map[string]*queue
}

type queue struct {
	taken   chan struct{}
	callers int
}

func (t *turns) take(ctx context.Context, workspace string) (done func(), err error) {
	q := t.count(workspace, +1)
	select {
	case q.taken <- struct{}{}:
		return func() { <-q.taken; t.count(workspace, -1) }, nil
	case <-ctx.Done():
		t.count(workspace, -1)
		return nil, ctx.Err()
	}
}

func (t *turns) count(workspace string, change int) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.byWorkspace[workspace]
	if q == nil {
		q = &queue{taken: make(chan struct{}, loadsAtOnce)}
		t.byWorkspace[workspace] = q
	}
	if q.callers += change; q.callers == 0 {
		delete(t.byWorkspace, workspace)
	}
	return q
}
