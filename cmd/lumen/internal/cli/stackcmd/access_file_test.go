package stackcmd

import (
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/platform/access"
)

func newcomer() access.Entry {
	return access.Entry{ID: "spiffe://example.org/people/new", Role: access.Auditor, Workspaces: []string{"*"}}
}

func savedForms() map[string]string {
	const clean = "# kept\nidentities:\n  - id: spiffe://example.org/people/old # also kept\n    role: operator\n"
	return map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":              "\uFEFF" + clean,
		"no final newline": strings.TrimSpace(clean),
		"document markers": "---\n" + clean + "...\n",
		"people first":     "people: [{group: sre, role: operator}]\n" + clean,
		"people last":      clean + "people:\n  - {email: kim@example.org, role: operator}\n",
		"flow style":       "# kept\nidentities: [{id: 'spiffe://example.org/people/old', role: operator}] # also kept\n",
	}
}

func TestAnEntryIsAddedHoweverTheFileWasSaved(t *testing.T) {
	for form, text := range savedForms() {
		out, err := withEntry([]byte(text), newcomer())
		if err != nil {
			t.Errorf("%s: %v", form, err)
			continue
		}
		file, err := access.Parse(out)
		if err != nil || len(file.Entries()) != 2 || strings.Count(string(out), "kept") != 2 {
			t.Errorf("%s: %v in\n%s", form, err, out)
		}
	}
}

// Adding an entry grants that entry and changes nothing else, or fails.
func FuzzWithEntry(f *testing.F) {
	for _, text := range savedForms() {
		f.Add([]byte(text))
	}
	f.Add([]byte("---\n---\nidentities: [{id: 'spiffe://a/b', role: operator}]"))
	f.Add([]byte("<<: {identities: [{id: 'spiffe://a/b', role: operator}]}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		out, err := withEntry(text, newcomer())
		if err != nil {
			return
		}
		before, _ := access.Parse(text)
		after, err := access.Parse(out)
		if err != nil {
			t.Fatalf("%v in\n%s", err, out)
		}
		change := access.Diff(before, after)
		if len(change.Added) != 1 || change.Added[0].ID != newcomer().ID || len(slices.Concat(change.Changed, change.Removed)) > 0 {
			t.Fatalf("%+v in\n%s", change, out)
		}
	})
}
