package packagecmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
)

// discovered is the JSON of discover-mcp.
type discovered struct {
	// Report is empty if no server could be listed, and so none was written.
	Report  string                       `json:"report"`
	Servers []*egressv1.DiscoveredServer `json:"servers"`
}

type discoverer struct {
	inputs
	only  []string
	force bool
}

func discoverCommand(a *app.App) *cobra.Command {
	var d discoverer
	cmd := &cobra.Command{
		Use:   "discover-mcp --archive FILE",
		Short: "List the tools of a plugin's servers, into a report to review",
		Long: `Ask the egress service to list the tools of each server that Lumen accepts from
the archive. No tool is called, and the discovery is audited. The report is
written with "reviewed": false. It fails only if no server can be listed.`,
		Example: "  lumen discover-mcp --archive docs.zip",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return d.run(cmd.Context(), a) },
	}
	d.bindArchive(cmd.Flags())
	cmd.Flags().StringArrayVar(&d.only, "server", nil, "list only the server of this `name`; repeatable")
	cmd.Flags().StringVarP(&d.report, "output", "o", "", "the report `file` to write (default: ARCHIVE.discovery.json, in this folder)")
	cmd.Flags().BoolVar(&d.force, "force", false, "replace the report if it exists")
	return cmd
}

func (d *discoverer) run(ctx context.Context, a *app.App) error {
	p, err := d.read()
	if err != nil {
		return err
	}
	request, err := d.request(p)
	if err != nil {
		return err
	}
	d.report = absolute(cmp.Or(d.report, stem(d.archive)+".discovery.json"))
	if d.report == absolute(d.archive) {
		return app.Usagef("--output is the archive itself; give the report a file of its own, such as %s", stem(d.archive)+".discovery.json")
	}
	if err := mustBeNew(d.report, d.force); err != nil {
		return err
	}
	response, err := a.Egress().DiscoverTools(ctx, request)
	if err != nil {
		return err
	}
	result := discovered{Servers: response.GetServers()}
	failure := d.write(p, result.Servers)
	if failure == nil {
		result.Report = d.report
	}
	return cmp.Or(a.Print(result, func() { d.print(a, result) }), failure)
}

func (d *discoverer) request(p *agentplugin.Package) (*egressv1.DiscoverToolsRequest, error) {
	why := app.Command(append([]string{"check-agent-plugin"}, d.archiveArgs()...)...)
	for _, name := range d.only {
		if !slices.ContainsFunc(p.Servers, func(s agentplugin.Server) bool { return s.Name == name }) {
			return nil, app.Usagef("the archive has no accepted server %q; `%s` lists its servers", name, why)
		}
	}
	request := &egressv1.DiscoverToolsRequest{ArchiveDigest: p.ArchiveDigest.String()}
	for _, s := range p.Servers {
		if len(d.only) == 0 || slices.Contains(d.only, s.Name) {
			request.Servers = append(request.Servers, &egressv1.ServerAddress{Name: s.Name, Url: s.URL})
		}
	}
	if len(request.Servers) == 0 {
		return nil, app.Usagef("the archive has no server that Lumen accepts, so it needs no report; `%s` shows why", why)
	}
	return request, nil
}

func (d *discoverer) write(p *agentplugin.Package, servers []*egressv1.DiscoveredServer) error {
	if !slices.ContainsFunc(servers, listed) {
		reason := corev1.Reason_REASON_INTERNAL
		if len(servers) > 0 {
			reason = servers[0].GetReason()
		}
		return fault.New(reason, "no server could be listed, so no report was written")
	}
	report := agentplugin.Report{ArchiveDigest: p.ArchiveDigest}
	for _, s := range servers {
		for _, t := range s.GetTools() {
			report.Tools = append(report.Tools, agentplugin.Tool{
				Server: s.GetName(), Name: t.GetName(), Title: t.GetTitle(), Description: t.GetDescription(), InputSchema: jsontext.Value(t.GetInputSchemaJson()),
			})
		}
	}
	if len(report.Tools) > toolrule.MaxTools {
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "the servers offer %d tools, and a report holds %d; choose servers with --server", len(report.Tools), toolrule.MaxTools)
	}
	text, err := report.Marshal()
	if err != nil {
		return pluginproto.Fault(err)
	}
	return app.WriteFile(d.report, text, 0o644)
}

func listed(s *egressv1.DiscoveredServer) bool {
	return s.GetReason() == corev1.Reason_REASON_UNSPECIFIED
}

func (d *discoverer) print(a *app.App, result discovered) {
	for _, s := range result.Servers {
		if !listed(s) {
			a.Printf("%s: %s\n  %s\n", s.GetName(), a.Paint(app.Bad, whyUnlisted(s.GetReason())), s.GetMessage())
			continue
		}
		a.Printf("%s: %s (MCP %s)\n", s.GetName(), a.Paint(app.Good, count(len(s.GetTools()), "tool")), s.GetProtocolVersion())
		var names, readOnly []string
		for _, t := range s.GetTools() {
			names = append(names, t.GetName())
			if t.GetReadOnlyHint() {
				readOnly = append(readOnly, t.GetName())
			}
		}
		printNames(a, "  ", names)
		if len(readOnly) > 0 {
			a.Printf("  The server says that these only read. A reviewer who agrees can enable them with --read-only:\n")
			printNames(a, "    ", readOnly)
		}
		for _, t := range s.GetRefusedTools() {
			a.Printf("  %s %s: %s\n", a.Paint(app.Notice, "refused"), t.GetName(), t.GetMessage())
		}
	}
	if result.Report != "" {
		a.Printf("\nWrote %s, not yet reviewed.\n", result.Report)
		a.Next("review the tools", append([]string{"review-discovery", result.Report}, d.archiveArgs()...)...)
	}
}

func whyUnlisted(reason corev1.Reason) string {
	words := "not listed"
	switch reason {
	case corev1.Reason_REASON_UPSTREAM_NEEDS_LOGIN:
		words = "needs a login"
	case corev1.Reason_REASON_UPSTREAM_UNREACHABLE, corev1.Reason_REASON_UPSTREAM_TIMEOUT:
		words = "is down"
	}
	return fmt.Sprintf("%s [%s]", words, fault.Name(reason))
}
