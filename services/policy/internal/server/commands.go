package server

import (
	"context"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// The functions in this file check a request and fetch what it needs from the
// catalog, so that no transaction waits for another service.

func (s *Server) install(ctx context.Context, req *policyv1.InstallRequest) (rule.Install, error) {
	v, err := s.versions.version(ctx, req.GetWorkspace(), req.GetVersionDigest())
	return rule.Install{Version: v, DiffDigest: req.GetDiffDigest(), InstallationVersion: req.GetInstallationVersion()}, err
}

func uninstall(_ context.Context, req *policyv1.UninstallRequest) (rule.Uninstall, error) {
	c := rule.Uninstall{Extension: req.GetExtension(), InstallationVersion: req.GetInstallationVersion()}
	return c, checkText("extension", c.Extension, maxName)
}

func (s *Server) enable(ctx context.Context, req *policyv1.EnableToolRequest) (c rule.Enable, err error) {
	c = rule.Enable{
		ToolID: req.GetToolId(), InstallationVersion: req.GetInstallationVersion(),
		VersionDigest: req.GetVersionDigest(), DiffDigest: req.GetDiffDigest(), Host: req.GetHost(),
		ApprovesSideEffects: req.GetApproveExternalSideEffects(), OffersSecret: req.GetSecretBinding() != "",
		Terms: tool.TermsOf(req),
	}
	if err := checkText("tool_id", c.ToolID, tool.MaxIDBytes); err != nil {
		return c, err
	}
	c.Definition, err = s.versions.definition(ctx, req.GetWorkspace(), c.VersionDigest, c.ToolID)
	return c, err
}

func disable(_ context.Context, req *policyv1.DisableToolRequest) (rule.Disable, error) {
	c := rule.Disable{ToolID: req.GetToolId(), InstallationVersion: req.GetInstallationVersion(), Note: req.GetNote()}
	return c, firstError(checkText("tool_id", c.ToolID, tool.MaxIDBytes), checkNote(c.Note))
}

func grantStanding(_ context.Context, req *policyv1.GrantStandingApprovalRequest) (c rule.GrantStanding, err error) {
	c = rule.GrantStanding{
		ToolID: req.GetToolId(), DefinitionDigest: req.GetDefinitionDigest(),
		MaxCalls: req.GetMaxCalls(), TTL: req.GetTtl().AsDuration(), Note: req.GetNote(),
		MadeFrom: req.GetMadeFromOperationId(),
	}
	text := req.GetArgumentsSchemaJson()
	err = firstError(rule.CheckTakesStanding(c.ToolID), checkText("tool_id", c.ToolID, tool.MaxIDBytes), checkNote(c.Note),
		checkCount("max_calls", c.MaxCalls), checkPeriod("ttl", req.GetTtl(), maxStandingTime),
		checkText("arguments_schema_json", text, maxStandingSchema), checkText("made_from_operation_id", c.MadeFrom, maxName))
	if err == nil && text != "" {
		c.Schema, err = standingSchema([]byte(text))
	}
	return c, err
}

// standingSchema returns the canonical form of a schema that Lumen can enforce in full.
func standingSchema(text []byte) (string, error) {
	compiled, err := schema.Compile(text)
	if err == nil {
		err = schema.CheckKeywords(text)
	}
	if err != nil {
		return "", fault.Invalid("the arguments schema cannot be used: %v", err)
	}
	// A limit that is not enforced would approve more than the reviewer meant.
	if unenforced := compiled.Unenforced(); len(unenforced) > 0 {
		return "", fault.Invalid("the arguments schema has a pattern that cannot be enforced: %s; "+
			"write it without lookarounds or back-references", unenforced[0])
	}
	canonical, err := digest.Canonical(text)
	return string(canonical), err
}

func revokeStanding(_ context.Context, req *policyv1.RevokeStandingApprovalRequest) (rule.RevokeStanding, error) {
	return rule.RevokeStanding{ID: req.GetStandingApprovalId(), Note: req.GetNote()}, checkNote(req.GetNote())
}

// run runs a request as a command of its own, and returns the workspace as that left it.
func run[Request scoped, C rule.Command](ctx context.Context, s *Server, req Request,
	prepare func(context.Context, Request) (C, error),
) (c C, d *rule.Draft, err error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return c, nil, err
	}
	if c, err = prepare(ctx, req); err != nil {
		return c, nil, err
	}
	d, err = s.Authority.Run(ctx, actor, req.GetWorkspace(), c)
	return c, d, err
}

// planned prepares a request as part of one workspace's plan.
func planned[Request scoped, C rule.Command](ctx context.Context, workspace string, req Request,
	prepare func(context.Context, Request) (C, error),
) (rule.Command, error) {
	if req.GetWorkspace() != workspace {
		return nil, fault.Invalid("it names workspace %.80q in a plan for %s; send each workspace's commands by themselves",
			req.GetWorkspace(), workspace)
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
