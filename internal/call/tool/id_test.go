package tool

import (
	"net/url"
	"strings"
	"testing"
)

func TestASourceNameIsASafeFolderAndNotReserved(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "aws-agents_1.2": true, "github-mcp": true, strings.Repeat("a", 64): true,
		"": false, "..": false, ".a": false, "a-": false, "a/b": false, "Notes": false, "a\n": false, strings.Repeat("a", 65): false,
		GitHubExtension: false, ReadIssue: false, CreateIssueComment: false,
	} {
		if err := CheckSourceName(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestOnlyReadingAnIssueNeedsNoApproval(t *testing.T) {
	for id, want := range map[string]bool{ReadIssue: false, CreateIssueComment: true, MCPID("notes", "main", ReadIssue): true, "": true} {
		if TraitsOf(KindOfID(id), id, false).NeedsApproval != want {
			t.Errorf("%q needs an approval: not %t", id, want)
		}
	}
}

// An ID that can be taken apart again belongs to one tool only.
func FuzzID(f *testing.F) {
	f.Add("notes", "main", "echo")
	f.Add("notes", "a/b", "c/d")
	f.Add("notes", "openapi:get", "pets")
	f.Add("notes", "a%2Fb", "")
	f.Add("github", "", "read_issue")
	f.Fuzz(func(t *testing.T, extension, server, name string) {
		if CheckSourceName(extension) != nil {
			return
		}
		id := MCPID(extension, server, name)
		parts := strings.SplitN(id, "/", 3)
		if got, err := url.PathUnescape(parts[1]); err != nil || got != server || parts[2] != name {
			t.Errorf("%q does not lead back to %q and %q", id, server, name)
		}
		if strings.HasPrefix(id, OpenAPIID(extension, "")) {
			t.Errorf("%q is also an OpenAPI operation's ID", id)
		}
		for _, id := range []string{id, OpenAPIID(extension, name)} {
			if Extension(id) != extension || Extension(id) == GitHubExtension {
				t.Errorf("%q belongs to %q", id, Extension(id))
			}
		}
	})
}
