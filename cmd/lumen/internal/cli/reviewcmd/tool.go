package reviewcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/review"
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
	TimeoutSeconds   int64  `json:"timeout_seconds"`
	Connection       string `json:"connection"`
	Bytes            int64  `json:"definition_bytes"`
	approval, terms  string
}

func place(in *policyv1.Installation, t *policyv1.InstalledTool) placedTool {
	return placedTool{
		Workspace: in.GetWorkspace(), ID: t.GetTool().GetId(), Host: t.GetTool().GetHost(), State: toolState(in, t),
		Enabled: t.GetEnabled(), ApprovalRequired: t.GetApprovalRequired(), DefinitionDigest: t.GetTool().GetDefinitionDigest(),
		ReadOnly: t.GetReadOnly(), TimeoutSeconds: t.GetTimeout().GetSeconds(), Connection: t.GetConnection(),
		Bytes: t.GetDefinitionBytes(), approval: approval(t), terms: tool.TermsOf(t).Words(),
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

// workspaceListing is how large one workspace's listing is, whatever tools were selected.
type workspaceListing struct {
	Workspace string `json:"workspace"`
	toolinfo.Listing
}

func toolList(a *app.App) *cobra.Command {
	var only toolFilter
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tools of installed extensions, and how large each workspace's listing is",
		Example: "  lumen tool list --enabled --host docs.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			installations, err := ListInstallations(cmd.Context(), a, "", "")
			if err != nil {
				return err
			}
			tools, err := only.tools(cmd.Context(), a, installations)
			if err != nil {
				return err
			}
			listings := listingsOf(installations, tools)
			return a.Print(struct {
				Listings  []workspaceListing `json:"listings"`
				Tools     []placedTool       `json:"tools"`
				Truncated bool               `json:"truncated"`
			}{Listings: listings, Tools: tools}, func() { printToolList(a, tools, listings) })
		},
	}
	cmd.Flags().StringVar(&only.extension, "extension", "", "only this extension's tools")
	cmd.Flags().StringVar(&only.host, "host", "", "only tools that reach this host")
	cmd.Flags().BoolVar(&only.enabled, "enabled", false, "only enabled tools")
	return cmd
}

type toolFilter struct {
	extension, host string
	enabled         bool
}

func (f toolFilter) tools(ctx context.Context, a *app.App, installations []*policyv1.Installation) (tools []placedTool, err error) {
	for _, in := range installations {
		if f.extension != "" && f.extension != in.GetExtension() {
			continue
		}
		// A listed installation holds only its enabled tools.
		if !f.enabled {
			if in, err = getInstallation(ctx, a, in.GetWorkspace(), in.GetExtension()); err != nil {
				return nil, err
			}
		}
		for _, t := range in.GetTools() {
			if f.host == "" || tool.NormalHost(f.host) == t.GetTool().GetHost() {
				tools = append(tools, place(in, t))
			}
		}
	}
	return tools, nil
}

// listingsOf returns the listing of each workspace that has one of some tools, which are sorted by workspace.
func listingsOf(installations []*policyv1.Installation, tools []placedTool) (listings []workspaceListing) {
	byWorkspace := map[string]toolinfo.Listing{}
	for _, in := range installations {
		listing := byWorkspace[in.GetWorkspace()]
		for _, t := range in.GetTools() {
			listing.Add(t.GetDefinitionBytes())
		}
		byWorkspace[in.GetWorkspace()] = listing
	}
	for i, t := range tools {
		if i == 0 || tools[i-1].Workspace != t.Workspace {
			listings = append(listings, workspaceListing{t.Workspace, byWorkspace[t.Workspace]})
		}
	}
	return listings
}

func printToolList(a *app.App, tools []placedTool, listings []workspaceListing) {
	if len(tools) == 0 {
		a.Printf("No tools.\n")
		return
	}
	var rows [][]string
	for _, t := range tools {
		size := ""
		if t.Enabled {
			size = review.Size(t.Bytes)
		}
		rows = append(rows, []string{t.Workspace, t.ID, t.Host, t.State, t.approval, size, t.terms})
	}
	a.Table([]string{"WORKSPACE", "TOOL", "HOST", "STATE", "APPROVAL", "SIZE", "TERMS"}, rows)
	a.Printf("\n")
	for _, l := range listings {
		a.Printf("The listing of %s is %s.\n", l.Workspace, l.Words())
	}
}

func toolDrift(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "drift",
		Short: "List enabled tools that their servers have changed since review",
		Long: `Lists enabled tools that a server was seen to drop or change. Calls of a missing tool,
or of one whose schema accepts something else, are refused. With other wording calls
go on, and agents still see the reviewed text.`,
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
