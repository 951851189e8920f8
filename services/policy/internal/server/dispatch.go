package server

import (
	"context"
	"time"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
)

// adapterOf says which tools the calling service is believed about.
func adapterOf(ctx context.Context) ledger.Adapter {
	caller := access.CallerOf(ctx)
	a := ledger.Adapter{ID: caller.ID}
	switch caller.Role {
	case access.Egress:
		a.Kinds = []tool.Kind{tool.MCP, tool.OpenAPI}
	case access.GitHub:
		a.Kinds = []tool.Kind{tool.GitHub}
	}
	return a
}

// vouched checks an identity that an adapter passes on against policy's own access file.
func (s *Server) vouched(id string, role access.Role) (access.Caller, error) {
	caller, _ := s.srv.Access.Lookup(id)
	if caller.Role != role {
		return caller, fault.New(corev1.Reason_REASON_ROLE_DENIED, "policy's access file does not give %.200q the role %s; give every service the same file", id, role)
	}
	return caller, nil
}

func (s *Server) origin(adapter ledger.Adapter, o *policyv1.CallOrigin) (ledger.Origin, error) {
	worker, err := s.vouched(o.GetWorker(), access.Worker)
	if err == nil {
		_, err = worker.Workspace(o.GetWorkspace())
	}
	return ledger.Origin{
		Adapter: adapter, Worker: worker.ID, Workspace: o.GetWorkspace(), Capability: ledger.HashCapability(o.GetCapability()), ToolID: o.GetToolId(),
	}, firstError(err, checkText("tool_id", o.GetToolId(), tool.MaxIDBytes))
}

// ResolveTool implements DispatchService.
func (s *Server) ResolveTool(ctx context.Context, req *policyv1.ResolveToolRequest) (*policyv1.ResolveToolResponse, error) {
	origin, err := s.origin(adapterOf(ctx), req.GetOrigin())
	if err != nil {
		return nil, err
	}
	return s.Ledger.ResolveTool(ctx, origin)
}

// ReportRefusal implements DispatchService.
func (s *Server) ReportRefusal(ctx context.Context, req *policyv1.ReportRefusalRequest) (*policyv1.ReportRefusalResponse, error) {
	origin, err := s.origin(adapterOf(ctx), req.GetOrigin())
	if err != nil {
		return nil, err
	}
	why := &fault.Error{Reason: req.GetReason(), Message: tool.Storable(req.GetMessage(), tool.MaxMessageBytes)}
	o, err := s.Ledger.ReportRefusal(ctx, origin, req.GetOperationId(), why, req.GetFinal())
	return &policyv1.ReportRefusalResponse{Operation: o}, err
}

// WatchCancellations implements DispatchService. A new stream is told all that
// is still of use, so an adapter that reconnects misses nothing.
func (s *Server) WatchCancellations(ctx context.Context, _ *policyv1.WatchCancellationsRequest, stream *connect.ServerStream[policyv1.WatchCancellationsResponse]) error {
	changed, stop := s.DB.Subscribe(ledger.CancellationsTopic)
	defer stop()
	var sent map[string]corev1.Reason
	for {
		current, err := s.Ledger.Cancellations(ctx, adapterOf(ctx).Kinds)
		if err != nil {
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

// ClaimComments implements DispatchService.
func (s *Server) ClaimComments(ctx context.Context, req *policyv1.ClaimCommentsRequest) (*policyv1.ClaimCommentsResponse, error) {
	out := &policyv1.ClaimCommentsResponse{}
	var err error
	if req.GetOperationId() != "" {
		out.Claims, err = s.Ledger.ClaimComment(ctx, req.GetWorkspace(), req.GetOperationId())
	} else {
		out.Claims, err = s.Ledger.ClaimDueComments(ctx, min(req.GetHold().AsDuration(), time.Hour))
	}
	return out, err
}

// SettleComment implements DispatchService.
func (s *Server) SettleComment(ctx context.Context, req *policyv1.SettleCommentRequest) (*policyv1.SettleCommentResponse, error) {
	if err := firstError(checkText("requested_by", req.GetRequestedBy(), maxNote), checkText("found", req.GetFound().GetJson(), tool.MaxResultBytes)); err != nil {
		return nil, err
	}
	o, err := s.Ledger.SettleComment(ctx, access.CallerOf(ctx).ID, req)
	return &policyv1.SettleCommentResponse{Operation: o}, err
}
