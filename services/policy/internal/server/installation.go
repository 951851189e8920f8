package server

import (
	"context"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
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
	diff, in, err := s.Authority.Preview(ctx, req.GetWorkspace(), v)
	if err != nil {
		return nil, err
	}
	return &policyv1.PreviewInstallResponse{
		Diff: protoform.DiffProto(diff), InstallationVersion: in.InstallationVersion,
		Tools:          pg.Column(v.Tools, protoform.ToolProto),
		EnabledToolIds: pg.Column(in.Tools, func(t rule.InstalledTool) string { return t.ToolID }),
	}, nil
}

// Install implements InstallationService.
func (s *Server) Install(ctx context.Context, req *policyv1.InstallRequest) (*policyv1.InstallResponse, error) {
	c, d, err := run(ctx, s, req, s.install)
	if err != nil {
		return nil, err
	}
	in := authority.WithAllTools(*d.Installations[c.Version.Extension], c.Version, d.Tools)
	return &policyv1.InstallResponse{Installation: installationProto(in)}, nil
}

// Uninstall implements InstallationService.
func (s *Server) Uninstall(ctx context.Context, req *policyv1.UninstallRequest) (*policyv1.UninstallResponse, error) {
	_, _, err := run(ctx, s, req, uninstall)
	return &policyv1.UninstallResponse{}, err
}

// EnableTool implements InstallationService.
func (s *Server) EnableTool(ctx context.Context, req *policyv1.EnableToolRequest) (*policyv1.EnableToolResponse, error) {
	c, d, err := run(ctx, s, req, s.enable)
	if err != nil {
		return nil, err
	}
	return &policyv1.EnableToolResponse{Installation: installationOfTool(d, c.ToolID)}, nil
}

// DisableTool implements InstallationService.
func (s *Server) DisableTool(ctx context.Context, req *policyv1.DisableToolRequest) (*policyv1.DisableToolResponse, error) {
	c, d, err := run(ctx, s, req, disable)
	if err != nil {
		return nil, err
	}
	return &policyv1.DisableToolResponse{Installation: installationOfTool(d, c.ToolID)}, nil
}

func installationOfTool(d *rule.Draft, toolID string) *policyv1.Installation {
	extension := tool.Extension(toolID)
	return installationProto(&authority.Installation{Installation: *d.Installations[extension], Tools: d.EnabledTools(extension)})
}

// GetInstallation implements InstallationService.
func (s *Server) GetInstallation(ctx context.Context, req *policyv1.GetInstallationRequest) (*policyv1.GetInstallationResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	in, err := s.Authority.Installation(ctx, req.GetWorkspace(), req.GetExtension())
	if err != nil {
		return nil, err
	}
	return &policyv1.GetInstallationResponse{Installation: installationProto(in)}, nil
}

// ListInstallations implements InstallationService.
func (s *Server) ListInstallations(ctx context.Context, req *policyv1.ListInstallationsRequest) (*policyv1.ListInstallationsResponse, error) {
	scope, denied := scopeOf(ctx, req)
	page, err := paging.Parse(req, 2)
	if err := firstError(denied, err); err != nil {
		return nil, err
	}
	only := authority.InstallationFilter{Extension: req.GetExtension(), VersionDigest: req.GetVersionDigest()}
	found, next, err := s.Authority.ListInstallations(ctx, scope, only, page)
	return &policyv1.ListInstallationsResponse{Installations: pg.Column(found, installationProto), NextPageToken: next}, err
}

// ListInstallRecords implements InstallationService.
func (s *Server) ListInstallRecords(ctx context.Context, req *policyv1.ListInstallRecordsRequest) (*policyv1.ListInstallRecordsResponse, error) {
	_, denied := inWorkspace(ctx, req)
	page, err := paging.Parse(req, 1)
	if err := firstError(denied, err); err != nil {
		return nil, err
	}
	found, next, err := s.Authority.ListInstallRecords(ctx, req.GetWorkspace(), req.GetExtension(), page)
	return &policyv1.ListInstallRecordsResponse{Records: pg.Column(found, protoform.RecordProto), NextPageToken: next}, err
}

// ListDrift implements InstallationService.
func (s *Server) ListDrift(ctx context.Context, req *policyv1.ListDriftRequest) (*policyv1.ListDriftResponse, error) {
	scope, denied := scopeOf(ctx, req)
	page, err := paging.Parse(req, 2)
	if err := firstError(denied, err); err != nil {
		return nil, err
	}
	found, next, err := s.Authority.ListDrift(ctx, scope, page)
	return &policyv1.ListDriftResponse{Drifts: pg.Column(found, driftProto), NextPageToken: next}, err
}
