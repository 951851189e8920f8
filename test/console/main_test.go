// Package console_test drives the console as people do: over HTTP and, with the
// build tag browser, in Chromium.
package console_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	awaiting  = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL
	approved  = corev1.OperationState_OPERATION_STATE_APPROVED
	denied    = corev1.OperationState_OPERATION_STATE_DENIED
	ambiguous = corev1.OperationState_OPERATION_STATE_AMBIGUOUS
	succeeded = corev1.OperationState_OPERATION_STATE_SUCCEEDED

	echo = "notes/main/echo"
	send = "notes/main/send"
	// loseMe in a call's arguments has the server drop its connection.
	loseMe = "lose-this-answer"
)

// world is a stack with a console, in which alpha and beta have the extension notes.
type world struct {
	*harness.Stack
	origin string
	server *harness.MCPServer
	notes  *policyv1.Installation
}

func newWorld(t testing.TB, o harness.Options) *world {
	w := &world{server: harness.NewMCPServer(t, "mcp.example.com",
		harness.MCPTool{Name: "echo", Description: "Answers with its arguments."},
		harness.MCPTool{Name: "send", Description: "Sends a note."})}
	w.server.Wrap(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if strings.Contains(string(body), loseMe) {
				panic(http.ErrAbortHandler)
			}
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			next.ServeHTTP(rw, r)
		})
	})
	o.Services = append(o.Services, harness.Catalog, harness.Policy, harness.Egress, harness.Console)
	o.Upstreams = append(o.Upstreams, w.server.Upstream)
	w.Stack = harness.Start(t, o)
	w.origin = w.Process(harness.Console, 0).WebURL
	w.notes = w.Provide(t, "alpha", w.server.Plugin("notes"))
	w.InstallAndEnable(t, "beta", w.notes.GetVersionDigest())
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) attempt(t testing.TB, workspace, endUser string) *harness.Attempt {
	return w.Worker(workspace).StartAttempt(t, &policyv1.ComposeAttemptRequest{
		Workspace: workspace, OnBehalfOf: endUser, Task: "tidy up",
	})
}

// ask leaves a call waiting.
func ask(t testing.TB, a *harness.Attempt, toolID, arguments string, args ...any) *corev1.Operation {
	t.Helper()
	op := a.Call(t, toolID, fmt.Sprintf(arguments, args...), rand.Text())
	harness.WantState(t, op, awaiting)
	return op
}

// lose makes an ambiguous call, and returns it with its arguments.
func lose(t testing.TB, a *harness.Attempt) (*corev1.Operation, string) {
	t.Helper()
	arguments := fmt.Sprintf(`{"id":%q,"text":%q}`, rand.Text(), loseMe)
	op := a.CallApproved(t, send, arguments)
	harness.WantState(t, op, ambiguous)
	return op, arguments
}

// link returns a one-time link, as `lumen console open` does.
func (w *world) link(t testing.TB, c *harness.Client) string {
	issue := policyv1.NewSignInServiceClient(c.Conn(harness.Policy)).IssueSignInLink
	return w.origin + "/signin/link?token=" + harness.Ask(t, issue, &policyv1.IssueSignInLinkRequest{}).GetToken()
}

func (w *world) sql(t testing.TB, statement string, args ...any) (first string) {
	t.Helper()
	db := must(pgx.Connect(t.Context(), w.Database.SuperuserURL()))
	defer db.Close(context.Background())
	must(db.Exec(t.Context(), "SET search_path = policy"))
	if err := db.QueryRow(t.Context(), statement, args...).Scan(&first); !errors.Is(err, pgx.ErrNoRows) {
		check(t, err)
	}
	return first
}

func (w *world) wantState(t testing.TB, op *corev1.Operation, state corev1.OperationState) *corev1.Operation {
	t.Helper()
	now := w.Operation(t, op.GetId())
	harness.WantState(t, now, state)
	return now
}

// shown is the field in which a page's form carries a call.
func shown(op *corev1.Operation) string {
	return strings.Join([]string{op.GetWorkspace(), op.GetId(), op.GetArgumentsDigest(), op.GetTwinOperationId()}, " ")
}

// enabled returns the tools of an extension that alpha has enabled.
func (w *world) enabled(t testing.TB, extension string) (ids []string) {
	for _, installed := range w.Installation(t, "alpha", extension).GetTools() {
		if installed.GetEnabled() {
			ids = append(ids, installed.GetTool().GetId())
		}
	}
	return ids
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%.4000s", part, text)
		}
	}
}

func wantNoText(t testing.TB, text string, parts ...string) {
	t.Helper()
	if i := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(text, part) }); i >= 0 {
		t.Fatalf("%q is in:\n%.4000s", parts[i], text)
	}
}

func quote(text string) string { return string(must(json.Marshal(text))) }

var people = []access.Grant{
	{Email: "kim@example.org", Role: access.Reviewer, Workspaces: []string{"alpha"}},
	{Email: "kim@example.org", Role: access.Auditor, Workspaces: []string{"beta"}},
	{Group: "on-call", Role: access.Operator},
}
