package audit_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// ambiguousCall makes a call whose answer is lost.
func ambiguousCall(t *testing.T, server *harness.MCPServer, a *harness.Attempt, arguments string) *corev1.Operation {
	t.Helper()
	a.CallApproved(t, echo, text("to open a session"))
	var working http.Handler
	server.Wrap(func(next http.Handler) http.Handler {
		working = next
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	})
	defer server.Wrap(func(http.Handler) http.Handler { return working })
	op := a.CallApproved(t, echo, arguments)
	harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_AMBIGUOUS)
	return op
}

type erasure struct {
	Attempts   int `json:"attempts,string"`
	Operations int `json:"operations,string"`
	Standing   int `json:"standing_approvals,string"`
}

func TestAnErasureLeavesNothingToGuessFrom(t *testing.T) {
	// No sweep comes by, to tidy what an erasure left.
	s, server := startWithTool(t, "--sweep-interval", "10m")
	owner := connect(t, s.Database, postgres.Owner)
	const ada = "ada@example.org"
	erase := func(t *testing.T, flags ...string) (e erasure, printed string) {
		printed = s.Operator().MustCLI(t, append([]string{"erase", "--reason", "request 4711", "--json"}, flags...)...)
		check(t, json.Unmarshal([]byte(printed), &e))
		return e, printed
	}
	// wantStored looks through all that the database holds.
	wantStored := func(t *testing.T, stored bool, values ...string) {
		t.Helper()
		dump := harness.PostgresTool(t, "pg_dump", "--data-only", "--schema=policy", s.Database.URL(postgres.Owner))
		for _, value := range values {
			if strings.Contains(dump, value) != stored {
				t.Errorf("%q is stored: %v, want %v", value, !stored, stored)
			}
		}
	}

	done := serve(t, s, "alpha", ada, "see a doctor")
	sent := done.CallApproved(t, echo, text("a diagnosis"))
	denied := done.Call(t, echo, text("a prescription"), "key-of-a-prescription")
	s.Reviewer("alpha").MustCLI(t, "approvals", "deny", denied.GetId(), "--reason", "not for this patient")
	s.Reviewer("alpha").MustCLI(t, "attempt", "cancel", done.ID, "--reason", "she withdrew")
	secrets := []string{
		"see a doctor", "a diagnosis", "a prescription", "not for this patient", "she withdrew", sent.GetIdempotencyKey(), denied.GetIdempotencyKey(),
		sent.GetArgumentsDigest(), denied.GetArgumentsDigest(), digest.Bytes([]byte(sent.GetResult().GetJson())).String(),
	}
	rows, _ := owner.Query(t.Context(), "SELECT salt::text FROM audit WHERE attempt_id = $1", done.ID)
	salts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(t, err)
	secrets = append(secrets, append(salts, "an abandoned request")...)
	// What a gateway's session leaves behind.
	owner.run(t, "INSERT INTO uncollected VALUES ($1, $2, $3)", done.ID, sent.GetArgumentsDigest(), sent.GetId())
	owner.run(t, "INSERT INTO abandoned_requests VALUES ($1, '{an abandoned request}')", done.ID)

	unsettled := serve(t, s, "beta", ada, "pay a bill")
	lost := ambiguousCall(t, server, unsettled, text("a payment"))
	end(t, unsettled)
	open := serve(t, s, "alpha", ada, "still running")
	repeatable := open.CallApproved(t, echo, text("an open call"))
	bystander := serve(t, s, "alpha", "grace@example.org", "another task")
	first, second := bystander.CallApproved(t, echo, text("her first")), bystander.CallApproved(t, echo, text("her second"))
	end(t, bystander)
	kept := keepCheckpoint(t, s)

	t.Run("a preview names what is left, and changes nothing", func(t *testing.T) {
		preview := s.Operator().MustCLI(t, "erase", "--on-behalf-of", ada, "--reason", "request 4711")
		wantText(t, preview, "would erase", "3 calls", "1 attempt", lost.GetId(), open.ID, repeatable.GetId(), "--yes")
		wantStored(t, true, secrets...)
	})
	t.Run("bad requests change nothing", func(t *testing.T) {
		for want, args := range map[string][]string{
			"must not hold":  {"--on-behalf-of", ada, "--reason", "ADA@example.org asked"},
			"not both":       {"--on-behalf-of", "", "--reason", "an unset variable"},
			"needs --reason": {"--on-behalf-of", ada},
			"no operation":   {"--operation", sent.GetId(), "-w", "beta", "--reason", "another workspace"},
		} {
			wantText(t, s.Operator().CLI(t, append([]string{"erase", "--yes"}, args...)...).Stderr, want)
		}
		wantStored(t, true, secrets...)
	})
	t.Run("the function leaves what is unsettled or open, whatever policy asks", func(t *testing.T) {
		policy := connect(t, s.Database, postgres.Policy)
		const call = `SELECT erase($1, $2, '', ARRAY(SELECT id FROM audit WHERE operation_id = $3), '{}', ARRAY[$3], true, 'policy', '')`
		if _, err := policy.Exec(t.Context(), call, "alpha", open.ID, repeatable.GetId()); err == nil {
			t.Error("an open attempt was erased")
		}
		policy.run(t, call, "beta", unsettled.ID, lost.GetId())
		if op := s.Operation(t, lost.GetId()); op.GetPurged() || op.GetOnBehalfOf() != ada {
			t.Errorf("the unsettled call is now %v", op)
		}
		mustVerify(t, s)
		for _, sql := range []string{
			"UPDATE audit SET salt = NULL", "DELETE FROM audit", "DELETE FROM operations", "DELETE FROM attempts", "DELETE FROM audit_tree",
			"DELETE FROM audit_marks", "DELETE FROM audit_subtrees",
			"UPDATE audit_tree SET hashes = ''", "DELETE FROM audit_handovers", "UPDATE audit_state SET pruned_leaves = 1",
		} {
			if _, err := policy.Exec(t.Context(), sql); !strings.Contains(fmt.Sprint(err), "permission denied") {
				t.Errorf("%s gave %v", sql, err)
			}
		}
	})
	t.Run("an end user is erased, but for what is unsettled or open", func(t *testing.T) {
		e, printed := erase(t, "--on-behalf-of", ada, "--yes")
		if e != (erasure{Attempts: 1, Operations: 3}) {
			t.Errorf("it erased %+v", e)
		}
		wantText(t, printed, lost.GetId(), repeatable.GetId())
		wantStored(t, false, secrets...)
		wantStored(t, true, "a payment", "pay a bill", "an open call", "her first", "grace@example.org")

		calls := len(server.Calls())
		open.Call(t, echo, text("an open call"), repeatable.GetIdempotencyKey())
		if op, err := done.TryCall(t.Context(), echo, text("a diagnosis"), sent.GetIdempotencyKey()); len(server.Calls()) != calls || err == nil {
			t.Errorf("a repeated key gave %v, and the server got %d more calls", op, len(server.Calls())-calls)
		}
		wantText(t, s.Auditor().MustCLI(t, "operation", "explain", sent.GetId()), "erased", "Sealed and proved: 4 events")
		mustVerify(t, s, kept...)
	})
	t.Run("the rest goes once it is over, and the record has no name", func(t *testing.T) {
		end(t, open)
		s.Reviewer("beta").MustCLI(t, "operation", "resolve", lost.GetId(), "--as", "failed", "--reason", "the bank has no trace")
		if e, _ := erase(t, "--on-behalf-of", ada, "--yes"); e != (erasure{Attempts: 2, Operations: 2}) {
			t.Errorf("it erased %+v", e)
		}
		wantStored(t, false, ada, "a payment", "pay a bill", "the bank has no trace", "an open call", lost.GetArgumentsDigest())
		record := s.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "data.erased", AttemptId: done.ID})
		if len(record) != 1 || record[0].GetActor() != s.Operator().ID || record[0].GetDetail()["note"] != "request 4711" {
			t.Errorf("the record is %v", record)
		}
		mustVerify(t, s, kept...)
	})
	t.Run("one call is erased alone", func(t *testing.T) {
		for _, want := range []erasure{{Operations: 1}, {}} {
			if e, _ := erase(t, "--operation", first.GetId(), "--yes"); e != want {
				t.Errorf("it erased %+v, want %+v", e, want)
			}
		}
		wantStored(t, false, "her first", first.GetArgumentsDigest())
		wantStored(t, true, "her second", second.GetArgumentsDigest(), "another task")
		mustVerify(t, s, kept...)
	})
	t.Run("a standing approval loses what it pinned, once it has ended", func(t *testing.T) {
		a := serve(t, s, "alpha", "kim", "")
		model, another := a.CallApproved(t, echo, text("a pinned address")), a.CallApproved(t, echo, text("a pinned number"))
		end(t, a)
		grant := func(value, madeFrom string) string {
			return harness.Ask(t, s.Reviewer("alpha").Approvals.GrantStandingApproval, &policyv1.GrantStandingApprovalRequest{
				Workspace: "alpha", ToolId: echo, DefinitionDigest: model.GetDefinitionDigest(), MaxCalls: 5, Ttl: durationpb.New(time.Hour),
				ArgumentsSchemaJson: `{"properties": {"text": {"const": "` + value + `"}}}`, Note: "as " + value, MadeFromOperationId: madeFrom,
			}).GetStandingApproval().GetId()
		}
		ids := []string{grant("a pinned address", model.GetId()), grant("a pinned number", another.GetId()), grant("kim", ""), grant("kimberly", "")}

		_, printed := erase(t, "--operation", another.GetId(), "--yes")
		wantText(t, printed, ids[1])
		wantText(t, s.Operator().MustCLI(t, "erase", "--on-behalf-of", "kim", "--reason", "asked", "--yes"), ids[0], ids[2], "revoke it")
		_, err := connect(t, s.Database, postgres.Policy).Exec(t.Context(), "SELECT erase_standing('alpha', $1, '{}', '{}', 'policy', '')", ids[0])
		wantText(t, fmt.Sprint(err), "has ended")
		wantStored(t, true, "a pinned address", "a pinned number")

		for _, id := range ids {
			s.Reviewer("alpha").MustCLI(t, "standing", "revoke", id, "--reason", "was "+id)
		}
		if e, _ := erase(t, "--operation", another.GetId(), "--yes"); e != (erasure{Standing: 1}) {
			t.Errorf("it erased %+v", e)
		}
		for _, want := range []erasure{{Standing: 2}, {}} {
			if e, _ := erase(t, "--on-behalf-of", "kim", "--yes"); e != want {
				t.Errorf("it erased %+v, want %+v", e, want)
			}
		}
		wantStored(t, false, "a pinned address", "a pinned number", `kim"`, "kim\t", "kim\n", "was "+ids[0])
		wantStored(t, true, "as kimberly", "was "+ids[3])
		mustVerify(t, s, kept...)
	})
	t.Run("an attempt of many batches", func(t *testing.T) {
		owner.run(t, `INSERT INTO operations SELECT r.* FROM operations o, generate_series(1, 600) n,
			jsonb_populate_record(o, jsonb_build_object('id', o.id || n, 'idempotency_key', md5(n::text))) r WHERE o.id = $1`, second.GetId())
		owner.run(t, `INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
			SELECT at, workspace, actor, action, tool_id, attempt_id, operation_id || n, reason, detail
			FROM audit, generate_series(1, 200) n WHERE operation_id = $1`, second.GetId())
		if e, _ := erase(t, "--on-behalf-of", "grace@example.org", "--yes"); e != (erasure{Attempts: 1, Operations: 601}) {
			t.Errorf("it erased %+v", e)
		}
		wantStored(t, false, "grace@example.org", "her second", second.GetArgumentsDigest(), "another task")
		mustVerify(t, s, kept...)
	})
}
