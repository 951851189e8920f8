package packagecmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
)

// inputs are the flags of an import. The steps before it take some of them, and
// pass them on in the commands that they print.
type inputs struct {
	archive, archiveDigest string
	report, reportDigest   string
	root, layout           string
	source                 agentplugin.Source
}

func (in *inputs) bindArchive(fs *pflag.FlagSet) {
	fs.StringVar(&in.archive, "archive", "", "the plugin's ZIP `file`")
	fs.StringVar(&in.root, "plugin-root", "", "the plugin's `folder`, in an archive that holds several")
	fs.StringVar(&in.layout, "layout", "", "agent-plugins, claude, codex, cursor or gemini (default: detected)")
}

func (in *inputs) bindSource(fs *pflag.FlagSet) {
	fs.StringVar(&in.source.Name, "source-name", "", "the extension's `name` in Lumen")
	fs.StringVar(&in.source.Revision, "source-revision", "", "the `commit` or tag that was reviewed")
}

func (in *inputs) bindAll(fs *pflag.FlagSet) {
	in.bindArchive(fs)
	in.bindSource(fs)
	fs.StringVar(&in.archiveDigest, "archive-sha256", "", "the archive's `digest`, as sha256:HEX")
	fs.StringVar(&in.report, "mcp-discovery", "", "the reviewed discovery report's `file`")
	fs.StringVar(&in.reportDigest, "mcp-discovery-sha256", "", "the report's `digest`, as sha256:HEX")
}

func (in *inputs) options() (agentplugin.Options, error) {
	sum, err := digestFlag("archive-sha256", in.archiveDigest)
	if err != nil {
		return agentplugin.Options{}, err
	}
	opts := agentplugin.Options{ArchiveDigest: sum, PluginRoot: in.root, Layout: agentplugin.Layout(in.layout)}
	return opts, pluginproto.Fault(opts.Validate())
}

// digestFlag returns the zero digest for a flag that was not given.
func digestFlag(name, value string) (sum digest.Digest, err error) {
	if err := sum.UnmarshalText([]byte(value)); err != nil {
		return sum, app.Usagef("--%s is not valid: %v", name, err)
	}
	return sum, nil
}

// read judges the archive offline.
func (in *inputs) read() (p *agentplugin.Package, err error) {
	err = in.withArchive(func(archive *agentplugin.Archive) error {
		p, err = archive.Read(in.root, agentplugin.Layout(in.layout))
		return pluginproto.Fault(err)
	})
	return p, err
}

func (in *inputs) openArchive() (*os.File, int64, error) {
	if in.archive == "" {
		return nil, 0, app.Usagef("--archive is missing; give it the plugin's ZIP file")
	}
	size, err := sizeOf("the archive", in.archive)
	if err != nil {
		return nil, 0, err
	}
	if size > agentplugin.MaxArchiveBytes {
		return nil, 0, pluginproto.Fault(agentplugin.ArchiveTooLarge())
	}
	file, err := os.Open(in.archive)
	return file, size, err
}

func (in *inputs) readReport() ([]byte, error) {
	size, err := sizeOf("the discovery report", in.report)
	if err != nil {
		return nil, err
	}
	if size > agentplugin.MaxReportBytes {
		return nil, pluginproto.Fault(agentplugin.ReportTooLarge())
	}
	return app.ReadFile(in.report, agentplugin.MaxReportBytes)
}

// sizeOf looks before anything is opened, as opening a pipe would wait.
func sizeOf(what, path string) (int64, error) {
	info, err := os.Stat(path)
	switch {
	case strings.Contains(path, "://") && err != nil:
		return 0, app.Usagef("%s is a URL, and Lumen fetches nothing; download it, review it and give the local file", what)
	case errors.Is(err, fs.ErrNotExist):
		return 0, app.Usagef("%s %s does not exist", what, path)
	case err != nil:
		return 0, err
	case info.IsDir():
		return 0, app.Usagef("%s %s is a folder; give a file (`zip -r plugin.zip FOLDER` packs a plugin)", what, path)
	case !info.Mode().IsRegular():
		return 0, app.Usagef("%s %s is not a regular file; save it as one first", what, path)
	}
	return info.Size(), nil
}

// mustBeNew keeps a command from replacing a file that may have been reviewed.
func mustBeNew(path string, force bool) error {
	if _, err := os.Lstat(path); err == nil && !force {
		return app.Usagef("%s already exists; choose another --output, or pass --force to replace it", path)
	}
	return nil
}

// archiveArgs repeats the flags that select the plugin.
func (in *inputs) archiveArgs() []string {
	return flagArgs("archive", absolute(in.archive), "plugin-root", in.root, "layout", in.layout)
}

// importArgs returns the command that imports these inputs.
func (in *inputs) importArgs(workspace string) []string { return importArgs(workspace, *in) }

// importArgs returns the command that imports plugins of one archive.
func importArgs(workspace string, plugins ...inputs) []string {
	shared := plugins[0]
	args := append([]string{"import-agent-plugin"}, flagArgs("archive", absolute(shared.archive), "archive-sha256", shared.archiveDigest,
		"source-revision", shared.source.Revision, "layout", shared.layout, "workspace", workspace)...)
	for _, in := range plugins {
		if len(plugins) > 1 && in.source.Name == folderName(in.root) {
			in.source.Name = ""
		}
		args = append(args, flagArgs(rootFlag, in.root, "source-name", in.source.Name,
			"mcp-discovery", absolute(in.report), "mcp-discovery-sha256", in.reportDigest)...)
	}
	return args
}

// flagArgs takes names and values in turn, and leaves out the empty values.
func flagArgs(pairs ...string) (args []string) {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			args = append(args, "--"+pairs[0], pairs[1])
		}
	}
	return args
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}

// suggestedName is the first candidate that will do as a source name.
func suggestedName(candidates ...string) string {
	for _, candidate := range candidates {
		name := strings.ToLower(strings.Join(strings.Fields(candidate), "-"))
		for _, name := range []string{name, name + "-plugin"} {
			if (agentplugin.Source{Name: name}).Validate() == nil {
				return name
			}
		}
	}
	return "my-plugin"
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
