package apis_test

import (
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

const termsDocument = `openapi: 3.0.3
info: {title: Terms, version: "1"}
servers: [{url: "https://api.example.com"}]
paths:
  /plain/drop: {get: {operationId: plain}}
  /marked/drop: {get: {operationId: marked}}
  /hurried/slow: {get: {operationId: hurried}}
  /patient/slow: {get: {operationId: patient}}
`

func TestBothAdaptersHeedAToolsMarkAndTimeout(t *testing.T) {
	t.Parallel()
	const limit = time.Second
	api := harness.NewUpstream(t, "api.example.com", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "drop" {
			panic(http.ErrAbortHandler)
		}
		time.Sleep(limit + limit/4)
	}))
	limits := func() []string { return []string{"--call-timeout", limit.String(), "--idle-timeout", limit.String()} }
	s := start(t, map[string]string{
		"connections.yaml": "connections: [{name: open, url: 'https://api.example.com', workspaces: [beta], auth: none}]",
	}, harness.Options{
		Services:  []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.APIs},
		Upstreams: []*harness.Upstream{api}, AllowedHosts: []string{api.Host},
		Flags: map[harness.Service][]string{harness.Egress: limits(), harness.APIs: limits()},
	})
	version := s.importDocument(t, "api", termsDocument)
	id := func(operation string) string { return tool.OpenAPIID("api", operation) }

	for workspace, connection := range map[string]string{"alpha": "", "beta": "open"} {
		t.Run("connection="+connection, func(t *testing.T) {
			t.Parallel()
			s.Install(t, workspace, version)
			for operation, terms := range map[string]tool.Terms{
				"plain": {Timeout: time.Minute}, "marked": {Timeout: time.Minute, ReadOnly: true}, "hurried": {}, "patient": {Timeout: time.Minute},
			} {
				request := must(harness.EnableRequest(s.Installation(t, workspace, "api"), id(operation)))
				request.ReadOnly, request.Timeout, request.Connection = terms.ReadOnly, terms.TimeoutProto(), connection
				harness.Ask(t, s.Reviewer(workspace).Installations.EnableTool, request)
			}
			harness.WantState(t, s.StartAttempt(t, workspace).Call(t, id("marked"), "{}", "unapproved"), awaiting)
			for _, operation := range []string{"plain", "marked", "hurried", "patient"} {
				s.GrantStanding(t, workspace, id(operation), 10)
			}

			const lost = corev1.Reason_REASON_RESPONSE_LOST
			first, second := s.StartAttempt(t, workspace), s.StartAttempt(t, workspace)
			harness.WantState(t, first.Call(t, id("plain"), "{}", "plain"), ambiguous, lost)
			harness.WantState(t, second.Call(t, id("plain"), "{}", "plain"), awaiting)
			for _, attempt := range []*harness.Attempt{first, second} {
				op := attempt.Call(t, id("marked"), "{}", "marked")
				harness.WantState(t, op, failed, lost)
				wantWords(t, op.GetMessage(), "may have been sent")
			}

			if op, _ := first.TryCall(t.Context(), id("hurried"), "{}", "hurried"); op.GetState() == succeeded {
				t.Error("a call outlasted its adapter's limit")
			}
			harness.WantState(t, first.Call(t, id("patient"), "{}", "patient"), succeeded)
		})
	}
}
