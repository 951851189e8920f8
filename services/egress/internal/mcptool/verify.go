package mcptool

import (
	"context"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/egress/internal/drift"
	"github.com/lumen/lumen/services/egress/internal/mcp"
)

// verify leaves r with a live session, and returns a current comparison of its
// tool. Callers take turns, so one of them does the work and the rest find it done.
func (r *request) verify(ctx context.Context) (*comparison, error) {
	arrived := time.Now()
	select {
	case r.entry.turn <- struct{}{}:
		defer func() { <-r.entry.turn }()
	case <-ctx.Done():
		return nil, guard.Interrupted(ctx, "waiting for the session with "+r.link.Host())
	}
	if r.entry.failedAt.After(arrived) {
		return nil, r.entry.failure
	}
	ttl := r.adapter.settings.DriftTTL
	if r.session = r.entry.hold(); r.session != nil {
		// A refusal is final, so it rests only on a listing made for this call.
		if v, ok := r.session.currentComparison(r.call, arrived, ttl); ok && (v.at.After(arrived) || r.refusal(v) == nil) {
			return v, nil
		}
		if reviewed := drift.Reviewed(r.call.Definition); r.session.lists(r.call.Definition.Name, reviewed, arrived, ttl) {
			return r.conclude(ctx, &comparison{print: reviewed}, r.call.Definition.InputSchema)
		}
	}
	tools, err := r.list(ctx)
	if err != nil {
		if ctx.Err() == nil {
			r.entry.failure, r.entry.failedAt = err, time.Now()
		}
		return nil, err
	}
	r.adapter.table.weigh(r.entry, r.session.weight())
	i := slices.IndexFunc(tools, func(t mcp.Tool) bool { return t.Name == r.call.Definition.Name })
	if i < 0 {
		return r.conclude(ctx, &comparison{change: drift.Compare(r.call.Definition, nil)}, nil)
	}
	live := &tools[i]
	v := &comparison{print: drift.PrintOf(live), unusable: live.Unusable}
	// Reading both schemas takes many times their size.
	cost := int64(0)
	if v.print != drift.Reviewed(r.call.Definition) {
		cost = compareCost * int64(len(live.InputSchema)+len(r.call.Definition.InputSchema))
	}
	if err := budget.Of(ctx).Charge(cost); err != nil {
		return nil, err
	}
	v.change = drift.Compare(r.call.Definition, live)
	budget.Of(ctx).Refund(cost)
	return r.conclude(ctx, v, live.InputSchema)
}

// compareCost is the memory that a comparison takes for each byte of a usual schema.
const compareCost = 30

// conclude keeps a comparison once policy has it on record.
func (r *request) conclude(ctx context.Context, v *comparison, liveSchema []byte) (*comparison, error) {
	if err := r.adapter.reporter.Report(ctx, r.call, v.change.Drift); err != nil {
		return nil, err
	}
	if !v.change.Refuses() && v.unusable == "" {
		// The listing has shown that the annotations are valid.
		v.mirrored, _ = r.session.Mirrored(liveSchema)
	}
	v.at = time.Now()
	r.session.remember(r.call, v)
	r.adapter.table.weigh(r.entry, r.session.weight())
	return v, nil
}

// list fetches the tools, which also shows that the server still knows the
// session. If it does not, a new one is opened before any approval is spent.
func (r *request) list(ctx context.Context) ([]mcp.Tool, error) {
	if r.session != nil {
		tools, err := r.session.list(ctx)
		if err == nil || ctx.Err() != nil || fault.ReasonOf(err) == corev1.Reason_REASON_RATE_LIMITED {
			return tools, err
		}
		r.entry.retire(r.session)
		r.session.release()
		r.session = nil
	}
	opened, err := r.adapter.client.Open(ctx, r.link.Endpoint)
	if err != nil {
		return nil, err
	}
	r.session = r.entry.install(opened)
	return r.session.list(ctx)
}
