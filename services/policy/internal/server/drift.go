package server

import (
	"context"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
)

// ReportDrift implements DispatchService.
func (s *Server) ReportDrift(ctx context.Context, req *policyv1.ReportDriftRequest) (*policyv1.ReportDriftResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	d := authority.Drift{
		Workspace: req.GetWorkspace(), ToolID: req.GetToolId(),
		Kind: plainName(req.GetKind(), driftKindPrefix), Detail: tool.Storable(req.GetDetail(), maxDriftDetail),
	}
	return &policyv1.ReportDriftResponse{}, s.Authority.RecordDrift(ctx, actor, req.GetDefinitionDigest(), d)
}

// RecordDiscovery implements DispatchService.
func (s *Server) RecordDiscovery(ctx context.Context, req *policyv1.RecordDiscoveryRequest) (*policyv1.RecordDiscoveryResponse, error) {
	operator, err := s.passedOn(req.GetOperator(), access.Operator)
	if err := firstError(err, checkText("archive_digest", req.GetArchiveDigest(), maxName)); err != nil {
		return nil, err
	}
	if len(req.GetHosts()) > maxHosts {
		return nil, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "a discovery covers at most %d hosts", maxHosts)
	}
	for i, host := range req.GetHosts() {
		req.Hosts[i] = tool.Storable(tool.NormalHost(host), 255)
	}
	suspended, err := s.Authority.RecordDiscovery(ctx, operator.ID, req.GetArchiveDigest(), req.GetHosts())
	return &policyv1.RecordDiscoveryResponse{SuspendedHosts: suspended}, err
}
