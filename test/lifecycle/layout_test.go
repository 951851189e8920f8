package lifecycle_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

const modulePath = "github.com/lumen/lumen/"

// mayImport says which of the project's folders the code under a folder may import, besides that folder itself.
// The first prefix that matches decides. Tests may also import internal/dev.
var mayImport = []struct {
	folder string
	others []string
}{
	{"internal/platform", []string{"pkg/gen", "pkg/digest"}},
	{"internal/call", []string{"internal/platform", "pkg"}},
	{"internal/review", []string{"internal/platform", "internal/call", "pkg"}},
	{"internal/dev", []string{"internal", "pkg", "deploy", "migrations"}},
	{"pkg", []string{"internal/platform", "internal/call"}},
	{"services/*", []string{"internal/platform", "internal/call", "internal/review", "pkg", "migrations"}},
	{"cmd/lumen", []string{"internal", "pkg"}},
	{"cmd/*", []string{"services", "internal/platform"}},
	{"migrations", nil},
}

// terminal is what only the CLI may use.
var terminal = []string{"github.com/spf13/cobra", "github.com/charmbracelet", "charm.land", "golang.org/x/term"}

func under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(f string) bool { return name == f || strings.HasPrefix(name, f+"/") })
}

// misplaced says what is wrong with a file's import, or "".
func misplaced(file, imported string) string {
	if under(imported, terminal...) && !under(file, "cmd/lumen") {
		return "only the CLI may use a terminal"
	}
	imported, ours := strings.CutPrefix(imported, modulePath)
	if !ours || strings.HasSuffix(file, "_test.go") && under(imported, "internal/dev") {
		return ""
	}
	parts := strings.Split(file, "/")
	for _, rule := range mayImport {
		own := path.Join(parts[:min(len(parts), strings.Count(rule.folder, "/")+1)]...)
		if matched, _ := path.Match(rule.folder, own); !matched {
			continue
		}
		if under(imported, own) || under(imported, rule.others...) {
			return ""
		}
		return own + " may import only " + strings.Join(rule.others, ", ")
	}
	return "its folder has no place in the layout"
}

func TestImportsFollowTheLayout(t *testing.T) {
	root, imports := os.DirFS(harness.Root()), 0
	for _, top := range []string{"cmd", "internal", "migrations", "pkg", "services"} {
		err := fs.WalkDir(root, top, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(file, ".go") {
				return err
			}
			parsed, err := parser.ParseFile(token.NewFileSet(), path.Join(harness.Root(), file), nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range parsed.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				imports++
				if why := misplaced(file, imported); why != "" {
					t.Errorf("%s imports %s: %s", file, imported, why)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if imports == 0 {
		t.Fatal("no import was read")
	}
}

func TestTheLayoutRefusesEachWrongDirection(t *testing.T) {
	for file, imported := range map[string]string{
		"internal/platform/serve/a.go":  modulePath + "internal/call/tool",
		"internal/call/tool/a.go":       modulePath + "internal/review/advice",
		"internal/review/advice/a.go":   "github.com/spf13/cobra",
		"internal/stray/a.go":           modulePath + "pkg/digest",
		"pkg/worker/a.go":               modulePath + "services/policy",
		"services/egress/a.go":          modulePath + "internal/dev/fakenet",
		"services/egress/a_test.go":     modulePath + "services/policy",
		"services/console/a.go":         modulePath + "cmd/lumen/internal/cli/app",
		"cmd/lumen/main.go":             modulePath + "services/policy",
		"cmd/lumen-policy/main.go":      modulePath + "internal/dev/localstack",
		"internal/dev/localstack/a.go":  modulePath + "services/policy",
		"internal/platform/serve/b.go":  modulePath + "pkg/worker",
		"migrations/policy/migrate.go":  modulePath + "internal/platform/database",
		"internal/call/bridge/color.go": "github.com/charmbracelet/lipgloss",
	} {
		if misplaced(file, imported) == "" {
			t.Errorf("%s may import %s", file, imported)
		}
	}
}
