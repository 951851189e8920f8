package policy_test

import (
	"encoding/base64"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	w := bare(t, harness.Options{Services: []harness.Service{harness.Policy}})
	ctx, reviewer, worker := t.Context(), w.Reviewer("alpha"), w.Worker("alpha")
	records := func(after string) error {
		return failure(reviewer.Installations.ListInstallRecords(ctx, &policyv1.ListInstallRecordsRequest{
			Workspace: "alpha", Extension: "notes", PageToken: base64.RawURLEncoding.EncodeToString([]byte(after)),
		}))
	}
	compose := func(req *policyv1.ComposeAttemptRequest) error {
		req.Workspace = "alpha"
		return failure(worker.Attempts.ComposeAttempt(ctx, req))
	}
	audit := func(req *policyv1.ReadAuditRequest) error {
		return failure(open(t, reviewer.Audit.ReadAudit, req).Recv())
	}
	harness.Ask(t, worker.Attempts.ComposeAttempt, &policyv1.ComposeAttemptRequest{Workspace: "alpha"}) // so that the log is not empty

	const invalid, limit = corev1.Reason_REASON_INVALID_REQUEST, corev1.Reason_REASON_LIMIT_EXCEEDED
	for i, c := range []struct {
		err    error
		reason corev1.Reason
		cause  string
	}{
		{records("op_1"), invalid, "page_token"},
		{records(strings.Repeat("9", 30)), invalid, "page_token"},
		{audit(&policyv1.ReadAuditRequest{Since: &timestamppb.Timestamp{Seconds: -1 << 40}}), invalid, "since"},
		{audit(&policyv1.ReadAuditRequest{Actor: "\x00"}), invalid, "NUL"},
		{failure(reviewer.Audit.ListOperations(ctx, &policyv1.ListOperationsRequest{Until: &timestamppb.Timestamp{Seconds: math.MaxInt64}})), invalid, "until"},
		{failure(reviewer.Audit.GetOperation(ctx, &policyv1.GetOperationRequest{OperationId: "\x00"})), invalid, "NUL"},
		{compose(&policyv1.ComposeAttemptRequest{Budget: -1}), invalid, "budget"},
		{compose(&policyv1.ComposeAttemptRequest{Budget: math.MaxInt64}), invalid, "budget"},
		{compose(&policyv1.ComposeAttemptRequest{Timeout: durationpb.New(8 * 24 * time.Hour)}), invalid, "timeout"},
		{compose(&policyv1.ComposeAttemptRequest{Task: strings.Repeat("x", 1025)}), limit, "task"},
		{compose(&policyv1.ComposeAttemptRequest{Task: "a\x00"}), invalid, "task holds a NUL"},
		{failure(w.AsService(harness.Egress).Dispatch.RecordDiscovery(ctx, &policyv1.RecordDiscoveryRequest{Operator: w.Operator().ID, Hosts: make([]string, 10_000)})), limit, "hosts"},
		{failure(reviewer.Workspaces.ApplyCommands(ctx, &policyv1.ApplyCommandsRequest{Workspace: "alpha", Commands: []*policyv1.Command{{}}})), invalid, "command 1"},
		{failure(reviewer.Workspaces.ApplyCommands(ctx, &policyv1.ApplyCommandsRequest{Workspace: "alpha", Commands: make([]*policyv1.Command, 5001)})), limit, "5000"},
	} {
		if fault.ReasonOf(c.err) != c.reason || !strings.Contains(c.err.Error(), c.cause) {
			t.Errorf("case %d: got %v, want %s and a mention of %s", i, c.err, c.reason, c.cause)
		}
	}
}

func TestACommandThatWouldChangeNothingSaysSo(t *testing.T) {
	w := provided(t, harness.Options{})
	say := func(c *harness.Client, want, command string) {
		t.Helper()
		if out := c.CLI(t, strings.Fields(command)...); out.Code == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: %+v, want %q", command, out, want)
		}
	}
	reviewer := w.Reviewer("alpha")
	say(w.Operator(), "is not a tool's ID", "suspend tool notes --reason x")
	say(w.Operator(), "is not suspended", "resume tool "+echo+" --reason x")
	say(reviewer, "lumen preview github", "installation show github -w alpha")

	in := harness.Ask(t, reviewer.Installations.GetInstallation, &policyv1.GetInstallationRequest{Workspace: "alpha", Extension: "notes"}).GetInstallation()
	harness.WantReason(t, failure(reviewer.Installations.EnableTool(t.Context(), &policyv1.EnableToolRequest{
		Workspace: "alpha", ToolId: echo, InstallationVersion: in.GetInstallationVersion(), VersionDigest: in.GetVersionDigest(),
		DiffDigest: in.GetDiffDigest(), Host: host, ApproveExternalSideEffects: true,
	})), corev1.Reason_REASON_ALREADY_DONE)
	w.Disable(t, "alpha", echo)
	harness.WantReason(t, failure(reviewer.Installations.DisableTool(t.Context(), &policyv1.DisableToolRequest{
		Workspace: "alpha", ToolId: echo, InstallationVersion: in.GetInstallationVersion() + 1,
	})), corev1.Reason_REASON_ALREADY_DONE)
}
