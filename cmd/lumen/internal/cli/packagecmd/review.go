package packagecmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/findingview"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
)

// reviewed is the JSON of review-discovery.
type reviewed struct {
	Report          string        `json:"report"`
	DiscoveryDigest digest.Digest `json:"discovery_digest"`
	Tools           []toolName    `json:"tools"`
	Dropped         []toolName    `json:"dropped"`
	// ImportArguments follow "lumen" in the command that imports the plugin.
	ImportArguments []string `json:"import_arguments"`
}

type reviewer struct {
	inputs
	drop   []string
	output string
	yes    bool
}

func reviewCommand(a *app.App) *cobra.Command {
	var r reviewer
	cmd := &cobra.Command{
		Use:   "review-discovery REPORT",
		Short: "Go through a discovery report, drop tools, and mark it reviewed",
		Long: `Show each tool of a discovery report as a model will read it, with hidden
characters escaped. On confirmation, rewrite the report without the dropped tools
and with "reviewed": true, and print its digest and the import command. Offline.`,
		Example: "  lumen review-discovery docs.discovery.json --archive docs.zip --drop docs/delete_page",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r.report = args[0]
			return r.run(cmd.Context(), a)
		},
	}
	r.bindArchive(cmd.Flags())
	r.bindSource(cmd.Flags())
	cmd.Flags().StringArrayVar(&r.drop, "drop", nil, "leave out a tool, as `SERVER/TOOL`, or TOOL for every server's; repeatable")
	cmd.Flags().StringVarP(&r.output, "output", "o", "", "the `file` for the reviewed report (default: REPORT itself)")
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "confirm without being asked")
	return cmd
}

func (r *reviewer) run(ctx context.Context, a *app.App) error {
	if a.JSON && !r.yes {
		return app.Usagef("with --json nothing is shown or asked; pass --yes to confirm the review")
	}
	report, p, err := r.load()
	if err != nil {
		return err
	}
	choice := selection{tools: report.Tools, dropped: make([]bool, len(report.Tools))}
	if err := choice.dropNamed(r.drop); err != nil {
		return err
	}
	if !a.JSON {
		printTools(a, choice)
	}
	if !r.yes {
		if err := choice.confirm(ctx, a); err != nil {
			return err
		}
	}
	kept, dropped := choice.split()
	report.Tools, report.Reviewed = kept, true
	sum, err := r.save(report, p)
	if err != nil {
		return pluginproto.Fault(err)
	}
	result := reviewed{absolute(r.report), sum, toolNames(kept), toolNames(dropped), r.importArgs(a.Scope())}
	return a.Print(result, func() {
		a.Printf("\nMarked as reviewed: %s kept, %d dropped.\n", count(len(kept), "tool"), len(dropped))
		a.Fields("file", result.Report, "report", sum.String())
		if p == nil {
			a.Next("import it, with the archive's real path", result.ImportArguments...)
		} else {
			a.Next("import it", result.ImportArguments...)
		}
	})
}

// load also reads the archive, if there is one, and fills in the import's flags.
func (r *reviewer) load() (report *agentplugin.Report, p *agentplugin.Package, err error) {
	text, err := r.readReport()
	if err != nil {
		return nil, nil, err
	}
	if report, err = agentplugin.ParseReport(text); err != nil {
		return nil, nil, pluginproto.Fault(err)
	}
	r.archiveDigest = report.ArchiveDigest.String()
	if r.archive == "" {
		r.archive, r.source.Name = "/path/to/plugin.zip", cmp.Or(r.source.Name, suggestedName(stem(stem(r.report))))
	} else {
		if p, err = r.read(); err != nil {
			return nil, nil, fmt.Errorf("--archive does not go with this report: %w", err)
		}
		r.source = r.sourceFor(p)
	}
	return report, p, pluginproto.Fault(r.source.Validate())
}

// save writes only a report that the import would accept.
func (r *reviewer) save(report *agentplugin.Report, p *agentplugin.Package) (digest.Digest, error) {
	text, err := report.Marshal()
	if err != nil {
		return digest.Digest{}, err
	}
	sum := digest.Bytes(text)
	for _, t := range report.Tools {
		if _, err := t.Check(); err != nil {
			return sum, err
		}
	}
	if p != nil {
		if _, err := p.Version(r.source, &agentplugin.Discovery{Report: text, Digest: sum}); err != nil {
			return sum, err
		}
	}
	r.report, r.reportDigest = cmp.Or(r.output, r.report), sum.String()
	if absolute(r.report) == absolute(r.archive) {
		return sum, app.Usagef("--output is the archive itself; give the report a file of its own")
	}
	return sum, app.WriteFile(r.report, text, 0o644)
}

func printTools(a *app.App, choice selection) {
	var findings []agentplugin.Finding
	for i, t := range choice.tools {
		if choice.dropped[i] {
			a.Printf("\n%s\n", a.Paint(app.Faint, fmt.Sprintf("%d. %s/%s (dropped)", i+1, t.Server, t.Name)))
			continue
		}
		a.Heading(fmt.Sprintf("%d. %s/%s", i+1, t.Server, t.Name))
		a.Fields("title", t.Title)
		a.Quoted(t.Description)
		// In full: a model reads the descriptions inside a schema too.
		schema := t.InputSchema.Clone()
		if schema.Indent(jsontext.WithIndent("  ")) == nil {
			a.Printf("  %s\n", a.Paint(app.Faint, "input schema"))
			a.Quoted(string(schema))
		}
		found, err := t.Check()
		if err != nil {
			a.Printf("  %s\n", a.Paint(app.Bad, err.Error()))
		}
		findings = append(findings, found...)
	}
	findingview.Print(a, pluginproto.Findings(findings), true)
}
