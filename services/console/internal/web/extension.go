package web

import (
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/internal/review/advice"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const parallelReads = 8

type extensionsPage struct {
	*request
	Installations []*policyv1.Installation
	Next          string
}

func listExtensions(r *request) error {
	found, err := r.installations.ListInstallations(r.ctx, &policyv1.ListInstallationsRequest{
		Workspace: r.Query("workspace"), Extension: r.Query("extension"), PageSize: pageSize, PageToken: r.Query("page"),
	})
	if err != nil {
		return err
	}
	return r.render("extensions", extensionsPage{r, found.GetInstallations(), found.GetNextPageToken()})
}

type extensionPage struct {
	*request
	Installation *policyv1.Installation
	Seen         seen
	Changed      []string
	Tools        []toolRow
	Next         string
}

type toolRow struct {
	*policyv1.InstalledTool
	Description, Terms string
	Warnings           []string
	Connections        []*apisv1.Connection
	// Markable says that the reviewer may call it read-only.
	Markable bool
}

func (r *request) installation() (*policyv1.Installation, error) {
	reply, err := r.installations.GetInstallation(r.ctx, &policyv1.GetInstallationRequest{
		Workspace: r.http.PathValue("workspace"), Extension: r.http.PathValue("extension"),
	})
	return reply.GetInstallation(), err
}

func showExtension(r *request) error {
	in, err := r.installation()
	if err != nil {
		return err
	}
	page := extensionPage{request: r, Installation: in}
	page.Seen = seen{
		InstallationVersion: in.GetInstallationVersion(), VersionDigest: in.GetVersionDigest(), DiffDigest: in.GetDiffDigest(),
	}
	var matching []*policyv1.InstalledTool
	for _, t := range in.GetTools() {
		if t.GetEnabled() {
			page.Seen.Enabled = append(page.Seen.Enabled, t.GetTool().GetId())
		}
		if strings.Contains(strings.ToLower(t.GetTool().GetId()), strings.ToLower(strings.TrimSpace(r.Query("find")))) {
			matching = append(matching, t)
		}
	}
	page.Changed = r.changedSince(page.Seen)
	matching, page.Next = pageOf(r, matching, pageSize)
	page.Tools = r.toolRows(in, matching)
	return r.render("extension", page)
}

// toolRows reads each tool's definition. Disabling must not wait for the catalog,
// so a definition that cannot be read is a warning on its row.
func (r *request) toolRows(in *policyv1.Installation, tools []*policyv1.InstalledTool) []toolRow {
	var connections []*apisv1.Connection
	if slices.ContainsFunc(tools, func(t *policyv1.InstalledTool) bool {
		return t.GetTool().GetKind() == corev1.ToolKind_TOOL_KIND_OPENAPI
	}) {
		connections = r.connections(in.GetWorkspace())
	}
	ctx, cancel := r.aside()
	defer cancel()
	source := review.Source{Catalog: r.catalog, Workspace: in.GetWorkspace(), Version: in.GetVersionDigest()}
	rows := make([]toolRow, len(tools))
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, t := range tools {
		summary := t.GetTool()
		marked := func(mark bool) tool.Traits {
			return tool.TraitsOf(tool.KindOf(summary.GetKind()), summary.GetId(), mark)
		}
		rows[i] = toolRow{InstalledTool: t, Terms: tool.TermsOf(t).Words(), Markable: marked(true) != marked(false)}
		reads.Go(func() error {
			definition, err := source.Installed(ctx, summary)
			if err != nil {
				rows[i].Warnings = []string{"Its definition could not be read from the catalog. Reload the page before you enable it."}
				return nil //nolint:nilerr // The row says so.
			}
			rows[i].Description, rows[i].Warnings = definition.GetDescription(), review.Warnings(summary, definition)
			rows[i].Connections = advice.Fitting(definition, connections)
			return nil
		})
	}
	_ = reads.Wait() // no read fails
	return rows
}

// BuiltIn reports whether the extension is Lumen's own, and so not in the catalog.
func (p extensionPage) BuiltIn() bool { return p.Installation.GetExtension() == tool.GitHubExtension }

type driftPage struct {
	*request
	Drifts []*policyv1.Drift
	Next   string
}

// Differences is review.Differences.
func (driftPage) Differences(d *policyv1.Drift) []review.Difference { return review.Differences(d) }

func listDrift(r *request) error {
	found, err := r.installations.ListDrift(r.ctx, &policyv1.ListDriftRequest{
		Workspace: r.Query("workspace"), PageSize: pageSize, PageToken: r.Query("page"),
	})
	if err != nil {
		return err
	}
	return r.render("drift", driftPage{r, found.GetDrifts(), found.GetNextPageToken()})
}
