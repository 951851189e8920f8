package packagecmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/findingview"
	"github.com/lumen/lumen/internal/review/advice"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
)

// checked is the JSON of check-agent-plugin.
type checked struct {
	Status agentplugin.Status `json:"status"`
	// VersionDigest is known only with a source name.
	VersionDigest   digest.Digest `json:"version_digest,omitzero"`
	DiscoveryDigest digest.Digest `json:"discovery_digest,omitzero"`
	agentplugin.Package
	Tools []toolName `json:"tools"`
}

type toolName struct {
	Server string `json:"server_name"`
	Name   string `json:"name"`
}

func toolNames(tools []agentplugin.Tool) (names []toolName) {
	for _, t := range tools {
		names = append(names, toolName{t.Server, t.Name})
	}
	return names
}

func checkCommand(a *app.App) *cobra.Command {
	var in several
	var all, allFindings bool
	cmd := &cobra.Command{
		Use:   "check-agent-plugin --archive FILE",
		Short: "Show what an import would keep and drop, offline",
		Long: `Give the catalog's verdict on an archive, with no service running. With
--source-name, and the import's other flags, also print the version digest that
the import would produce. Exits 0 if the package is reviewable or quarantined.

With --all, give a table of every plugin in the archive, rejected ones included.`,
		Example: `  lumen check-agent-plugin --archive docs.zip
  lumen check-agent-plugin --archive repo.zip --all
  lumen check-agent-plugin --archive repo.zip --plugin-root plugins/docs --source-name docs --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			plugins, err := in.plugins()
			switch {
			case all && len(in.given) > 0:
				return app.Usagef("--all covers every plugin, and --%s is for one; leave one of them out", in.given[0][0])
			case all:
				return checkSeveral(a, &in.inputs, nil)
			case err != nil:
				return err
			case len(plugins) > 1:
				return checkSeveral(a, &in.inputs, plugins)
			}
			return in.withArchive(func(archive *agentplugin.Archive) error {
				v, err := in.check(archive)
				if err != nil {
					return err
				}
				return a.Print(v, func() {
					printChecked(a, v, allFindings)
					printStepAfterCheck(a, in.inputs, v)
				})
			})
		},
	}
	in.bind(cmd.Flags())
	cmd.Flags().BoolVar(&all, "all", false, "check every plugin of the archive")
	cmd.Flags().BoolVar(&allFindings, "all-findings", false, "list every finding, not a summary of each code")
	return cmd
}

func (in *inputs) check(archive *agentplugin.Archive) (*checked, error) {
	discovery, err := in.discovery()
	if err != nil {
		return nil, err
	}
	p, err := archive.Read(in.root, agentplugin.Layout(in.layout))
	if err != nil {
		return nil, pluginproto.Fault(err)
	}
	version, err := p.Version(in.sourceFor(p), discovery)
	if err != nil {
		return nil, pluginproto.Fault(err)
	}
	v := &checked{Status: p.Status(), DiscoveryDigest: version.DiscoveryDigest, Package: version.Package, Tools: toolNames(version.Tools)}
	if in.source.Name != "" {
		v.VersionDigest = version.Digest
	}
	return v, nil
}

// sourceFor fills in a name for a package that has not been given one yet.
func (in *inputs) sourceFor(p *agentplugin.Package) agentplugin.Source {
	return agentplugin.Source{Name: cmp.Or(in.source.Name, suggestedName(p.Metadata.Name, stem(in.archive))), Revision: in.source.Revision}
}

// discovery returns nil without a report, and takes a report's digest as read
// if none was stated.
func (in *inputs) discovery() (*agentplugin.Discovery, error) {
	if in.report == "" && in.reportDigest != "" {
		return nil, app.Usagef("--mcp-discovery-sha256 needs --mcp-discovery")
	}
	sum, err := digestFlag("mcp-discovery-sha256", in.reportDigest)
	if err != nil || in.report == "" {
		return nil, err
	}
	report, err := in.readReport()
	return &agentplugin.Discovery{Report: report, Digest: cmp.Or(sum, digest.Bytes(report))}, err
}

func printChecked(a *app.App, v *checked, all bool) {
	tone := app.Good
	if v.Status == agentplugin.Quarantined {
		tone = app.Bad
	}
	a.Printf("%s: %s\n", strings.TrimSpace(fmt.Sprintf("%.80s %.40s", cmp.Or(v.Metadata.Name, "The plugin"), v.Metadata.Version)), a.Paint(tone, describe(v.Status)))
	a.Fields("layout", string(v.Layout), "folder", v.Root, "licence", fmt.Sprintf("%.80s", v.Metadata.License),
		"archive", v.ArchiveDigest.String(), "report", v.DiscoveryDigest.String(), "version", v.VersionDigest.String())
	if len(v.Skills) > 0 {
		files, names := 0, make([]string, len(v.Skills))
		for i, s := range v.Skills {
			files, names[i] = files+len(s.Files), s.Name
		}
		a.Heading(fmt.Sprintf("Skills (%d, with %s)", len(v.Skills), count(files, "file")))
		printNames(a, "  ", names)
	}
	if len(v.Servers) > 0 {
		a.Heading(fmt.Sprintf("Servers (%d)", len(v.Servers)))
	}
	for _, s := range v.Servers {
		a.Printf("  %s  %s\n", s.Name, s.URL)
		a.Printf("    %s\n", a.Paint(app.Faint, advice.NoCredentialDeclared))
		var names []string
		for _, t := range v.Tools {
			if t.Server == s.Name {
				names = append(names, t.Name)
			}
		}
		printNames(a, "    ", names)
	}
	findingview.Print(a, pluginproto.Findings(v.Findings), all)
}

// printNames fills lines with a list.
func printNames(a *app.App, indent string, names []string) {
	const width = 100
	for len(names) > 0 {
		n, used := 1, len(indent)+len(names[0])
		for ; n < len(names) && used+len(names[n])+2 <= width; n++ {
			used += len(names[n]) + 2
		}
		line := strings.Join(names[:n], ", ")
		if names = names[n:]; len(names) > 0 {
			line += ","
		}
		a.Printf("%s%s\n", indent, line)
	}
}

func printStepAfterCheck(a *app.App, in inputs, v *checked) {
	in.source, in.archiveDigest, in.reportDigest = in.sourceFor(&v.Package), v.ArchiveDigest.String(), v.DiscoveryDigest.String()
	switch {
	case v.Status == agentplugin.Quarantined:
	case len(v.Servers) > 0 && in.report == "":
		a.Next("list its servers' tools", append([]string{"discover-mcp"}, in.archiveArgs()...)...)
		if len(v.Skills) > 0 {
			a.Next("or import its skills alone", in.importArgs(a.Scope())...)
		}
	default:
		a.Next("import it", in.importArgs(a.Scope())...)
	}
}
