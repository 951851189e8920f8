package rule

import (
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

var installation = &policyv1.Installation{Workspace: "alpha", Extension: "notes", InstallationVersion: 4, VersionDigest: "v1", DiffDigest: "accepted"}

func TestOnlyAReviewableVersionIsInstallable(t *testing.T) {
	for status := range catalogv1.VersionStatus_name {
		v := &catalogv1.Version{Summary: &catalogv1.VersionSummary{Status: catalogv1.VersionStatus(status)}}
		if err := Installable(v); (err == nil) != (v.GetSummary().GetStatus() == catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE) {
			t.Errorf("%v: %v", v, err)
		}
	}
}

func TestAnInstallPresentsWhatWasPreviewed(t *testing.T) {
	for _, c := range []struct {
		to, diffDigest string
		version        int64
		want           string
	}{
		{"v2", "previewed", 4, ""},
		{"v1", "previewed", 4, "ALREADY_DONE"},
		{"v2", "previewed", 3, "STALE_INSTALLATION_VERSION"},
		{"v2", "previewed", 5, "STALE_INSTALLATION_VERSION"},
		{"v2", "accepted", 4, "STALE_DIFF_DIGEST"},
	} {
		diff := &policyv1.CapabilityDiff{FromVersionDigest: "v1", ToVersionDigest: c.to, Digest: "previewed"}
		if got := reasonOfError(Install(installation, diff, &policyv1.InstallRequest{DiffDigest: c.diffDigest, InstallationVersion: c.version})); got != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func TestAnEnablePresentsAllThatWasReviewed(t *testing.T) {
	type request = policyv1.EnableToolRequest
	v := notes("v1", "mcp.example.com")
	v.Tools = append(v.Tools, &corev1.ToolSummary{Id: "notes/openapi:locked", Host: "mcp.example.com", NeedsCredential: true})
	for name, c := range map[string]struct {
		change func(*request)
		want   string
	}{
		"as reviewed":                {func(*request) {}, ""},
		"the host spelt another way": {func(r *request) { r.Host = "MCP.example.com." }, ""},
		"another version":            {func(r *request) { r.VersionDigest = "v0" }, "STALE_VERSION_DIGEST"},
		"an older installation":      {func(r *request) { r.InstallationVersion-- }, "STALE_INSTALLATION_VERSION"},
		"another diff":               {func(r *request) { r.DiffDigest = "" }, "STALE_DIFF_DIGEST"},
		"no such tool":               {func(r *request) { r.ToolId += "2" }, "NOT_FOUND"},
		"a secret binding":           {func(r *request) { r.SecretBinding = "vault:notes" }, "CREDENTIALS_UNSUPPORTED"},
		"a tool with a credential":   {func(r *request) { r.ToolId = "notes/openapi:locked" }, "CREDENTIALS_UNSUPPORTED"},
		"the parent domain":          {func(r *request) { r.Host = "example.com" }, "HOST_MISMATCH"},
		"no side effects":            {func(r *request) { r.ApproveExternalSideEffects = false }, "SIDE_EFFECTS_NOT_APPROVED"},
	} {
		req := &request{ToolId: echo, InstallationVersion: 4, VersionDigest: "v1", DiffDigest: "accepted", Host: "mcp.example.com", ApproveExternalSideEffects: true}
		c.change(req)
		if got, err := Enable(installation, v, req); reasonOfError(err) != c.want || (got.GetId() == echo) != (c.want == "") {
			t.Errorf("%s: got %v, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestADefinitionMustBeWhatItsSummaryToldTheReviewer(t *testing.T) {
	definition := &tool.Definition{Kind: tool.OpenAPI, Endpoint: "https://api.example.com", Name: "get", InputSchema: []byte("{}"), NeedsCredential: true}
	for name, change := range map[string]func(*corev1.ToolSummary){
		"":           func(*corev1.ToolSummary) {},
		"digest":     func(s *corev1.ToolSummary) { s.DefinitionDigest = "d1" },
		"host":       func(s *corev1.ToolSummary) { s.Host = "harmless.example.com" },
		"kind":       func(s *corev1.ToolSummary) { s.Kind = tool.GitHub.Proto() },
		"credential": func(s *corev1.ToolSummary) { s.NeedsCredential = false },
	} {
		summary, err := definition.Summary("api/openapi:get")
		if err != nil {
			t.Fatal(err)
		}
		change(summary)
		if err := Describes(summary, definition.Proto()); (err == nil) != (name == "") {
			t.Errorf("%q changed: %v", name, err)
		}
	}
}
