package reviewcmd

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// placedTool is a tool in one workspace.
type placedTool struct {
	Workspace        string `json:"workspace"`
	ID               string `json:"id"`
	Host             string `json:"host"`
	State            string `json:"state"`
	Enabled          bool   `json:"enabled"`
	ApprovalRequired bool   `json:"approval_required"`
	DefinitionDigest string `json:"definition_digest"`
	approval         string
}

func place(in *policyv1.Installation, t *policyv1.InstalledTool) placedTool {
	return placedTool{in.GetWorkspace(), t.GetTool().GetId(), t.GetTool().GetHost(), toolState(in, t), t.GetEnabled(),
		t.GetApprovalRequired(), t.GetTool().GetDefinitionDigest(), approval(t)}
}

func toolState(in *policyv1.Installation, t *policyv1.InstalledTool) string {
	switch {
	case in.GetRevoked():
		return "revoked"
	case t.GetEnabled():
		return "enabled"
	case t.GetTool().GetNeedsCredential():
		return "needs-credential"
	}
	return "disabled"
}

func approval(t *policyv1.InstalledTool) string {
	if t.GetApprovalRequired() {
		return "required"
	}
	return "not needed"
}

func toolList(a *app.App) *cobra.Command {
	var extension, host string
	var enabledOnly bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tools of installed extensions",
		Example: "  lumen tool list --enabled --host docs.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			installations, err := listInstallations(cmd.Context(), a, extension, "")
			if err != nil {
				return err
			}
			var tools []placedTool
			for _, in := range installations {
				// A listed installation holds only its enabled tools.
				if !enabledOnly {
					if in, err = getInstallation(cmd.Context(), a, in.GetWorkspace(), in.GetExtension()); err != nil {
						return err
					}
				}
				for _, t := range in.GetTools() {
					if host == "" || tool.NormalHost(host) == t.GetTool().GetHost() {
						tools = append(tools, place(in, t))
					}
				}
			}
			return app.Listing[placedTool]{
				Key: "tools", Items: tools, None: "No tools.",
				Headers: []string{"WORKSPACE", "TOOL", "HOST", "STATE", "APPROVAL"},
				Row:     func(t placedTool) []string { return []string{t.Workspace, t.ID, t.Host, t.State, t.approval} },
			}.Print(a)
		},
	}
	cmd.Flags().StringVar(&extension, "extension", "", "only this extension's tools")
	cmd.Flags().StringVar(&host, "host", "", "only tools that reach this host")
	cmd.Flags().BoolVar(&enabledOnly, "enabled", false, "only enabled tools")
	return cmd
}

func toolShow(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show TOOL",
		Short: "Show a tool's definition, and the command that enables or disables it",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, id := cmd.Context(), args[0]
			workspace, err := a.Workspace()
			if err != nil {
				return err
			}
			in, err := getInstallation(ctx, a, workspace, tool.Extension(id))
			if err != nil {
				return err
			}
			i := slices.IndexFunc(in.GetTools(), func(t *policyv1.InstalledTool) bool { return t.GetTool().GetId() == id })
			if i < 0 {
				return fault.NotFound("%s has no tool %s; `lumen tool list` shows those it has", in.GetExtension(), id)
			}
			t := in.GetTools()[i]
			var definition *corev1.ToolDefinition
			if builtIn, ok := tool.GitHubTools(t.GetTool().GetHost())[id]; ok {
				definition = builtIn.Proto()
			} else {
				source := render.Source{App: a, Workspace: workspace, Version: in.GetVersionDigest()}
				if definition, err = source.Tool(ctx, id, t.GetTool().GetDefinitionDigest()); err != nil {
					return err
				}
			}
			return a.Print(struct {
				Tool       placedTool             `json:"tool"`
				Definition *corev1.ToolDefinition `json:"definition"`
			}{place(in, t), definition}, func() { printTool(a, in, t, definition) })
		},
	}
}

func printTool(a *app.App, in *policyv1.Installation, t *policyv1.InstalledTool, definition *corev1.ToolDefinition) {
	id, state := t.GetTool().GetId(), toolState(in, t)
	a.Printf("%s %s\n", a.Paint(app.Strong, "Tool "+id), state)
	a.Fields(
		"Workspace", in.GetWorkspace(),
		"Host", t.GetTool().GetHost(),
		"Approval", approval(t),
		"Definition digest", t.GetTool().GetDefinitionDigest(),
		"Policy version", render.Number(t.GetPolicyVersion()),
	)
	a.Heading("Definition")
	a.Quoted(render.Definition(definition))
	switch state {
	case "disabled":
		a.Next("enable it", enableArgs(in, t)...)
	case "enabled":
		if t.GetTool().GetKind() != corev1.ToolKind_TOOL_KIND_GITHUB {
			a.Next("approve its calls in advance", "standing", "grant", id, "-w", in.GetWorkspace(),
				"--definition-digest", t.GetTool().GetDefinitionDigest(), "--max-calls", "100", "--ttl", "8h")
		}
		a.Next("disable it", "tool", "disable", id, "-w", in.GetWorkspace(), "--installation-version", render.Number(in.GetInstallationVersion()))
	}
}

func toolDrift(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "drift",
		Short: "List enabled tools that their servers have changed since review",
		Long: `Lists enabled tools that a server was seen to drop or change. Calls of a missing tool,
or of one with another schema, are refused. With another description calls go on,
and agents still see the reviewed one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			drifts, _, err := app.Collect(0, func(token string) (*policyv1.ListDriftResponse, error) {
				return a.Policy().ListDrift(cmd.Context(), &policyv1.ListDriftRequest{Workspace: a.Scope(), PageSize: app.PageSize, PageToken: token})
			}, (*policyv1.ListDriftResponse).GetDrifts)
			if err != nil {
				return err
			}
			return app.Listing[*policyv1.Drift]{
				Key: "drifts", Items: drifts, None: "No enabled tool has been seen to drift.",
				Headers: []string{"WORKSPACE", "TOOL", "DRIFT", "FIRST SEEN", "DETAIL"},
				Row: func(d *policyv1.Drift) []string {
					return []string{d.GetWorkspace(), d.GetToolId(), render.Enum(d.GetKind()), render.Time(d.GetFirstSeenTime()), d.GetDetail()}
				},
			}.Print(a)
		},
	}
}
