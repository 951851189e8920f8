package serve_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const withPeople = accessFile + `  - {id: "spiffe://dev.lumen.invalid/lumen/console", role: console}
people:
  - {email: kim@example.org, role: operator}
`

func (h *handlers) GetAttempt(ctx context.Context, _ *policyv1.GetAttemptRequest) (*policyv1.GetAttemptResponse, error) {
	return &policyv1.GetAttemptResponse{}, h.unary(ctx)
}

func getAttempt(ctx context.Context, conn *grpc.ClientConn) error {
	_, err := policyv1.NewAttemptServiceClient(conn).GetAttempt(ctx, &policyv1.GetAttemptRequest{})
	return err
}

func TestOnlyTheConsoleActsForPeopleAndOnlyInDelegableRPCs(t *testing.T) {
	callers := make(chan access.Caller, 10)
	f := open(t).start(func(ctx context.Context) error { callers <- access.CallerOf(ctx); return nil })
	f.setAccess(withPeople)
	console, kim := f.as("console"), access.OnBehalf(t.Context(), access.Person{Email: "kim@example.org"})

	check(t, getAttempt(kim, console))
	if c := <-callers; c.ID != "kim@example.org" || c.Role != access.Operator || c.Via != identitytest.ID("console") {
		t.Errorf("the handler saw %+v", c)
	}
	wantReason(t, getAttempt(t.Context(), console), "ROLE_DENIED")
	wantReason(t, getAttempt(kim, f.as("worker")), "ROLE_DENIED")
	wantReason(t, getAttempt(access.OnBehalf(kim, access.Person{Email: "lee@example.org"}), console), "INVALID_REQUEST")
	for _, stranger := range []access.Person{{Email: "lee@example.org"}, {Identity: identitytest.ID("worker")}} {
		wantReason(t, getAttempt(access.OnBehalf(t.Context(), stranger), console), "UNKNOWN_IDENTITY")
	}
	_, err := policyv1.NewSwitchServiceClient(console).ResetAfterRestore(kim, &policyv1.ResetAfterRestoreRequest{})
	wantReason(t, err, "ROLE_DENIED")
	if len(callers) > 0 {
		t.Errorf("the handler also saw %+v", <-callers)
	}
}

func TestRemovingAPersonEndsTheirOpenRead(t *testing.T) {
	h := newBlockedHandler()
	f := open(t).start(h.hold)
	f.setAccess(withPeople)
	console, kim := f.as("console"), access.OnBehalf(f.streamContext(), access.Person{Email: "kim@example.org"})
	read := inBackground(func() error { return getAttempt(kim, console) })
	<-h.entered
	f.setAccess(strings.Replace(withPeople, "kim@", "lee@", 1))
	wantReason(t, <-read, "UNKNOWN_IDENTITY")
}
