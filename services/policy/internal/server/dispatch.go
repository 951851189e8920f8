package server

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
)

// adapterOf says which tools the calling service is believed about.
func adapterOf(ctx context.Context) ledger.Adapter {
	caller := access.CallerOf(ctx)
	return ledger.Adapter{ID: caller.ID, Kinds: tool.Adapter(caller.Role).Kinds()}
}

// passedOn checks an identity that an adapter passes on against policy's own access file.
func (s *Server) passedOn(id string, role access.Role) (access.Caller, error) {
	caller, _ := s.srv.Access.Lookup(id)
	if caller.Role != role {
		return caller, fault.New(corev1.Reason_REASON_ROLE_DENIED,
			"policy's access file does not give %.200q the role %s; give every service the same file", id, role)
	}
	return caller, nil
}

// checkWorker says why an identity is not a worker of a workspace, or returns nil.
func (s *Server) checkWorker(id, workspace string) error {
	worker, err := s.passedOn(id, access.Worker)
	if err == nil {
		_, err = worker.Workspace(workspace)
	}
	return err
}

func (s *Server) origin(adapter ledger.Adapter, o *policyv1.CallOrigin) (origin ledger.Origin, err error) {
	if o.GetGateway() == "" {
		origin = ledger.Origin{Worker: o.GetWorker(), Workspace: o.GetWorkspace(), Capability: ledger.HashCapability(o.GetCapability())}
		err = s.checkWorker(o.GetWorker(), o.GetWorkspace())
	} else {
		var gateway access.Caller
		if gateway, err = s.passedOn(o.GetGateway(), access.Gateway); err == nil {
			origin, err = s.sessionOrigin(gateway, o.GetWorkspace(), o.GetCapability())
		}
	}
	origin.Adapter, origin.ToolID = adapter, o.GetToolId()
	return origin, firstError(err, checkText("tool_id", o.GetToolId(), tool.MaxIDBytes))
}

// ResolveTool implements DispatchService.
func (s *Server) ResolveTool(ctx context.Context, req *policyv1.ResolveToolRequest) (*policyv1.ResolveToolResponse, error) {
	origin, err := s.origin(adapterOf(ctx), req.GetOrigin())
	if err != nil {
		return nil, err
	}
	frozen, err := s.Ledger.ResolveTool(ctx, origin)
	if err != nil {
		return nil, err
	}
	out := &policyv1.ResolveToolResponse{
		AttemptId: frozen.AttemptID, DefinitionDigest: frozen.Pin.DefinitionDigest, Definition: &corev1.ToolDefinition{},
		ReadOnly: frozen.Pin.ReadOnly, Timeout: frozen.Pin.TimeoutProto(), Connection: frozen.Pin.Connection,
	}
	return out, proto.Unmarshal(frozen.Definition, out.Definition)
}

// ReportRefusal implements DispatchService.
func (s *Server) ReportRefusal(ctx context.Context, req *policyv1.ReportRefusalRequest) (*policyv1.ReportRefusalResponse, error) {
	origin, err := s.origin(adapterOf(ctx), req.GetOrigin())
	if err != nil {
		return nil, err
	}
	var o *ledger.Record
	if req.GetOperationId() == "" {
		o, err = s.Ledger.RefuseCall(ctx, origin, req.GetIdempotencyKey(), req.GetArgumentsDigest(), req.GetReason())
	} else {
		why := &fault.Error{Reason: req.GetReason(), Message: tool.Storable(req.GetMessage(), tool.MaxMessageBytes)}
		o, err = s.Ledger.FailConnect(ctx, origin, req.GetOperationId(), why, req.GetFinal())
	}
	out := &policyv1.ReportRefusalResponse{}
	out.Operation, err = s.withResult(ctx, o, err)
	return out, err
}

// ClaimComments implements DispatchService.
func (s *Server) ClaimComments(ctx context.Context, req *policyv1.ClaimCommentsRequest) (*policyv1.ClaimCommentsResponse, error) {
	var claims []ledger.Claim
	var err error
	if req.GetOperationId() != "" {
		claims, err = s.Ledger.ClaimOne(ctx, req.GetWorkspace(), req.GetOperationId())
	} else {
		claims, err = s.Ledger.ClaimDue(ctx, min(req.GetHold().AsDuration(), time.Hour))
	}
	out := &policyv1.ClaimCommentsResponse{}
	for _, c := range claims {
		out.Claims = append(out.Claims, &policyv1.CommentClaim{
			Operation: operationMessage(c.Operation), DispatchId: c.Operation.DispatchID, Marker: c.Operation.Marker,
			ClaimTime: timestamppb.New(c.At), SettleTime: timestamppb.New(c.SettlesAt),
		})
	}
	return out, err
}

// SettleComment implements DispatchService.
func (s *Server) SettleComment(ctx context.Context, req *policyv1.SettleCommentRequest) (*policyv1.SettleCommentResponse, error) {
	scan := ledger.Scan{
		Workspace: req.GetWorkspace(), OperationID: req.GetOperationId(), DispatchID: req.GetDispatchId(),
		ClaimedAt: req.GetClaimTime().AsTime(), RequestedBy: req.GetRequestedBy(),
		Found: req.GetFound() != nil, Result: req.GetFound().GetJson(),
	}
	if err := firstError(checkText("requested_by", scan.RequestedBy, maxNote), checkText("found", scan.Result, tool.MaxResultBytes)); err != nil {
		return nil, err
	}
	o, err := s.Ledger.Reconcile(ctx, access.CallerOf(ctx).ID, scan)
	return &policyv1.SettleCommentResponse{Operation: operationMessage(o)}, err
}

// ReadResult implements DispatchService.
func (s *Server) ReadResult(ctx context.Context, req *policyv1.ReadResultRequest) (*policyv1.ReadResultResponse, error) {
	origin, err := s.origin(adapterOf(ctx), req.GetOrigin())
	if err != nil {
		return nil, err
	}
	o, err := s.Ledger.ReadResult(ctx, origin, req.GetOperationId())
	out := &policyv1.ReadResultResponse{}
	out.Operation, err = s.withResult(ctx, o, err)
	return out, err
}
