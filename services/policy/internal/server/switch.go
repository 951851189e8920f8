package server

import (
	"context"
	"net/netip"
	"regexp"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)+$`)

// suspension checks a target, since a switch on a misspelt one would stop nothing.
func suspension(caller access.Caller, kind policyv1.SwitchKind, target, note string) (rule.Switch, error) {
	sw := rule.Switch{Kind: rule.SwitchKind(plainName(kind, switchKindPrefix)), Target: target}
	if err := firstError(requireNote(note), checkText("target", target, tool.MaxIDBytes)); err != nil {
		return sw, err
	}
	switch sw.Kind {
	case rule.WorkspaceSwitch:
		_, err := caller.Workspace(target)
		return sw, err
	case rule.HostSwitch:
		sw.Target = tool.NormalHost(target)
		if _, err := netip.ParseAddr(sw.Target); err != nil && !hostName.MatchString(sw.Target) {
			return sw, fault.Invalid("%.255q is not a host; give it without a scheme, port, path or wildcard, as in mcp.example.com, and an international name in its xn-- form", target)
		}
	case rule.ToolSwitch:
		if tool.Extension(target) == target {
			return sw, fault.Invalid("%.200q is not a tool's ID; lumen tool list shows them", target)
		}
	case rule.ConnectionSwitch:
		return sw, tool.CheckConnection(target)
	default:
		return sw, fault.Invalid("a tool, a host, a workspace or a connection can be suspended; a version is revoked, for good")
	}
	return sw, nil
}

// Suspend implements SwitchService.
func (s *Server) Suspend(ctx context.Context, req *policyv1.SuspendRequest) (*policyv1.SuspendResponse, error) {
	caller := access.CallerOf(ctx)
	sw, err := suspension(caller, req.GetKind(), req.GetTarget(), req.GetNote())
	if err != nil {
		return nil, err
	}
	effect, err := s.Authority.Suspend(ctx, caller.ID, sw, req.GetNote())
	return &policyv1.SuspendResponse{Effect: switchEffectProto(effect)}, err
}

// Resume implements SwitchService.
func (s *Server) Resume(ctx context.Context, req *policyv1.ResumeRequest) (*policyv1.ResumeResponse, error) {
	caller := access.CallerOf(ctx)
	sw, err := suspension(caller, req.GetKind(), req.GetTarget(), req.GetNote())
	if err != nil {
		return nil, err
	}
	return &policyv1.ResumeResponse{}, s.Authority.Resume(ctx, caller.ID, sw, req.GetNote())
}

// RevokeVersion implements SwitchService.
func (s *Server) RevokeVersion(ctx context.Context, req *policyv1.RevokeVersionRequest) (*policyv1.RevokeVersionResponse, error) {
	version, err := digest.Parse(req.GetVersionDigest())
	if err != nil {
		return nil, fault.Invalid("version_digest: %v", err)
	}
	if err := requireNote(req.GetNote()); err != nil {
		return nil, err
	}
	effect, err := s.Authority.Revoke(ctx, access.CallerOf(ctx).ID, version.String(), req.GetNote())
	return &policyv1.RevokeVersionResponse{Effect: switchEffectProto(effect)}, err
}

// ListSwitches implements SwitchService.
func (s *Server) ListSwitches(ctx context.Context, req *policyv1.ListSwitchesRequest) (*policyv1.ListSwitchesResponse, error) {
	scope, denied := access.CallerOf(ctx).Scope("")
	page, err := paging.Parse(req, 2)
	if err := firstError(denied, err); err != nil {
		return nil, err
	}
	found, next, err := s.Authority.ListSwitches(ctx, scope, page)
	return &policyv1.ListSwitchesResponse{Switches: pg.Column(found, switchProto), NextPageToken: next}, err
}

// ResetAfterRestore implements SwitchService.
func (s *Server) ResetAfterRestore(ctx context.Context, req *policyv1.ResetAfterRestoreRequest) (*policyv1.ResetAfterRestoreResponse, error) {
	if err := requireNote(req.GetNote()); err != nil {
		return nil, err
	}
	r, err := s.Authority.Reset(ctx, access.CallerOf(ctx).ID, req.GetNote(), req.GetDisableTools())
	return &policyv1.ResetAfterRestoreResponse{
		Attempts: r.Attempts, CancelledCalls: r.CancelledCalls, AmbiguousCalls: r.AmbiguousCalls,
		StandingApprovals: r.StandingApprovals, Tools: r.Tools,
	}, err
}
