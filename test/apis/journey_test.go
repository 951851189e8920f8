package apis_test

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/pkg/digest"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	"github.com/lumen/lumen/test/harness"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

const journeyFile = `connections:
  - name: billing
    url: https://api.example.com/v2
    workspaces: [alpha]
    auth: {header: {name: X-API-Key, value_file: billing.key}}
  - name: reports
    url: https://api.example.com/reports
    workspaces: [alpha, beta]
    auth: {none: {}}
  - name: internal
    url: https://billing.internal/v2
    workspaces: [alpha]
    auth: {none: {}}
    networks: [10.20.0.0/16]
`

func TestAConnectionFromTheFileToACall(t *testing.T) {
	t.Parallel()
	var accepted atomic.Value
	accepted.Store("first-key-0123")
	api := harness.NewUpstream(t, "api.example.com", guardedBy(func(r *http.Request) bool {
		return len(r.Header.Values("X-Api-Key")) == 1 && r.Header.Get("X-Api-Key") == accepted.Load()
	}))
	private := harness.NewUpstream(t, "billing.internal", guardedBy(func(*http.Request) bool { return true }))
	s := start(t, map[string]string{"connections.yaml": journeyFile, "billing.key": "first-key-0123\n"}, harness.Options{
		Services:  []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.APIs},
		Upstreams: []*harness.Upstream{api, private}, AllowedHosts: []string{api.Host, private.Host},
	})
	reviewer, worker := s.Reviewer("alpha"), s.Worker("alpha")
	const get, keyed = "billing/openapi:get", "billing/openapi:keyed"
	text := document("https://api.example.com/v2")
	version := s.importDocument(t, "billing", text)
	s.Install(t, "alpha", version)
	wantSent := func(t *testing.T, n int, by func()) {
		t.Helper()
		before := len(api.Requests())
		if by(); len(api.Requests()) != before+n {
			t.Errorf("the API received %d requests, want %d", len(api.Requests())-before, n)
		}
	}

	t.Run("people see their own connections, and workers none", func(t *testing.T) {
		wantWords(t, reviewer.MustCLI(t, "connection", "list"), "billing https://api.example.com/v2 header alpha ok")
		if out := s.Reviewer("beta").MustCLI(t, "connection", "list"); strings.Contains(out, "billing") || strings.Contains(out, "alpha") {
			t.Errorf("beta's reviewer sees:\n%s", out)
		}
		_, err := apisOf(worker).ListConnections(t.Context(), &apisv1.ListConnectionsRequest{})
		if err == nil {
			t.Error("a worker lists connections")
		}
		ask := &apisv1.ListHiddenParametersRequest{Workspace: "alpha", Connections: []string{"billing"}}
		_, err = apisOf(s.Worker("beta")).ListHiddenParameters(t.Context(), ask)
		harness.WantReason(t, err, corev1.Reason_REASON_WORKSPACE_DENIED)
		if ask.Workspace = "beta"; len(harness.Ask(t, apisOf(s.Worker("beta")).ListHiddenParameters, ask).GetHidden()) > 0 {
			t.Error("beta's worker learns of alpha's connection")
		}
	})

	t.Run("a reviewer is warned of the key, and shown what fits", func(t *testing.T) {
		wantWords(t, reviewer.MustCLI(t, "check-openapi", "--document", s.write(t, "api.yaml", text)), "headers.X-API-Key", "--connection")
		wantWords(t, reviewer.MustCLI(t, "catalog", "show", version), "headers.X-API-Key", "--connection")
		shown := reviewer.MustCLI(t, "tool", "show", keyed)
		if wantWords(t, shown, "headers.X-API-Key", "--connection billing"); strings.Contains(shown, "reports") {
			t.Errorf("a connection that does not fit is suggested:\n%s", shown)
		}
		harness.WantReason(t, s.tryBind(t, "alpha", keyed, ""), corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED)
	})

	for _, id := range []string{get, keyed} {
		if err := s.tryBind(t, "alpha", id, "billing"); err != nil {
			t.Fatal(err)
		}
	}
	attempt := s.StartAttempt(t, "alpha")

	t.Run("a call waits for an approval that names the connection, and is sent once", func(t *testing.T) {
		var op *corev1.Operation
		wantSent(t, 0, func() { op = attempt.Approved(t, get, item("7")) })
		wantWords(t, reviewer.MustCLI(t, "operation", "show", op.GetId()), "Connection billing")
		wantSent(t, 1, func() {
			for range 2 {
				harness.WantState(t, attempt.Call(t, get, item("7"), op.GetIdempotencyKey()), succeeded)
			}
		})
	})
	s.GrantStanding(t, "alpha", get, 10_000)
	s.GrantStanding(t, "alpha", keyed, 100)

	t.Run("the agent neither sees nor sets the parameter that the connection fills", func(t *testing.T) {
		wantSent(t, 0, func() {
			for _, arguments := range []string{`{"headers":{"X-API-Key":"mine"}}`, `{"query":{"limit":"all"}}`, `{"other":1}`} {
				_, err := attempt.TryCall(t.Context(), keyed, arguments, rand.Text())
				harness.WantReason(t, err, invalidArguments)
			}
		})
		var started struct {
			ID string `json:"attempt_id"`
		}
		if err := json.Unmarshal([]byte(worker.MustCLI(t, "attempt", "start", "--json")), &started); err != nil {
			t.Fatal(err)
		}
		wantSent(t, 1, func() {
			wantWords(t, worker.MustCLI(t, "call", keyed, "--attempt", started.ID, "--arguments", `{"query":{"limit":1}}`), `"ok"`)
		})
		bridge := bridgetest.Serve(t, worker)
		transport := &mcp.StreamableClientTransport{Endpoint: bridge.URL, HTTPClient: &http.Client{Transport: bridge}}
		session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
		defer session.Close()
		tools := must(session.ListTools(t.Context(), nil)).Tools
		if listed := string(must(json.Marshal(tools))); strings.Contains(listed, "X-API-Key") || !strings.Contains(listed, "limit") {
			t.Errorf("the bridge lists %s", listed)
		}
		wantSent(t, 1, func() {
			for _, listed := range tools {
				if strings.HasSuffix(listed.Name, "keyed") && must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: listed.Name})).IsError {
					t.Error("the call failed")
				}
			}
		})
	})

	t.Run("egress cannot send a bound tool", func(t *testing.T) {
		wantSent(t, 0, func() {
			_, err := worker.Egress.CallTool(t.Context(), &egressv1.CallToolRequest{Call: &corev1.ToolCall{
				Workspace: "alpha", Capability: attempt.Capability, ToolId: get, ArgumentsJson: item("7"), IdempotencyKey: "at-egress",
			}})
			if err == nil || !strings.Contains(err.Error(), "apis") {
				t.Errorf("got %v", err)
			}
		})
	})

	t.Run("a 401 fails once, and a rotation needs no restart", func(t *testing.T) {
		accepted.Store("second-key-4567")
		wantSent(t, 1, func() {
			for range 2 {
				harness.WantState(t, attempt.Call(t, get, item("7"), "refused"), failed, credentialRejected)
			}
		})
		s.write(t, "billing.key", "second-key-4567")
		harness.Eventually(t, "the new key", func() bool {
			op, _ := attempt.TryCall(t.Context(), get, item("7"), rand.Text())
			return op.GetState() == succeeded
		})
	})

	t.Run("a private server is kept on request, for a connection alone", func(t *testing.T) {
		text := strings.Replace(document("https://billing.internal/v2"), "security: [{key: []}]\n", "", 1)
		const id = "inside/openapi:get"
		dropped := s.importDocument(t, "inside", text)
		_, err := reviewer.Catalog.GetTool(t.Context(), &catalogv1.GetToolRequest{VersionDigest: dropped, ToolId: id})
		harness.WantReason(t, err, corev1.Reason_REASON_NOT_FOUND)
		wantWords(t, reviewer.MustCLI(t, "catalog", "show", dropped), "--private-servers")

		var imported struct {
			Receipt struct {
				Digest string `json:"version_digest"`
			}
		}
		out := s.Operator().MustCLI(t, "import-openapi", "--json", "--private-servers", "--source-name", "inside", "--profile", "extended",
			"--document", s.write(t, "inside.yaml", text), "--document-sha256", digest.Bytes([]byte(text)).String())
		if err := json.Unmarshal([]byte(out), &imported); err != nil || imported.Receipt.Digest == dropped {
			t.Fatalf("%v: %s", err, out)
		}
		s.Install(t, "alpha", imported.Receipt.Digest)
		if s.tryBind(t, "alpha", id, "") == nil {
			t.Error("it was enabled for egress")
		}
		if err := s.tryBind(t, "alpha", id, "internal"); err != nil {
			t.Fatal(err)
		}
		harness.WantState(t, s.StartAttempt(t, "alpha").CallApproved(t, id, item("7")), succeeded)

		header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: "billing"}, Profile: "extended", PrivateServers: true}
		public := must(s.Operator().ImportOpenAPI(t.Context(), header, []byte(document("https://api.example.com/v2"))))
		if public.GetVersionDigest() != version {
			t.Error("the flag changed the digest of a document with no private server")
		}
	})

	t.Run("a broken entry is named, and stops only its own calls", func(t *testing.T) {
		s.remove(t, "billing.key")
		harness.Eventually(t, "doctor to name it", func() bool {
			out := s.Operator().CLI(t, "doctor")
			return out.Code != 0 && strings.Contains(out.Stdout, "connection billing")
		})
		wantWords(t, reviewer.MustCLI(t, "connection", "list"), "header alpha broken", "reports none alpha ok")
		wantSent(t, 0, func() {
			_, err := attempt.TryCall(t.Context(), get, item("7"), rand.Text())
			harness.WantReason(t, err, connectionRefused)
		})
		// A call that was sent is still told as it ended.
		harness.WantState(t, attempt.Call(t, get, item("7"), "refused"), failed, credentialRejected)
		s.write(t, "billing.key", "second-key-4567")
		harness.Eventually(t, "it to be mended", func() bool {
			_, err := attempt.TryCall(t.Context(), get, item("7"), rand.Text())
			return err == nil
		})
	})

	t.Run("a suspension stops the connection", func(t *testing.T) {
		s.Operator().MustCLI(t, "suspend", "connection", "billing", "--reason", "leaked")
		wantSent(t, 0, func() {
			if op, err := attempt.TryCall(t.Context(), get, item("7"), rand.Text()); err == nil && op.GetState() == succeeded {
				t.Error("the call succeeded")
			}
		})
	})
}
