package policy_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestRacingCallsAgainstAStandingApprovalSendExactlyItsCount(t *testing.T) {
	w := provided(t, twoOfEach())
	standing := w.GrantStanding(t, "alpha", echo, 50)
	var at []*harness.Attempt
	for range 2 {
		pair := replicasOf(w, w.StartAttempt(t, "alpha"))
		at = append(at, pair[:]...)
	}
	states := map[corev1.OperationState]int{}
	for _, op := range race(t, 200, func(i int) (*corev1.Operation, error) {
		return at[i%4].TryCall(t.Context(), echo, fmt.Sprintf(`{"text":"%d"}`, i), strconv.Itoa(i))
	}) {
		states[op.GetState()]++
		if covered := w.Operation(t, op.GetId()).GetStandingApprovalId() == standing.GetId(); covered != (op.GetState() == succeeded) {
			t.Errorf("the record of what covered it is wrong: %v", op)
		}
	}
	if states[succeeded] != 50 || states[awaiting] != 150 {
		t.Errorf("states = %v", states)
	}
	w.wantCalls(t, 50)
	left := harness.Ask(t, w.Auditor().Approvals.ListStandingApprovals, &policyv1.ListStandingApprovalsRequest{IncludeInactive: true}).GetStandingApprovals()[0]
	if left.GetRemainingCalls() != 0 || left.GetState() != policyv1.StandingApprovalState_STANDING_APPROVAL_STATE_SPENT {
		t.Errorf("left = %v", left)
	}
}

func standingRequest(t *testing.T, w *world) *policyv1.GrantStandingApprovalRequest {
	return &policyv1.GrantStandingApprovalRequest{
		Workspace: "alpha", ToolId: echo, MaxCalls: 100, Ttl: durationpb.New(time.Hour),
		DefinitionDigest: w.Installation(t, "alpha", "notes").GetTools()[0].GetTool().GetDefinitionDigest(),
	}
}

func TestAStandingApprovalCoversOnlyItsToolAndSchemaWhileItLasts(t *testing.T) {
	w := provided(t, unswept())
	approvals, req := w.Reviewer("alpha").Approvals, standingRequest(t, w)
	req.ArgumentsSchemaJson = `{"properties": {"text": {"pattern": "^hello"}}}`
	a := w.StartAttempt(t, "alpha")
	for i, end := range []func(id string){
		func(id string) {
			harness.Ask(t, w.Operator().Approvals.RevokeStandingApproval, &policyv1.RevokeStandingApprovalRequest{Workspace: "alpha", StandingApprovalId: id})
		},
		func(id string) { w.sql(t, "UPDATE policy.standing_approvals SET expires_at = now() WHERE id = $1", id) },
		func(string) {
			w.Disable(t, "alpha", echo)
			w.Enable(t, "alpha", echo)
			// The policy version alone must be enough.
			w.sql(t, "UPDATE policy.standing_approvals SET revoked = false")
			a = w.StartAttempt(t, "alpha")
		},
	} {
		key := strconv.Itoa(i)
		standing := harness.Ask(t, approvals.GrantStandingApproval, req).GetStandingApproval()
		harness.WantState(t, a.Call(t, echo, hello, "covered"+key), succeeded)
		harness.WantState(t, a.Call(t, echo, `{"text":"bye"}`, "schema"+key), awaiting)
		harness.WantState(t, a.Call(t, hold, hello, "tool"+key), awaiting)
		end(standing.GetId())
		harness.WantState(t, a.Call(t, echo, hello, "ended"+key), awaiting)
		w.wantCalls(t, i+1)
	}
}

func TestAStandingApprovalMustBeBoundedAndEnforceable(t *testing.T) {
	w := provided(t, harness.Options{})
	w.InstallAndEnable(t, "alpha", "github")
	type request = policyv1.GrantStandingApprovalRequest
	for want, alterations := range map[corev1.Reason][]func(*request){
		corev1.Reason_REASON_STANDING_APPROVAL_FORBIDDEN: {func(r *request) { r.ToolId = "github.create_issue_comment" }},
		corev1.Reason_REASON_STALE_DEFINITION:            {func(r *request) { r.DefinitionDigest = otherDigest }},
		corev1.Reason_REASON_NOT_FOUND:                   {func(r *request) { r.ToolId = "notes/main/invented" }},
		corev1.Reason_REASON_INVALID_REQUEST: {
			func(r *request) { r.MaxCalls = 0 },
			func(r *request) { r.Ttl = nil },
			func(r *request) { r.ArgumentsSchemaJson = `{"properties": {"text": {"max_length": 5}}}` },
			func(r *request) { r.ArgumentsSchemaJson = `{"$ref": "https://example.com/s.json"}` },
			func(r *request) { r.ArgumentsSchemaJson = `{"properties": {"text": {"pattern": "^(?!rm)"}}}` },
		},
	} {
		for _, alter := range alterations {
			req := standingRequest(t, w)
			alter(req)
			harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.GrantStandingApproval(t.Context(), req)), want)
		}
	}
	req := standingRequest(t, w)
	for range 32 {
		harness.Ask(t, w.Reviewer("alpha").Approvals.GrantStandingApproval, req)
	}
	harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.GrantStandingApproval(t.Context(), req)), corev1.Reason_REASON_LIMIT_EXCEEDED)
}
