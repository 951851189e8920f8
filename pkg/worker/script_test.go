package worker

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const secret = "the-secret-capability-"

// script answers RPCs in a set order, for sequences that real services give
// only by accident of timing. test/worker has the tests on real ones.
type script struct {
	policyv1.AttemptServiceClient
	egressv1.EgressServiceClient
	manifest *policyv1.Manifest

	mu sync.Mutex
	// answers are states, reasons, and times that a busy service names; the last one repeats.
	answers    []any
	seen       []string
	keys       map[string]bool
	generation int64
}

func (s *script) next(ctx context.Context, rpc, capability string) (*corev1.Operation, error) {
	s.mu.Lock()
	s.seen = append(s.seen, rpc+capability[len(secret):])
	answer := s.answers[0]
	if len(s.answers) > 1 {
		s.answers = s.answers[1:]
	}
	s.mu.Unlock()
	switch answer := answer.(type) {
	case corev1.Reason:
		return nil, fault.New(answer, "scripted")
	case time.Duration:
		return nil, budget.Busy(answer, "scripted")
	case corev1.OperationState:
		return &corev1.Operation{Id: "op", State: answer, Result: &corev1.ToolResult{Json: "{}"}}, nil
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func (s *script) CallTool(ctx context.Context, r *egressv1.CallToolRequest, _ ...grpc.CallOption) (*egressv1.CallToolResponse, error) {
	s.keys[r.GetCall().GetIdempotencyKey()] = true
	op, err := s.next(ctx, "call", r.GetCall().GetCapability())
	return &egressv1.CallToolResponse{Operation: op}, err
}

func (s *script) WaitOperation(ctx context.Context, r *policyv1.WaitOperationRequest, _ ...grpc.CallOption) (*policyv1.WaitOperationResponse, error) {
	op, err := s.next(ctx, "wait", r.GetCapability())
	return &policyv1.WaitOperationResponse{Operation: op}, err
}

func (s *script) StartAttempt(context.Context, *policyv1.StartAttemptRequest, ...grpc.CallOption) (*policyv1.StartAttemptResponse, error) {
	s.generation++
	return &policyv1.StartAttemptResponse{
		Attempt: &policyv1.Attempt{Id: "attempt", Generation: s.generation}, Manifest: s.manifest,
		Capability: secret + strconv.FormatInt(s.generation, 10), CapabilityTtl: durationpb.New(24 * time.Hour),
	}, nil
}

func (s *script) start(t *testing.T) *Attempt {
	t.Helper()
	s.keys = map[string]bool{}
	c := &Client{workspace: "alpha", retryFor: 30 * time.Second, services: caller.Services{Attempts: s, Egress: s}}
	c.life, c.stop = context.WithCancelCause(context.Background())
	t.Cleanup(func() { c.Close() })
	a, err := c.Resume(t.Context(), "attempt")
	if err != nil {
		t.Fatal(err)
	}
	return a
}
