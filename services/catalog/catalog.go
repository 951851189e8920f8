// Package catalog is the service that imports packages and API descriptions,
// and serves their immutable versions and files. Its state is all in PostgreSQL.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/serve"
	migrations "github.com/lumen/lumen/migrations/catalog"
	"github.com/lumen/lumen/pkg/gen/lumen/catalog/v1/catalogv1connect"
	"github.com/lumen/lumen/services/catalog/internal/api"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

const (
	defaultMaxUploads        = 32
	defaultUploadIdleTimeout = time.Minute
)

// Config is the service's settings.
type Config struct {
	Serve    serve.Config
	Database database.Config
	// MaxUploads bounds the imports in progress, and so the temporary files.
	MaxUploads int
	// UploadIdleTimeout ends an upload whose sender has gone quiet.
	UploadIdleTimeout time.Duration
}

// Bind defines the flags.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.Serve.Bind(fs)
	c.Database.Bind(fs)
	fs.IntVar(&c.MaxUploads, "max-uploads", defaultMaxUploads, "most imports in progress; each holds its upload in $TMPDIR")
	fs.DurationVar(&c.UploadIdleTimeout, "upload-idle-timeout", defaultUploadIdleTimeout, "how long an upload may send nothing")
}

// Schema returns the catalog's part of the database.
func Schema() database.Schema { return database.Schema{Name: "catalog", Migrations: migrations.Files} }

// Run serves until ctx ends and the calls in flight have finished.
func Run(ctx context.Context, config Config) error {
	if config.MaxUploads < 0 || config.UploadIdleTimeout < 0 {
		return errors.New("--max-uploads or --upload-idle-timeout is negative; make it positive")
	}
	srv, err := serve.Open(ctx, "catalog", config.Serve)
	if err != nil {
		return err
	}
	defer srv.Close()
	pool, err := database.Open(ctx, config.Database, Schema())
	if err != nil {
		return err
	}
	defer pool.Close()

	handler := api.New(store.New(pool), srv.Log, cmp.Or(config.MaxUploads, defaultMaxUploads))
	path, rpcs := catalogv1connect.NewCatalogServiceHandler(handler, srv.Options()...)
	srv.Handle(path, api.EndIdleUploads(rpcs, cmp.Or(config.UploadIdleTimeout, defaultUploadIdleTimeout)))
	srv.Ready("database", database.Ready(pool, Schema()))
	return srv.Serve(ctx)
}
