package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/harness"
)

const (
	keyedAPI = `{"openapi": "3.0.3", "info": {"title": "Billing", "version": "1"}, "servers": [{"url": "https://api.example.com/v2"}],
	"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-API-Key"}}}, "paths": {
		"/locked": {"get": {"operationId": "locked", "security": [{"key": []}], "responses": {}}},
		"/leaky": {"post": {"operationId": "leaky", "responses": {},
			"parameters": [{"name": "X-API-Key", "in": "header", "schema": {"type": "string", "pattern": "^(?!x)"}}]}}}}`

	connections = `connections:
  - {name: billing, url: "https://api.example.com/v2", workspaces: [alpha], auth: {header: {name: X-API-Key, value_file: key}}}
  - {name: other, url: "https://other.example.com", workspaces: [alpha], auth: {bearer: {token_file: key}}}
  - {name: narrow, url: "https://api.example.com/v2/leaky", workspaces: [alpha], auth: {bearer: {token_file: absent}}}`
)

func TestAReviewerIsLedToAConnectionThatFits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	saved(t, filepath.Join(dir, "key"), []byte("a-key-for-this-test"))
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.APIs},
		Flags:    map[harness.Service][]string{harness.APIs: {"--connections-file=" + saved(t, filepath.Join(dir, "c.yaml"), []byte(connections))}},
	})
	header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: "api"}, Profile: "extended"}
	if _, err := s.Operator().ImportOpenAPI(t.Context(), header, []byte(keyedAPI)); err != nil {
		t.Fatal(err)
	}
	reviewer := s.Reviewer("alpha")
	const leaky = `headers.X-API-Key looks like a credential.*connection`
	wantPrinted(t, reviewer, 0, "catalog show api", `X-API-Key`, `pattern-not-enforced`, `locked .*enabled with a connection`)
	out := wantPrinted(t, reviewer, 0, "preview api", leaky)
	wantPrinted(t, reviewer, 0, offeredCommand(t, out, "install"), leaky, `tool show api/openapi:locked`)
	wantPrinted(t, reviewer, 0, "tool show api/openapi:leaky", leaky, `--connection billing$`, `--connection narrow\n\z`)

	out = wantPrinted(t, reviewer, 0, "tool show api/openapi:locked",
		`^Connections that fit\n  billing +header +https://api.example.com/v2 *\n\n`, `--connection billing --read-only$`)
	enable := offeredCommand(t, out, "tool enable")
	wantPrinted(t, reviewer, 5, strings.TrimSuffix(enable, " --connection billing"), `CREDENTIALS_UNSUPPORTED`)
	wantPrinted(t, reviewer, 0, enable+" --connection other --timeout 90s", `warning: the workspace has no connection other that covers`)
	wantPrinted(t, reviewer, 0, "tool list --enabled", `timeout 1m30s, connection other$`)

	file := filepath.Join(dir, "fleet.yaml")
	wantPrinted(t, reviewer, 5, "fleet add "+file+" api -w alpha --tool *", `locked needs a credential`)
	wantPrinted(t, reviewer, 0, "fleet add "+file+" api -w alpha --tool * --connection narrow")
	wantPrinted(t, reviewer, 0, "plan "+file, `no connection narrow that covers.*\n    in api/openapi:locked`,
		`narrow is broken.*\n    in api/openapi:leaky`, `X-API-Key looks like a credential, and connection narrow does not hide it`)
	wantPrinted(t, reviewer, 0, "fleet add "+file+" api -w alpha --tool * --connection billing")
	out = wantPrinted(t, reviewer, 0, "plan "+file, `change api/openapi:locked from \(timeout 1m30s, connection other\) to \(connection billing\)`)
	if strings.Contains(out, "looks like a credential") {
		t.Errorf("a bound tool is still told to use a connection:\n%s", out)
	}
	wantPrinted(t, reviewer, 0, offeredCommand(t, out, "apply"))
	wantPrinted(t, reviewer, 0, "fleet export", `(?s)connection: billing.*connection: billing`)
}
