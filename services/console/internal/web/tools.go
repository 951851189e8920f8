package web

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// changeTools enables or disables the ticked tools, if the installation is as the page showed it.
func changeTools(r *request) error {
	was, err := r.seen()
	if err != nil {
		return err
	}
	in, err := r.installation()
	if err != nil {
		return err
	}
	// Policy checks this again. Here it keeps a stale page from seeming to have nothing to change.
	if in.GetInstallationVersion() != was.InstallationVersion {
		return errStalePage
	}
	ticked := slices.DeleteFunc(slices.Clone(in.GetTools()), func(t *policyv1.InstalledTool) bool {
		return !slices.Contains(r.form["tool"], t.GetTool().GetId())
	})
	var commands []*policyv1.Command
	switch r.Form("do") {
	case "enable":
		commands, err = r.enables(in.GetWorkspace(), was, ticked)
	case "disable":
		commands = r.disables(in.GetWorkspace(), was, ticked)
	default:
		err = errNoButton
	}
	if err != nil {
		return err
	}
	if len(commands) == 0 {
		return fault.Invalid("no ticked tool needs that change, so nothing was done")
	}
	if err := r.apply(in.GetWorkspace(), commands); err != nil {
		return explainStale(err)
	}
	return r.done(r.Here(), "%sd %s.", review.Sentence(r.Form("do")), review.Count(len(commands), "tool"))
}

// enables leaves out a tool that is already enabled on the terms that the form gives.
func (r *request) enables(workspace string, was seen, tools []*policyv1.InstalledTool) (commands []*policyv1.Command, err error) {
	for _, t := range tools {
		id := t.GetTool().GetId()
		req := &policyv1.EnableToolRequest{
			Workspace: workspace, ToolId: id, Host: t.GetTool().GetHost(), VersionDigest: was.VersionDigest, DiffDigest: was.DiffDigest,
			InstallationVersion: was.InstallationVersion + int64(len(commands)), ApproveExternalSideEffects: r.Form("side_effects") != "",
			ReadOnly: slices.Contains(r.form["read_only"], id), Connection: r.Form("connection:" + id),
		}
		if text := strings.TrimSpace(r.Form("timeout:" + id)); text != "" {
			timeout, err := review.ParseDuration(text)
			if err != nil {
				return nil, fault.Invalid("the timeout of %s is %.40q; use a duration such as 45s or 5m", id, text)
			}
			req.Timeout = durationpb.New(timeout)
		}
		if !t.GetEnabled() || tool.TermsOf(t) != tool.TermsOf(req) {
			commands = append(commands, &policyv1.Command{Command: &policyv1.Command_EnableTool{EnableTool: req}})
		}
	}
	if len(commands) > 0 && r.Form("side_effects") == "" {
		return nil, fault.Invalid("to enable a tool, tick that you accept that its calls may change things outside Lumen")
	}
	return commands, nil
}

func (r *request) disables(workspace string, was seen, tools []*policyv1.InstalledTool) (commands []*policyv1.Command) {
	for _, t := range tools {
		if t.GetEnabled() {
			commands = append(commands, &policyv1.Command{Command: &policyv1.Command_DisableTool{DisableTool: &policyv1.DisableToolRequest{
				Workspace: workspace, ToolId: t.GetTool().GetId(), Note: strings.TrimSpace(r.Form("reason")),
				InstallationVersion: was.InstallationVersion + int64(len(commands)),
			}}})
		}
	}
	return commands
}

// apply runs all of the commands or none. An operator may disable but not apply a plan, and so disables one by one.
func (r *request) apply(workspace string, commands []*policyv1.Command) error {
	if commands[0].GetDisableTool() != nil && !r.May("ApplyCommands", workspace) {
		for _, c := range commands {
			if _, err := r.installations.DisableTool(r.ctx, c.GetDisableTool()); err != nil {
				return err
			}
		}
		return nil
	}
	now, err := r.workspaces.GetWorkspace(r.ctx, &policyv1.GetWorkspaceRequest{Workspace: workspace})
	if err == nil {
		_, err = r.workspaces.ApplyCommands(r.ctx, &policyv1.ApplyCommandsRequest{
			Workspace: workspace, Revision: now.GetRevision(), Commands: commands,
		})
	}
	return err
}
