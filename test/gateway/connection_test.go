package gateway_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

const billingDocument = `openapi: 3.0.3
info: {title: Billing, version: "1"}
servers: [{url: "https://api.example.com"}]
paths:
  /invoices:
    get:
      operationId: list
      parameters:
        - {name: X-API-Key, in: header, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer}}
`

const billingConnection = `connections:
  - {name: billing, url: "https://api.example.com", workspaces: [alpha], auth: {header: {name: X-API-Key, value_file: key}}}
`

func TestASessionCallsABoundToolAndNeverMeetsItsKey(t *testing.T) {
	t.Parallel()
	const key, toolID = "the-key-0123456789", "billing/openapi:list"
	api := harness.NewUpstream(t, "api.example.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "key accepted: %t", r.Header.Get("X-API-Key") == key)
	}))
	file := filepath.Join(t.TempDir(), "connections.yaml")
	must(t, os.WriteFile(file, []byte(billingConnection), 0o600), os.WriteFile(filepath.Join(filepath.Dir(file), "key"), []byte(key), 0o600))
	stack := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.APIs, harness.Gateway}, Upstreams: []*harness.Upstream{api},
		Flags: map[harness.Service][]string{harness.APIs: {"--connections-file", file}},
	})
	header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: "billing"}, Profile: "extended"}
	receipt, err := stack.Operator().ImportOpenAPI(t.Context(), header, []byte(billingDocument))
	must(t, err)
	enable, err := harness.EnableRequest(stack.Install(t, "alpha", receipt.GetVersionDigest()), toolID)
	must(t, err)
	enable.Connection = "billing"
	harness.Ask(t, stack.Reviewer("alpha").Installations.EnableTool, enable)
	stack.GrantStanding(t, "alpha", toolID, 10)

	s := gatewaytest.Open(t, stack.Worker("alpha"))
	if listing := post(t, s, listTools).body; strings.Contains(listing, "X-API-Key") || !strings.Contains(listing, "limit") {
		t.Errorf("the listing is %s", listing)
	}
	post(t, s, call("1", "billing/list", `{"headers":{"X-API-Key":"mine"}}`)).want(t, "refused", "INVALID_ARGUMENTS")
	post(t, s, call("2", "billing/list", `{}`)).want(t, "succeeded", "key accepted: true")
	if sent := api.Requests(); len(sent) != 1 {
		t.Errorf("the API got %v", sent)
	}
}
