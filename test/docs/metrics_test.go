package docs_test

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// names returns the sorted set of what a pattern's group matches.
func names(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func wantListed(t *testing.T, defined, listed []string) {
	t.Helper()
	if len(defined) == 0 {
		t.Fatal("none is defined")
	}
	for _, name := range slices.Concat(defined, listed) {
		if isDefined, isListed := slices.Contains(defined, name), slices.Contains(listed, name); isDefined != isListed {
			t.Errorf("%s: defined %t, in observability.md %t", name, isDefined, isListed)
		}
	}
}

func TestEachMetricAndAlertIsListed(t *testing.T) {
	var source strings.Builder
	for _, folder := range []string{"services", "internal/platform", "internal/call"} {
		check(t, filepath.WalkDir(filepath.Join(root, folder), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				source.WriteString(read(t, path))
			}
			return err
		}))
	}
	page := read(t, docs+"/observability.md")
	// A metric's help follows its name.
	wantListed(t, names(`"(lumen_\w+)",\s+(?:Help:|")`, source.String()), names("`(lumen_\\w+)`", page))
	wantListed(t, names(`alert: (\w+)`, read(t, root+"/deploy/helm/lumen/files/alerts.yaml")), names("`(Lumen\\w+)`", page))
}
