package policy

import (
	"context"

	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/serve"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/notify"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/server"
	"github.com/lumen/lumen/services/policy/internal/upkeep"
)

// Run serves until ctx ends and the calls in flight have finished.
func Run(ctx context.Context, c Config) error {
	if err := c.check(); err != nil {
		return err
	}
	srv, err := serve.Open(ctx, "policy", c.serve)
	if err != nil {
		return err
	}
	defer srv.Close()

	// This pool answers readiness alone, so a busy replica is not an unready one.
	probe, err := database.Open(ctx, c.database, Schema())
	if err != nil {
		return err
	}
	defer probe.Close()
	srv.Ready("database", database.Ready(probe, Schema()))

	metrics := upkeep.NewMetrics(srv.Metrics)
	db, err := pg.Open(context.WithoutCancel(ctx), audit.NoticeCopies(probe.Config()), c.lanes)
	if err != nil {
		return err
	}
	defer db.Close()
	st := server.Stores{DB: db, Audit: audit.New(db, metrics.CountEvent)}
	st.Ledger = ledger.New(db, st.Audit, c.periods)
	st.Ledger.MaxWaiting = c.maxWaiting
	st.Webhooks = notify.Cursors{DB: db, Log: st.Audit}
	st.Authority = authority.New(db, st.Audit, st.Ledger, c.periods.Capability)
	st.Authority.Configure(c.authority)

	// The catalog is no part of readiness: only installs and enables need it.
	catalog, err := srv.Dial("catalog", c.catalog)
	if err != nil {
		return err
	}
	defer catalog.Close()
	versions, err := server.NewVersions(catalogv1.NewCatalogServiceClient(catalog), c.githubHost)
	if err != nil {
		return err
	}

	chores, err := c.sealing.Open(st.Audit, srv, c.sweepInterval)
	if err != nil {
		return err
	}

	lanes := ledger.StartLanes(c.lanes, st.Ledger, srv.Log, srv.Metrics)
	defer lanes.Stop()
	defer upkeep.Start(st, srv, metrics, c.sweepInterval, chores)()
	server.Register(srv, st, versions, lanes)
	return srv.Serve(ctx)
}
