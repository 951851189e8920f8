// Package apis_test tries connections through the real services and the CLI.
package apis_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/pki"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	succeeded = corev1.OperationState_OPERATION_STATE_SUCCEEDED
	failed    = corev1.OperationState_OPERATION_STATE_FAILED
	approved  = corev1.OperationState_OPERATION_STATE_APPROVED
	awaiting  = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL
	ambiguous = corev1.OperationState_OPERATION_STATE_AMBIGUOUS

	connectionRefused  = corev1.Reason_REASON_CONNECTION_REFUSED
	credentialRejected = corev1.Reason_REASON_CREDENTIAL_REJECTED
	invalidArguments   = corev1.Reason_REASON_INVALID_ARGUMENTS
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stack runs apis on a folder that holds connections.yaml and its secrets.
type stack struct {
	*harness.Stack
	folder string
}

func start(t *testing.T, files map[string]string, o harness.Options) *stack {
	t.Helper()
	s := &stack{folder: t.TempDir()}
	for name, content := range files {
		s.write(t, name, content)
	}
	if o.Services == nil {
		o.Services = []harness.Service{harness.Catalog, harness.Policy, harness.APIs}
	}
	if o.Flags == nil {
		o.Flags = map[harness.Service][]string{}
	}
	o.Flags[harness.APIs] = append(o.Flags[harness.APIs], "--connections-file", filepath.Join(s.folder, "connections.yaml"))
	s.Stack = harness.Start(t, o)
	return s
}

func (s *stack) write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(s.folder, name)
	if err := pki.Replace(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s *stack) remove(t *testing.T, name string) {
	t.Helper()
	if err := os.Remove(filepath.Join(s.folder, name)); err != nil {
		t.Fatal(err)
	}
}

// document has an operation with no parameters, and one that asks the agent for a key.
func document(server string) string {
	return `openapi: 3.0.3
info: {title: Billing, version: "1"}
servers: [{url: "` + server + `"}]
security: [{key: []}]
paths:
  /items/{id}:
    get:
      operationId: get
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
  /keyed:
    get:
      operationId: keyed
      parameters:
        - {name: X-API-Key, in: header, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer}}
`
}

func item(id string) string { return `{"path":{"id":"` + id + `"}}` }

func (s *stack) importDocument(t *testing.T, name, text string) string {
	t.Helper()
	header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: name}, Profile: "extended"}
	return must(s.Operator().ImportOpenAPI(t.Context(), header, []byte(text))).GetVersionDigest()
}

func (s *stack) tryBind(t *testing.T, workspace, toolID, connection string) error {
	request := must(harness.EnableRequest(s.Installation(t, workspace, tool.Extension(toolID)), toolID))
	request.Connection = connection
	_, err := s.Reviewer(workspace).Installations.EnableTool(t.Context(), request)
	return err
}

// provide installs the usual document as an extension named for the connection, and returns its bound "get".
func (s *stack) provide(t *testing.T, workspace, server, connection string) string {
	t.Helper()
	s.Install(t, workspace, s.importDocument(t, connection, document(server)))
	id := tool.OpenAPIID(connection, "get")
	if err := s.tryBind(t, workspace, id, connection); err != nil {
		t.Fatal(err)
	}
	return id
}

func apisOf(c *harness.Client) apisv1.APIServiceClient {
	return apisv1.NewAPIServiceClient(c.Conn(harness.APIs))
}

// guardedBy answers 401 unless the request passes check.
func guardedBy(check func(*http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !check(r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"ok":true}`))
	}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}
