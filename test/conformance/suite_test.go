//go:build conformance

package conformance_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

// scenario is one of @modelcontextprotocol/conformance's, for clients.
type scenario struct {
	name, revision string
	// drive makes the scenario's calls, after Lumen has discovered its tools.
	drive func(*peer)
	// byDesign names the checks that Lumen fails on purpose.
	byDesign []string
}

func scenarios() []scenario {
	add := func(p *peer) { p.call("add_numbers", `{"a":2,"b":3}`) }
	echoSchema := func(p *peer) { p.call("json_schema_echo", `{"schema":`+p.found.GetTools()[0].GetInputSchemaJson()+`}`) }
	return []scenario{
		{name: "initialize", revision: "2025-11-25"},
		{name: "tools_call", revision: "2025-06-18", drive: add},
		{name: "tools_call", revision: "2025-11-25", drive: add},
		{name: "tools_call", revision: statelessRevision, drive: add},
		{name: "sse-retry", revision: "2025-11-25", drive: func(p *peer) { p.call("test_reconnection", `{}`) }},
		{name: "json-schema-2020-12-preservation", revision: "2025-11-25", drive: echoSchema},
		{name: "json-schema-2020-12-preservation", revision: statelessRevision, drive: echoSchema},
		{name: "json-schema-ref-no-deref", revision: statelessRevision, drive: func(p *peer) {
			if len(p.found.GetTools()) > 0 {
				p.t.Errorf("a tool with a remote reference was accepted: %v", p.found)
			}
		}},
		{name: "request-metadata", revision: statelessRevision},
		{name: "http-standard-headers", revision: statelessRevision, drive: func(p *peer) { p.call("my-hyphenated-tool", `{}`) }},
		// The one valid tool is kept, but it requires an argument that would go in a header which the server names.
		{name: "http-invalid-tool-headers", revision: statelessRevision, byDesign: []string{"ClientKeepsValidTool"}, drive: func(p *peer) {
			if tools := p.found.GetTools(); len(tools) != 1 || tools[0].GetName() != "valid_tool" {
				p.t.Fatalf("accepted %v", tools)
			}
			op := p.attempt.CallApproved(p.t, p.plugin.ToolID("valid_tool"), `{"region":"north"}`)
			harness.WantState(p.t, op, corev1.OperationState_OPERATION_STATE_REFUSED, corev1.Reason_REASON_UPSTREAM_UNSUPPORTED)
		}},
	}
}

func TestTheConformanceSuitesClientScenarios(t *testing.T) {
	var upstreams []*harness.Upstream
	for i := range scenarios() {
		upstreams = append(upstreams, harness.NewUpstream(t, fmt.Sprintf("scenario%d.example.com", i), http.NotFoundHandler()))
	}
	s := harness.Start(t, harness.Options{Upstreams: upstreams})
	for i, sc := range scenarios() {
		t.Run(sc.name+" "+sc.revision, func(t *testing.T) {
			sc.run(t, func(server *url.URL) {
				front(upstreams[i], server)
				if sc.revision == statelessRevision {
					upstreams[i].Wrap(withoutInitialize)
				}
				if p := meet(t, s, fmt.Sprint("scenario", i), upstreams[i]); sc.drive != nil {
					sc.drive(p)
				}
			})
		})
	}
}

// run starts the suite, plays the client against its server, and reads its verdict.
func (sc scenario) run(t *testing.T, client func(server *url.URL)) {
	started, finished := make(chan string, 1), make(chan struct{})
	driver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		address, _ := io.ReadAll(r.Body)
		started <- string(address)
		<-finished
	}))
	defer driver.Close()
	results := t.TempDir()
	var output bytes.Buffer
	cmd := peerCommand(t, "conformance", "client", "--command", "node driver.cjs "+driver.URL,
		"--scenario", sc.name, "--spec-version", sc.revision, "--timeout", "120000", "--output-dir", results)
	cmd.Stdout, cmd.Stderr = &output, &output
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case address := <-started:
		func() {
			defer close(finished)
			server, err := url.Parse(address)
			if err != nil {
				t.Fatal(err)
			}
			client(server)
		}()
	case err := <-ended:
		t.Fatalf("the suite ended early: %v\n%s", err, &output)
	}
	exit := <-ended

	files, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	if len(files) != 1 {
		t.Fatalf("the suite wrote no checks: %v\n%s", exit, &output)
	}
	text, _ := os.ReadFile(files[0])
	var checks []struct{ Name, Status string }
	decodeOutput(t, string(text), &checks)
	var passed int
	var faulted []string
	for _, check := range checks {
		switch check.Status {
		case "SUCCESS":
			passed++
		case "FAILURE", "WARNING":
			faulted = append(faulted, check.Name)
		}
	}
	if passed == 0 || !slices.Equal(faulted, sc.byDesign) || exit != nil && sc.byDesign == nil {
		t.Errorf("%d checks passed and %v did not: %v\n%s", passed, faulted, exit, &output)
	}
	t.Logf("%d checks passed", passed)
}
