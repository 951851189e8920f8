package policy_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestFollowingTheAuditLogMissesNoRowThatCommitsLate(t *testing.T) {
	w := bare(t, harness.Options{Services: []harness.Service{harness.Policy}})
	const insert = `INSERT INTO policy.audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
		VALUES (now(), 'alpha', 'test', $1, '', '', '', '', '{}')`
	slow, err := connect(t, w.Database.SuperuserURL()).Begin(t.Context())
	if err == nil {
		_, err = slow.Exec(t.Context(), insert, "drawn first")
	}
	if err != nil {
		t.Fatal(err)
	}
	w.sql(t, insert, "committed first")

	stream := open(t, w.Auditor().Audit.ReadAudit, &policyv1.ReadAuditRequest{Actor: "test", Follow: true})
	observer := connect(t, w.Database.SuperuserURL())
	harness.Eventually(t, "the reader to have looked at the log", func() (looked bool) {
		err := observer.QueryRow(t.Context(), `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database()
			AND pid <> pg_backend_pid() AND (query LIKE '%virtualtransaction = ANY%' OR query LIKE 'SELECT id, at,%')`).Scan(&looked)
		return err == nil && looked
	})
	if err := slow.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	w.sql(t, insert, "last")
	var got []string
	for !slices.Contains(got, "last") {
		res, err := stream.Recv()
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, actions(res.GetEvents())...)
	}
	if want := []string{"drawn first", "committed first", "last"}; !slices.Equal(got, want) {
		t.Errorf("the follower read %v", got)
	}

	w.sql(t, `INSERT INTO policy.audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
		SELECT now(), 'alpha', 'many', '', '', '', '', '', '{}' FROM generate_series(1, 1500)`)
	if n := len(w.AuditEvents(t, &policyv1.ReadAuditRequest{Actor: "many"})); n != 1500 {
		t.Errorf("an export across pages has %d rows", n)
	}
}

func TestAChangeThatCannotBeAuditedDoesNotHappen(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op := a.Call(t, echo, hello, "k")
	w.sql(t, "REVOKE INSERT ON policy.audit FROM lumen_policy")
	harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.ApproveOperation(t.Context(), &policyv1.ApproveOperationRequest{
		Workspace: "alpha", OperationId: op.GetId(), ArgumentsDigest: op.GetArgumentsDigest(),
	})), corev1.Reason_REASON_INTERNAL)
	harness.WantState(t, w.Operation(t, op.GetId()), awaiting)
}

func TestExplainTellsACallsStoryAsItWasThen(t *testing.T) {
	w := provided(t, harness.Options{})
	version := w.Installation(t, "alpha", "notes").GetVersionDigest()
	a := w.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", OnBehalfOf: "team-docs", Task: "tidy the index"})
	op := a.CallApproved(t, echo, hello)
	w.upgrade(t)
	w.Enable(t, "alpha", echo)

	story, reviewer := harness.Ask(t, w.Auditor().Audit.ExplainOperation, &policyv1.ExplainOperationRequest{OperationId: op.GetId()}), w.Reviewer("alpha").ID
	got := []string{
		story.GetInstall().GetImportedBy(), story.GetInstall().GetInstalledBy(), story.GetInstall().GetDiff().GetToVersionDigest(),
		story.GetEnabled().GetActor(), story.GetEnabled().GetDetail()["version_digest"],
		story.GetAttempt().GetOnBehalfOf(), story.GetOperation().GetApprovedBy(), story.GetOperation().GetArgumentsJson(), actions(story.GetEvents())[3],
	}
	if diff := cmp.Diff([]string{w.Operator().ID, reviewer, version, reviewer, version, "team-docs", reviewer, hello, "operation.succeeded"}, got); diff != "" {
		t.Error(diff)
	}
	if text := fmt.Sprint(w.AuditEvents(t, &policyv1.ReadAuditRequest{})); strings.Contains(text, "hello") {
		t.Error("the audit log holds arguments or a result")
	}
	if sent := fmt.Sprint(w.server.Requests(), w.server.Calls()); strings.Contains(sent, "team-docs") || strings.Contains(sent, "tidy") {
		t.Error("the upstream learned whom or what the attempt serves")
	}
}

func TestOperationsAreListedByStateHostToolAndTime(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	first, second, third := a.CallApproved(t, echo, hello), a.Approved(t, hold, "{}"), a.Call(t, echo, hello, "3")
	callLater(t, a, hold, "{}", second.GetIdempotencyKey())
	<-w.held
	type request = policyv1.ListOperationsRequest
	for req, want := range map[*request][]*corev1.Operation{
		{}: {third, second, first},
		{States: []corev1.OperationState{awaiting}}:             {third},
		{States: []corev1.OperationState{dispatched, awaiting}}: {third, second},
		{Workspace: "alpha", ToolId: hold}:                      {second},
		{States: []corev1.OperationState{succeeded, failed}}:    {first},
		{ToolId: echo, Host: "MCP.example.com"}:                 {third, first},
		{Host: "example.com"}:                                   nil,
		{Since: second.GetCreateTime()}:                         {third, second},
		{Until: second.GetCreateTime(), AttemptId: a.ID}:        {first},
	} {
		var got []*corev1.Operation
		for req.PageSize = 2; ; {
			page := harness.Ask(t, w.Auditor().Audit.ListOperations, req)
			if got, req.PageToken = append(got, page.GetOperations()...), page.GetNextPageToken(); req.GetPageToken() == "" {
				break
			}
		}
		if !slices.EqualFunc(got, want, func(a, b *corev1.Operation) bool { return a.GetId() == b.GetId() }) {
			t.Errorf("%v gave %v", req, got)
		}
	}
}

func TestRetentionRemovesPayloadsAndKeepsDigestsAndUnresolvedCalls(t *testing.T) {
	w := provided(t, policyFlags("--retention=1ms", "--sweep-interval=5ms"))
	a := w.StartAttempt(t, "alpha")
	mend := w.loseAnswers()
	lost := a.CallApproved(t, echo, `{"text":"lost"}`)
	mend()
	done := a.CallApproved(t, echo, hello)
	harness.Eventually(t, "the purge", func() bool { return w.Operation(t, done.GetId()).GetPurged() })

	if got := w.Operation(t, done.GetId()); got.GetArgumentsJson() != "" || got.GetResult() != nil || got.GetArgumentsDigest() != done.GetArgumentsDigest() {
		t.Errorf("purged = %v", got)
	}
	if got := w.Operation(t, lost.GetId()); got.GetState() != ambiguous || got.GetArgumentsJson() != `{"text":"lost"}` {
		t.Errorf("unresolved = %v", got)
	}
	if n := len(w.AuditEvents(t, &policyv1.ReadAuditRequest{OperationId: done.GetId()})); n != 4 {
		t.Errorf("%d audit rows are left", n)
	}
	harness.WantState(t, a.Call(t, echo, hello, done.GetIdempotencyKey()), succeeded)
	w.wantCalls(t, 2)
}

func TestRetentionRemovesWhatAServerSaidOfAFailedCall(t *testing.T) {
	w := provided(t, policyFlags("--retention=1ms", "--sweep-interval=5ms"))
	w.server.SetTool(harness.MCPTool{Name: "hold", Handler: func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "cannot use " + string(req.Params.Arguments)}
	}})
	op := w.StartAttempt(t, "alpha").CallApproved(t, hold, hello)
	if op.GetState() != failed || !strings.Contains(op.GetMessage(), "hello") {
		t.Fatalf("the caller was told %v", op)
	}
	harness.Eventually(t, "the purge", func() bool { return w.Operation(t, op.GetId()).GetPurged() })
	if got := w.Operation(t, op.GetId()); strings.Contains(got.String(), "hello") || got.GetReason() != op.GetReason() {
		t.Errorf("purged = %v", got)
	}
}

func TestAFloodOfRefusalsIsCountedAndHidesNoOtherRefusal(t *testing.T) {
	w := provided(t, unswept())
	looping, other := w.StartAttempt(t, "alpha"), w.StartAttempt(t, "alpha")
	looping.Call(t, echo, hello, "k")
	for i := range 130 {
		harness.WantReason(t, refusal(t, looping, echo, `{"text":"other"}`, "k"), corev1.Reason_REASON_ARGUMENTS_MISMATCH)
		invented := strconv.Itoa(i)
		harness.WantReason(t, failure(w.Reviewer("beta").Attempts.CancelAttempt(t.Context(), &policyv1.CancelAttemptRequest{Workspace: invented, AttemptId: invented})),
			corev1.Reason_REASON_WORKSPACE_DENIED)
	}
	harness.WantReason(t, refusal(t, looping, "notes/main/invented", hello, "k2"), corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
	other.Call(t, echo, hello, "k")
	harness.WantReason(t, refusal(t, other, echo, `{"text":"other"}`, "k"), corev1.Reason_REASON_ARGUMENTS_MISMATCH)
	w.Process(harness.Policy, 0).Restart(t) // a replica that stops records its counts

	got := map[string]int{}
	for _, e := range w.AuditEvents(t, &policyv1.ReadAuditRequest{}) {
		if e.GetReason() != corev1.Reason_REASON_UNSPECIFIED {
			got[strings.TrimSpace(fmt.Sprint(e.GetAction(), " ", fault.Name(e.GetReason()), " ", e.GetDetail()["count"]))]++
		}
	}
	if diff := cmp.Diff(map[string]int{
		"call.refused ARGUMENTS_MISMATCH": 101, "refusals.counted ARGUMENTS_MISMATCH 30": 1, "call.refused TOOL_NOT_IN_MANIFEST": 1,
		"command.refused WORKSPACE_DENIED": 100, "refusals.counted WORKSPACE_DENIED 30": 1,
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRefusalsCannotCrowdTheOutcomeOutOfACallsStory(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, echo, hello)
	w.sql(t, `INSERT INTO policy.audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
		SELECT now(), 'alpha', 'test', 'command.refused', '', '', $1, 'WRONG_STATE', '{}' FROM generate_series(1, 1500)`, op.GetId())
	a.Call(t, echo, hello, op.GetIdempotencyKey())
	story := actions(harness.Ask(t, w.Auditor().Audit.ExplainOperation, &policyv1.ExplainOperationRequest{OperationId: op.GetId()}).GetEvents())
	want := []string{"operation.awaiting_approval", "operation.approved", "command.refused", "operation.dispatched", "operation.succeeded"}
	if got := slices.Compact(story); !slices.Equal(got, want) {
		t.Errorf("story = %v", got)
	}
}

func TestAChangeOfAccessIsAuditedOnceByAllReplicas(t *testing.T) {
	w := bare(t, harness.Options{Services: []harness.Service{harness.Policy}, Replicas: map[harness.Service]int{harness.Policy: 2}, Flags: policyFlags("--sweep-interval=5ms").Flags})
	joiner := w.NewIdentity(t, "people/joiner", access.Reviewer, "beta").ID
	changes := func() (after []string) {
		for _, e := range w.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "access.changed"}) {
			if e.GetDetail()["identity"] == joiner {
				after = append(after, e.GetDetail()["after"])
			}
		}
		return after
	}
	harness.Eventually(t, "the grant to be audited", func() bool { return len(changes()) > 0 })
	w.EditAccess(t, func(all []harness.Grant) []harness.Grant {
		return slices.DeleteFunc(all, func(g harness.Grant) bool { return g.ID == joiner })
	})
	harness.Eventually(t, "the removal to be audited", func() bool { return slices.Contains(changes(), "") })
	if got := changes(); !slices.Equal(got, []string{"reviewer beta", ""}) {
		t.Errorf("audited %q", got)
	}
}
