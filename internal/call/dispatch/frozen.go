package dispatch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// frozenTools remembers which definition a capability and a tool's ID lead to.
// That never changes, and it grants nothing: policy judges every call afresh.
type frozenTools struct {
	policy   policyv1.DispatchServiceClient
	pins     *lru.Cache[pinKey, pin]
	byDigest *lru.Cache[string, *frozenTool]
}

type pinKey struct {
	worker, workspace, toolID string
	capability                [sha256.Size]byte
}

type pin struct{ attemptID, definitionDigest string }

type frozenTool struct {
	definition *tool.Definition
	schema     *schema.Schema
}

func newFrozenTools(policy policyv1.DispatchServiceClient) *frozenTools {
	// New fails only for a size below 1.
	pins, _ := lru.New[pinKey, pin](16384)
	byDigest, _ := lru.New[string, *frozenTool](1024)
	return &frozenTools{policy: policy, pins: pins, byDigest: byDigest}
}

// resolve returns a call without its arguments, and its tool.
func (f *frozenTools) resolve(ctx context.Context, o *policyv1.CallOrigin) (*Call, *frozenTool, error) {
	key := pinKey{o.GetWorker(), o.GetWorkspace(), o.GetToolId(), sha256.Sum256([]byte(o.GetCapability()))}
	p, _ := f.pins.Get(key)
	t, ok := f.byDigest.Get(p.definitionDigest)
	if !ok {
		ctx, cancel := context.WithTimeout(ctx, admitPatience)
		defer cancel()
		res, err := f.policy.ResolveTool(ctx, &policyv1.ResolveToolRequest{Origin: o})
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, nil, unavailable(err)
		}
		if err != nil {
			return nil, nil, fault.From(err)
		}
		p = pin{res.GetAttemptId(), res.GetDefinitionDigest()}
		if t, err = f.compile(res); err != nil {
			return nil, nil, fmt.Errorf("the frozen definition of %s: %w", o.GetToolId(), err)
		}
		f.pins.Add(key, p)
	}
	return &Call{Workspace: o.GetWorkspace(), AttemptID: p.attemptID, ToolID: o.GetToolId(), Definition: t.definition, DefinitionDigest: p.definitionDigest}, t, nil
}

func (f *frozenTools) compile(res *policyv1.ResolveToolResponse) (*frozenTool, error) {
	if t, ok := f.byDigest.Get(res.GetDefinitionDigest()); ok {
		return t, nil
	}
	definition, err := tool.Verified(res.GetDefinition(), res.GetDefinitionDigest())
	if err != nil {
		return nil, err
	}
	compiled, err := schema.Compile(definition.InputSchema)
	if err != nil {
		return nil, err
	}
	t := &frozenTool{definition, compiled}
	f.byDigest.Add(res.GetDefinitionDigest(), t)
	return t, nil
}
