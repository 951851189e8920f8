package drift

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/platform/cache"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	rememberedBytes = 8 << 20
	// repeatAfter bounds how long another replica's older report can stand uncorrected.
	repeatAfter = 5 * time.Minute
)

type subject struct{ workspace, toolID, definitionDigest string }

type report struct {
	drift Drift
	at    time.Time
}

// Reporter tells policy of each change in a tool's drift, its end included.
type Reporter struct {
	policy policyv1.DispatchServiceClient
	last   *cache.Cache[subject, report]
}

// NewReporter returns a Reporter that has reported nothing.
func NewReporter(policy policyv1.DispatchServiceClient) *Reporter {
	return &Reporter{policy: policy, last: cache.New[subject, report](rememberedBytes)}
}

// Report sends d unless it is what was last sent. The first finding for a tool
// is always sent, since an earlier process may have left another on record.
func (r *Reporter) Report(ctx context.Context, call *dispatch.Call, d Drift) error {
	about := subject{call.Workspace, call.ToolID, call.DefinitionDigest}
	if last, ok := r.last.Get(about); ok && last.drift == d && time.Since(last.at) < repeatAfter {
		return nil
	}
	_, err := r.policy.ReportDrift(ctx, &policyv1.ReportDriftRequest{
		Workspace: call.Workspace, ToolId: call.ToolID, DefinitionDigest: call.DefinitionDigest, Kind: d.Kind, Detail: d.Detail,
	})
	if err != nil {
		// Policy may have recorded it all the same.
		r.last.Remove(about)
		return err
	}
	r.last.Add(about, report{d, time.Now()}, int64(128+len(about.workspace)+len(about.toolID)+len(d.Detail)))
	return nil
}
