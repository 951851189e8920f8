package server

import (
	"context"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// GetWorkspace implements WorkspaceService.
func (s *Server) GetWorkspace(ctx context.Context, req *policyv1.GetWorkspaceRequest) (*policyv1.GetWorkspaceResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	w, err := s.Authority.Workspace(ctx, req.GetWorkspace())
	return &policyv1.GetWorkspaceResponse{
		Revision: w.Revision, Installations: pg.Column(w.Installations, installationProto),
		StandingApprovals: pg.Column(w.Standing, standingProto),
	}, err
}

// ApplyCommands implements WorkspaceService.
func (s *Server) ApplyCommands(ctx context.Context, req *policyv1.ApplyCommandsRequest) (*policyv1.ApplyCommandsResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	if n := len(req.GetCommands()); n > maxCommands {
		return nil, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
			"the plan has %d commands for %s; split it into plans of at most %d", n, req.GetWorkspace(), maxCommands)
	}
	text, err := protojson.Marshal(req)
	if err != nil {
		return nil, fault.Invalid("the plan holds a value that is out of range: %v", err)
	}
	plan := authority.Plan{Workspace: req.GetWorkspace(), Revision: req.GetRevision()}
	if plan.Digest, err = digest.Of("lumen.plan.v1", jsontext.Value(text)); err != nil {
		return nil, err
	}
	if plan.Commands, err = s.planAll(ctx, plan.Workspace, req.GetCommands()); err != nil {
		return nil, err
	}
	out, err := s.Authority.Apply(ctx, actor, plan)
	return &policyv1.ApplyCommandsResponse{Revision: out.Revision, AlreadyApplied: out.Already}, err
}

// parallelFetches is how many versions and definitions one plan asks the catalog for at once.
const parallelFetches = 4

// planAll prepares a plan's commands, and gives up once what they bring is more
// than a workspace can hold. Of several refusals, it returns the first in the plan.
func (s *Server) planAll(ctx context.Context, workspace string, requests []*policyv1.Command) ([]rule.Command, error) {
	commands, errs := make([]rule.Command, len(requests)), make([]error, len(requests))
	var fetched atomic.Int64
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for i := 0; i < len(requests) && failed.Err() == nil; i++ {
		group.Go(func() (err error) {
			if commands[i], err = s.plan(ctx, workspace, requests[i]); err != nil {
				errs[i] = authority.InCommand(i, err)
				return err
			}
			size := rule.ContentBytes(commands[i])
			errs[i] = firstError(rule.CheckManifestBytes(workspace, fetched.Add(size)), budget.Of(ctx).Charge(size))
			return errs[i]
		})
	}
	_ = group.Wait() // errs has its error
	return commands, firstError(append(errs, context.Cause(ctx))...)
}

func (s *Server) plan(ctx context.Context, workspace string, c *policyv1.Command) (rule.Command, error) {
	switch c := c.GetCommand().(type) {
	case *policyv1.Command_Install:
		return planned(ctx, workspace, c.Install, s.install)
	case *policyv1.Command_Uninstall:
		return planned(ctx, workspace, c.Uninstall, uninstall)
	case *policyv1.Command_EnableTool:
		return planned(ctx, workspace, c.EnableTool, s.enable)
	case *policyv1.Command_DisableTool:
		return planned(ctx, workspace, c.DisableTool, disable)
	case *policyv1.Command_GrantStandingApproval:
		return planned(ctx, workspace, c.GrantStandingApproval, grantStanding)
	case *policyv1.Command_RevokeStandingApproval:
		return planned(ctx, workspace, c.RevokeStandingApproval, revokeStanding)
	default:
		return nil, fault.Invalid("it is empty, or of a kind that this release does not know")
	}
}
