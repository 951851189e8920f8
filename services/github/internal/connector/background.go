package connector

import (
	"context"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/backoff"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	maxBackoff     = 15 * time.Minute
	maxFailedScans = 10000
	claimTimeout   = 10 * time.Second
)

// failedScan keeps a scan that cannot succeed, as of a deleted issue, from using
// up the rate limit.
type failedScan struct {
	pause backoff.Backoff
	retry time.Time
}

// Run reconciles the comments that are due, every interval, until ctx ends.
func (r *Reconciler) Run(ctx context.Context, interval time.Duration) {
	failing := expirable.NewLRU[string, failedScan](maxFailedScans, nil, 0)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A round goes on until policy has nothing that it has not yet offered.
		offered := map[string]bool{}
		for fresh := true; fresh; {
			fresh = false
			for _, claim := range r.claimDue(ctx, interval) {
				id := claim.GetDispatchId()
				if offered[id] {
					continue
				}
				offered[id], fresh = true, true
				last, _ := failing.Get(id)
				if time.Now().Before(last.retry) || ctx.Err() != nil {
					continue
				}
				if _, err := r.settle(ctx, claim, ""); err != nil {
					last.pause.First, last.pause.Max = interval, maxBackoff
					last.retry = time.Now().Add(last.pause.Next())
					failing.Add(id, last)
				}
			}
		}
	}
}

// claimDue holds claims only to spare other replicas the work. Two scans for
// one comment do no harm.
func (r *Reconciler) claimDue(ctx context.Context, hold time.Duration) []*policyv1.CommentClaim {
	bounded, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	claimed, err := r.ledger.ClaimComments(bounded, &policyv1.ClaimCommentsRequest{Hold: durationpb.New(hold)})
	if err != nil && ctx.Err() == nil {
		r.log.WarnContext(ctx, "cannot claim ambiguous comments from policy", "cause", err)
	}
	return claimed.GetClaims()
}
