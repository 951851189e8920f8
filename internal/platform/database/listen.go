package database

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// listenPing is how long a listener may hear nothing before it checks its connection.
const listenPing = 2 * time.Second

// Listen passes on a channel's notifications until ctx or its connection ends. It first passes "", once it is
// listening, for whatever was missed before. The pool is Open's or one made from its Config, and keeps its size.
func Listen(ctx context.Context, pool *pgxpool.Pool, channel string, notified func(payload string)) error {
	config := pool.Config()
	if err := config.BeforeConnect(ctx, config.ConnConfig); err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	starting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if _, err := conn.Exec(starting, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err != nil {
		return err
	}
	notified("")
	for {
		waiting, cancel := context.WithTimeout(ctx, listenPing)
		n, err := conn.WaitForNotification(waiting)
		cancel()
		if err == nil {
			notified(n.Payload)
		} else if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			err = ping(conn.PgConn())
		}
		if err != nil {
			return err
		}
	}
}
