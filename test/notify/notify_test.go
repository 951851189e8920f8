// Package notify_test follows notifications from the ledger to real receivers, through two consoles.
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

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const secret = "whsec_bm90IGEgcmVhbCBzZWNyZXQsIG9ubHkgYSB0ZXN0J3M="

type received struct {
	ID, Raw, Text, Type string
	Data                map[string]string
}

// receiver checks signatures with the library that receivers use.
type receiver struct {
	*httptest.Server
	down atomic.Bool

	mu  sync.Mutex
	got []received
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		m := received{ID: req.Header.Get("Webhook-Id"), Raw: string(body)}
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

func TestWebhooks(t *testing.T) {
	all, beta, chat, dead := newReceiver(t), newReceiver(t), newReceiver(t), newReceiver(t)
	dead.down.Store(true)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"secret": secret + "\r\n", "chat.url": "\ufeff" + chat.URL + "/T0KEN\n",
		"webhooks.yaml": fmt.Sprintf(`webhooks:
- {name: all, format: standard, url: %q, secret_file: secret, workspaces: ["*"], events: [waiting, suspension, checkpoint]}
- {name: beta, format: standard, url: %q, secret_file: secret, workspaces: [beta]}
- {name: dead, format: standard, url: %q, secret_file: secret, workspaces: [alpha], events: [waiting]}
- {name: chat, format: slack, url_file: chat.url, workspaces: [alpha], events: [waiting]}`, all.URL, beta.URL, dead.URL+"/T0KEN"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	server := harness.NewMCPServer(t, "mcp.example.com")
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.Console},
		Replicas: map[harness.Service]int{harness.Console: 2}, Upstreams: []*harness.Upstream{server.Upstream},
		Flags: map[harness.Service][]string{harness.Console: {"--webhooks-file", filepath.Join(dir, "webhooks.yaml")}},
	})
	plugin := server.Plugin("notes")
	s.Provide(t, "alpha", plugin)
	metrics := func() string {
		_, text := s.Process(harness.Console, 0).Admin(t, "/metrics")
		return text
	}
	harness.Eventually(t, "each webhook to have its place", func() bool { return strings.Count(metrics(), "\nlumen_console_webhook_failures{") == 4 })
	attempt := s.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", OnBehalfOf: "private-person"})
	wait := func(key string) string {
		return attempt.Call(t, plugin.ToolID("echo"), `{"text":"private-`+key+`"}`, key).GetId()
	}

	t.Log("a burst arrives whole, and once, while another receiver is dead")
	first := wait("first")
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
	if n := len(chat.with("")); n > 5 {
		t.Errorf("the burst made %d chat messages", n)
	}

	t.Log("the dead one shows in doctor, the metrics and a test, and never by its URL")
	harness.Eventually(t, "the metric", func() bool { return !strings.Contains(metrics(), `failures{webhook="dead"} 0`) })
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
