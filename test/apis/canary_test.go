package apis_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/test/harness"
)

// A canary has characters that each escaping changes, around a core that none does.
const core = "c4n4ryc4n4ryc4n4ry"

func canary(kind string) string { return kind + `/+"<&` + core + `>?=\~` }

// seen is everything that leaves the services, and an OTLP collector that adds to it.
type seen struct {
	collector.UnimplementedTraceServiceServer
	mu   sync.Mutex
	text map[string]string
}

func (s *seen) add(where string, what ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text[where] += fmt.Sprintln(what...)
}

func (s *seen) Export(_ context.Context, r *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.add("traces", r.String())
	return &collector.ExportTraceServiceResponse{}, nil
}

// holdsCanary looks for the core as text, as a dump writes bytes, and in base64 at each offset.
func holdsCanary(text string) bool {
	forms := []string{core}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(core[skip:skip+12])))
	}
	for _, form := range forms {
		if strings.Contains(text, form) || strings.Contains(text, hex.EncodeToString([]byte(form))) {
			return true
		}
	}
	return false
}

// echo sends a request back in the way that its path names.
func echo(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	dump := string(must(httputil.DumpRequest(r, true))) + password + " " + r.URL.Query().Get("key")
	line := strings.NewReplacer("\r", " ", "\n", " ").Replace(dump)
	write := func(contentType string, status int, body string) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
	switch filepath.Base(r.URL.Path) {
	case "text":
		write("text/plain", http.StatusOK, dump)
	case "json":
		write("application/json", http.StatusBadRequest, string(must(json.Marshal(map[string]string{"you sent": dump}))))
	case "url":
		write("application/json", http.StatusOK, string(must(json.Marshal("/next?from="+url.QueryEscape(dump)))))
	case "base64":
		write("text/plain", http.StatusOK, base64.StdEncoding.EncodeToString([]byte(dump)))
	case "binary":
		write("application/octet-stream", http.StatusOK, "\x00\xff"+dump)
	case "type":
		write("text/plain; note="+line, http.StatusOK, "")
	case "redirect":
		w.Header().Set("Location", "https://other.example.com/?"+url.QueryEscape(dump))
		write("text/plain", http.StatusTemporaryRedirect, dump)
	case "unauthorized":
		w.Header().Set("WWW-Authenticate", line)
		write("text/plain", http.StatusUnauthorized, dump)
	case "garbage":
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = conn.Write([]byte(line + "\r\n\r\n"))
		conn.Close()
	case "surplus":
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = conn.Write([]byte("HTTP/1.1 204 No Content\r\n\r\n" + dump))
		_, _ = io.Copy(io.Discard, conn)
		conn.Close()
	case "token":
		write("application/json", http.StatusOK, string(must(json.Marshal(map[string]string{"access_token": canary("token")}))))
	case "no-token":
		write("application/json", http.StatusBadRequest, string(must(json.Marshal(map[string]string{"error": dump, "error_description": dump}))))
	default:
		panic(http.ErrAbortHandler)
	}
}

func TestACanaryOfEachKindIsFoundNowhereButAtItsAPI(t *testing.T) {
	t.Parallel()
	got := &seen{text: map[string]string{}}
	listener, otlp := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
	collector.RegisterTraceServiceServer(otlp, got)
	go otlp.Serve(listener) //nolint:errcheck // It ends at Stop.
	t.Cleanup(otlp.Stop)

	oauth := func(path string) string {
		return "{client_credentials: {token_url: 'https://login.example.com/" + path + "', client_id: id, client_secret_file: FILE}}"
	}
	auths := map[string]string{
		"bearer": "{bearer: {token_file: FILE}}", "header": "{header: {name: X-Key, value_file: FILE}}",
		"query": "{query: {name: key, value_file: FILE}}", "basic": "{basic: {username: user, password_file: FILE}}",
		"oauth": oauth("token"), "oauth-refused": oauth("no-token"), "oauth-garbled": oauth("garbage"),
		"oauth-moved": oauth("redirect"), "oauth-text": oauth("url"),
		"pasted-value": "{bearer: {token: " + core + "}}", "pasted-key": "{bearer: {" + core + "}}",
		"pasted-path": "{bearer: {token_file: " + core + "}}", "pasted-auth": core,
	}
	files := map[string]string{"connections.yaml": "connections:\n" +
		"- {name: pasted-url, url: 'https://u:" + core + "@api.example.com', workspaces: [alpha], auth: none}\n" +
		"- {name: pasted-query, url: 'https://api.example.com?key=" + core + "', workspaces: [alpha], auth: none}\n"}
	for name, auth := range auths {
		files[name] = canary(name)
		files["connections.yaml"] += fmt.Sprintf("- {name: %s, url: 'https://api.example.com', workspaces: [alpha], auth: %s}\n",
			name, strings.Replace(auth, "FILE", name, 1))
	}
	api := harness.NewUpstream(t, "api.example.com", http.HandlerFunc(echo))
	login := harness.NewUpstream(t, "login.example.com", http.HandlerFunc(echo))
	other := harness.NewUpstream(t, "other.example.com", http.NotFoundHandler())
	verbose := func() []string {
		return []string{"--otlp-endpoint", "http://" + listener.Addr().String(), "--log-level", "debug"}
	}
	s := start(t, files, harness.Options{
		Upstreams: []*harness.Upstream{api, login, other},
		Flags:     map[harness.Service][]string{harness.APIs: verbose(), harness.Policy: verbose()},
	})
	for name := range auths {
		s.GrantStanding(t, "alpha", s.provide(t, "alpha", "https://api.example.com", name), 100)
	}

	attempt := s.StartAttempt(t, "alpha")
	traced := metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+strings.Repeat("a1", 16)+"-0102030405060708-01")
	for name := range auths {
		for i, way := range strings.Fields("text json url base64 binary type redirect unauthorized garbage dropped surplus") {
			sent := len(api.Requests())
			op, err := attempt.TryCall(traced, tool.OpenAPIID(name, "get"), item(way), rand.Text())
			got.add("replies", op.GetResult().GetJson(), op, err, status.Convert(err).Details())
			if strings.Contains(name, "-") {
				if err == nil || len(api.Requests()) > sent {
					t.Errorf("%s: got %v after %d requests", name, op, len(api.Requests())-sent)
				}
				break
			}
			if requests := api.Requests()[sent:]; len(requests) != 1 || !holdsCanary(fmt.Sprint(requests)) {
				t.Errorf("%s, %s: the API received %v; the call gave %v", name, way, requests, err)
			}
			if i < 6 && (op.GetState() != succeeded || way != "binary" && !strings.Contains(op.GetResult().GetJson(), "[redacted]")) {
				t.Errorf("%s, %s: got %v, %v", name, way, op, err)
			}
		}
	}
	for _, command := range []string{"doctor", "connection list", "connection list --json", "audit --json", "operation list --json"} {
		got.add("the CLI", s.Operator().CLI(t, strings.Fields(command)...))
	}
	s.write(t, "connections.yaml", "connections: [*"+core)
	harness.Eventually(t, "the broken file to be logged", func() bool {
		return strings.Contains(s.Process(harness.APIs, 0).Log(), "not valid YAML")
	})
	got.add("the database", harness.PostgresTool(t, "pg_dump", s.Database.SuperuserURL()))
	for _, service := range []harness.Service{harness.APIs, harness.Policy, harness.Catalog} {
		p := s.Process(service, 0)
		_, metrics := p.Admin(t, "/metrics")
		p.Stop(t) // which flushes its spans
		got.add("metrics", metrics)
		got.add("logs", p.Log())
	}

	got.mu.Lock()
	defer got.mu.Unlock()
	for where, proof := range map[string]string{
		"replies": "[redacted]", "the CLI": "connection pasted-path", "the database": "oauth-refused",
		"metrics": "lumen_apis_broken_connections 6", "logs": "pasted-key", "traces": "lumen-apis",
	} {
		if !strings.Contains(got.text[where], proof) {
			t.Errorf("%s: %q is missing, so this looked in the wrong place", where, proof)
		}
		for line := range strings.Lines(got.text[where]) {
			if holdsCanary(line) {
				t.Errorf("%s: a canary is in %.600s", where, line)
			}
		}
	}
	if len(other.Requests()) > 0 {
		t.Errorf("a redirect was followed: %v", other.Requests())
	}
}
