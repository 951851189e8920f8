package mcpserver

import (
	"strings"
	"testing"
)

const skillText = "---\nname: guide\ndescription: >-\n  Two\n  lines\nmetadata: {version: \"1.0\", size: 3, since: 2026-01-31}\n---\nBody.\n---\n"

func TestFrontMatterIsTheSameHoweverItWasSaved(t *testing.T) {
	const want = `{"description":"Two lines","metadata":{"since":"2026-01-31","size":3,"version":"1.0"},"name":"guide"}`
	for name, text := range map[string]string{
		"clean": skillText, "CRLF": strings.ReplaceAll(skillText, "\n", "\r\n"), "BOM": "\ufeff" + skillText,
		"no body": strings.Split(skillText, "\nBody")[0], "spaces": strings.ReplaceAll(skillText, "---", "--- "),
	} {
		if got := string(encode(frontMatter([]byte(text)))); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func FuzzFrontMatter(f *testing.F) {
	for _, seed := range []string{skillText, "---\na: &x [.nan]\nb: *x\n1: {2: 3}\n---", "---\n---\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := encode(frontMatter([]byte(text))); !isObject(got) {
			t.Errorf("got %q", got)
		}
	})
}
