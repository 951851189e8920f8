// Package upkeep is what policy does unasked: it records expiries, applies
// retention, audits changes of access and floods of refusals, and keeps the
// backlog's gauges current.
package upkeep

import (
	"context"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/policy/internal/inbox"
	"github.com/lumen/lumen/services/policy/internal/server"
)

// choreTimeout ends a chore whose connection has gone silent. Long work is done
// in batches, and goes on the next time.
const choreTimeout = 30 * time.Second

// Start runs the chores until the function that it returns is called. Every
// replica runs all of them.
func Start(st server.Stores, srv *serve.Server, metrics *Metrics, interval time.Duration, more []Chore) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	repeat := func(name string, pause time.Duration, chore func(context.Context) error) {
		running.Go(func() {
			for failing := false; ctx.Err() == nil; {
				err := chore(ctx)
				if err != nil && !failing && ctx.Err() == nil {
					srv.Log.Warn("a chore failed and will be tried again", "chore", name, "error", err)
				}
				failing = err != nil
				backoff.Sleep(ctx, pause)
			}
		})
	}
	every := func(name string, pause time.Duration, chore func(context.Context) error) {
		repeat(name, pause, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, choreTimeout)
			defer cancel()
			return chore(ctx)
		})
	}
	repeat("listen", 200*time.Millisecond, st.DB.Listen)
	every("sweep", interval, st.Ledger.Sweep)
	every("expire", interval, st.Authority.ExpireAttempts)
	every("purge", 10*interval, st.Ledger.Purge)
	every("backlog", 5*interval, func(ctx context.Context) error { return metrics.measure(ctx, st.Ledger) })
	every("inbox", 2*interval, inbox.New(st.DB, st.Audit).Upkeep)
	every("access", min(interval, time.Second), auditAccess(st.Authority, srv.Access))
	every("refusals", 60*interval, st.Audit.RecordCountedRefusals)
	for _, c := range more {
		every(c.Name, c.Pause, c.Run)
	}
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
