// Package upkeep is what policy does unasked: it records expiries, applies
// retention, audits changes of access and floods of refusals, and keeps the
// backlog's gauges current.
package upkeep

import (
	"context"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/policy/internal/server"
)

// Start runs the chores until the function that it returns is called. Every
// replica runs all of them.
func Start(st server.Stores, srv *serve.Server, metrics *Metrics, interval time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	every := func(name string, pause time.Duration, chore func(context.Context) error) {
		running.Go(func() {
			for failing := false; ctx.Err() == nil; {
				err := chore(ctx)
				if err != nil && !failing && ctx.Err() == nil {
					srv.Log.Warn("a chore failed and will be tried again", "chore", name, "error", err)
				}
				failing = err != nil
				select {
				case <-ctx.Done():
				case <-time.After(pause):
				}
			}
		})
	}
	every("listen", 200*time.Millisecond, st.DB.Listen)
	every("sweep", interval, st.Ledger.Sweep)
	every("expire", interval, st.Authority.ExpireAttempts)
	every("purge", 10*interval, st.Ledger.Purge)
	every("backlog", 5*interval, func(ctx context.Context) error { return metrics.measure(ctx, st.Ledger) })
	every("access", min(interval, time.Second), auditAccess(st.Authority, srv.Access))
	every("refusals", 60*interval, st.Audit.RecordCountedRefusals)
	return func() {
		cancel()
		running.Wait()
		last, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		if err := st.Audit.RecordCountedRefusals(last); err != nil {
			srv.Log.Error("the last counts of refusals could not be audited", "error", err)
		}
	}
}
