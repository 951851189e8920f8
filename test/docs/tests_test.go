package docs_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// testName is a test's name and, if it is a link, the folder of its package.
var testName = regexp.MustCompile(`\b(Test[A-Z]\w*)(?:\]\(([^)]+)\))?`)

func TestEachGuaranteeNamesATestThatExists(t *testing.T) {
	promises := 0
	for line := range strings.Lines(read(t, docs+"/guarantees.md")) {
		if !strings.HasPrefix(line, "| ") || strings.HasPrefix(line, "| Promise |") || strings.HasPrefix(line, "| --- |") {
			continue
		}
		promises++
		named := testName.FindAllStringSubmatch(line, -1)
		if named == nil {
			t.Errorf("no test stands beside %s", line)
		}
		for _, test := range named {
			declares := func(path string) bool { return strings.Contains(read(t, path), "\nfunc "+test[1]+"(t *testing.T)") }
			if !slices.ContainsFunc(glob(t, filepath.Join(docs, test[2], "*_test.go")), declares) {
				t.Errorf("guarantees.md names %s, which is not in the folder %q", test[1], test[2])
			}
		}
	}
	if promises == 0 {
		t.Error("the page has no promise")
	}
}
