package lifecycle_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

func TestApisTheGatewayAndTheConsoleFinishTheirRequestsBeforeTheyStop(t *testing.T) {
	t.Parallel()
	s := startSite(t, harness.Options{})
	held, release := context.WithCancel(t.Context())
	defer release()
	echo := harness.Echo()
	echo.Handler = func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		<-held.Done()
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
	}
	s.server.SetTool(echo)
	s.api.Wrap(func(http.Handler) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-held.Done() })
	})
	s.provide(t)
	attempt, session, visitor := s.StartAttempt(t, "alpha"), gatewaytest.Open(t, s.Worker("alpha")), s.newBrowser(t)

	// The console asks for a form's body once its handler is reading it.
	reading, asked := context.WithCancel(t.Context())
	defer asked()
	form, fill := io.Pipe()
	context.AfterFunc(held, func() {
		_, err := io.WriteString(fill, visitor.link.RawQuery)
		fill.CloseWithError(err)
	})
	signIn := visitor.signInRequest(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: asked}), t, form)
	signIn.Header.Set("Expect", "100-continue")

	var requests errgroup.Group
	requests.Go(func() error { return succeeds(attempt.TryCall(t.Context(), itemTool, item("held"), "held")) })
	requests.Go(func() error { return callAtGateway(t.Context(), session, "held") })
	requests.Go(func() error {
		response, err := http.DefaultTransport.RoundTrip(signIn)
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusSeeOther {
			t.Errorf("the sign-in got %s", response.Status)
		}
		return response.Body.Close()
	})
	harness.Eventually(t, "a request in flight at each", func() bool {
		return len(s.api.Requests()) == 1 && len(s.server.Calls()) == 1 && reading.Err() != nil
	})

	stopping := s.Processes(harness.APIs, harness.Gateway, harness.Console)
	for _, p := range stopping {
		p.Signal(t, syscall.SIGTERM)
		harness.Eventually(t, p.Name+" to drain", func() bool { return strings.Contains(p.Log(), `"msg":"draining"`) })
		if code, problems := p.Admin(t, "/readyz"); code != http.StatusServiceUnavailable {
			t.Errorf("%s is draining, and /readyz gives %d %s", p.Name, code, problems)
		}
	}
	release()
	check(t, requests.Wait())
	for _, p := range stopping {
		check(t, p.Process().Wait())
	}
}
