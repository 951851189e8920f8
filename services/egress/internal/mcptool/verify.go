package mcptool

import (
	"context"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/guard"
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
		if v, ok := r.session.currentComparison(r.call, arrived, ttl); ok && (!v.refuses() || v.at.After(arrived)) {
			return v, nil
		}
		if reviewed := drift.Reviewed(r.call.Definition); r.session.lists(r.call.Definition.Name, reviewed, arrived, ttl) {
			return r.conclude(ctx, &comparison{print: reviewed})
		}
	}
	tools, err := r.list(ctx)
	if err != nil {
		if ctx.Err() == nil {
			r.entry.failure, r.entry.failedAt = err, time.Now()
		}
		return nil, err
	}
	var live *mcp.Tool
	v := &comparison{}
	if i := slices.IndexFunc(tools, func(t mcp.Tool) bool { return t.Name == r.call.Definition.Name }); i >= 0 {
		live, v.unusable = &tools[i], tools[i].Unusable
	}
	v.print, v.drift = drift.PrintOf(live), drift.Compare(r.call.Definition, live)
	return r.conclude(ctx, v)
}

// conclude keeps a comparison once policy has it on record.
func (r *request) conclude(ctx context.Context, v *comparison) (*comparison, error) {
	if err := r.adapter.reporter.Report(ctx, r.call, v.drift); err != nil {
		return nil, err
	}
	if !v.refuses() {
		// The listing has shown that the annotations are valid.
		v.mirrored, _ = r.session.Mirrored(r.call.Definition.InputSchema)
	}
	v.at = time.Now()
	r.session.remember(r.call, v)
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
