package dispatch

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// definitions resolves any tool to one with the given schema. Workspace "slow" is answered once release is closed.
type definitions struct {
	policyv1.DispatchServiceClient
	schema  string
	release chan struct{}
	asked   atomic.Int32
}

func (d *definitions) ResolveTool(_ context.Context, req *policyv1.ResolveToolRequest, _ ...grpc.CallOption) (*policyv1.ResolveToolResponse, error) {
	if d.asked.Add(1); req.GetOrigin().GetWorkspace() == "slow" {
		<-d.release
	}
	definition := &tool.Definition{Kind: tool.MCP, Name: req.GetOrigin().GetToolId(), InputSchema: []byte(d.schema)}
	sum, err := definition.Digest()
	return &policyv1.ResolveToolResponse{DefinitionDigest: sum.String(), Definition: definition.Proto()}, err
}

func mustResolve(ctx context.Context, t *testing.T, f *frozenTools, workspace, toolID string) *frozenTool {
	_, frozen, err := f.resolve(ctx, &policyv1.CallOrigin{Workspace: workspace, ToolId: toolID})
	if err != nil {
		t.Error(err)
	}
	return frozen
}

func TestCompiledToolsAreKeptByWeight(t *testing.T) {
	policy := &definitions{schema: `{"enum":[` + strings.Repeat(`{},`, 20_000) + `{}],"default":[` + strings.Repeat(`{},`, 50_000) + `{}]}`}
	f := newFrozenTools(policy)
	weight := mustResolve(t.Context(), t, f, "a", "first").schema.Weight()
	mustResolve(t.Context(), t, f, "a", "first")
	others := compiledToolBytes / weight
	for i := range others {
		mustResolve(t.Context(), t, f, "a", fmt.Sprint(i))
	}
	mustResolve(t.Context(), t, f, "a", "first")
	if asked := int(policy.asked.Load()); asked != others+2 || others > 10 {
		t.Errorf("policy was asked %d times for %d tools of %d bytes each", asked, others+1, weight)
	}
}

func TestCompilingIsChargedToTheWorkspace(t *testing.T) {
	memory := budget.New(8 << 20)
	f := newFrozenTools(&definitions{schema: `{"title":"` + strings.Repeat("x", 30_000) + `"}`})
	other, ctx := memory.Open("a"), budget.With(t.Context(), memory.Open("a"))
	other.Record(3 << 20)
	if _, _, err := f.resolve(ctx, &policyv1.CallOrigin{Workspace: "a"}); fault.ReasonOf(err) != corev1.Reason_REASON_BUSY {
		t.Errorf("got %v", err)
	}
	other.Close()
	if mustResolve(ctx, t, f, "a", ""); memory.Usage().Used != 0 {
		t.Errorf("%d bytes are still charged", memory.Usage().Used)
	}
}

func TestAWorkspaceLoadsFewDefinitionsAtOnceAndHoldsNoOtherUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := &definitions{schema: `{}`, release: make(chan struct{})}
		f := newFrozenTools(policy)
		for range 50 {
			go mustResolve(t.Context(), t, f, "slow", "one")
		}
		synctest.Wait()
		mustResolve(t.Context(), t, f, "other", "two")
		close(policy.release)
		synctest.Wait()
		if asked := policy.asked.Load(); asked != loadsAtOnce+1 || len(f.loads.byWorkspace) != 0 {
			t.Errorf("policy was asked %d times, and %d queues are left", asked, len(f.loads.byWorkspace))
		}
	})
}

func TestRoomForAnAnswerIsRefusedBeforeTheCallAndAwaitedAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const answer = 1 << 20
		memory, f := budget.New(20*answer), newFrozenTools(&definitions{schema: `{}`})
		reserve := func(workspace string) (context.Context, error) {
			return mustResolve(t.Context(), t, f, workspace, "t").reserveRoom(budget.With(t.Context(), memory.Open(workspace)))
		}
		mustResolve(t.Context(), t, f, "a", "t").sawAnswer(answer)
		first, _ := reserve("a")
		second, _ := reserve("a")
		if _, err := reserve("a"); fault.ReasonOf(err) != corev1.Reason_REASON_BUSY {
			t.Fatalf("a third call got %v", err)
		}
		if _, err := reserve("b"); err != nil || TakeRoom(first, answer) != nil || memory.Usage().Used != 2*answerCost*answer+firstRoom {
			t.Fatalf("got %v, with %d bytes charged", err, memory.Usage().Used)
		}

		// Both answers turn out larger. One may overdraw, and the other waits for it.
		if err := TakeRoom(first, answer); err != nil {
			t.Fatal(err)
		}
		read := make(chan error, 1)
		go func() { read <- TakeRoom(second, 2*answer) }()
		if synctest.Wait(); len(read) > 0 {
			t.Fatal("the second answer was read without room")
		}
		budget.Of(first).Close()
		if err := <-read; err != nil {
			t.Error(err)
		}
	})
}
