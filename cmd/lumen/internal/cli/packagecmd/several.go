package packagecmd

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
)

const rootFlag = "plugin-root"

// ownFlags are those that each of several plugins has for itself.
func (in *inputs) ownFlags() map[string]*string {
	return map[string]*string{
		rootFlag: &in.root, "source-name": &in.source.Name,
		"mcp-discovery": &in.report, "mcp-discovery-sha256": &in.reportDigest,
	}
}

// several are the flags of an import of one or more plugins from one archive.
type several struct {
	inputs
	// given has each use of a plugin's own flag, as a name and a value, in order.
	given [][2]string
}

// noting is a flag whose uses are noted.
type noting struct {
	pflag.Value
	note func(value string)
}

func (n noting) Set(value string) error {
	n.note(value)
	return n.Value.Set(value)
}

func (s *several) bind(fs *pflag.FlagSet) {
	s.bindAll(fs)
	for name := range s.ownFlags() {
		flag := fs.Lookup(name)
		flag.Value = noting{flag.Value, func(value string) { s.given = append(s.given, [2]string{name, value}) }}
	}
	fs.Lookup(rootFlag).Usage += "; repeatable"
}

// plugins returns the inputs of each plugin. Of several, each has the flags
// that follow its --plugin-root, and by default its folder's name.
func (s *several) plugins() ([]inputs, error) {
	var all []inputs
	var early string
	for _, flag := range s.given {
		if flag[0] == rootFlag {
			all = append(all, s.withRoot(""))
		} else if len(all) == 0 {
			early = flag[0]
			continue
		}
		*all[len(all)-1].ownFlags()[flag[0]] = flag[1]
	}
	switch {
	case len(all) <= 1:
		return []inputs{s.inputs}, nil
	case early != "":
		return nil, app.Usagef("with several plugins, --%s belongs to one of them; put it after that one's --plugin-root", early)
	}
	roots := map[string]string{}
	for i := range all {
		in := &all[i]
		if in.source.Name == "" {
			in.source.Name = folderName(in.root)
		}
		if err := in.source.Validate(); err != nil {
			return nil, app.Usagef("%s: %v; a --source-name after its --plugin-root names it", in.root, err)
		}
		if other, taken := roots[in.source.Name]; taken {
			return nil, app.Usagef("%s and %s would both be named %s; put a --source-name after the --plugin-root of one",
				other, in.root, in.source.Name)
		}
		roots[in.source.Name] = in.root
	}
	return all, nil
}

// withRoot returns what all plugins of the archive share, for the one in a folder.
func (in *inputs) withRoot(root string) inputs {
	return inputs{
		archive: in.archive, archiveDigest: in.archiveDigest, layout: in.layout, root: root,
		source: agentplugin.Source{Revision: in.source.Revision},
	}
}

func folderName(root string) string {
	return strings.ToLower(path.Base(strings.ReplaceAll(root, `\`, "/")))
}

// withArchive runs use on the archive, which is hashed and listed once for all of its plugins.
func (in *inputs) withArchive(use func(*agentplugin.Archive) error) error {
	opts, err := in.options()
	if err != nil {
		return err
	}
	file, size, err := in.openArchive()
	if err != nil {
		return err
	}
	defer file.Close()
	archive, err := agentplugin.Open(file, size, opts.ArchiveDigest)
	if err != nil {
		return pluginproto.Fault(err)
	}
	return use(archive)
}

// inPlugin says which of several plugins an error is about.
func inPlugin(root string, err error) error {
	if why, ok := errors.AsType[*fault.Error](err); ok {
		named := *why
		named.Message = root + ": " + why.Message
		return &named
	}
	return fmt.Errorf("%s: %w", root, err)
}
