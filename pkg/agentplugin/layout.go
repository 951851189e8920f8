package agentplugin

import "strings"

// Layout is a convention for where a plugin puts its manifest and its servers.
type Layout string

// The layouts, in the order in which they are detected.
const (
	AgentPlugins Layout = "agent-plugins"
	Claude       Layout = "claude"
	Codex        Layout = "codex"
	Cursor       Layout = "cursor"
	Gemini       Layout = "gemini"
)

// layout is an adapter: it says where things are, and judges nothing.
type layout struct {
	name     Layout
	manifest string
	// serverFiles are the default homes of servers; the first that exists is read.
	serverFiles []string
}

func layouts() []layout {
	return []layout{
		{AgentPlugins, "plugin.json", []string{"mcp.json"}},
		{Claude, ".claude-plugin/plugin.json", []string{".mcp.json"}},
		{Codex, ".codex-plugin/plugin.json", []string{".mcp.json"}},
		{Cursor, ".cursor-plugin/plugin.json", []string{"mcp.json", ".mcp.json"}},
		{Gemini, "gemini-extension.json", nil},
	}
}

func layoutNamed(name Layout) (layout, bool) {
	for _, l := range layouts() {
		if l.name == name {
			return l, true
		}
	}
	return layout{}, false
}

// strict reports whether the Agent Plugins specification applies in full.
func (l layout) strict() bool { return l.name == AgentPlugins }

// chooseLayout takes a tree that has at least one manifest.
func chooseLayout(files tree, wanted Layout) (layout, error) {
	var present []layout
	for _, l := range layouts() {
		if files.find(l.manifest) != nil {
			present = append(present, l)
		}
	}
	if l, forced := layoutNamed(wanted); forced {
		if files.find(l.manifest) == nil {
			return layout{}, reject(ErrPackage, "the %s layout needs %s, which the plugin lacks; leave out --layout, or use --layout %s", l.name, l.manifest, present[0].name)
		}
		return l, nil
	}
	if len(present) > 1 && present[0].strict() && isForeign(files.find(present[0].manifest)) {
		return present[1], nil
	}
	return present[0], nil
}

// isForeign reports whether a plugin.json is some other tool's. One that cannot
// be read is not: no other manifest may hide its fault.
func isForeign(manifest *entry) bool {
	content, err := manifest.read(maxManifestBytes)
	if err != nil {
		return false
	}
	fields, err := parseObject(content)
	if err != nil {
		return false
	}
	id, _ := fields.text("$schema")
	return !strings.Contains(strings.ToLower(id), "agent-plugins.org")
}
