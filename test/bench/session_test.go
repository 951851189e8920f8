package bench

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/platform/pki"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

var openSessions = flag.Int("sessions", 2000, "sessions that BenchmarkOpenSessions holds")

// BenchmarkOpenSessions holds sessions on one gateway, each on a TLS connection of its own, in a workspace of 1,000
// tools. Each lists, searches and calls. Then each makes a call that waits, until all are waiting for a reviewer.
func BenchmarkOpenSessions(b *testing.B) {
	w := startLargeWorkspace(b)
	sandboxes := make([]*sandbox, *openSessions)
	var opening errgroup.Group
	opening.SetLimit(16)
	for i := range sandboxes {
		opening.Go(func() (err error) {
			if sandboxes[i], err = w.open(b); err != nil {
				return err
			}
			return sandboxes[i].work(b.Context())
		})
	}
	check(b, opening.Wait())
	open, _ := w.gateway.memory(b)

	next := bridgetest.Pending(b, w.Stack, workspace)
	for b.Loop() {
		var waiting errgroup.Group
		var pending []*corev1.Operation
		for wave := range slices.Chunk(sandboxes, 100) {
			for _, s := range wave {
				waiting.Go(func() error {
					return s.call(b.Context(), "extension-0__main__tool_0_0", `{"text":"wait"}`, "APPROVAL_DENIED")
				})
			}
			for range wave {
				pending = append(pending, next())
			}
		}
		for _, op := range pending {
			w.Deny(b, op)
		}
		check(b, waiting.Wait())
	}
	fmt.Println()
	_, peak := w.gateway.memory(b)
	record("sessions.count", float64(len(sandboxes)))
	atMost("sessions.open_mib", open, 256)
	atMost("sessions.all_waiting_peak_mib", peak, 256)
}

// BenchmarkSearch compares a search among 1,000 tools with a call, through one gateway.
func BenchmarkSearch(b *testing.B) {
	w := startLargeWorkspace(b)
	s, err := w.open(b)
	check(b, err)
	listing, err := s.ask(b.Context(), "tools/list", "{}", "find_tools")
	check(b, err)
	processes := append(w.processes(), w.gateway)
	search := &path{name: "search_1000_tools", callers: []caller{s.search}, processes: processes}
	call := &path{name: "call_1000_tools", callers: []caller{s.echo}, processes: processes}
	for b.Loop() {
		interleave(b, *rounds, *turn/4, search, call)
	}
	fmt.Println()
	search.report()
	call.report()
	atMost("search.listing_bytes", float64(len(listing)), 4000)
	atMost("search.ratio_to_call", ratio(search.medians, call.medians), 1)
}

// largeWorkspace has 1,000 tools of about a kilobyte each and echo, behind a gateway with TLS.
type largeWorkspace struct {
	lumen
	gateway process
}

func startLargeWorkspace(b *testing.B) largeWorkspace {
	pair, err := harness.WebCA().IssueWeb(pki.ValidFor(24*time.Hour), "127.0.0.1")
	check(b, err)
	cert, key := filepath.Join(b.TempDir(), "tls.crt"), filepath.Join(b.TempDir(), "tls.key")
	check(b, pair.Write(cert, key))
	l := startLumen(b, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.Gateway},
		Routes:   map[string]string{nearHost: startServer(b, "").address},
		Flags:    map[harness.Service][]string{harness.Gateway: {"--mcp-cert", cert, "--mcp-key", key}},
	})
	l.provide(b, nearHost, "echo")
	verbs := strings.Fields("create list read update delete archive export import approve count")
	subjects := strings.Fields("invoice customer ticket order refund shipment contract coupon report webhook")
	for extension := range 10 {
		server := harness.PluginServer{Name: "main", URL: "https://" + nearHost + "/mcp"}
		for i := range 100 {
			tool := harness.Echo()
			tool.Name = fmt.Sprintf("tool_%d_%d", extension, i)
			tool.Description = strings.Repeat(fmt.Sprintf("Use this to %s a %s of region %d. ", verbs[i/10], subjects[i%10], extension), 22)
			server.Tools = append(server.Tools, tool)
		}
		l.Provide(b, workspace, harness.Plugin{Name: fmt.Sprintf("extension-%d", extension), Servers: []harness.PluginServer{server}})
	}
	return largeWorkspace{l, process{"gateway", l.Process(harness.Gateway, 0).PID()}}
}

// sandbox is a client that holds a URL, a token and a connection.
type sandbox struct {
	url    string
	client *http.Client
}

func (w largeWorkspace) open(b *testing.B) (*sandbox, error) {
	session, err := w.client.OpenSession(b.Context(), worker.SessionOptions{
		Options: worker.Options{Budget: manyCalls}, Search: true, Wait: new(time.Duration(0)),
	})
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: harness.WebCA().Pool()}}
	b.Cleanup(transport.CloseIdleConnections)
	return &sandbox{
		url:    strings.Replace(session.URL, "http:", "https:", 1),
		client: &http.Client{Transport: header{"Authorization: Bearer " + session.Token, transport}},
	}, err
}

func (s *sandbox) work(ctx context.Context) error {
	_, initializing := s.ask(ctx, "initialize", `{"protocolVersion":"2025-11-25"}`, "serverInfo")
	_, listing := s.ask(ctx, "tools/list", "{}", "find_tools")
	return errors.Join(initializing, listing, s.search(ctx), s.echo(ctx))
}

func (s *sandbox) search(ctx context.Context) error {
	params := `{"name":"find_tools","arguments":{"query":"export the refunds of region 7"}}`
	_, err := s.ask(ctx, "tools/call", params, `{"tools":[{"name":"extension-7__main__tool_7_64"`)
	return err
}

func (s *sandbox) echo(ctx context.Context) error {
	text := newArguments().Text
	return s.call(ctx, "echo__main__echo", `{"text":"`+text+`"}`, text)
}

func (s *sandbox) call(ctx context.Context, name, arguments, want string) error {
	_, err := s.ask(ctx, "tools/call", `{"name":"call_tool","arguments":{"name":"`+name+`","arguments":`+arguments+`}}`, want)
	return err
}

// ask returns an answer, which must hold want.
func (s *sandbox) ask(ctx context.Context, method, params, want string) (string, error) {
	body := `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && !strings.Contains(string(text), want) {
		err = fmt.Errorf("%s got %d: %.500s", body, response.StatusCode, text)
	}
	return string(text), err
}
