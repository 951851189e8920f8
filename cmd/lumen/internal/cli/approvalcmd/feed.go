package approvalcmd

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// feed reports each call once when it starts waiting and once when it stops,
// however often the stream behind it breaks.
type feed struct {
	app     *app.App
	changed func(*corev1.Operation) error
	notify  func(string)
	// waiting maps each reported call to its twin, the one thing about a
	// waiting call that can change.
	waiting map[string]string
	// unseen holds the waiting calls that a new stream has not yet repeated.
	unseen map[string]string
}

func (f *feed) run(ctx context.Context) error {
	f.waiting = map[string]string{}
	return app.Follow(ctx, func() (grpc.ServerStreamingClient[policyv1.WatchApprovalsResponse], error) {
		f.unseen = maps.Clone(f.waiting)
		return f.app.Policy().WatchApprovals(ctx, &policyv1.WatchApprovalsRequest{Workspace: f.app.Scope()})
	}, func(message *policyv1.WatchApprovalsResponse) error {
		if op := message.GetOperation(); op != nil {
			return f.observe(op)
		}
		return f.catchUp(ctx)
	}, f.notify)
}

func (f *feed) observe(op *corev1.Operation) error {
	delete(f.unseen, op.GetId())
	twin, known := f.waiting[op.GetId()]
	switch waits := op.GetState() == awaiting; {
	case waits && (!known || twin != op.GetTwinOperationId()):
		f.waiting[op.GetId()] = op.GetTwinOperationId()
	case !waits && known:
		delete(f.waiting, op.GetId())
	default:
		return nil
	}
	return f.changed(op)
}

// catchUp learns what became of the calls that stopped waiting between streams.
func (f *feed) catchUp(ctx context.Context) error {
	for _, id := range slices.Sorted(maps.Keys(f.unseen)) {
		op, err := getOperation(ctx, f.app, id)
		if fault.ReasonOf(err) == corev1.Reason_REASON_NOT_FOUND {
			op, err = &corev1.Operation{Id: id}, nil
		}
		if err == nil {
			err = f.observe(op)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
