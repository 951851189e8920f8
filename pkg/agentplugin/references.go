package agentplugin

import (
	"bytes"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/lumen/lumen/internal/platform/printable"
)

// isReferenceName reports whether a path within a skill may be kept.
func isReferenceName(name string) bool {
	if first, _, nested := strings.Cut(name, "/"); nested && (isCodeFolder(first) || isClientFolder(first)) {
		return false
	}
	if strings.Contains("/"+name, "/.") || strings.Contains("/"+name, "/node_modules/") {
		return false
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".mdx", ".markdown", ".txt", ".rst", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".csv", ".tsv", ".xml", ".xsd":
		return true
	}
	return path.Base(name) == "LICENSE" || path.Base(name) == "NOTICE"
}

func isCodeFolder(name string) bool { return name == "scripts" || name == "hooks" || name == "bin" }

func isClientFolder(name string) bool {
	return name == "assets" || name == "agents" || name == "commands"
}

// isConfiguration reports whether a path within the plugin is where some layout
// declares servers.
func isConfiguration(name string) bool {
	for _, l := range layouts() {
		if name == l.manifest {
			return true
		}
	}
	return name == "mcp.json" || name == ".mcp.json"
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

func isScript(content []byte) bool { return bytes.HasPrefix(trimBOM(content), []byte("#!")) }

// portable reports whether a path can be shown as it is and created in a sandbox.
func portable(name string) bool {
	for segment := range strings.SplitSeq(name, "/") {
		if len(segment) > maxSegmentBytes {
			return false
		}
	}
	return printable.Line(name) == name
}

// checkCollisions refuses kept paths that some file system would take for one,
// since the file that an agent read there would not be the one reviewed.
func checkCollisions(skills []Skill) error {
	fold := cases.Fold()
	owners := map[string]string{}
	var keys []string
	for _, s := range skills {
		for _, f := range s.Files {
			key := norm.NFC.String(fold.String(norm.NFD.String(s.Name + "/" + f.Path)))
			if other, taken := owners[key]; taken {
				return reject(ErrPackage, "%s and %s differ only in letter case or Unicode normalisation, and would be one file on some systems; rename one",
					quote(other), quote(f.entry.path))
			}
			owners[key], keys = f.entry.path, append(keys, key)
		}
	}
	for _, key := range keys {
		for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
			if file, taken := owners[dir]; taken {
				return reject(ErrPackage, "%s is a file, but %s needs a folder of that name; rename one", quote(file), quote(owners[key]))
			}
		}
	}
	return nil
}
