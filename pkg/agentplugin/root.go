package agentplugin

import (
	"path"
	"slices"
	"strings"
)

// findRoot returns the plugin's folder: the one that was asked for, or else the
// top of the archive, less any wrapper.
func findRoot(all tree, opts Options) (string, error) {
	asked, _ := cleanPath(opts.PluginRoot)
	for _, wrapper := range wrappers(all) {
		if root := join(wrapper, asked); hasManifest(all, root) {
			return root, nil
		}
	}
	return "", noManifest(all, asked)
}

// wrappers returns the top, and then each folder that holds every file.
func wrappers(all tree) []string {
	dirs := []string{""}
	for dir := ""; len(all) > 0; {
		child, _, nested := strings.Cut(relative(dir, all[0].path), "/")
		if dir = join(dir, child); !nested || len(all.under(dir)) < len(all) {
			break
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func hasManifest(all tree, dir string) bool {
	return slices.ContainsFunc(layouts(), func(l layout) bool { return all.find(join(dir, l.manifest)) != nil })
}

// rootOf returns the folder whose manifest a file is, if it is one.
func rootOf(file string) (root string, ok bool) {
	// From the end, so that .claude-plugin/plugin.json is not taken for plugin.json.
	for _, l := range slices.Backward(layouts()) {
		if before, found := strings.CutSuffix("/"+file, "/"+l.manifest); found {
			return strings.TrimPrefix(before, "/"), true
		}
	}
	return "", false
}

func roots(all tree) []string {
	var found []string
	for _, e := range all {
		if root, ok := rootOf(e.path); ok {
			found = append(found, path.Clean(root))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func noManifest(all tree, asked string) error {
	where := "at the top of the archive"
	if asked != "" {
		where = "in " + quote(asked)
	}
	if found := roots(all); len(found) > 0 {
		return reject(ErrPackage, "there is no plugin manifest %s; pick one of the archive's plugins with --plugin-root "+
			"(lumen check-agent-plugin --all shows them all): %s", where, quoteSome(found, 100))
	}
	for _, e := range all {
		if _, ok := rootOf(strings.ToLower(e.path)); ok {
			return reject(ErrPackage, "there is no plugin manifest %s; %s is one only if its name is in lower case, so rename it", where, quote(e.path))
		}
	}
	for _, e := range all {
		if isZIP(e.path) {
			return reject(ErrPackage, "there is no plugin manifest %s, but there is another archive, %s, which Lumen never opens; unpack it, review it and import that one", where, quote(e.path))
		}
	}
	return reject(ErrPackage, "there is no plugin manifest %s; a plugin has plugin.json, .claude-plugin/plugin.json, "+
		".codex-plugin/plugin.json, .cursor-plugin/plugin.json or gemini-extension.json", where)
}

func isZIP(name string) bool { return strings.EqualFold(path.Ext(name), ".zip") }
