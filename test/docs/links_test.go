package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	code       = regexp.MustCompile("(?s)```.*?```")
	link       = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlugs = regexp.MustCompile(`[^\w -]`)
)

// anchors gives a page's headings as GitHub spells them in a URL.
func anchors(page string) (slugs []string) {
	for _, found := range heading.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return slugs
}

func TestEachLinkLeadsSomewhereAndTheReadmeLinksEachPage(t *testing.T) {
	const readme = root + "/README.md"
	pages := glob(t, docs+"/*.md")
	for _, page := range pages {
		if !strings.Contains(read(t, readme), "](docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not link %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			path, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}
