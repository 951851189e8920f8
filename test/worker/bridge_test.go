package worker_test

import (
	"context"
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

// ask starts a call, and returns a function that waits for its text and checks
// its outcome.
func ask(ctx context.Context, t *testing.T, session *mcp.ClientSession, toolID, arguments string) func(outcome string) string {
	params := &mcp.CallToolParams{Name: strings.ReplaceAll(toolID, "/", "__"), Arguments: json.RawMessage(arguments)}
	params.SetProgressToken("progress")
	answer := later(t, func() (*mcp.CallToolResult, error) { return session.CallTool(ctx, params) })
	return func(outcome string) string {
		t.Helper()
		result, err := answer()
		must(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.Meta["lumen/outcome"] != outcome || result.IsError == (outcome == "succeeded") || result.Meta["lumen/untrusted"] != true {
			t.Fatalf("want the outcome %s, got %v: %s", outcome, result.Meta, text)
		}
		return text
	}
}

// listening returns client options that pass progress messages on.
func listening() (*mcp.ClientOptions, <-chan string) {
	messages := make(chan string, 1024)
	return &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		messages <- r.Params.Message
	}}, messages
}

// awaitProgress waits for a progress message that holds text.
func awaitProgress(t *testing.T, messages <-chan string, text string) {
	t.Helper()
	for message := ""; !strings.Contains(message, text); {
		message = receive(t, messages)
	}
}

func names(t *testing.T, session *mcp.ClientSession) (all []string) {
	t.Helper()
	for tool, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		all = append(all, tool.Name)
	}
	return all
}

func TestTheGoSDKsClientCompletesAnApprovedCallOfEachKind(t *testing.T) {
	t.Parallel()
	k := bridgetest.StartKinds(t)
	next, served := bridgetest.Pending(t, k.Stack, "alpha"), bridgetest.Serve(t, k.Worker("alpha"))
	stdio := func() mcp.Transport {
		return &mcp.CommandTransport{Command: k.Worker("alpha").Command(t, "mcp", "--stdio")}
	}
	for i, c := range []struct {
		transport mcp.Transport
		revision  string
	}{{overHTTP(served), withSessions}, {overHTTP(served), sessionless}, {stdio(), withSessions}, {stdio(), sessionless}} {
		options, progress := listening()
		session := connect(t, c.transport, c.revision, options)
		if diff := cmp.Diff(k.Names(), names(t, session)); diff != "" {
			t.Fatal(diff)
		}
		k.WantSent(t, i)
		for _, call := range k.Calls() {
			answer := ask(t.Context(), t, session, call.Name, string(call.Arguments))
			op := next()
			awaitProgress(t, progress, op.GetId())
			k.Approve(t, op)
			wantText(t, answer("succeeded"), call.Want)
		}
		k.WantSent(t, i+1)
		must(t, session.Close())
	}
	log, err := served.Stop(syscall.SIGTERM)
	if err != nil || strings.Contains(log, served.Token) || strings.Contains(log, "through the bridge") || strings.Contains(log, "axolotl") {
		t.Errorf("the bridge exited with %v after logging:\n%s", err, log)
	}
}

func TestAClientThatGivesUpAndAsksAgainJoinsTheSameOperation(t *testing.T) {
	f := setUp(t, nil)
	next, served := f.pending(t), bridgetest.Serve(t, f.Worker("alpha"))
	session := connect(t, overHTTP(served), withSessions, nil)
	ctx, giveUp := context.WithCancel(t.Context())
	ask(ctx, t, session, echo, `{"text":"hello","n":1}`)
	op := next()
	giveUp()

	// Another client, and another spelling of the same arguments.
	options, progress := listening()
	answer := ask(t.Context(), t, connect(t, overHTTP(served), sessionless, options), echo, `{"n":1,"text":"\u0068ello"}`)
	awaitProgress(t, progress, op.GetId())
	f.Approve(t, op)
	wantText(t, answer("succeeded"), "hello")
	f.wantSent(t, 1)

	// Once it has been answered, the same request is a new call.
	answer = ask(t.Context(), t, session, echo, `{"text":"hello","n":1}`)
	f.Approve(t, next())
	answer("succeeded")
	f.wantSent(t, 2)
}

func TestAResumedBridgeJoinsTheCallsThatItLeftOpen(t *testing.T) {
	f := setUp(t, nil)
	next, served := f.pending(t), bridgetest.Serve(t, f.Worker("alpha"))
	session := connect(t, overHTTP(served), withSessions, nil)
	answer := ask(t.Context(), t, session, echo, `{"text":"answered"}`)
	f.Approve(t, next())
	answer("succeeded")
	ask(t.Context(), t, session, echo, hello)
	op := next()
	_, _ = served.Stop(syscall.SIGKILL)
	f.Approve(t, op)

	resumed := bridgetest.Serve(t, f.Worker("alpha"), "--resume", served.AttemptID)
	if resumed.Token == served.Token {
		t.Error("the token outlived its run")
	}
	session = connect(t, overHTTP(resumed), withSessions, nil)
	wantText(t, ask(t.Context(), t, session, echo, hello)("succeeded"), "hello")
	f.wantSent(t, 2)
	answer = ask(t.Context(), t, session, echo, `{"text":"answered"}`)
	f.Deny(t, next())
	answer("denied")
}

func TestTheModelIsToldWhatHappenedAndWhetherToTryAgain(t *testing.T) {
	f := setUp(t, nil)
	next, served := f.pending(t), bridgetest.Serve(t, f.Worker("alpha"))
	session := connect(t, overHTTP(served), withSessions, nil)
	decided := func(toolID string, decide func(*corev1.Operation)) func(string) string {
		answer := ask(t.Context(), t, session, toolID, hello)
		decide(next())
		return answer
	}
	approve := func(op *corev1.Operation) { f.Approve(t, op) }
	wantText(t, ask(t.Context(), t, session, echo, `{"text":1}`)("refused"), "Nothing was sent", "Correct the arguments", "INVALID_ARGUMENTS")
	wantText(t, ask(t.Context(), t, session, echo, `{"text":"a","text":"b"}`)("refused"), "repeated key")
	wantText(t, decided(echo, func(op *corev1.Operation) { f.Deny(t, op) })("denied"), "a person denied", "Do not try again")
	wantText(t, decided(echo, func(*corev1.Operation) { f.Disable(t, "alpha", echo) })("refused"), "TOOL_REVOKED", "Do not try again")
	f.wantSent(t, 0)
	wantText(t, decided(broken, approve)("failed"), "out of order")

	answer := decided(slow, approve)
	f.loseAnswer(t)
	text := answer("ambiguous")
	wantText(t, text, "may or may not have taken effect")
	if again := ask(t.Context(), t, session, slow, hello)("ambiguous"); again != text {
		t.Errorf("asking again gave another operation:\n%s", again)
	}
	wantText(t, decided(broken, func(*corev1.Operation) { f.cancel(t, served.AttemptID) })("stopped"), "ATTEMPT_CANCELLED", "Do not try again")
	f.wantSent(t, 2)
}
