package packagecmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

func importCommand(a *app.App) *cobra.Command {
	var in several
	cmd := &cobra.Command{
		Use:   "import-agent-plugin --archive FILE --archive-sha256 DIGEST --source-name NAME",
		Short: "Import a reviewed plugin archive into the catalog",
		Long: `Import a reviewed plugin archive as one immutable version. Paths are absolute,
and the catalog checks both digests itself. Tools come only from a reviewed
discovery report. With --workspace, only that workspace sees the version.
Importing the same inputs again changes nothing.

Repeat --plugin-root to import several plugins of the archive, each as its own
version. Each is named after its folder, and has the --source-name, --mcp-discovery
and --mcp-discovery-sha256 that follow it. All are checked before any is imported.`,
		Example: `  lumen import-agent-plugin --archive /srv/review/docs.zip --archive-sha256 sha256:HEX --source-name docs \
    --mcp-discovery /srv/review/docs.discovery.json --mcp-discovery-sha256 sha256:HEX
  lumen import-agent-plugin --archive /srv/review/repo.zip --archive-sha256 sha256:HEX \
    --plugin-root plugins/sales --plugin-root plugins/legal --source-name law`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plugins, err := in.plugins()
			if err != nil {
				return err
			}
			if len(plugins) > 1 {
				return importSeveral(cmd.Context(), a, plugins)
			}
			if err := in.checkForImport(); err != nil {
				return err
			}
			response, err := upload(cmd.Context(), a, &in.inputs)
			if err != nil {
				return err
			}
			return a.Print(response, func() { printReceipt(a, &in.inputs, response.GetReceipt()) })
		},
	}
	in.bind(cmd.Flags())
	return cmd
}

// checkForImport refuses what it can before a long upload starts.
func (in *inputs) checkForImport() error {
	for _, required := range [][2]string{{"archive", in.archive}, {"archive-sha256", in.archiveDigest}, {"source-name", in.source.Name}} {
		if required[1] == "" {
			return app.Usagef("--%s is missing; an import takes --archive, --archive-sha256 and --source-name", required[0])
		}
	}
	if (in.report == "") != (in.reportDigest == "") {
		return app.Usagef("--mcp-discovery and --mcp-discovery-sha256 go together; give both or neither")
	}
	for _, file := range [][2]string{{"archive", in.archive}, {"mcp-discovery", in.report}} {
		if file[1] != "" && !filepath.IsAbs(file[1]) {
			return app.Usagef("--%s must be the absolute path of a local file, such as %s", file[0], absolute(filepath.Base(file[1])))
		}
	}
	if _, err := in.options(); err != nil {
		return err
	}
	if _, err := digestFlag("mcp-discovery-sha256", in.reportDigest); err != nil {
		return err
	}
	return pluginproto.Fault(in.source.Validate())
}

func upload(ctx context.Context, a *app.App, in *inputs) (*catalogv1.ImportAgentPluginResponse, error) {
	archive, size, err := in.openArchive()
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var report []byte
	if in.report != "" {
		if report, err = in.readReport(); err != nil {
			return nil, err
		}
	}
	// Leaving early cancels the stream, so the catalog never takes a part for the whole.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.Catalog().ImportAgentPlugin(ctx)
	if err != nil {
		return nil, err
	}
	err = stream.Send(&catalogv1.ImportAgentPluginRequest{Part: &catalogv1.ImportAgentPluginRequest_Header{Header: &catalogv1.AgentPluginHeader{
		Source:        &catalogv1.Source{Name: in.source.Name, Revision: in.source.Revision, Workspace: a.Scope()},
		ArchiveDigest: in.archiveDigest, DiscoveryDigest: in.reportDigest, PluginRoot: in.root, Layout: in.layout,
	}}})
	if err == nil {
		err = a.Upload("report", bytes.NewReader(report), int64(len(report)), func(chunk []byte) error {
			return stream.Send(&catalogv1.ImportAgentPluginRequest{Part: &catalogv1.ImportAgentPluginRequest_DiscoveryChunk{DiscoveryChunk: chunk}})
		})
	}
	if err == nil {
		err = a.Upload("archive", archive, size, func(chunk []byte) error {
			return stream.Send(&catalogv1.ImportAgentPluginRequest{Part: &catalogv1.ImportAgentPluginRequest_ArchiveChunk{ArchiveChunk: chunk}})
		})
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream.CloseAndRecv()
}

func printReceipt(a *app.App, in *inputs, r *catalogv1.Receipt) {
	if r.GetCreated() {
		a.Printf("Imported %s.\n", r.GetExtension())
	} else {
		a.Printf("The catalog already holds this version of %s; it is unchanged.\n", r.GetExtension())
	}
	status, seenBy := agentplugin.Quarantined, "every workspace"
	if r.GetStatus() == catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE {
		status = agentplugin.Reviewable
	}
	if a.Scope() != "" {
		seenBy = "workspace " + a.Scope()
	}
	var findings []string
	for _, code := range slices.Sorted(maps.Keys(r.GetFindingCounts())) {
		findings = append(findings, fmt.Sprintf("%d %s", r.GetFindingCounts()[code], code))
	}
	a.Fields(
		"version", r.GetVersionDigest(), "status", describe(status), "layout", r.GetLayout(),
		"archive", r.GetArchiveDigest(), "report", r.GetDiscoveryDigest(), "imported for", seenBy,
		"kept", strings.Join([]string{count(int(r.GetSkillCount()), "skill"), count(int(r.GetServerCount()), "server"), count(int(r.GetToolCount()), "tool")}, ", "),
		"findings", strings.Join(findings, ", "))
	a.NextForOthers("a reviewer inspects it", append([]string{"catalog", "show", r.GetVersionDigest()}, flagArgs("workspace", a.Scope())...)...)
	if r.GetServerCount() > 0 && in.report == "" {
		// The receipt shows no local path.
		a.Next("its servers have no tools until it is imported with a discovery report",
			append([]string{"discover-mcp"}, flagArgs("archive", "ARCHIVE", "plugin-root", in.root, "layout", in.layout)...)...)
	}
}

func describe(status agentplugin.Status) string {
	if status == agentplugin.Quarantined {
		return string(status) + " (nothing is usable, so it cannot be installed)"
	}
	return string(status)
}
