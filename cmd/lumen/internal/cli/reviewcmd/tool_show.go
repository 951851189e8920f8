package reviewcmd

import (
	"context"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/internal/review/advice"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// shownTool is the JSON of tool show.
type shownTool struct {
	Tool       placedTool             `json:"tool"`
	Definition *corev1.ToolDefinition `json:"definition"`
	Warnings   []toolinfo.Warning     `json:"warnings"`
	Fitting    []*apisv1.Connection   `json:"fitting_connections"`

	in        *policyv1.Installation
	installed *policyv1.InstalledTool
	// unasked is why the connections that fit are not known.
	unasked error
}

func toolShow(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show TOOL",
		Short: "Show a tool's definition, and the command that enables or disables it",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			workspace, err := a.Workspace()
			if err != nil {
				return err
			}
			s, err := readTool(cmd.Context(), a, workspace, args[0])
			if err != nil {
				return err
			}
			return a.Print(s, func() {
				s.print(a)
				s.printConnections(a)
				s.printNext(a)
			})
		},
	}
}

func readTool(ctx context.Context, a *app.App, workspace, id string) (*shownTool, error) {
	in, err := getInstallation(ctx, a, workspace, tool.Extension(id))
	if err != nil {
		return nil, err
	}
	t := toolOf(in, id)
	if t == nil {
		return nil, fault.NotFound("%s has no tool %s; `lumen tool list` shows those it has", in.GetExtension(), id)
	}
	s := &shownTool{Tool: place(in, t), in: in, installed: t}
	if s.Definition, err = sourceOf(a, in).Installed(ctx, t.GetTool()); err != nil {
		return nil, err
	}
	connections := toolinfo.ConnectionsOf(ctx, a, workspace)
	s.Warnings = toolinfo.Of(s.Definition).Warnings(id, tool.TermsOf(t), connections)
	if s.Definition.GetKind() == corev1.ToolKind_TOOL_KIND_OPENAPI {
		listed, err := connections()
		s.Fitting, s.unasked = advice.Fitting(s.Definition, listed), err
	}
	return s, nil
}

func sourceOf(a *app.App, in *policyv1.Installation) review.Source {
	return review.Source{Catalog: a.Catalog(), Workspace: in.GetWorkspace(), Version: in.GetVersionDigest()}
}

// needsConnection reports whether policy would refuse the tool without one.
func (s *shownTool) needsConnection() bool {
	_, private := address.CheckURL(s.Definition.GetEndpoint())
	return s.Definition.GetKind() == corev1.ToolKind_TOOL_KIND_OPENAPI && (s.Definition.GetNeedsCredential() || private != nil)
}

func (s *shownTool) print(a *app.App) {
	var credential string
	if s.Definition.GetKind() != corev1.ToolKind_TOOL_KIND_GITHUB && !s.needsConnection() {
		credential = advice.NoCredentialDeclared
	}
	a.Printf("%s %s\n", a.Paint(app.Strong, "Tool "+s.Tool.ID), s.Tool.State)
	a.Fields(
		"Workspace", s.Tool.Workspace,
		"Host", s.Tool.Host,
		"Approval", s.Tool.approval,
		"Terms", s.Tool.terms,
		"Credential", credential,
		"Size", review.Size(toolinfo.Size(s.Definition)),
		"Definition digest", s.Tool.DefinitionDigest,
		"Policy version", render.Number(s.installed.GetPolicyVersion()),
	)
	a.Heading("Definition")
	a.Quoted(render.Definition(s.Definition))
	if len(s.Warnings) > 0 {
		a.Heading("Warnings")
	}
	for _, warning := range s.Warnings {
		a.Printf("  %s\n", a.Paint(app.Notice, warning.Text))
	}
}

func (s *shownTool) printConnections(a *app.App) {
	if len(s.Fitting) == 0 && !s.needsConnection() {
		return
	}
	a.Heading("Connections that fit")
	for _, c := range s.Fitting {
		a.Printf("  %s  %s  %s  %s\n", c.GetName(), c.GetKind(), c.GetUrl(), a.Paint(app.Bad, c.GetProblem()))
	}
	switch {
	case s.unasked != nil:
		a.Printf("  It needs one, and they cannot be listed: %s\n", app.Describe(s.unasked).Message)
	case len(s.Fitting) == 0:
		a.Printf("  None, and it needs one. An operator adds one for this endpoint and workspace (docs/connections.md).\n")
	}
}

func (s *shownTool) printNext(a *app.App) {
	id, workspace := s.Tool.ID, s.Tool.Workspace
	if s.in.GetRevoked() {
		return
	}
	if s.Tool.Enabled {
		if tool.TraitsOf(tool.KindOfID(id), id, false).TakesStanding() {
			a.Next("approve its calls in advance", "standing", "grant", id, "-w", workspace,
				"--definition-digest", s.Tool.DefinitionDigest, "--max-calls", "100", "--ttl", "8h")
		}
		a.Next("disable it", "tool", "disable", id, "-w", workspace,
			"--installation-version", render.Number(s.in.GetInstallationVersion()))
		return
	}
	var last []string
	offer := func(why string, terms ...string) {
		last = slices.Concat(enableArgs(s.in, s.installed), terms)
		a.Next(why, last...)
	}
	if !s.needsConnection() {
		offer("enable it")
	} else if len(s.Fitting) == 0 {
		offer("enable it, once there is a connection", "--connection", "NAME")
	}
	for _, c := range s.Fitting {
		offer("enable it with connection "+c.GetName(), "--connection", c.GetName())
	}
	if b, err := binding.Parse([]byte(s.Definition.GetBindingJson())); err == nil && (b.Method == http.MethodGet || b.Method == http.MethodHead) {
		a.Next("or, if you trust this "+b.Method+" to change nothing", append(last, "--read-only")...)
	}
}
