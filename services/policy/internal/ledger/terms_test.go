package ledger_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

func TestABoundToolIsGrantedToAPIsAloneWhileItsConnectionIsNotSuspended(t *testing.T) {
	w := newWorkspace(t)
	w.sql("UPDATE manifest_tools SET kind = 'api', connection = $1, timeout = '90s' WHERE manifest_digest = $1 AND tool_id = $2", w.name, echo)
	w.grantStanding(10, "")
	w.origin.Adapter.Kinds = tool.EgressAdapter.Kinds()
	atEgress := w.begin("1", "{}")
	if w.admit("ROLE_DENIED", atEgress); !strings.Contains(atEgress.Answer.Refusal.Message, "upgrade the SDK") {
		t.Errorf("egress is told %q", atEgress.Answer.Refusal)
	}

	w.origin.Adapter.Kinds = tool.APIsAdapter.Kinds()
	begin := w.begin("1", "{}")
	w.admit("granted", begin)
	terms := must(w.ResolveTool(t.Context(), w.origin)).Pin.Terms
	if stored := w.wantState(begin, rule.Dispatched).Pin; terms.Connection != w.name || terms.Timeout != 90*time.Second || stored.Connection != w.name {
		t.Errorf("the adapter gets %+v, and the record has %+v", terms, stored.Terms)
	}
	w.sql("INSERT INTO switches VALUES ($1, 'CONNECTION', '', '', now())", w.name)
	w.admit("SUSPENDED DISPATCHED", w.begin("2", "{}"), begin)
}

func TestAThrottledCommentKeepsItsApprovalUnlessThatHasEnded(t *testing.T) {
	w := newWorkspace(t).withAttempt(2)
	throttle := func(begin *ledger.Admission) {
		out := finish(begin, rule.Failed, fault.New(corev1.Reason_REASON_RATE_LIMITED, "slow down"))
		out.Throttled, out.RetryAfter = true, time.Second
		w.report(out)
	}
	w.grantStanding(1, "")
	other := w.begin("not a comment", "{}")
	w.admit("granted", other)
	throttle(other)
	w.wantState(other, rule.Failed)

	w = w.calling(tool.CreateIssueComment)
	first, second := w.begin("key", "{}"), w.begin("key", "{}")
	w.admit("AWAITING_APPROVAL", first)
	w.approve(first)
	w.admit("granted", first)
	throttle(first)
	w.admit("APPROVED granted", first, second)
	throttle(first) // a late copy
	w.wantState(second, rule.Dispatched)

	must(0, w.Change(t.Context(), "reviewer", w.name, func(tx *ledger.Tx) error {
		_, _, err := tx.Stop(t.Context(), new(pg.Filter).And("o.workspace = ?", w.name), rule.Stopping{})
		return err
	}))
	throttle(second)
	w.wantState(second, rule.Failed)
}
