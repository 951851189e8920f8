package pg

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/platform/budget"
)

// shares lets the requests of one owner, as the memory budget names them, hold
// half of a pool. The rest of them queue apart, so that the pool's own queue,
// which is served in order, never has a flood in it. It is the pool's tracer,
// since that alone sees every use of a connection.
type shares struct {
	owners budget.Turns
	// taken has the Seats of each *pgx.Conn that an owner holds.
	taken sync.Map
}

type seatKey struct{}

// TraceAcquireStart waits for a seat. If ctx ends first, the pool returns its error.
func (s *shares) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	if owner := budget.Of(ctx).Owner(); owner != "" {
		if seats := s.owners.Of(owner); seats.Take(ctx) == nil {
			return context.WithValue(ctx, seatKey{}, seats)
		}
	}
	return ctx
}

func (s *shares) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, acquired pgxpool.TraceAcquireEndData) {
	if seats, seated := ctx.Value(seatKey{}).(budget.Seats); seated && acquired.Err != nil {
		seats.Leave()
	} else if seated {
		s.taken.Store(acquired.Conn, seats)
	}
}

func (s *shares) TraceRelease(_ *pgxpool.Pool, released pgxpool.TraceReleaseData) {
	if seats, seated := s.taken.LoadAndDelete(released.Conn); seated {
		seats.(budget.Seats).Leave()
	}
}

func (*shares) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*shares) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}
