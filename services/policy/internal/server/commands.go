package server

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
)

// The functions in this file check a request and fetch what it needs from the
// catalog, so that no transaction waits for another service.

type installationCommand = authority.Command[*policyv1.Installation]

func (s *Server) install(ctx context.Context, req *policyv1.InstallRequest) (installationCommand, error) {
	v, err := s.versions.version(ctx, req.GetWorkspace(), req.GetVersionDigest())
	return authority.Install(req, v), err
}

func uninstall(_ context.Context, req *policyv1.UninstallRequest) (authority.Command[*policyv1.UninstallResponse], error) {
	return authority.Uninstall(req), checkText("extension", req.GetExtension(), maxName)
}

func (s *Server) enable(ctx context.Context, req *policyv1.EnableToolRequest) (installationCommand, error) {
	if err := checkText("tool_id", req.GetToolId(), tool.MaxIDBytes); err != nil {
		return installationCommand{}, err
	}
	definition, err := s.versions.definition(ctx, req.GetWorkspace(), req.GetVersionDigest(), req.GetToolId())
	return authority.Enable(req, definition), err
}

func disable(_ context.Context, req *policyv1.DisableToolRequest) (installationCommand, error) {
	return authority.Disable(req), checkNote(req.GetNote())
}

type standingCommand = authority.Command[*policyv1.StandingApproval]

func grantStanding(_ context.Context, req *policyv1.GrantStandingApprovalRequest) (standingCommand, error) {
	switch req.GetToolId() {
	case tool.CreateIssueComment:
		return standingCommand{}, fault.New(corev1.Reason_REASON_STANDING_APPROVAL_FORBIDDEN, "a person approves each GitHub comment; use lumen approvals watch")
	case tool.ReadIssue:
		return standingCommand{}, fault.New(corev1.Reason_REASON_STANDING_APPROVAL_FORBIDDEN, "reading an issue needs no approval; enabling the tool is enough")
	}
	text := req.GetArgumentsSchemaJson()
	if err := firstError(checkNote(req.GetNote()), checkCount("max_calls", req.GetMaxCalls()), checkPeriod("ttl", req.GetTtl(), maxStandingTime),
		checkText("arguments_schema_json", text, maxStandingSchema)); err != nil || text == "" {
		return authority.GrantStanding(req), err
	}
	compiled, err := schema.Compile([]byte(text))
	if err == nil {
		err = schema.CheckKeywords([]byte(text))
	}
	if err != nil {
		return standingCommand{}, fault.Invalid("the arguments schema cannot be used: %v", err)
	}
	// A limit that is not enforced would approve more than the reviewer meant.
	if unenforced := compiled.Unenforced(); len(unenforced) > 0 {
		return standingCommand{}, fault.Invalid("the arguments schema has a pattern that cannot be enforced: %s; write it without lookarounds or back-references", unenforced[0])
	}
	canonical, err := digest.Canonical([]byte(text))
	req = proto.CloneOf(req)
	req.ArgumentsSchemaJson = string(canonical)
	return authority.GrantStanding(req), err
}

func revokeStanding(_ context.Context, req *policyv1.RevokeStandingApprovalRequest) (standingCommand, error) {
	return authority.RevokeStanding(req), checkNote(req.GetNote())
}

// run runs a request as a command of its own.
func run[Request scoped, Result any](ctx context.Context, s *Server, req Request, prepare func(context.Context, Request) (authority.Command[Result], error)) (out Result, err error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return out, err
	}
	command, err := prepare(ctx, req)
	if err != nil {
		return out, err
	}
	return authority.Run(ctx, s.Authority, actor, req.GetWorkspace(), command)
}

// planned prepares a request as part of one workspace's plan.
func planned[Request scoped, Result any](ctx context.Context, workspace string, req Request, prepare func(context.Context, Request) (authority.Command[Result], error)) (authority.Planned, error) {
	if req.GetWorkspace() != workspace {
		return nil, fault.Invalid("it names workspace %.80q in a plan for %s; send each workspace's commands by themselves", req.GetWorkspace(), workspace)
	}
	return prepare(ctx, req)
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
