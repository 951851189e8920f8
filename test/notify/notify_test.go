// Package notify_test follows notifications from the ledger to real receivers.
package notify_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	secret = "whsec_bm90IGEgcmVhbCBzZWNyZXQsIG9ubHkgYSB0ZXN0J3M="
	echo   = "notes/main/echo"
)

type received struct {
	ID, Raw, Text, Type string
	Data                map[string]string
	at                  time.Time
}

// receiver checks signatures with the library that receivers use.
type receiver struct {
	*httptest.Server
	// One that is down answers 503. One that hangs holds a message until its sender gives up.
	down, hangs atomic.Bool
	held        atomic.Pointer[received]

	mu  sync.Mutex
	got []received
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		m := received{ID: req.Header.Get("Webhook-Id"), Raw: string(body), at: time.Now()}
		if r.hangs.Load() {
			r.held.Store(&m)
			<-req.Context().Done()
			r.held.CompareAndSwap(&m, nil)
			return
		}
		if r.down.Load() || json.Unmarshal(body, &m) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		verifier, _ := standardwebhooks.NewWebhook(secret)
		if err := verifier.Verify(body, req.Header); err != nil && m.Text == "" {
			t.Errorf("%s: %v", body, err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.got = append(r.got, m)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) with(text string) []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.got), func(m received) bool { return !strings.Contains(m.Raw, text) })
}

func (r *receiver) distinct(text string) int {
	ids := map[string]bool{}
	for _, m := range r.with(text) {
		ids[m.ID] = true
	}
	return len(ids)
}

// start returns a stack whose consoles have a place for each of the webhooks, which may name the files beside them.
func start(t *testing.T, consoles int, chatURL string, webhooks ...string) (*harness.Stack, *harness.MCPServer) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"secret": secret + "\r\n", "chat.url": "\ufeff" + chatURL + "\n", "webhooks.yaml": "webhooks:\n- " + strings.Join(webhooks, "\n- "),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	server := harness.NewMCPServer(t, "mcp.example.com")
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.Console},
		Replicas: map[harness.Service]int{harness.Console: consoles}, Upstreams: []*harness.Upstream{server.Upstream},
		Flags: map[harness.Service][]string{harness.Console: {"--webhooks-file", filepath.Join(dir, "webhooks.yaml")}},
	})
	s.Provide(t, "alpha", server.Plugin("notes"))
	harness.Eventually(t, "each webhook to have its place", func() bool {
		return strings.Count(metrics(t, s), "\nlumen_console_webhook_failures{") == len(webhooks)
	})
	return s, server
}

func metrics(t *testing.T, s *harness.Stack) string {
	_, text := s.Process(harness.Console, 0).Admin(t, "/metrics")
	return text
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func standard(name, url, rest string) string {
	return fmt.Sprintf("{name: %s, format: standard, url: %q, secret_file: secret, %s}", name, url, rest)
}

func TestABurstReachesEachWebhookThroughFailuresAndRestarts(t *testing.T) {
	t.Parallel()
	all, beta, chat, dead := newReceiver(t), newReceiver(t), newReceiver(t), newReceiver(t)
	dead.down.Store(true)
	s, _ := start(t, 2, chat.URL+"/T0KEN",
		standard("all", all.URL, `workspaces: ["*"], events: [waiting, suspension, checkpoint]`),
		standard("beta", beta.URL, "workspaces: [beta]"),
		standard("dead", dead.URL+"/T0KEN", "workspaces: [alpha], events: [waiting]"),
		"{name: chat, format: slack, url_file: chat.url, workspaces: [alpha], events: [waiting]}")
	attempt := s.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", OnBehalfOf: "private-person"})
	wait := func(key string) string {
		return attempt.Call(t, echo, `{"text":"private-`+key+`"}`, key).GetId()
	}

	t.Log("a burst arrives whole, and once, while another receiver is dead")
	first := wait("first")
	harness.Eventually(t, "the first chat message", func() bool { return len(chat.with(first)) > 0 })
	for i := range 199 {
		wait(fmt.Sprint(i))
	}
	harness.Eventually(t, "200 notifications", func() bool { return all.distinct("call.waiting") == 200 })
	if got := all.with("call.waiting"); len(got) != 200 || got[0].Data["url"] != s.Process(harness.Console, 0).WebURL+"/calls/"+first {
		t.Errorf("%d messages, the first being %+v", len(got), got[0])
	}
	harness.Eventually(t, "the chat to have heard of all 200", func() bool {
		total := 0
		for _, m := range chat.with("Waiting") {
			var n int
			_, _ = fmt.Sscanf(m.Text, "Waiting for approval: %d call", &n)
			total += n
		}
		return total == 200
	})
	for got := chat.with(""); len(got) > 1; got = got[1:] {
		if pause := got[1].at.Sub(got[0].at); pause < 10*time.Second {
			t.Errorf("chat messages came %s apart", pause)
		}
	}

	t.Log("the dead one shows in doctor, the metrics and a test, and never by its URL")
	harness.Eventually(t, "the metric", func() bool { return !strings.Contains(metrics(t, s), `failures{webhook="dead"} 0`) })
	doctor, tried := s.Operator().CLI(t, "doctor"), s.Operator().CLI(t, "notify", "test")
	if !strings.Contains(doctor.Stdout, "webhook dead: the receiver answered 503") || tried.Code != 1 || strings.Count(tried.Stdout, "delivered") != 3 {
		t.Errorf("doctor: %+v\nnotify test: %+v", doctor, tried)
	}
	if strings.Contains(doctor.Stdout+tried.Stdout+s.Process(harness.Console, 0).Log()+s.Process(harness.Console, 1).Log(), "T0KEN") {
		t.Error("a URL was shown")
	}
	if out := s.Operator().CLI(t, "notify", "test", "absent"); out.Code != 4 || len(all.with("webhook.test")) != 1 {
		t.Errorf("a test of no webhook: %+v", out)
	}

	t.Log("what happens while no console runs is delivered later, and so is what the dead one missed")
	for _, p := range s.Processes(harness.Console) {
		p.Stop(t)
	}
	late := wait("late")
	s.Operator().MustCLI(t, "suspend", "host", "other.example.com", "--reason", "private-note")
	dead.down.Store(false)
	s.Process(harness.Console, 0).Start(t)
	harness.Eventually(t, "the rest", func() bool {
		return len(all.with(late)) > 0 && len(beta.with("switch.suspended")) > 0 && dead.distinct("call.waiting") == 201
	})
	harness.Eventually(t, "a checkpoint", func() bool { return len(all.with("audit.checkpoint")) == 1 })
	if len(beta.with("alpha")) > 0 || len(dead.with("switch.")) > 0 || len(beta.with("checkpoint")) > 0 {
		t.Error("a webhook heard of a workspace or an event that it did not ask for")
	}
	for _, r := range []*receiver{all, beta, chat, dead} {
		if leaked := r.with("private-"); len(leaked) > 0 {
			t.Errorf("a message holds arguments, a note or an end user: %s", leaked[0].Raw)
		}
	}
}

func TestASilentReceiverDelaysNoOtherAndAKilledConsoleLosesNothing(t *testing.T) {
	t.Parallel()
	silent, other := newReceiver(t), newReceiver(t)
	silent.hangs.Store(true)
	s, _ := start(t, 1, "", standard("silent", silent.URL, "workspaces: [alpha]"), standard("other", other.URL, "workspaces: [alpha]"))
	attempt, calls := s.StartAttempt(t, "alpha"), 0
	wait := func() string {
		calls++
		return attempt.Call(t, echo, fmt.Sprintf(`{"text":"%d"}`, calls), fmt.Sprint(calls)).GetId()
	}

	first := wait()
	var held *received
	harness.Eventually(t, "a message to overtake one that is unanswered", func() bool {
		if held = silent.held.Load(); held == nil {
			return false
		}
		id := wait()
		harness.Eventually(t, "the other's message", func() bool { return len(other.with(id)) > 0 })
		return silent.held.Load() == held
	})

	console := s.Process(harness.Console, 0)
	console.Kill(t)
	silent.hangs.Store(false)
	db, err := pgx.Connect(t.Context(), s.Database.URL(postgres.Owner))
	check(t, err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), "UPDATE policy.webhooks SET not_before = not_before - interval '1 minute'")
	check(t, err)
	console.Start(t)
	harness.Eventually(t, "every call", func() bool { return silent.distinct("call.waiting") == calls })
	if again := silent.with("")[0]; again.ID != held.ID || again.Data["operation_id"] != first {
		t.Errorf("the unanswered message %+v came again as %+v", held, again)
	}
}

func TestEachEventArrivesWithItsLinkAndACheckpointVerifies(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	s, server := start(t, 1, "", standard("siem", r.URL, "workspaces: [alpha], events: [ambiguous, drift, suspension, checkpoint]"))
	attempt := s.StartAttempt(t, "alpha")
	attempt.CallApproved(t, echo, `{"text":"private-result"}`)
	var working http.Handler
	server.Wrap(func(next http.Handler) http.Handler {
		working = next
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	})
	lost := attempt.CallApproved(t, echo, `{"text":"private-lost"}`)
	server.Wrap(func(http.Handler) http.Handler { return working })
	changed := harness.Echo()
	changed.Description = "private-change"
	server.SetTool(changed)
	s.Process(harness.Egress, 0).Restart(t) // so that it lists the tools anew
	attempt.CallApproved(t, echo, `{"text":"private-drift"}`)
	for _, command := range [][]string{{"suspend", "workspace", "beta"}, {"suspend", "workspace", "alpha"}, {"resume", "workspace", "alpha"}} {
		s.Operator().MustCLI(t, append(command, "--reason", "private-note")...)
	}

	for kind, path := range map[string]string{
		"call.ambiguous": "/calls/" + lost.GetId(), "tool.drifted": "/drift?workspace=alpha",
		"switch.suspended": "/switches", "switch.resumed": "/switches", "audit.checkpoint": "/",
	} {
		harness.Eventually(t, kind, func() bool { return len(r.with(kind)) > 0 })
		if got := r.with(kind); len(got) != 1 || got[0].Data["url"] != s.Process(harness.Console, 0).WebURL+path {
			t.Errorf("%s came as %+v", kind, got)
		}
	}
	if stray := slices.Concat(r.with("private-"), r.with("beta"), r.with("waiting")); len(stray) > 0 {
		t.Errorf("the webhook got %s", stray[0].Raw)
	}
	saved := filepath.Join(t.TempDir(), "body.json")
	check(t, os.WriteFile(saved, []byte(r.with("audit.checkpoint")[0].Raw), 0o600))
	if out := s.Auditor().MustCLI(t, "audit", "verify", "--checkpoint", saved); !strings.Contains(out, "the start of this log") {
		t.Errorf("verify printed %s", out)
	}
}
