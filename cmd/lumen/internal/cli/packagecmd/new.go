package packagecmd

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
)

// written is the JSON of new-agent-plugin.
type written struct {
	Archive       string               `json:"archive"`
	ArchiveDigest digest.Digest        `json:"archive_digest"`
	Servers       []agentplugin.Server `json:"servers"`
}

func newCommand(a *app.App) *cobra.Command {
	var servers []string
	var name, output string
	var force bool
	cmd := &cobra.Command{
		Use:     "new-agent-plugin --server NAME=URL",
		Short:   "Write a minimal plugin for a remote MCP server, offline",
		Example: "  lumen new-agent-plugin --server docs=https://mcp.example.com/mcp",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			archive, p, err := minimalPlugin(name, servers)
			if err != nil {
				return err
			}
			in := inputs{archive: absolute(cmp.Or(output, p.Metadata.Name+".zip"))}
			if err := mustBeNew(in.archive, force); err != nil {
				return err
			}
			if err := app.WriteFile(in.archive, archive, 0o644); err != nil {
				return err
			}
			return a.Print(written{in.archive, p.ArchiveDigest, p.Servers}, func() {
				a.Printf("Wrote a plugin with %s.\n", count(len(p.Servers), "server"))
				a.Fields("file", in.archive, "archive", p.ArchiveDigest.String())
				a.Next("list its tools", append([]string{"discover-mcp"}, in.archiveArgs()...)...)
			})
		},
	}
	cmd.Flags().StringArrayVar(&servers, "server", nil, "a Streamable HTTP server, as `NAME=URL`; repeatable")
	cmd.Flags().StringVar(&name, "name", "", "the plugin's name (default: the first server's)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the ZIP `file` to write (default: NAME.zip)")
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

type manifestFile struct {
	Schema string `json:"$schema"`
	Name   string `json:"name"`
}

type serversFile struct {
	Schema  string                 `json:"$schema"`
	Servers map[string]serverEntry `json:"mcpServers"`
}

type serverEntry struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

// minimalPlugin gives the same bytes for the same servers, and only bytes that
// an import would accept whole.
func minimalPlugin(name string, servers []string) ([]byte, *agentplugin.Package, error) {
	if len(servers) == 0 {
		return nil, nil, app.Usagef("--server is missing; give it as NAME=https://HOST/PATH")
	}
	entries := map[string]serverEntry{}
	for _, s := range servers {
		server, url, ok := strings.Cut(s, "=")
		if !ok || strings.Contains(server, "://") {
			return nil, nil, app.Usagef("--server needs a name before its URL, as in docs=https://HOST/PATH")
		}
		if _, again := entries[server]; again {
			return nil, nil, app.Usagef("--server gives the name %q twice; give each server its own", server)
		}
		entries[server] = serverEntry{"streamable-http", url}
		name = cmp.Or(name, pluginName(server))
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	err := cmp.Or(
		addJSON(w, "plugin.json", manifestFile{agentplugin.ManifestSchema, name}),
		addJSON(w, "mcp.json", serversFile{agentplugin.ServersSchema, entries}),
		w.Close())
	if err != nil {
		return nil, nil, fmt.Errorf("write the plugin: %w", err)
	}
	p, err := agentplugin.Read(bytes.NewReader(archive.Bytes()), int64(archive.Len()), agentplugin.Options{})
	switch {
	case err != nil:
		cause, _, _ := strings.Cut(err.Error(), "; ")
		return nil, nil, app.Usagef("%s; check --name and --server", cause)
	case len(p.Findings) > 0:
		f := p.Findings[0]
		return nil, nil, app.Usagef("server %q would not be imported: %s. %s", strings.TrimPrefix(f.Path, "mcp.json#"), f.Reason, f.Cure)
	}
	return archive.Bytes(), p, nil
}

func pluginName(server string) string {
	words := strings.FieldsFunc(strings.ToLower(server), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return cmp.Or(strings.Trim(fmt.Sprintf("%.64s", strings.Join(words, "-")), "-"), "plugin")
}

func addJSON[T manifestFile | serversFile](w *zip.Writer, name string, content T) error {
	text, err := json.Marshal(content, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	file, err := w.CreateHeader(&zip.FileHeader{Name: name, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
	if err == nil {
		_, err = file.Write(append(text, '\n'))
	}
	return err
}
