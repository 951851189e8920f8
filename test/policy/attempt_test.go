package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestAPlanningAttemptHasNoToolButReadingAnIssue(t *testing.T) {
	w := provided(t, harness.Options{})
	installAPI(t, w)
	w.Enable(t, "alpha", "api/openapi:open")
	w.InstallAndEnable(t, "alpha", "github")
	if n := len(toolIDs(w.StartAttempt(t, "alpha"))); n != 5 {
		t.Fatalf("an ordinary attempt has %d tools, want 5", n)
	}
	a := w.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Planning: true})
	if got := toolIDs(a); !slices.Equal(got, []string{"github.read_issue"}) || len(a.Manifest.GetExtensions()) != 1 {
		t.Fatalf("manifest = %v", a.Manifest)
	}
	for _, id := range []string{echo, "api/openapi:open"} {
		harness.WantReason(t, refusal(t, a, id, "{}", "k"), corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
	}
	w.wantCalls(t, 0)
}

func TestOnlyEnabledToolsAreFrozenAndOnlyCurrentOnesResolve(t *testing.T) {
	w := provided(t, harness.Options{})
	w.Provide(t, "beta", w.server.Plugin("theirs"))
	w.Disable(t, "alpha", hold)
	a := w.StartAttempt(t, "alpha")
	w.Enable(t, "alpha", hold) // too late for this attempt
	for _, id := range []string{"notes/main/invented", "theirs/main/echo", hold} {
		harness.WantReason(t, refusal(t, a, id, hello, "k"), corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
	}
	in, pin := w.Installation(t, "alpha", "notes"), a.Manifest.GetTools()[0]
	if pin.GetInstallationId() != in.GetId() || pin.GetVersionDigest() != in.GetVersionDigest() ||
		pin.GetDefinitionDigest() != in.GetTools()[0].GetTool().GetDefinitionDigest() || pin.GetPolicyVersion() != in.GetTools()[0].GetPolicyVersion() {
		t.Errorf("pin = %v, installation = %v", pin, in)
	}
	if got := toolIDs(a.Restart(t)); !slices.Equal(got, []string{echo}) {
		t.Errorf("a restart has %v", got)
	}

	w.Disable(t, "alpha", echo)
	w.Enable(t, "alpha", echo)
	if b := a.Restart(t); len(toolIDs(b)) != 0 || len(b.Manifest.GetExtensions()) != 1 {
		t.Errorf("after a disable and an enable, a restart has %v", b.Manifest)
	}
	w.upgrade(t)
	if b := a.Restart(t); proto.Size(b.Manifest) != 0 {
		t.Errorf("after an upgrade, a restart has %v", b.Manifest)
	}
	w.wantCalls(t, 0)
}

func TestACapabilityIsGoodForOneWorkerAndGenerationWhileItIsRenewed(t *testing.T) {
	w := provided(t, unswept())
	w.GrantStanding(t, "alpha", echo, 100)
	old := w.StartAttempt(t, "alpha")
	harness.WantState(t, old.Call(t, echo, hello, "first"), succeeded)
	a := old.Restart(t)
	harness.WantReason(t, refusal(t, old, echo, hello, "k"), corev1.Reason_REASON_CAPABILITY_INVALID)
	harness.WantState(t, a.Call(t, echo, hello, "first"), succeeded)

	thief := *a
	thief.Worker = w.NewIdentity(t, "workers/other", access.Worker, "alpha")
	harness.WantReason(t, refusal(t, &thief, echo, hello, "k"), corev1.Reason_REASON_CAPABILITY_INVALID)
	harness.WantReason(t, failure(thief.Worker.Attempts.StartAttempt(t.Context(), &policyv1.StartAttemptRequest{Workspace: "alpha", AttemptId: a.ID})), corev1.Reason_REASON_NOT_FOUND)

	renew := &policyv1.RenewCapabilityRequest{Workspace: "alpha", Capability: a.Capability}
	if res := harness.Ask(t, a.Worker.Attempts.RenewCapability, renew); res.GetManifestOutdated() || res.GetCapabilityTtl().AsDuration() != 5*time.Minute {
		t.Errorf("renewal = %v", res)
	}
	w.Disable(t, "alpha", hold)
	if !harness.Ask(t, a.Worker.Attempts.RenewCapability, renew).GetManifestOutdated() {
		t.Error("a renewal did not report the changed tools")
	}
	w.sql(t, "UPDATE policy.attempts SET capability_expires_at = now()")
	harness.WantReason(t, refusal(t, a, echo, hello, "k"), corev1.Reason_REASON_CAPABILITY_EXPIRED)
	harness.WantReason(t, failure(a.Worker.Attempts.RenewCapability(t.Context(), renew)), corev1.Reason_REASON_CAPABILITY_EXPIRED)

	a = a.Restart(t)
	w.sql(t, "UPDATE policy.attempts SET deadline = now()")
	harness.WantReason(t, refusal(t, a, echo, hello, "k"), corev1.Reason_REASON_ATTEMPT_EXPIRED)
	w.wantCalls(t, 1)

	var stored string
	if err := connect(t, w.Database.SuperuserURL()).QueryRow(t.Context(),
		"SELECT (SELECT string_agg(a::text || encode(capability_hash, 'escape'), '') FROM policy.attempts a) || (SELECT string_agg(e::text, '') FROM policy.audit e)").Scan(&stored); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(stored+w.Process(harness.Policy, 0).Log()+w.Process(harness.Egress, 0).Log(), a.Capability) {
		t.Error("the capability is in the database or a log")
	}
}

func TestCancellingAnAttemptStopsItsCallsWhereverTheyAre(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	waiting, unsent, sent := a.Call(t, echo, hello, "waiting"), a.Approved(t, echo, hello), a.Approved(t, hold, "{}")
	done := callLater(t, a, hold, "{}", sent.GetIdempotencyKey())
	<-w.held
	a.Cancel(t)
	harness.WantState(t, (<-done).op, ambiguous, corev1.Reason_REASON_ATTEMPT_CANCELLED)
	for _, op := range []*corev1.Operation{waiting, unsent} {
		harness.WantState(t, w.Operation(t, op.GetId()), cancelled, corev1.Reason_REASON_ATTEMPT_CANCELLED)
		harness.WantReason(t, refusal(t, a, echo, hello, op.GetIdempotencyKey()), corev1.Reason_REASON_ATTEMPT_CANCELLED)
	}
	harness.WantReason(t, failure(a.Worker.Attempts.StartAttempt(t.Context(), &policyv1.StartAttemptRequest{Workspace: "alpha", AttemptId: a.ID})), corev1.Reason_REASON_ATTEMPT_CANCELLED)
	w.wantCalls(t, 1)
}

func TestAnAttemptPastItsDeadlineIsRecordedAsExpiredWithItsCalls(t *testing.T) {
	w := provided(t, policyFlags("--sweep-interval=20ms"))
	a, running := w.StartAttempt(t, "alpha"), w.StartAttempt(t, "alpha")
	op := a.Approved(t, echo, hello)
	w.sql(t, "UPDATE policy.attempts SET deadline = now() WHERE id = $1", a.ID)
	harness.WantState(t, w.AwaitState(t, op.GetId(), expired), expired, corev1.Reason_REASON_ATTEMPT_EXPIRED)
	list := harness.Ask(t, w.Auditor().Attempts.ListAttempts, &policyv1.ListAttemptsRequest{State: policyv1.AttemptState_ATTEMPT_STATE_RUNNING}).GetAttempts()
	if len(list) != 1 || list[0].GetId() != running.ID {
		t.Errorf("running attempts = %v", list)
	}
}

func TestACallNeedsNoCatalog(t *testing.T) {
	w := provided(t, harness.Options{})
	w.Process(harness.Catalog, 0).Stop(t)
	harness.WantState(t, w.StartAttempt(t, "alpha").CallApproved(t, echo, hello), succeeded)
	w.Disable(t, "alpha", echo)
}
