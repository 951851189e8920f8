package lifecycle_test

import (
	"cmp"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

func TestServicesStartBeforeWhatTheyNeedAndAreReadyOnceItComes(t *testing.T) {
	t.Parallel()
	s := startSite(t, harness.Options{OwnPostgres: true})
	for _, p := range s.Processes() {
		p.Kill(t)
	}
	check(t, s.Postgres.Crash())

	needs := map[harness.Service]string{harness.Catalog: "database", harness.Policy: "database"}
	for _, p := range slices.Backward(s.Processes()) {
		p.Start(t)
		code, text := p.Admin(t, "/readyz")
		if code != http.StatusServiceUnavailable || !strings.HasPrefix(text, cmp.Or(needs[p.Service], "policy")+": ") {
			t.Errorf("%s is live, and /readyz gives %d %s", p.Name, code, text)
		}
	}
	_, err := s.Worker("alpha").Attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: "alpha"})
	harness.WantReason(t, err, corev1.Reason_REASON_UNAVAILABLE)

	check(t, s.Postgres.Restart(t.Context()))
	s.WaitReady(t)
	s.provide(t)
	attempt, session := s.StartAttempt(t, "alpha"), gatewaytest.Open(t, s.Worker("alpha"))

	// A call needs no catalog, so its absence leaves the others ready.
	s.Process(harness.Catalog, 0).Stop(t)
	for _, p := range s.Processes()[1:] {
		if code, text := p.Admin(t, "/readyz"); code != http.StatusOK {
			t.Errorf("without the catalog, %s gives %d %s", p.Name, code, text)
		}
	}
	check(t, succeeds(attempt.TryCall(t.Context(), echoTool, text("one"), "one")))
	check(t, succeeds(attempt.TryCall(t.Context(), itemTool, item("two"), "two")))
	check(t, callAtGateway(t.Context(), session, "three"))
	check(t, s.signIn(t).readExtensions(t.Context()))
}

func TestAServiceOnAnUnmigratedDatabaseExitsAndSaysWhatToRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	empty := harness.NewDatabase(t)
	for _, p := range s.Processes() {
		p.Stop(t)
		check(t, p.Replica.Start("--database-url", empty.URL(postgres.Role(p.Service))))
		if err := p.Process().Wait(); err == nil || !strings.Contains(p.Log(), "run: "+p.Service.Binary()+" migrate") {
			t.Fatalf("%s ended with %v:\n%s", p.Name, err, p.Log())
		}
		program := filepath.Join(harness.Build(t, p.Service.Binary()), p.Service.Binary())
		if out := harness.Run(t, exec.Command(program, "migrate", "--database-url", empty.URL(postgres.Owner))); out.Code != 0 {
			t.Fatalf("%+v", out)
		}
		p.Start(t, "--database-url", empty.URL(postgres.Role(p.Service)))
		check(t, p.WaitReady(t.Context()))
	}
}
