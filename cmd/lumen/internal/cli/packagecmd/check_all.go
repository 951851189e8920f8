package packagecmd

import (
	"cmp"
	"fmt"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
)

// rejected is the status of a plugin that an import would refuse.
const rejected agentplugin.Status = "rejected"

// checkedPlugin is one of several plugins in the JSON of check-agent-plugin.
type checkedPlugin struct {
	checked
	SourceName string       `json:"source_name"`
	Error      *app.Failure `json:"error"`

	in inputs
}

// checkSeveral checks some plugins of an archive or, given none, all of them.
func checkSeveral(a *app.App, shared *inputs, plugins []inputs) error {
	var out struct {
		ArchiveDigest digest.Digest   `json:"archive_digest"`
		Plugins       []checkedPlugin `json:"plugins"`
	}
	named := len(plugins) > 0
	err := shared.withArchive(func(archive *agentplugin.Archive) (err error) {
		if out.ArchiveDigest = archive.Digest(); !named {
			if plugins, err = everyPlugin(shared, archive); err != nil {
				return err
			}
		}
		for _, in := range plugins {
			p := checkedPlugin{SourceName: in.source.Name, in: in}
			switch c, err := in.check(archive); {
			case err == nil:
				p.checked = *c
			case named || !fault.Is(err):
				return inPlugin(in.root, err)
			default:
				p.Status, p.Root, p.ArchiveDigest, p.Error = rejected, in.root, out.ArchiveDigest, new(app.Describe(err))
			}
			out.Plugins = append(out.Plugins, p)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.Print(out, func() {
		a.Printf("%s of the archive %s:\n\n", count(len(plugins), "plugin"), out.ArchiveDigest)
		printPlugins(a, out.Plugins)
		printStepsAfterSeveral(a, out.ArchiveDigest, out.Plugins)
	})
}

// everyPlugin returns the inputs of each plugin of an archive, under a name that no other has.
func everyPlugin(shared *inputs, archive *agentplugin.Archive) (plugins []inputs, err error) {
	roots, err := archive.Roots()
	taken, namesakes := map[string]bool{}, map[string]int{}
	for _, root := range roots {
		in := shared.withRoot(root)
		name := suggestedName(folderName(root), stem(in.archive))
		for in.source.Name = name; taken[in.source.Name]; namesakes[name]++ {
			in.source.Name = fmt.Sprintf("%.56s-%d", name, namesakes[name]+2)
		}
		taken[in.source.Name] = true
		plugins = append(plugins, in)
	}
	return plugins, pluginproto.Fault(err)
}

func printPlugins(a *app.App, plugins []checkedPlugin) {
	var rows [][]string
	for _, p := range plugins {
		rows = append(rows, []string{
			p.in.root, p.SourceName, string(p.Status), string(p.Layout), render.Number(len(p.Skills)),
			render.Number(len(p.Servers)), render.Number(len(p.Findings)), render.Short(p.VersionDigest.String()),
		})
	}
	a.Table([]string{"FOLDER", "NAME", "STATUS", "LAYOUT", "SKILLS", "SERVERS", "FINDINGS", "VERSION"}, rows)
	for _, p := range plugins {
		if p.Error != nil {
			a.Heading(p.in.root + " is rejected")
			a.Printf("  [%s] %s\n", p.Error.Reason, p.Error.Message)
		}
	}
}

// importsOffered is how many plugins the offered import names at most.
const importsOffered = 20

func printStepsAfterSeveral(a *app.App, archive digest.Digest, plugins []checkedPlugin) {
	var usable []inputs
	var undiscovered *inputs
	for _, p := range plugins {
		if p.Status != agentplugin.Reviewable {
			continue
		}
		p.in.archiveDigest, p.in.reportDigest = archive.String(), p.DiscoveryDigest.String()
		if usable = append(usable, p.in); len(p.Servers) > 0 && p.in.report == "" {
			undiscovered = cmp.Or(undiscovered, &p.in)
		}
	}
	if len(usable) == 0 {
		return
	}
	a.Next("see what one of them keeps and drops", append([]string{"check-agent-plugin"}, usable[0].archiveArgs()...)...)
	if undiscovered != nil {
		a.Next("for each that has servers, list their tools", append([]string{"discover-mcp"},
			append(undiscovered.archiveArgs(), "--output", undiscovered.source.Name+".discovery.json")...)...)
	}
	why := "import them, or leave out those that you have not reviewed"
	if len(usable) > importsOffered {
		usable, why = usable[:importsOffered], "import those that you have reviewed; this names the first few"
	}
	a.Next(why, importArgs(a.Scope(), usable...)...)
}
