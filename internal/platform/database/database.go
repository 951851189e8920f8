// Package database connects a service to its own schema in PostgreSQL, and
// migrates that schema as a separate step.
package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/pflag"
)

const (
	defaultPoolSize = 16
	connectTimeout  = 5 * time.Second
)

// Config says where the database is.
type Config struct {
	URL      string
	PoolSize int32
}

// Bind defines the flags.
func (c *Config) Bind(fs *pflag.FlagSet) {
	fs.StringVar(&c.URL, "database-url", "",
		"PostgreSQL `URL`, with this service's own role; of several hosts, the first that takes writes is used")
	fs.Int32Var(&c.PoolSize, "database-pool-size", defaultPoolSize, "most connections to PostgreSQL")
}

// Open returns a pool on which unqualified names are the schema's. It fails if
// the schema is too old, and not if the database is away: each connection
// that is made later checks the schema before it is used.
//
// Make any further pool from this one's Config. Its RuntimeParams are then set
// after the login, as a pooler needs, and its connections are watched with these.
func Open(ctx context.Context, c Config, schema Schema) (*pgxpool.Pool, error) {
	config, err := parseURL(c.URL, schema)
	if err != nil {
		return nil, err
	}
	if config.MaxConns = cmp.Or(c.PoolSize, defaultPoolSize); config.MaxConns < 2 {
		return nil, fmt.Errorf("--database-pool-size is %d; make it at least 2", c.PoolSize)
	}
	needed, err := schema.latest()
	if err != nil {
		return nil, err
	}
	config.MaxConnLifetimeJitter = config.MaxConnLifetime / 10
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return schema.require(ctx, conn, needed)
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); errors.Is(err, errSchema) {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

func parseURL(url string, schema Schema) (*pgxpool.Config, error) {
	if url == "" {
		return nil, errors.New("--database-url is not set; give it as postgres://ROLE@HOST/DATABASE")
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message may quote a password.
		return nil, errors.New("--database-url cannot be used; write it as postgres://ROLE:PASSWORD@HOST/DATABASE, percent-encode the password, and check its options and any files that they name")
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["search_path"] = schema.Name
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "lumen-"+schema.Name)
	if conn.ValidateConnect == nil {
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	watchOver(config)
	return config, nil
}
