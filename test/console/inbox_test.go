package console_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func inboxOf(c *harness.Client) policyv1.InboxServiceClient {
	return policyv1.NewInboxServiceClient(c.Conn(harness.Policy))
}

func idsOf(calls []*policyv1.WaitingCall) (ids []string) {
	for _, call := range calls {
		ids = append(ids, call.GetOperation().GetId())
	}
	return ids
}

func TestTheInbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Options{
		Replicas: map[harness.Service]int{harness.Policy: 2},
		Flags:    map[harness.Service][]string{harness.Policy: {"--sweep-interval=250ms"}},
	})
	dana, omar, inBeta := w.attempt(t, "alpha", "dana"), w.attempt(t, "alpha", "omar"), w.attempt(t, "beta", "dana")
	var calls []*corev1.Operation
	var ids []string
	for i, a := range []*harness.Attempt{omar, dana, inBeta, dana, dana, dana, dana} {
		op := ask(t, a, []string{echo, send}[i%2], `{"n":%d,"text":%q}`, i, strings.Repeat("é", 1500*(i/6)))
		calls, ids = append(calls, op), append(ids, op.GetId())
	}

	t.Run("it filters and pages, oldest first", func(t *testing.T) {
		for want, request := range map[string]*policyv1.ListWaitingRequest{
			"0123456": {},
			"2":       {Workspace: "beta"},
			"135":     {Filter: &policyv1.WaitingFilter{ToolId: send}},
			"46":      {Workspace: "alpha", Filter: &policyv1.WaitingFilter{ToolId: echo, OnBehalfOf: "dana"}},
			"234":     {Filter: &policyv1.WaitingFilter{Since: calls[2].GetCreateTime(), Until: calls[5].GetCreateTime()}},
		} {
			var got string
			for request.PageSize = 2; ; {
				page := harness.Ask(t, inboxOf(w.Auditor()).ListWaiting, request)
				for _, id := range idsOf(page.GetCalls()) {
					got += fmt.Sprint(slices.Index(ids, id))
				}
				if request.PageToken = page.GetNextPageToken(); page.GetTotal() != int64(len(want)) || request.GetPageToken() == "" {
					got += fmt.Sprint(" of ", page.GetTotal())
					break
				}
			}
			if got != fmt.Sprint(want, " of ", len(want)) {
				t.Errorf("%v gave %s, want %s", request, got, want)
			}
		}
	})

	t.Run("long arguments are never passed off as whole", func(t *testing.T) {
		all := harness.Ask(t, inboxOf(w.Auditor()).ListWaiting, &policyv1.ListWaitingRequest{}).GetCalls()
		if short := all[0]; short.GetOperation().GetArgumentsJson() != `{"n":0,"text":""}` || short.GetArgumentsStart() != "" {
			t.Errorf("a short call is %v", short)
		}
		if long := all[6]; long.GetOperation().GetArgumentsJson() != "" || long.GetArgumentsBytes() != 3017 || long.GetArgumentsStart() == "" {
			t.Errorf("a long call is %v", long)
		}
	})

	t.Run("it groups", func(t *testing.T) {
		request := &policyv1.GroupWaitingRequest{By: policyv1.WaitingKey_WAITING_KEY_END_USER, PageSize: 1}
		first := harness.Ask(t, inboxOf(w.Reviewer("alpha")).GroupWaiting, request)
		request.PageToken = first.GetNextPageToken()
		second := harness.Ask(t, inboxOf(w.Reviewer("alpha")).GroupWaiting, request)
		g := second.GetGroups()[0]
		if first.GetGroups()[0].GetKey() != "omar" || g.GetKey() != "dana" || g.GetCount() != 5 || second.GetTotal() != 6 ||
			second.GetNextPageToken() != "" || !slices.Equal(idsOf(g.GetOldest()), []string{ids[1], ids[3], ids[4], ids[5]}) {
			t.Errorf("the pages are %v and %v", first, second)
		}
	})

	t.Run("a watcher reads changes, never its backlog, and misses none that commits late", func(t *testing.T) {
		stream := must(w.Auditor().Approvals.WatchApprovals(t.Context(), &policyv1.WatchApprovalsRequest{Workspace: "alpha"}))
		for must(stream.Recv()).GetOperation() != nil {
			continue
		}
		want := func(id string, state corev1.OperationState) {
			t.Helper()
			if op := must(stream.Recv()).GetOperation(); op.GetId() != id || op.GetState() != state {
				t.Fatalf("the watcher sent %s as %s, want %s as %s", op.GetId(), op.GetState(), id, state)
			}
		}
		db := must(pgx.Connect(t.Context(), w.Database.SuperuserURL()))
		defer db.Close(context.Background())
		setState := func(id, state string) {
			must(db.Exec(t.Context(), "UPDATE policy.operations SET state = $2 WHERE id = $1", id, state))
		}
		setState(ids[0], "DENIED")
		ask(t, inBeta, echo, `{"other":"tenant"}`)
		want(ids[0], denied)
		// Only a watcher that lists its backlog again could find this call, whose change leaves no record.
		must(db.Exec(t.Context(), "BEGIN"))
		setState(ids[0], "AWAITING_APPROVAL")
		must(db.Exec(t.Context(), "DELETE FROM policy.inbox_changes WHERE written_by = pg_current_xact_id(); COMMIT; BEGIN"))

		setState(ids[1], "DENIED")
		want(ask(t, omar, echo, `{"later":1}`).GetId(), awaiting)
		must(db.Exec(t.Context(), "COMMIT"))
		last := ask(t, omar, echo, `{"later":2}`)
		want(ids[1], denied)
		want(last.GetId(), awaiting)
	})

	t.Run("each call is counted once, by how it ended, whichever replica counts", func(t *testing.T) {
		counts := func(c *harness.Client) (sum [4]int64) {
			request := &policyv1.CountOutcomesRequest{Since: timestamppb.New(time.Now().Add(-time.Hour))}
			for _, h := range harness.Ask(t, inboxOf(c).CountOutcomes, request).GetCounts() {
				sum = [4]int64{sum[0] + h.GetSucceeded(), sum[1] + h.GetFailed(), sum[2] + h.GetUnsent(), sum[3] + h.GetAmbiguous()}
			}
			return sum
		}
		dana.CallApproved(t, echo, `{}`)
		inBeta.CallApproved(t, echo, `{}`)
		w.Deny(t, calls[3])
		lose(t, dana)
		settled, _ := lose(t, dana)
		harness.Ask(t, w.Reviewer("alpha").Approvals.ResolveOperation, &policyv1.ResolveOperationRequest{
			Workspace: "alpha", OperationId: settled.GetId(), State: corev1.OperationState_OPERATION_STATE_FAILED, Note: "asked",
		})
		harness.Eventually(t, "the counts", func() bool { return counts(w.Auditor())[1] > 0 })
		if all, beta := counts(w.Auditor()), counts(w.Reviewer("beta")); all != [4]int64{2, 1, 1, 1} || beta != [4]int64{1, 0, 0, 0} {
			t.Errorf("all workspaces have %v, and beta %v", all, beta)
		}
	})

	t.Run("the CLI lists by filter, and decides the calls that it showed", func(t *testing.T) {
		reviewer, mei := w.Reviewer("alpha"), w.attempt(t, "alpha", "mei")
		first, second, third := ask(t, mei, echo, `{"a":1}`),
			ask(t, mei, echo, `{"b":%q}`, strings.Repeat("x", 3000)+"END"), ask(t, mei, send, `{}`)
		wantText(t, reviewer.MustCLI(t, "approvals", "show", third.GetId()), "| Sends a note.")
		out := reviewer.MustCLI(t, "approvals", "list", "--on-behalf-of", "mei", "--tool", echo, "--arguments")
		wantText(t, out, `"a": 1`, `xEND"`)
		_, command, _ := strings.Cut(out, "lumen approvals approve")
		command, _, _ = strings.Cut(command, "\n")

		swapped := reviewer.CLI(t, "approvals", "approve", first.GetId(), second.GetId(),
			"--arguments-digest", second.GetArgumentsDigest(), "--arguments-digest", first.GetArgumentsDigest())
		short := reviewer.CLI(t, "approvals", "approve", first.GetId(), second.GetId(), "--arguments-digest",
			first.GetArgumentsDigest())
		mistyped := reviewer.CLI(t, "approvals", "deny", first.GetId(), "op_none", "--reason", "no")
		if w.wantState(t, first, awaiting); swapped.Code != 2 || short.Code != 2 || mistyped.Code != 4 {
			t.Fatalf("wrong commands gave %+v, %+v and %+v", swapped, short, mistyped)
		}
		reviewer.MustCLI(t, append([]string{"approvals", "approve"}, strings.Fields(command)...)...)
		w.wantState(t, first, approved)
		w.wantState(t, second, approved)

		w.Deny(t, first)
		if out := reviewer.CLI(t, "approvals", "deny", first.GetId(), third.GetId(), "--reason", "no"); out.Code != 5 {
			t.Errorf("denying a decided call among others gave %+v", out)
		}
		w.wantState(t, third, denied)
	})
}
