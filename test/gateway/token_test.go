package gateway_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

func TestATokenLivesAndDiesWithItsAttempt(t *testing.T) {
	t.Parallel()
	f := setUp(t, harness.Options{})
	worker := f.Worker("alpha")
	refusal := post(t, gatewaytest.Session{URL: f.proxy, Token: "junk"}, listTools)
	if refusal.status != http.StatusUnauthorized || refusal.header.Get("WWW-Authenticate") == "" {
		t.Fatalf("junk got %v", refusal)
	}
	// use makes both replicas know a session. One is then asked to list, and the other to call.
	use := func(t *testing.T, s gatewaytest.Session) {
		for i := range 2 {
			post(t, s.At(f.replica(i).WebURL), call("1", echo, `{"text":"alive"}`)).want(t, "succeeded")
		}
	}
	wantDead := func(t *testing.T, s gatewaytest.Session) {
		t.Helper()
		for i, message := range []string{listTools, call("1", echo, own(t)), call("1", "no/such/tool", "{}"), "{"} {
			if r := post(t, s.At(f.replica(i%2).WebURL), message); r.status != refusal.status || r.body != refusal.body {
				t.Errorf("%s got %d %s", message, r.status, r.body)
			}
		}
		f.wantSent(t, own(t), 0)
	}

	t.Run("made up, or a capability", func(t *testing.T) {
		wantDead(t, gatewaytest.Session{Token: "lumen_ses_" + strings.Repeat("A", 43)})
		wantDead(t, gatewaytest.Session{Token: f.StartAttempt(t, "alpha").Capability})
	})
	t.Run("ended", func(t *testing.T) {
		s := f.open(t)
		use(t, s)
		worker.MustCLI(t, "attempt", "end", s.AttemptID)
		wantDead(t, s)
	})
	t.Run("ended with an answer uncollected", func(t *testing.T) {
		s, message := f.open(t, "--wait", "100ms"), call("1", slow, own(t))
		post(t, s, message).want(t, "pending")
		f.release(own(t))
		f.AwaitState(t, f.operation(t, s).GetId(), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
		post(t, s, listTools)
		worker.MustCLI(t, "attempt", "end", s.AttemptID)
		if r := post(t, s, message); r.body != refusal.body {
			t.Errorf("got %d %s", r.status, r.body)
		}
	})
	t.Run("cancelled", func(t *testing.T) {
		s := f.open(t)
		waiting := start(t, s, call("1", asked, own(t)))
		f.operation(t, s)
		use(t, s)
		f.Reviewer("alpha").MustCLI(t, "attempt", "cancel", s.AttemptID)
		waiting().want(t, "stopped", "ATTEMPT_CANCELLED")
		wantDead(t, s)
	})
	t.Run("expired", func(t *testing.T) {
		s := f.open(t, "--timeout", "1s")
		harness.Eventually(t, "the token has expired", func() bool { return post(t, s, listTools).status != http.StatusOK })
		wantDead(t, s)
	})
	t.Run("replaced", func(t *testing.T) {
		s, file := f.open(t, "--wait", "200ms"), filepath.Join(t.TempDir(), "token")
		post(t, s, call("1", asked, `{"text":"kept"}`)).want(t, "pending")
		post(t, s, listTools)
		op := f.operation(t, s)
		var next gatewaytest.Session
		must(t, json.Unmarshal([]byte(worker.MustCLI(t, "session", "replace-token", s.AttemptID, "--json", "--token-file", file)), &next))
		token, err := os.ReadFile(file)
		if info, _ := os.Stat(file); err != nil || info.Mode() != 0o600 || next.Token != "" {
			t.Fatalf("the token was printed, or its file is %v, %v", info, err)
		}
		wantDead(t, s)
		next.Token = strings.TrimSpace(string(token))
		f.Approve(t, op)
		collect(t, next, call("2", asked, `{"text":"kept"}`)).want(t, "succeeded", op.GetId())
	})
	t.Run("its worker has lost its access", func(t *testing.T) {
		leaver := f.NewIdentity(t, "workers/leaver", access.Worker, "alpha")
		s := gatewaytest.Open(t, leaver)
		use(t, s)
		f.EditAccess(t, func(all []harness.Grant) []harness.Grant {
			return slices.DeleteFunc(all, func(g harness.Grant) bool { return g.ID == leaver.ID })
		})
		harness.Eventually(t, "policy has read the access file", func() bool { return post(t, s, listTools).status != http.StatusOK })
		wantDead(t, s)
	})
	t.Run("every service restarts", func(t *testing.T) {
		s := f.open(t)
		use(t, s)
		for _, p := range f.Processes() {
			p.Kill(t)
		}
		for _, p := range f.Processes() {
			p.Start(t)
		}
		collect(t, s, call("1", echo, own(t))).want(t, "succeeded")
		for _, p := range f.Processes() {
			if strings.Contains(p.Log(), s.Token) {
				t.Errorf("%s logged the token", p.Name)
			}
		}
	})
	t.Run("for people", func(t *testing.T) {
		wantText(t, worker.MustCLI(t, "session", "open"), `"mcpServers"`, f.replica(0).WebURL, `"Bearer lumen_ses_`, "lumen attempt end")
	})
}
