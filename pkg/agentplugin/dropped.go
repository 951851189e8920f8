package agentplugin

import (
	"path"
	"slices"
	"strings"
)

// noteDropped accounts for every file that is neither kept nor read.
func (j *judge) noteDropped() {
	for _, dir := range j.isolated {
		for _, e := range j.files.under(dir) {
			// The skill's finding covers its files, unless they are the whole plugin.
			e.settled = e.settled || dir != "" || e.path == skillFile
		}
	}
	for _, e := range j.files {
		if !e.kept && !e.settled {
			code, reason := whyDropped(e)
			j.note(code, e.path, "%s", reason)
		}
	}
}

func whyDropped(e *entry) (code, reason string) {
	folders := strings.Split(e.path, "/")
	name := folders[len(folders)-1]
	folders = folders[:len(folders)-1]
	_, isManifest := rootOf(e.path)
	switch {
	case !e.regular():
		return codeNotText, "it is a device, a pipe or a socket"
	case name == skillFile:
		return codeSkillMisplaced, "its folder is not directly inside a skill home"
	case strings.EqualFold(name, skillFile):
		return codeSkillMisplaced, "a skill's file is named exactly SKILL.md"
	case isZIP(name):
		return codeNestedArchive, "an archive inside the archive is never opened"
	case isManifest || isConfiguration(e.path):
		return codeOtherLayout, "it configures another layout or another plugin"
	case slices.ContainsFunc(folders, isCodeFolder) || isCodeName(name):
		return codeCode, "scripts, hooks and programs are never kept or run"
	case slices.ContainsFunc(folders, isClientFolder) || len(folders) > 0 && isClientHome(folders[0]):
		return codeClientFeature, "commands, agents, rules, assets and client extensions are not honoured"
	}
	return codeFile, "it is not a declarative reference inside a skill"
}

func isCodeName(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", ".py", ".rb", ".pl", ".php", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx",
		".go", ".rs", ".java", ".jar", ".cs", ".c", ".swift", ".kt", ".exe", ".dll", ".so", ".dylib", ".wasm":
		return true
	}
	return name == ".lsp.json"
}

// isClientHome also takes a reverse-domain name for a client's own folder.
func isClientHome(folder string) bool {
	return folder == "rules" || folder == "output-styles" || strings.Index(folder, ".") > 0
}
