package audit_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestTheRecordIsSearchedByPersonAndTime(t *testing.T) {
	s, _ := startWithTool(t)
	ada, grace := serve(t, s, "alpha", "ada", ""), serve(t, s, "beta", "grace", "")
	hers, other := ada.CallApproved(t, echo, text("hers")), grace.CallApproved(t, echo, text("another's"))
	ada.Cancel(t)

	t.Run("every event of an attempt names its end user", func(t *testing.T) {
		events := s.AuditEvents(t, &policyv1.ReadAuditRequest{AttemptId: ada.ID})
		if len(events) != 7 || slices.ContainsFunc(events, func(e *policyv1.AuditEvent) bool { return e.GetOnBehalfOf() != "ada" }) {
			t.Errorf("the events are %v", events)
		}
	})
	t.Run("each listing takes an end user", func(t *testing.T) {
		for command, ids := range map[string][2]string{
			"audit": {hers.GetId(), grace.ID}, "operation list": {hers.GetId(), other.GetId()}, "attempt list": {ada.ID, grace.ID},
		} {
			args := append(strings.Fields(command), "--on-behalf-of", "ada")
			if out := s.Auditor().MustCLI(t, args...); !strings.Contains(out, ids[0]) || strings.Contains(out, ids[1]) {
				t.Errorf("%s printed:\n%s", command, out)
			}
			if out := s.Reviewer("beta").MustCLI(t, args...); strings.Contains(out, ids[0]) {
				t.Errorf("%s showed another workspace's:\n%s", command, out)
			}
		}
	})
	t.Run("naming another workspace's attempt does not reveal its end user", func(t *testing.T) {
		_, err := s.Reviewer("alpha").Attempts.CancelAttempt(t.Context(), &policyv1.CancelAttemptRequest{Workspace: "alpha", AttemptId: grace.ID})
		harness.WantReason(t, err, corev1.Reason_REASON_NOT_FOUND)
		if out := s.Reviewer("alpha").MustCLI(t, "audit"); !strings.Contains(out, grace.ID) || strings.Contains(out, "grace") {
			t.Errorf("the reviewer reads:\n%s", out)
		}
	})
	t.Run("a day means the whole day", func(t *testing.T) {
		waiting := grace.Call(t, echo, text("waits"), "waits")
		defer s.Reviewer("beta").MustCLI(t, "approvals", "deny", waiting.GetId(), "--reason", "seen")
		day := func(offset int) string {
			return waiting.GetCreateTime().AsTime().AddDate(0, 0, offset).Format(time.DateOnly)
		}
		for span, want := range map[[2]string]bool{{day(0), day(0)}: true, {day(-1), day(-1)}: false, {day(1), day(1)}: false, {day(0), "9999-12-31"}: true} {
			for _, command := range []string{"audit", "operation list", "approvals list"} {
				out := s.Auditor().MustCLI(t, append(strings.Fields(command), "--since", span[0], "--until", span[1])...)
				if strings.Contains(out, waiting.GetId()) != want {
					t.Errorf("%s from %s to %s printed:\n%s", command, span[0], span[1], out)
				}
			}
		}
	})
	t.Run("pages of events run newest first, and miss nothing", func(t *testing.T) {
		all := s.AuditEvents(t, &policyv1.ReadAuditRequest{})
		slices.Reverse(all)
		for request, selects := range map[*policyv1.ListAuditEventsRequest]func(*policyv1.AuditEvent) bool{
			{}:                            func(*policyv1.AuditEvent) bool { return true },
			{Until: timestamppb.Now()}:    func(*policyv1.AuditEvent) bool { return true },
			{Workspace: "beta"}:           func(e *policyv1.AuditEvent) bool { return e.GetWorkspace() == "beta" },
			{OnBehalfOf: "ada"}:           func(e *policyv1.AuditEvent) bool { return e.GetAttemptId() == ada.ID },
			{ToolId: echo}:                func(e *policyv1.AuditEvent) bool { return e.GetToolId() == echo },
			{Action: "tool.enabled"}:      func(e *policyv1.AuditEvent) bool { return e.GetAction() == "tool.enabled" },
			{Host: "MCP.example.com"}:     func(e *policyv1.AuditEvent) bool { return e.GetDetail()["host"] != "" },
			{Since: hers.GetUpdateTime()}: func(e *policyv1.AuditEvent) bool { return !e.GetTime().AsTime().Before(hers.GetUpdateTime().AsTime()) },
		} {
			var got []*policyv1.AuditEvent
			for request.PageSize = 3; got == nil || request.GetPageToken() != ""; {
				page := harness.Ask(t, s.Auditor().Audit.ListAuditEvents, request)
				if len(page.GetEvents()) == 0 {
					t.Fatalf("%v gave an empty page", request)
				}
				got, request.PageToken = append(got, page.GetEvents()...), page.GetNextPageToken()
			}
			want := slices.DeleteFunc(slices.Clone(all), func(e *policyv1.AuditEvent) bool { return !selects(e) })
			if !slices.EqualFunc(got, want, func(a, b *policyv1.AuditEvent) bool { return proto.Equal(a, b) }) {
				t.Errorf("%v gave %d events, want %d in the log's order", request, len(got), len(want))
			}
		}
		_, err := s.Auditor().Audit.ListAuditEvents(t.Context(), &policyv1.ListAuditEventsRequest{PageToken: "YQpi"})
		harness.WantReason(t, err, corev1.Reason_REASON_INVALID_REQUEST)
	})
	t.Run("a proof shows nothing of another workspace", func(t *testing.T) {
		mustVerify(t, s)
		out := s.Reviewer("alpha").MustCLI(t, "operation", "explain", hers.GetId(), "--json")
		var story struct{ Inclusions []struct{ Path []string } }
		check(t, json.Unmarshal([]byte(out), &story))
		if len(story.Inclusions) != 4 || len(story.Inclusions[0].Path) == 0 || strings.Contains(out, grace.ID) || strings.Contains(out, `"beta"`) {
			t.Errorf("the story is %s", out)
		}
	})
	t.Run("events name a person and the console", func(t *testing.T) {
		s.EditPeople(t, func([]access.Grant) []access.Grant {
			return []access.Grant{{Email: "pat@example.org", Role: access.Reviewer, Workspaces: []string{"beta"}}}
		})
		console, ctx := s.AsService(harness.Console), access.OnBehalf(t.Context(), access.Person{Email: "pat@example.org", Subject: "pat"})
		harness.Eventually(t, "the grant to be on record", func() bool {
			return strings.Contains(s.Auditor().MustCLI(t, "audit", "--action", "access.changed"), "pat@example.org")
		})
		_, err := console.Attempts.CancelAttempt(ctx, &policyv1.CancelAttemptRequest{Workspace: "beta", AttemptId: grace.ID})
		check(t, err)
		_, err = console.Approvals.DenyOperation(ctx, &policyv1.DenyOperationRequest{Workspace: "beta", OperationId: other.GetId(), Note: "too late"})
		harness.WantReason(t, err, corev1.Reason_REASON_WRONG_STATE)
		events := s.AuditEvents(t, &policyv1.ReadAuditRequest{Actor: "pat@example.org"})
		if len(events) != 2 || slices.ContainsFunc(events, func(e *policyv1.AuditEvent) bool { return e.GetDetail()["via"] != console.ID }) {
			t.Errorf("the events are %v", events)
		}
	})
}
