package reviewcmd

import (
	"context"
	"slices"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/internal/call/tool"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// printWarnings prints what a reviewer should know before enabling some tools of a version.
func printWarnings(ctx context.Context, source render.Source, tools []*corev1.ToolSummary) error {
	infos, err := new(toolinfo.Reader).Read(ctx, source, tools)
	var warnings []toolinfo.Warning
	for i, info := range infos {
		warnings = append(warnings, info.Warnings(tools[i].GetId(), tool.Terms{})...)
	}
	toolinfo.PrintWarnings(source.App, warnings)
	return err
}

// warnOfConnection says so if a tool has been bound to a connection that will
// refuse its calls. Policy cannot know: only the apis service reads the connections.
func warnOfConnection(ctx context.Context, a *app.App, in *policyv1.Installation, t *policyv1.InstalledTool) {
	definition, err := toolinfo.Definition(ctx, sourceOf(a, in), t.GetTool())
	var fitting []*apisv1.Connection
	if err == nil {
		fitting, err = fittingConnections(ctx, a, in.GetWorkspace(), definition)
	}
	switch {
	case err != nil:
		a.Warnf("warning: connection %s could not be checked: %s", t.GetConnection(), app.Describe(err).Message)
	case !slices.ContainsFunc(fitting, func(c *apisv1.Connection) bool { return c.GetName() == t.GetConnection() }):
		a.Warnf("warning: %s has no connection %s that covers this tool's URL, so its calls will be refused; "+
			"`lumen tool show` lists those that fit", in.GetWorkspace(), t.GetConnection())
	}
}
