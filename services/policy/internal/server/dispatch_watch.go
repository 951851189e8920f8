package server

import (
	"context"
	"crypto/rand"
	"time"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
)

// adapterLife is how long an adapter counts as alive after its stream was last seen open.
const adapterLife = 4 * recheck

// WatchCancellations implements DispatchService. A new stream is told all that
// is still of use, so an adapter that reconnects misses nothing.
func (s *Server) WatchCancellations(
	ctx context.Context, req *policyv1.WatchCancellationsRequest, stream *connect.ServerStream[policyv1.WatchCancellationsResponse],
) error {
	if err := checkText("replica_id", req.GetReplicaId(), maxName); err != nil {
		return err
	}
	changed, stop := s.DB.Subscribe(ledger.CancellationsTopic)
	defer stop()
	watcher := &adapterReplica{server: s, id: req.GetReplicaId(), streamID: rand.Text()}
	defer watcher.leave(ctx)
	var sent map[string]corev1.Reason
	for {
		current, err := s.Ledger.Cancellations(ctx, adapterOf(ctx).Kinds)
		if err := firstError(err, watcher.see(ctx)); err != nil {
			return explain(err)
		}
		news := map[string]corev1.Reason{}
		for id, reason := range current {
			if _, told := sent[id]; !told {
				news[id] = reason
			}
		}
		if sent == nil || len(news) > 0 {
			if err := stream.Send(&policyv1.WatchCancellationsResponse{Operations: news}); err != nil {
				return err
			}
		}
		sent = current
		if err := await(ctx, changed, recheck, serve.Leaving(ctx)); err != nil {
			return err
		}
	}
}

// adapterReplica tells the ledger whether the far end of a stream is alive.
type adapterReplica struct {
	server       *Server
	id, streamID string
	seen         time.Time
}

func (r *adapterReplica) see(ctx context.Context) error {
	if r.id == "" || time.Since(r.seen) < recheck {
		return nil
	}
	r.seen = time.Now()
	return r.server.Ledger.SeeAdapter(ctx, r.id, r.streamID, adapterLife)
}

// leave records a stream that broke. One that policy ends itself is soon opened again.
func (r *adapterReplica) leave(ctx context.Context) {
	if r.id == "" || ctx.Err() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = r.server.Ledger.LoseAdapter(ctx, r.id, r.streamID) // failing that, adapterLife runs out
}
