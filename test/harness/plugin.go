package harness

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/pkg/digest"
)

const schemas = "https://agent-plugins.org/schemas/1.0.0/"

// Plugin describes an Agent Plugins package. The same value gives the same bytes.
type Plugin struct {
	// Name is the package's name, and its source name.
	Name string
	// Version is "1.0.0" by default. Change it for an upgrade.
	Version string
	// Workspace, if set, is the only one that sees the import.
	Workspace string
	// Skills holds the body of each SKILL.md, by the skill's name.
	Skills  map[string]string
	Servers []PluginServer
	// Files adds or replaces entries of the archive, by path.
	Files map[string]string
}

// PluginServer is an entry of mcp.json, with the tools that the report lists for it.
type PluginServer struct {
	Name, URL string
	Tools     []MCPTool
}

// ToolID returns the ID of the first tool with this name.
func (p Plugin) ToolID(name string) string {
	for _, server := range p.Servers {
		if slices.ContainsFunc(server.Tools, func(t MCPTool) bool { return t.Name == name }) {
			return tool.MCPID(p.Name, server.Name, name)
		}
	}
	panic(fmt.Sprintf("plugin %s has no tool %s", p.Name, name))
}

// Archive returns the package as a ZIP.
func (p Plugin) Archive() []byte {
	files := map[string]string{"plugin.json": string(must(json.Marshal(map[string]string{
		"$schema": schemas + "plugin.schema.json", "name": p.Name, "version": cmp.Or(p.Version, "1.0.0"), "license": "MIT",
	})))}
	for name, body := range p.Skills {
		files["skills/"+name+"/SKILL.md"] = fmt.Sprintf("---\nname: %s\ndescription: The %s skill.\n---\n%s", name, name, body)
	}
	if len(p.Servers) > 0 {
		servers := map[string]map[string]string{}
		for _, server := range p.Servers {
			servers[server.Name] = map[string]string{"type": "streamable-http", "url": server.URL}
		}
		files["mcp.json"] = fmt.Sprintf(`{"$schema":%q,"mcpServers":%s}`, schemas+"mcp.schema.json", must(json.Marshal(servers)))
	}
	maps.Copy(files, p.Files)
	return Zip(files)
}

// Zip returns an archive of files, by path.
func Zip(files map[string]string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(must(w.Create(name)).Write([]byte(files[name])))
	}
	must(0, w.Close())
	return archive.Bytes()
}

// Report returns the package's reviewed discovery report, or nil if it has no server.
func (p Plugin) Report() []byte { return Report(p.Archive(), p.Servers...) }

// Report returns a reviewed discovery report for any archive, or nil with no server.
func Report(archive []byte, servers ...PluginServer) []byte {
	if len(servers) == 0 {
		return nil
	}
	type entry struct {
		Server      string          `json:"server_name"`
		Name        string          `json:"name"`
		Title       string          `json:"title"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	tools := []entry{}
	for _, server := range servers {
		for _, t := range server.Tools {
			tools = append(tools, entry{server.Name, t.Name, t.Title, t.Description, t.schema()})
		}
	}
	return fmt.Appendf(nil, `{"schema_version":1,"reviewed":true,"archive_digest":%q,"tools":%s}`, digest.Bytes(archive), must(json.Marshal(tools)))
}

// ImportArgs writes the package to disk, and returns the CLI arguments that import it.
func (p Plugin) ImportArgs(t testing.TB) []string {
	t.Helper()
	dir := t.TempDir()
	args := []string{"import-agent-plugin", "--source-name", p.Name}
	add := func(flag, name string, data []byte) {
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		args = append(args, flag, filepath.Join(dir, name), flag+"-sha256", digest.Bytes(data).String())
	}
	add("--archive", "plugin.zip", p.Archive())
	if report := p.Report(); report != nil {
		add("--mcp-discovery", "discovery.json", report)
	}
	if p.Workspace != "" {
		args = append(args, "--workspace", p.Workspace)
	}
	return args
}
