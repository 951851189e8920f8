package server

import (
	"context"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// PreviewInstall implements InstallationService.
func (s *Server) PreviewInstall(ctx context.Context, req *policyv1.PreviewInstallRequest) (*policyv1.PreviewInstallResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	v, err := s.versions.version(ctx, req.GetWorkspace(), req.GetVersionDigest())
	if err != nil {
		return nil, err
	}
	return s.Authority.Preview(ctx, req.GetWorkspace(), v)
}

// Install implements InstallationService.
func (s *Server) Install(ctx context.Context, req *policyv1.InstallRequest) (*policyv1.InstallResponse, error) {
	out, err := run(ctx, s, req, s.install)
	return &policyv1.InstallResponse{Installation: out}, err
}

// Uninstall implements InstallationService.
func (s *Server) Uninstall(ctx context.Context, req *policyv1.UninstallRequest) (*policyv1.UninstallResponse, error) {
	return run(ctx, s, req, uninstall)
}

// EnableTool implements InstallationService.
func (s *Server) EnableTool(ctx context.Context, req *policyv1.EnableToolRequest) (*policyv1.EnableToolResponse, error) {
	out, err := run(ctx, s, req, s.enable)
	return &policyv1.EnableToolResponse{Installation: out}, err
}

// DisableTool implements InstallationService.
func (s *Server) DisableTool(ctx context.Context, req *policyv1.DisableToolRequest) (*policyv1.DisableToolResponse, error) {
	out, err := run(ctx, s, req, disable)
	return &policyv1.DisableToolResponse{Installation: out}, err
}

// GetInstallation implements InstallationService.
func (s *Server) GetInstallation(ctx context.Context, req *policyv1.GetInstallationRequest) (*policyv1.GetInstallationResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	in, err := s.Authority.Installation(ctx, req.GetWorkspace(), req.GetExtension())
	return &policyv1.GetInstallationResponse{Installation: in}, err
}

// ListInstallations implements InstallationService.
func (s *Server) ListInstallations(ctx context.Context, req *policyv1.ListInstallationsRequest) (*policyv1.ListInstallationsResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.Authority.ListInstallations(ctx, scope, req)
}

// ListInstallRecords implements InstallationService.
func (s *Server) ListInstallRecords(ctx context.Context, req *policyv1.ListInstallRecordsRequest) (*policyv1.ListInstallRecordsResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	return s.Authority.ListInstallRecords(ctx, req)
}

// ListDrift implements InstallationService.
func (s *Server) ListDrift(ctx context.Context, req *policyv1.ListDriftRequest) (*policyv1.ListDriftResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.Authority.ListDrift(ctx, scope, req)
}
