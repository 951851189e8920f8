package policy_test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func wantAllDisabled(t *testing.T, in *policyv1.Installation) {
	t.Helper()
	if len(in.GetTools()) != 2 {
		t.Fatalf("the installation has %d tools, want 2", len(in.GetTools()))
	}
	for _, tool := range in.GetTools() {
		if tool.GetEnabled() || !tool.GetApprovalRequired() {
			t.Errorf("not disabled and approval-required: %v", tool)
		}
	}
}

func TestAFreshInstallEnablesNothing(t *testing.T) {
	w := bare(t, harness.Options{})
	wantAllDisabled(t, w.Install(t, "alpha", w.Import(t, w.plugin).GetVersionDigest()))
	a := w.StartAttempt(t, "alpha")
	if len(a.Manifest.GetTools()) != 0 || len(a.Manifest.GetExtensions()) != 1 {
		t.Errorf("manifest = %v, want the skills alone", a.Manifest)
	}
	harness.WantReason(t, refusal(t, a, echo, hello, "k"), corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
	w.wantCalls(t, 0)
}

func TestAnUpgradeCarriesNoToolOrApprovalOver(t *testing.T) {
	w := provided(t, harness.Options{})
	first := w.Installation(t, "alpha", "notes")
	w.GrantStanding(t, "alpha", echo, 10)
	wantAllDisabled(t, w.upgrade(t))
	wantAllDisabled(t, w.Installation(t, "alpha", "notes"))
	w.Enable(t, "alpha", echo)
	harness.WantState(t, w.StartAttempt(t, "alpha").Call(t, echo, hello, "k"), awaiting)
	w.wantCalls(t, 0)

	records := harness.Ask(t, w.Auditor().Installations.ListInstallRecords, &policyv1.ListInstallRecordsRequest{Workspace: "alpha", Extension: "notes", PageSize: 1})
	older := harness.Ask(t, w.Auditor().Installations.ListInstallRecords, &policyv1.ListInstallRecordsRequest{Workspace: "alpha", Extension: "notes", PageToken: records.GetNextPageToken()})
	if records.GetRecords()[0].GetDiff().GetFromVersionDigest() != first.GetVersionDigest() || older.GetRecords()[0].GetDiff().GetDigest() != first.GetDiffDigest() {
		t.Errorf("the accepted diffs are not on record: %v, %v", records, older)
	}
}

var otherDigest = "sha256:" + strings.Repeat("ab", 32)

func TestInstallRejectsWhatWasNotReviewed(t *testing.T) {
	w := bare(t, harness.Options{})
	reviewer, v1 := w.Reviewer("alpha").Installations, w.Import(t, w.plugin).GetVersionDigest()
	next := w.plugin
	next.Version = "2.0.0"
	v2 := w.Import(t, next).GetVersionDigest()
	preview := func(workspace, version string) *policyv1.InstallRequest {
		return harness.InstallRequest(harness.Ask(t, w.Reviewer(workspace).Installations.PreviewInstall, &policyv1.PreviewInstallRequest{Workspace: workspace, VersionDigest: version}))
	}
	for want, alterations := range map[corev1.Reason][]func(*policyv1.InstallRequest){
		corev1.Reason_REASON_NOT_FOUND: {func(r *policyv1.InstallRequest) { r.VersionDigest = otherDigest }},
		corev1.Reason_REASON_STALE_DIFF_DIGEST: {
			func(r *policyv1.InstallRequest) { r.VersionDigest = v2 },
			func(r *policyv1.InstallRequest) { r.DiffDigest = "" },
			func(r *policyv1.InstallRequest) { r.DiffDigest = preview("beta", v1).GetDiffDigest() },
		},
		corev1.Reason_REASON_STALE_INSTALLATION_VERSION: {func(r *policyv1.InstallRequest) { r.InstallationVersion++ }},
	} {
		for _, alter := range alterations {
			req := preview("alpha", v1)
			alter(req)
			harness.WantReason(t, failure(reviewer.Install(t.Context(), req)), want)
		}
	}

	stale := preview("alpha", v2)
	in := harness.Ask(t, reviewer.Install, preview("alpha", v1)).GetInstallation()
	harness.WantReason(t, failure(reviewer.Install(t.Context(), stale)), corev1.Reason_REASON_STALE_INSTALLATION_VERSION)
	stale.InstallationVersion = in.GetInstallationVersion()
	harness.WantReason(t, failure(reviewer.Install(t.Context(), stale)), corev1.Reason_REASON_STALE_DIFF_DIGEST)
	harness.WantReason(t, failure(reviewer.Install(t.Context(), preview("alpha", v1))), corev1.Reason_REASON_ALREADY_DONE)
	if got := w.Installation(t, "alpha", "notes"); !proto.Equal(got, in) {
		t.Errorf("a refused install changed the installation: %v", got)
	}
}

func TestEnableAndDisableRejectWhatWasNotReviewed(t *testing.T) {
	w := bare(t, harness.Options{})
	reviewer := w.Reviewer("alpha").Installations
	in := w.Install(t, "alpha", w.Import(t, w.plugin).GetVersionDigest())
	for want, alter := range map[corev1.Reason]func(*policyv1.EnableToolRequest){
		corev1.Reason_REASON_STALE_VERSION_DIGEST:       func(r *policyv1.EnableToolRequest) { r.VersionDigest = otherDigest },
		corev1.Reason_REASON_STALE_DIFF_DIGEST:          func(r *policyv1.EnableToolRequest) { r.DiffDigest = otherDigest },
		corev1.Reason_REASON_STALE_INSTALLATION_VERSION: func(r *policyv1.EnableToolRequest) { r.InstallationVersion-- },
		corev1.Reason_REASON_HOST_MISMATCH:              func(r *policyv1.EnableToolRequest) { r.Host = "example.com" },
		corev1.Reason_REASON_SIDE_EFFECTS_NOT_APPROVED:  func(r *policyv1.EnableToolRequest) { r.ApproveExternalSideEffects = false },
		corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED:    func(r *policyv1.EnableToolRequest) { r.SecretBinding = "vault:notes" },
		corev1.Reason_REASON_NOT_FOUND:                  func(r *policyv1.EnableToolRequest) { r.ToolId = "notes/main/invented" },
	} {
		req, err := harness.EnableRequest(in, echo)
		if err != nil {
			t.Fatal(err)
		}
		alter(req)
		harness.WantReason(t, failure(reviewer.EnableTool(t.Context(), req)), want)
	}
	wantAllDisabled(t, w.Installation(t, "alpha", "notes"))
	if n := len(w.AuditEvents(t, &policyv1.ReadAuditRequest{Workspace: "alpha", Action: "command.refused", Actor: w.Reviewer("alpha").ID})); n != 7 {
		t.Errorf("%d refusals were audited, want 7", n)
	}

	w.Enable(t, "alpha", echo)
	harness.WantReason(t, failure(reviewer.DisableTool(t.Context(), &policyv1.DisableToolRequest{Workspace: "alpha", ToolId: echo, InstallationVersion: in.GetInstallationVersion()})),
		corev1.Reason_REASON_STALE_INSTALLATION_VERSION)
	if got := toolIDs(w.StartAttempt(t, "alpha")); !slices.Equal(got, []string{echo}) {
		t.Errorf("enabling one tool froze %v", got)
	}
}

const api = `{"openapi": "3.0.3", "info": {"title": "T", "version": "1"}, "servers": [{"url": "https://api.example.com"}],
	"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
	"paths": {"/open": {"get": {"operationId": "open", "responses": {}}}, "/locked": {"get": {"operationId": "locked", "security": [{"key": []}], "responses": {}}}}}`

func installAPI(t *testing.T, w *world) *policyv1.Installation {
	t.Helper()
	receipt, err := w.Operator().ImportOpenAPI(t.Context(), &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: "api"}}, []byte(api))
	if err != nil {
		t.Fatal(err)
	}
	return w.Install(t, "alpha", receipt.GetVersionDigest())
}

func TestAToolThatNeedsACredentialCannotBeEnabled(t *testing.T) {
	w := bare(t, harness.Options{})
	req, err := harness.EnableRequest(installAPI(t, w), "api/openapi:locked")
	if err != nil {
		t.Fatal(err)
	}
	harness.WantReason(t, failure(w.Reviewer("alpha").Installations.EnableTool(t.Context(), req)), corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED)
	harness.WantReason(t, refusal(t, w.StartAttempt(t, "alpha"), "api/openapi:locked", "{}", "k"), corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
}

func TestAQuarantinedVersionCannotBeInstalled(t *testing.T) {
	w := bare(t, harness.Options{})
	version := w.Import(t, harness.Plugin{Name: "empty"}).GetVersionDigest()
	reviewer := w.Reviewer("alpha").Installations
	harness.WantReason(t, failure(reviewer.PreviewInstall(t.Context(), &policyv1.PreviewInstallRequest{Workspace: "alpha", VersionDigest: version})), corev1.Reason_REASON_VERSION_QUARANTINED)
	harness.WantReason(t, failure(reviewer.Install(t.Context(), &policyv1.InstallRequest{Workspace: "alpha", VersionDigest: version})), corev1.Reason_REASON_VERSION_QUARANTINED)
}

func TestAToolIsNotEnabledOnASummaryThatNamesAnotherHost(t *testing.T) {
	w := bare(t, harness.Options{})
	version := w.Import(t, w.plugin).GetVersionDigest()
	w.sql(t, `SET session_replication_role = replica;
		UPDATE catalog.versions SET detail = decode(replace(encode(detail, 'escape'), '`+host+`', 'www.example.com'), 'escape')`)
	w.Process(harness.Catalog, 0).Restart(t)
	req, err := harness.EnableRequest(w.Install(t, "alpha", version), echo)
	if err != nil || req.GetHost() != "www.example.com" {
		t.Fatal(req, err)
	}
	harness.WantReason(t, failure(w.Reviewer("alpha").Installations.EnableTool(t.Context(), req)), corev1.Reason_REASON_INTERNAL)
	wantAllDisabled(t, w.Installation(t, "alpha", "notes"))
}
