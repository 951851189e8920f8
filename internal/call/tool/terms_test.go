package tool

import (
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
)

func TestEachKindOfToolTakesOnlyItsOwnTerms(t *testing.T) {
	const mcp, operation = "docs/main/openapi:get", "api/openapi:a/b"
	for _, c := range []struct {
		id    string
		terms Terms
		want  string
	}{
		{mcp, Terms{ReadOnly: true, Timeout: MaxTimeout}, ""},
		{operation, Terms{ReadOnly: true, Timeout: time.Second, Connection: "billing.eu-1"}, ""},
		{ReadIssue, Terms{ReadOnly: true}, ""},
		{CreateIssueComment, Terms{ReadOnly: true}, "INVALID_REQUEST"},
		{CreateIssueComment, Terms{Timeout: time.Minute}, "INVALID_REQUEST"},
		{mcp, Terms{Timeout: MaxTimeout + time.Second}, "INVALID_REQUEST"},
		{mcp, Terms{Timeout: -time.Second}, "INVALID_REQUEST"},
		{mcp, Terms{Timeout: 1500 * time.Millisecond}, "INVALID_REQUEST"},
		{mcp, Terms{Connection: "billing"}, "CREDENTIALS_UNSUPPORTED"},
		{ReadIssue, Terms{Connection: "billing"}, "CREDENTIALS_UNSUPPORTED"},
		{operation, Terms{Connection: "Bearer s3cret"}, "INVALID_REQUEST"},
	} {
		err := c.terms.Check(KindOfID(c.id), c.id)
		if got := fault.Name(fault.ReasonOf(err)); got != c.want || err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s on %+v: got %q, %v", c.id, c.terms, got, err)
		}
	}
}

func TestAnIDGivesBackItsToolsKindAndName(t *testing.T) {
	for id, want := range map[string][2]string{
		MCPID("docs", "openapi:x/y", "a/b"): {"mcp", "a/b"},
		OpenAPIID("api", "a/b"):             {"openapi", "a/b"},
		ReadIssue:                           {"github", "read_issue"},
	} {
		if got := [2]string{string(KindOfID(id)), Name(id)}; got != want {
			t.Errorf("%s: got %q", id, got)
		}
	}
}
