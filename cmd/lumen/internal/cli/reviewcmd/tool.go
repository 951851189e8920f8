package reviewcmd

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/binding"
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
	ReadOnly         bool   `json:"read_only"`
	approval, terms  string
}

func place(in *policyv1.Installation, t *policyv1.InstalledTool) placedTool {
	return placedTool{
		Workspace: in.GetWorkspace(), ID: t.GetTool().GetId(), Host: t.GetTool().GetHost(), State: toolState(in, t),
		Enabled: t.GetEnabled(), ApprovalRequired: t.GetApprovalRequired(), DefinitionDigest: t.GetTool().GetDefinitionDigest(),
		ReadOnly: t.GetReadOnly(), approval: approval(t), terms: tool.TermsOf(t).Words(),
	}
}

// toolOf returns one of an installation's tools, or nil.
func toolOf(in *policyv1.Installation, id string) *policyv1.InstalledTool {
	for _, t := range in.GetTools() {
		if t.GetTool().GetId() == id {
			return t
		}
	}
	return nil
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
				Headers: []string{"WORKSPACE", "TOOL", "HOST", "STATE", "APPROVAL", "TERMS"},
				Row:     func(t placedTool) []string { return []string{t.Workspace, t.ID, t.Host, t.State, t.approval, t.terms} },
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
			t := toolOf(in, id)
			if t == nil {
				return fault.NotFound("%s has no tool %s; `lumen tool list` shows those it has", in.GetExtension(), id)
			}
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
		"Terms", tool.TermsOf(t).Words(),
		"Definition digest", t.GetTool().GetDefinitionDigest(),
		"Policy version", render.Number(t.GetPolicyVersion()),
	)
	a.Heading("Definition")
	a.Quoted(render.Definition(definition))
	switch state {
	case "disabled":
		a.Next("enable it", enableArgs(in, t)...)
		if method := safeMethod(definition); method != "" {
			a.Next("or, if you trust this "+method+" to change nothing", append(enableArgs(in, t), "--read-only")...)
		}
	case "enabled":
		if tool.TraitsOf(tool.KindOf(t.GetTool().GetKind()), id, false).TakesStanding() {
			a.Next("approve its calls in advance", "standing", "grant", id, "-w", in.GetWorkspace(),
				"--definition-digest", t.GetTool().GetDefinitionDigest(), "--max-calls", "100", "--ttl", "8h")
		}
		a.Next("disable it", "tool", "disable", id, "-w", in.GetWorkspace(), "--installation-version", render.Number(in.GetInstallationVersion()))
	}
}

// safeMethod returns an operation's method if HTTP says that it changes nothing.
func safeMethod(definition *corev1.ToolDefinition) string {
	var b binding.Binding
	if json.Unmarshal([]byte(definition.GetBindingJson()), &b) != nil || b.Method != http.MethodGet && b.Method != http.MethodHead {
		return ""
	}
	return b.Method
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
