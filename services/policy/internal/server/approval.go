package server

import (
	"context"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/backoff"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/inbox"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// lookInterval bounds how often a watcher looks, however busy other workspaces are.
const lookInterval = 100 * time.Millisecond

type approvalStream = *connect.ServerStream[policyv1.WatchApprovalsResponse]

// WatchApprovals implements ApprovalService.
func (s *Server) WatchApprovals(ctx context.Context, req *policyv1.WatchApprovalsRequest, stream approvalStream) error {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		s.auditRefusal(ctx, stream.Conn().Spec(), req, err)
		return err
	}
	changed, stop := s.DB.Subscribe(ledger.ApprovalsTopic)
	defer stop()
	w := approvalWatch{ledger: s.Ledger, inbox: s.inbox().Watch(scope), stream: stream, twins: map[string]string{}}
	if err = w.sendChanges(ctx); err == nil {
		err = stream.Send(&policyv1.WatchApprovalsResponse{})
	}
	for err == nil {
		backoff.Sleep(ctx, lookInterval)
		if err = await(ctx, changed, recheck, s.srv.Draining()); err == nil {
			err = w.sendChanges(ctx)
		}
	}
	return explain(err)
}

type approvalWatch struct {
	ledger *ledger.Ledger
	inbox  *inbox.Watcher
	stream approvalStream
	// twins maps each call that was sent as waiting to the twin that it had.
	twins map[string]string
}

// sendChanges sends the calls that differ from what the stream last said of them.
func (w approvalWatch) sendChanges(ctx context.Context) error {
	ids, all, err := w.inbox.Next(ctx)
	if err != nil {
		return err
	}
	if all {
		ids = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(ids, maps.Keys(w.twins)))))
	}
	for _, id := range ids {
		record, err := w.ledger.RecordToDecide(ctx, id)
		if err != nil {
			return err
		}
		twin, sent := w.twins[id]
		switch waits := record.State == rule.Awaiting; {
		case waits && (!sent || twin != record.TwinID):
			w.twins[id] = record.TwinID
		case !waits && sent:
			delete(w.twins, id)
		default:
			continue
		}
		if err := w.stream.Send(&policyv1.WatchApprovalsResponse{Operation: operationMessage(record)}); err != nil {
			return err
		}
	}
	return nil
}
