package reviewcmd

import (
	"context"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// printWarnings prints what a reviewer should know before enabling some tools of a version.
func printWarnings(ctx context.Context, a *app.App, source review.Source, tools []*corev1.ToolSummary) error {
	infos, err := new(toolinfo.Reader).Read(ctx, source, tools)
	var warnings []toolinfo.Warning
	for i, info := range infos {
		warnings = append(warnings, info.Warnings(tools[i].GetId(), tool.Terms{}, nil)...)
	}
	toolinfo.PrintWarnings(a, warnings)
	return err
}

// warnOfConnection says what is wrong with the connection that a tool has been bound to.
func warnOfConnection(ctx context.Context, a *app.App, in *policyv1.Installation, t *policyv1.InstalledTool) {
	definition, err := sourceOf(a, in).Installed(ctx, t.GetTool())
	if err != nil {
		a.Warnf("warning: connection %s could not be checked: %s", t.GetConnection(), app.Describe(err).Message)
		return
	}
	connections := toolinfo.ConnectionsOf(ctx, a, in.GetWorkspace())
	for _, sentence := range toolinfo.Of(definition).CredentialWarnings(tool.TermsOf(t), connections) {
		a.Warnf("warning: %s", sentence)
	}
}
