package chaos

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func second(n int) time.Time { return time.Unix(1_800_000_000+int64(n), 0) }

// honest is a run with two calls of one attempt: op-a, which a reviewer
// approved, and op-b, under a standing approval. Both are begun at second 10.
func honest() *History {
	h := &History{
		Approvals: map[string]time.Time{"op-a": second(5)},
		Verified:  true, Secret: "s3cret",
		Budgets:  map[string]int64{"attempt": 2},
		Standing: map[string]int64{"standing": 1},
		Audit:    []*policyv1.AuditEvent{{Workspace: "alpha", ToolId: "notes/main/write", Action: "tool.enabled", Detail: map[string]string{"policy_version": "3"}}},
	}
	h.addCall("a", "")
	h.addCall("b", "standing")
	return h
}

func (h *History) addCall(name, standing string) {
	op := &corev1.Operation{
		Id: "op-" + name, Workspace: "alpha", AttemptId: "attempt", ToolId: "notes/main/write", Host: "mcp.example.com", PolicyVersion: 3,
		IdempotencyKey: "key-" + name, ArgumentsJson: `{"key":"key-` + name + `"}`, State: succeeded, Result: &corev1.ToolResult{Json: `"key-` + name + `"`},
	}
	h.Operations = append(h.Operations, op)
	for _, state := range []corev1.OperationState{dispatched, succeeded} {
		h.Audit = append(h.Audit, &policyv1.AuditEvent{
			Time: timestamppb.New(second(10)), Action: action(state), Workspace: op.Workspace, ToolId: op.ToolId, AttemptId: op.AttemptId, OperationId: op.Id,
			Detail: map[string]string{"policy_version": "3", "standing_approval_id": standing, "host": op.Host},
		})
	}
	h.Arrivals = append(h.Arrivals, Arrival{Key: op.IdempotencyKey, ToolID: op.ToolId, Arguments: op.ArgumentsJson, Time: second(11)})
	h.Replies = append(h.Replies, Reply{Key: op.IdempotencyKey, OperationID: op.Id, Arguments: op.ArgumentsJson, State: succeeded, Result: op.Result.Json})
}

// beforeBegins puts events between the tool's enabling and the calls.
func beforeBegins(events ...*policyv1.AuditEvent) func(*History) {
	return func(h *History) { h.Audit = slices.Insert(h.Audit, 1, events...) }
}

func returnedAt(at int, v Revocation) func(*History) {
	v.Returned = second(at)
	return func(h *History) { h.Revocations = append(h.Revocations, v) }
}

func claimed(c Claim) func(*History) { return func(h *History) { h.Claims = append(h.Claims, c) } }

func switchEvent(action, kind, target string) *policyv1.AuditEvent {
	return &policyv1.AuditEvent{Action: action, Detail: map[string]string{"kind": kind, "target": target}}
}

// settledAs changes op-a's end, of which its caller heard nothing.
func settledAs(state corev1.OperationState, reason corev1.Reason) func(*History) {
	return func(h *History) {
		h.Operations[0].State, h.Operations[0].Reason, h.Replies = state, reason, h.Replies[1:]
	}
}

// reposted makes op-a a comment that was begun and sent twice.
func reposted(firstDiscarded bool) func(*History) {
	return func(h *History) {
		h.Operations[0].ToolId, h.Arrivals[0].ToolID = tool.CreateIssueComment, tool.CreateIssueComment
		h.Audit = append(h.Audit, h.Audit[1])
		h.Arrivals = append(h.Arrivals, h.Arrivals[0])
		h.Arrivals[0].Discarded = firstDiscarded
	}
}

func TestTheCheckerFindsEachPlantedViolation(t *testing.T) {
	const write = "notes/main/write"
	disabled := &policyv1.AuditEvent{Action: "tool.disabled", Workspace: "alpha", ToolId: write}
	for name, c := range map[string]struct {
		plant func(*History)
		want  []Rule
	}{
		"a request that arrives twice": {func(h *History) { h.Arrivals = append(h.Arrivals, h.Arrivals[0]) }, []Rule{AtMostOnce, Begun}},
		"a second Begin":               {func(h *History) { h.Audit = append(h.Audit, h.Audit[1]) }, []Rule{AtMostOnce}},
		"a comment stored twice":       {reposted(false), []Rule{AtMostOnce}},

		"a request with no operation":    {func(h *History) { h.Arrivals = append(h.Arrivals, Arrival{Key: "stray"}) }, []Rule{Begun}},
		"a Begin that was lost":          {func(h *History) { h.Audit = slices.Delete(h.Audit, 1, 2) }, []Rule{Begun}},
		"a request before its Begin":     {func(h *History) { h.Arrivals[0].Time = second(9) }, []Rule{Begun}},
		"a request before the commit":    {func(h *History) { h.Arrivals[0].Uncommitted = true }, []Rule{Begun}},
		"a request with other arguments": {func(h *History) { h.Arrivals[0].Arguments = `{"key":"key-a","more":1}` }, []Rule{Begun}},
		"a request for another tool":     {func(h *History) { h.Arrivals[0].ToolID = "notes/main/read" }, []Rule{Begun}},

		"a Begin that nobody approved": {func(h *History) { clear(h.Approvals) }, []Rule{Approved}},
		"a Begin before its approval":  {func(h *History) { h.Approvals["op-a"] = second(12) }, []Rule{Approved}},

		"a Begin after a disable returned":         {returnedAt(9, Revocation{Workspace: "alpha", ToolID: write, PolicyVersion: 3}), []Rule{Unrevoked}},
		"a Begin after a cancellation returned":    {returnedAt(9, Revocation{AttemptID: "attempt"}), []Rule{Unrevoked}},
		"a Begin after a denial returned":          {returnedAt(9, Revocation{OperationID: "op-a"}), []Rule{Unrevoked}},
		"a Begin after a standing revoke returned": {returnedAt(9, Revocation{StandingID: "standing"}), []Rule{Unrevoked}},
		"a Begin while a host is suspended":        {returnedAt(9, Revocation{Host: "mcp.example.com", Until: second(11)}), []Rule{Unrevoked}},
		"a Begin while a workspace is suspended":   {returnedAt(9, Revocation{Workspace: "alpha", Until: second(11)}), []Rule{Unrevoked}},

		"a Begin that commits after a disable": {beforeBegins(disabled), []Rule{Unrevoked}},
		"a Begin under an earlier policy version": {
			beforeBegins(disabled, &policyv1.AuditEvent{Action: "tool.enabled", Workspace: "alpha", ToolId: write, Detail: map[string]string{"policy_version": "5"}}), []Rule{Unrevoked}},
		"a Begin that commits after a cancellation": {beforeBegins(&policyv1.AuditEvent{Action: "attempt.cancelled", AttemptId: "attempt"}), []Rule{Unrevoked}},
		"a Begin that commits after a denial":       {beforeBegins(&policyv1.AuditEvent{Action: "operation.denied", OperationId: "op-a"}), []Rule{Unrevoked}},
		"a Begin that commits after a standing revoke": {
			beforeBegins(&policyv1.AuditEvent{Action: "standing_approval.revoked", Detail: map[string]string{"standing_approval_id": "standing"}}), []Rule{Unrevoked}},
		"a Begin that commits after a suspension": {beforeBegins(switchEvent("switch.suspended", "tool", write)), []Rule{Unrevoked}},

		"an overspent budget":            {func(h *History) { h.Budgets["attempt"] = 1 }, []Rule{WithinBudget}},
		"an overspent standing approval": {func(h *History) { h.Budgets["attempt"] = 3; h.addCall("c", "standing") }, []Rule{WithinStanding}},

		"a reply about no operation":     {func(h *History) { h.Replies[0].OperationID = "op-lost" }, []Rule{OnRecord}},
		"a reply for other arguments":    {func(h *History) { h.Replies[0].Arguments = "{}" }, []Rule{OnRecord}},
		"a reply with no event":          {func(h *History) { h.Replies[0].State = ambiguous }, []Rule{OnRecord}},
		"an outcome that later changed":  {func(h *History) { h.Operations[0].State = ambiguous }, []Rule{OnRecord}},
		"a result that is not on record": {func(h *History) { h.Replies[0].Result = "{}" }, []Rule{OnRecord}},
		"two operations for one key": {func(h *History) {
			h.Operations = slices.Insert(h.Operations, 0, &corev1.Operation{Id: "op-twin", IdempotencyKey: "key-a", State: awaiting})
		}, []Rule{OnRecord}},

		"a refused call that arrived":  {settledAs(corev1.OperationState_OPERATION_STATE_REFUSED, corev1.Reason_REASON_TOOL_REVOKED), []Rule{Truthful}},
		"an unsent call that arrived":  {settledAs(failed, corev1.Reason_REASON_NOT_SENT), []Rule{Truthful}},
		"a success that never arrived": {func(h *History) { h.Arrivals = h.Arrivals[1:] }, []Rule{Truthful}},
		"another call's result":        {func(h *History) { h.Operations[0].Result.Json, h.Replies = `"key-b"`, nil }, []Rule{Truthful}},

		"a sent call said to be unsent":   {claimed(Claim{Key: "key-a", Asked: second(12), Unsent: true}), []Rule{Honest}},
		"a success with no operation":     {claimed(Claim{Key: "stray", Succeeded: true}), []Rule{Honest}},
		"a success with another's result": {claimed(Claim{Key: "key-a", Succeeded: true, Text: "key-b"}), []Rule{Honest}},
		"a success that is on record as ambiguous": {func(h *History) {
			settledAs(ambiguous, corev1.Reason_REASON_RESPONSE_LOST)(h)
			claimed(Claim{Key: "key-a", Succeeded: true, Text: "key-a"})(h)
		}, []Rule{Honest}},

		"a secret in an answer":      {claimed(Claim{Key: "key-a", Text: "bad key s3cret"}), []Rule{SecretKept}},
		"a secret in the ledger":     {func(h *History) { h.Operations[0].Message = "s3cret" }, []Rule{SecretKept}},
		"a secret in an event":       {func(h *History) { h.Audit[0].Detail["note"] = "s3cret" }, []Rule{SecretKept}},
		"a secret in a log":          {func(h *History) { h.Texts = map[string]string{"apis-0": "key=s3cret"} }, []Rule{SecretKept}},
		"a log that does not verify": {func(h *History) { h.Verified = false }, []Rule{Provable}},

		"a call left dispatched": {settledAs(dispatched, 0), []Rule{NothingInFlight}},
	} {
		t.Run(name, func(t *testing.T) {
			h := honest()
			c.plant(h)
			violations := Check(h)
			var got []Rule
			for _, v := range violations {
				got = append(got, v.Rule)
			}
			if !slices.Equal(slices.Compact(got), c.want) {
				t.Errorf("got %v; want %q", violations, c.want)
			}
		})
	}
}

func TestTheCheckerAcceptsWhatIsAllowed(t *testing.T) {
	const write = "notes/main/write"
	for name, change := range map[string]func(*History){
		"an honest run":                       func(*History) {},
		"a revocation that returned too late": returnedAt(11, Revocation{AttemptID: "attempt"}),
		"a tool that was enabled again":       returnedAt(9, Revocation{Workspace: "alpha", ToolID: write, PolicyVersion: 1}),
		"a disable in another workspace":      returnedAt(9, Revocation{Workspace: "beta", ToolID: write, PolicyVersion: 3}),
		"a suspension being lifted":           returnedAt(8, Revocation{Workspace: "alpha", Until: second(9)}),
		"a suspension that was lifted":        beforeBegins(switchEvent("switch.suspended", "tool", write), switchEvent("switch.resumed", "tool", write)),
		"an ambiguous call that arrived":      settledAs(ambiguous, corev1.Reason_REASON_RESPONSE_LOST),
		"a refusal before the call was sent":  claimed(Claim{Key: "key-a", Asked: second(9), Unsent: true}),
		"a true success":                      claimed(Claim{Key: "key-a", Succeeded: true, Text: "key-a"}),
		"a lost comment that is posted again": reposted(true),
	} {
		t.Run(name, func(t *testing.T) {
			h := honest()
			change(h)
			if violations := Check(h); len(violations) > 0 {
				t.Errorf("got %v", violations)
			}
		})
	}
}
