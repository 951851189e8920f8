package bench

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/test/harness"
)

// The names under which Lumen knows a server.
const (
	nearHost = "near.example.com"
	slowHost = "slow.example.com"
)

// peer is a process of ./peer.
type peer struct {
	address, url string
	pid          int
}

func startPeer(t testing.TB, scheme, address string, flags ...string) peer {
	dir := t.TempDir()
	program := filepath.Join(harness.Root(), "bin", "test", "bench-peer")
	if text, err := exec.Command("go", "build", "-o", program, "./peer").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if address == "" {
		port, err := child.ReservePort(0)
		check(t, err)
		t.Cleanup(port.Release)
		address = port.Address()
	}
	flags = append(flags, "-listen", address, "-json="+strconv.FormatBool(*jsonReplies))
	process, err := child.StartLogged(exec.Command(program, flags...), filepath.Join(dir, "log"), syscall.SIGKILL)
	check(t, err)
	t.Cleanup(func() {
		_ = process.Signal(syscall.SIGKILL)
		<-process.Done()
	})
	harness.Eventually(t, "the peer to listen", func() bool {
		if !process.Running() {
			t.Fatal(child.Tail(filepath.Join(dir, "log")))
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return peer{address, scheme + "://" + address, process.PID()}
}

func startServer(t testing.TB, address string) peer {
	pair, err := harness.WebCA().IssueWeb(pki.ValidFor(24*time.Hour), nearHost, slowHost, "localhost", "127.0.0.1")
	check(t, err)
	cert, key := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	check(t, pair.Write(cert, key))
	return startPeer(t, "https", address, "-cert", cert, "-key", key)
}

func startBaseline(t testing.TB, server peer) peer {
	return startPeer(t, "http", "", "-upstream", server.url+"/mcp", "-ca", writeCA(t))
}

func writeCA(t testing.TB) string {
	name := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(name, harness.WebCA().CertPEM(), 0o644))
	return name
}

// header adds one header, given as "Name: value", to each request.
type header struct {
	line string
	next http.RoundTripper
}

func (h header) RoundTrip(r *http.Request) (*http.Response, error) {
	if name, value, ok := strings.Cut(h.line, ":"); ok {
		r = r.Clone(r.Context())
		r.Header.Set(name, strings.TrimSpace(value))
	}
	return h.next.RoundTrip(r)
}

func webClient(t testing.TB, headerLine string) *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: harness.WebCA().Pool()}, MaxIdleConnsPerHost: 256}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: header{headerLine, transport}}
}

func (p peer) get(t testing.TB, path string) string {
	client := webClient(t, "")
	response, err := client.Get(p.url + path)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return string(text)
}

// arrived returns how many calls a server has received.
func (p peer) arrived(t testing.TB) int {
	n, err := strconv.Atoi(p.get(t, "/calls"))
	check(t, err)
	return n
}

// mcpCaller opens a session with the SDK's client, and finds "echo" under
// whatever prefix a gateway gives it.
func mcpCaller(t testing.TB, client *http.Client, url string) (caller, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).
		Connect(context.Background(), &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client}, nil)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = session.Close() })
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(tool.Name, "echo") {
			return func(ctx context.Context) error {
				arguments := newArguments()
				result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: arguments})
				if err != nil {
					return err
				}
				if len(result.Content) == 1 {
					if text, ok := result.Content[0].(*mcp.TextContent); ok {
						return arguments.echoedIn(text.Text)
					}
				}
				return fmt.Errorf("the result is not one text: %+v", result)
			}, nil
		}
	}
	return nil, fmt.Errorf("%s offers no tool whose name ends in echo", url)
}

func mcpCallers(t testing.TB, url, headerLine string, n int) []caller {
	client := webClient(t, headerLine)
	callers := make([]caller, n)
	for i := range callers {
		var err error
		callers[i], err = mcpCaller(t, client, url)
		check(t, err)
	}
	return callers
}
