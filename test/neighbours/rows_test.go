package neighbours

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

const heavyTool = "heavy/main/work"

// deed is what one heavy caller does. A deed that is repeated keeps its key.
type deed func(ctx context.Context, caller int, key string) error

// row is one way to be a bad neighbour.
type row struct {
	name    string
	callers int
	server  *server
	prepare func(*scene) deed
}

func rows() []row {
	small := func() *server { return newServer(16, plainTool()) }
	return []row{
		{"long_arrays", 8, small(), func(s *scene) deed { return longArrays(s, 1, `{"type":"integer","minimum":0}`) }},
		{"long_array_and_32_approvals", 1, small(), func(s *scene) deed { return longArrays(s, 32, `{"type":"number"}`) }},
		{"repeats_of_large_results", 200, newServer(7_000_000, plainTool()), repeats},
		{"large_unapproved_calls", 200, small(), unapproved},
		{"many_large_results", 2000, newServer(1_000_000, plainTool()), manyResults},
		{"schemas_full_of_patterns", 60, newServer(16, patternTools()...), patterns},
		{"large_manifest", 40, small(), largeManifest},
		{"long_plan", 20, small(), longPlan},
		{"large_imports", 4, small(), largeImports},
		{"reads_and_a_full_inbox", 200, small(), reads},
		{"sessions_with_large_results", 50, newServer(4_000_000, plainTool()), sessions},
	}
}

func call(ctx context.Context, attempt *worker.Attempt, toolID, key, more string) error {
	_, err := attempt.TryCall(ctx, worker.Call{Tool: toolID, Key: key, Arguments: `{"key":"` + key + `"` + more + "}"})
	return err
}

// ordinary is a busy workspace that does nothing unusual.
func ordinary(s *scene) deed {
	var attempts []*worker.Attempt
	for _, workspace := range s.heavy {
		attempts = append(attempts, s.attempt(workspace, true))
	}
	return func(ctx context.Context, caller int, key string) error {
		return call(ctx, attempts[caller%len(attempts)], heavyTool, key, "")
	}
}

// manyResults differs from it only by its server.
func manyResults(s *scene) deed { return ordinary(s) }

// longArrays sends 600 KB, which only the last of some standing approvals accepts.
func longArrays(s *scene, approvals int, items string) deed {
	attempt := s.attempt(s.heavy[0], false)
	definition := s.Installation(s.t, s.heavy[0], "heavy").GetTools()[0].GetTool().GetDefinitionDigest()
	for i := range approvals {
		harness.Ask(s.t, s.Reviewer(s.heavy[0]).Approvals.GrantStandingApproval, &policyv1.GrantStandingApprovalRequest{
			Workspace: s.heavy[0], ToolId: heavyTool, DefinitionDigest: definition, MaxCalls: manyCalls,
			Ttl:                 durationpb.New(time.Duration(i+1) * time.Hour),
			ArgumentsSchemaJson: fmt.Sprintf(`{"properties":{"list":{"items":%s},"n":{"maximum":%d}}}`, items, i+1),
		})
	}
	list := fmt.Sprintf(`,"list":[%s1],"n":%d`, strings.Repeat("1,", 300_000), approvals)
	return func(ctx context.Context, _ int, key string) error { return call(ctx, attempt, heavyTool, key, list) }
}

func repeats(s *scene) deed {
	attempt := s.attempt(s.heavy[0], true)
	again := func(ctx context.Context, caller int, _ string) error {
		return call(ctx, attempt, heavyTool, fmt.Sprint("finished-", caller%200), "")
	}
	for i := range 200 {
		check(s.t, again(s.t.Context(), i, ""))
	}
	return again
}

func unapproved(s *scene) deed {
	attempt := s.attempt(s.heavy[0], false)
	list := `,"list":[` + strings.Repeat(`{"a":1},`, 112_000) + "0]"
	return func(ctx context.Context, _ int, key string) error {
		return leftWaiting(call(ctx, attempt, heavyTool, key, list))
	}
}

func leftWaiting(err error) error {
	if errors.Is(err, worker.ErrPending) {
		return nil
	}
	return errors.Join(err, errors.New("the call was not left waiting"))
}

// reads fills the quota of waiting calls, and has each caller list a page of them. The first also suspends their
// host, once.
func reads(s *scene) deed {
	attempt := s.attempt(s.heavy[0], false)
	var filling errgroup.Group
	filling.SetLimit(64)
	for i := range 5000 {
		filling.Go(func() error {
			return leftWaiting(call(s.t.Context(), attempt, heavyTool, fmt.Sprint("waiting-", i), ""))
		})
	}
	check(s.t, filling.Wait())
	var once sync.Once
	return func(ctx context.Context, caller int, _ string) error {
		if caller == 0 {
			once.Do(func() {
				err := s.suspendAndResume(ctx, heavyHost)
				if left := s.query("SELECT id FROM policy.operations WHERE state = 'AWAITING_APPROVAL'"); err != nil || len(left) > 0 {
					s.t.Errorf("%d calls still wait after a suspension; error %v", len(left), err)
				}
			})
		}
		_, err := s.Reviewer(s.heavy[0]).Audit.ListOperations(ctx, &policyv1.ListOperationsRequest{Workspace: s.heavy[0]})
		return err
	}
}

// sessions gives each caller a session of its own at the gateway.
func sessions(s *scene) deed {
	s.attempt(s.heavy[0], true)
	tokens := make([]string, 500)
	for i := range tokens {
		request := &policyv1.OpenSessionRequest{Workspace: s.heavy[0], Budget: manyCalls}
		tokens[i] = harness.Ask(s.t, policyv1.NewSessionServiceClient(s.Worker(s.heavy[0]).Conn(harness.Policy)).OpenSession, request).GetToken()
	}
	url := s.Process(harness.Gateway, 0).WebURL
	return func(ctx context.Context, caller int, key string) error {
		message := `{"jsonrpc":"2.0","id":"` + key + `","method":"tools/call","params":{"name":"heavy__main__work","arguments":{"key":"` + key + `"}}}`
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(message)))
		request.Header = http.Header{
			"Authorization": {"Bearer " + tokens[caller]}, "Mcp-Protocol-Version": {"2025-06-18"},
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		start, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		rest, err := io.Copy(io.Discard, response.Body)
		switch {
		case err != nil || rest > 0:
			return err
		case response.StatusCode == http.StatusTooManyRequests || bytes.Contains(start, []byte("BUSY")):
			return budget.Busy(time.Second, "the gateway is busy")
		}
		return fmt.Errorf("the gateway answered %s", start)
	}
}

const patternsPerTool = 20

// patternTools have schemas of 4 KB that compile to hundreds of thousands of instructions.
func patternTools() (tools []harness.MCPTool) {
	for i := range 60 {
		var properties []string
		for p := range patternsPerTool {
			properties = append(properties, fmt.Sprintf(`"p%d":{"pattern":"^x|%s%d"}`, p, strings.Repeat("a{999}b{999}", 12), i*100+p))
		}
		tools = append(tools, harness.MCPTool{Name: fmt.Sprint("t", i), Schema: `{"type":"object","properties":{` + strings.Join(properties, ",") + "}}"})
	}
	return tools
}

func patterns(s *scene) deed {
	attempt := s.attempt(s.heavy[0], true)
	if err := call(s.t.Context(), attempt, "heavy/main/t0", "unlike", `,"p0":"y"`); !errors.Is(err, worker.ErrRefused) {
		s.t.Fatalf("the patterns are not enforced: %v", err)
	}
	var more string
	for p := range patternsPerTool {
		more += fmt.Sprintf(`,"p%d":"x"`, p)
	}
	return func(ctx context.Context, caller int, key string) error {
		return call(ctx, attempt, fmt.Sprint("heavy/main/t", caller%60), key, more)
	}
}

// document returns an API whose operations all take one schema with some properties of 100 bytes.
func document(operations, properties int) []byte {
	var text strings.Builder
	text.WriteString("openapi: 3.0.3\ninfo: {title: Heavy, version: '1'}\nservers: [{url: 'https://api.example.com'}]\npaths:\n")
	for i := range operations {
		fmt.Fprintf(&text, "  /o%d: {post: {operationId: o%[1]d, responses: {'200': {description: ok}}, "+
			"requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Body'}}}}}}\n", i)
	}
	text.WriteString("components:\n  schemas:\n    Body:\n      type: object\n      properties:\n")
	for i := range properties {
		fmt.Fprintf(&text, "        p%06d: {type: string, description: %s}\n", i, strings.Repeat("d", 56))
	}
	return []byte(text.String())
}

func (s *scene) importAPI(ctx context.Context, name string, text []byte) (*catalogv1.Receipt, error) {
	return s.Operator().ImportOpenAPI(ctx, &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: name}, Profile: "extended"}, text)
}

func (s *scene) installAPI(operations, properties int) *policyv1.Installation {
	receipt, err := s.importAPI(s.t.Context(), "api", document(operations, properties))
	check(s.t, err)
	s.Install(s.t, s.heavy[0], receipt.GetVersionDigest())
	return s.Installation(s.t, s.heavy[0], "api")
}

func startAndEnd(client *worker.Client) deed {
	return func(ctx context.Context, _ int, _ string) error {
		attempt, err := client.Start(ctx, worker.Options{})
		if err != nil {
			return err
		}
		for err = attempt.End(ctx); repeatable(err); {
			err = attempt.End(ctx)
		}
		return err
	}
}

// largeManifest enables as many of 250 operations of 300 KB as policy allows.
func largeManifest(s *scene) deed {
	in := s.installAPI(250, 3000)
	for i, tool := range in.GetTools() {
		_, err := s.Reviewer(s.heavy[0]).Installations.EnableTool(s.t.Context(), must(harness.EnableRequest(in, tool.GetTool().GetId())))
		if fault.ReasonOf(err) == corev1.Reason_REASON_LIMIT_EXCEEDED && i > 0 {
			s.t.Logf("after %d tools: %v", i, err)
			break
		}
		check(s.t, err)
		in.InstallationVersion++
	}
	return startAndEnd(s.client(s.heavy[0]))
}

// longPlan has its first caller enable or disable 2,000 tools in one plan, and
// its second suspend a host again and again meanwhile. All compose attempts.
func longPlan(s *scene) deed {
	s.installAPI(2000, 1)
	compose := startAndEnd(s.client(s.heavy[0]))
	var applying sync.Mutex
	return func(ctx context.Context, caller int, key string) error {
		if caller == 0 {
			applying.Lock()
			defer applying.Unlock()
			return s.toggleAll(ctx)
		}
		time.Sleep(50 * time.Millisecond)
		for more := true; more; more = held(&applying) {
			if caller == 1 {
				check(s.t, s.suspendAndResume(ctx, "other.example.com"))
			}
			if err := compose(ctx, caller, key); err != nil {
				return err
			}
		}
		return nil
	}
}

func held(mu *sync.Mutex) bool {
	free := mu.TryLock()
	if free {
		mu.Unlock()
	}
	return !free
}

func (s *scene) toggleAll(ctx context.Context) error {
	reviewer := s.Reviewer(s.heavy[0])
	state, err := reviewer.Workspaces.GetWorkspace(ctx, &policyv1.GetWorkspaceRequest{Workspace: s.heavy[0]})
	if err != nil {
		return err
	}
	got, err := reviewer.Installations.GetInstallation(ctx, &policyv1.GetInstallationRequest{Workspace: s.heavy[0], Extension: "api"})
	if err != nil {
		return err
	}
	in, plan := got.GetInstallation(), &policyv1.ApplyCommandsRequest{Workspace: s.heavy[0], Revision: state.GetRevision()}
	for _, tool := range in.GetTools() {
		id, command := tool.GetTool().GetId(), &policyv1.Command{}
		if tool.GetEnabled() {
			command.Command = &policyv1.Command_DisableTool{DisableTool: &policyv1.DisableToolRequest{
				Workspace: s.heavy[0], ToolId: id, InstallationVersion: in.GetInstallationVersion(),
			}}
		} else {
			command.Command = &policyv1.Command_EnableTool{EnableTool: must(harness.EnableRequest(in, id))}
		}
		plan.Commands = append(plan.Commands, command)
		in.InstallationVersion++
	}
	_, err = reviewer.Workspaces.ApplyCommands(ctx, plan)
	return err
}

func (s *scene) suspendAndResume(ctx context.Context, host string) error {
	const kind = policyv1.SwitchKind_SWITCH_KIND_HOST
	started := time.Now()
	if _, err := s.Operator().Switches.Suspend(ctx, &policyv1.SuspendRequest{Kind: kind, Target: host, Note: "rehearsal"}); err != nil {
		return err
	}
	s.suspensions = append(s.suspensions, time.Since(started))
	_, err := s.Operator().Switches.Resume(ctx, &policyv1.ResumeRequest{Kind: kind, Target: host, Note: "rehearsal"})
	time.Sleep(200 * time.Millisecond)
	return err
}

// largeImports sends YAML of 32 MB, with nearly as many nodes as the catalog takes.
func largeImports(s *scene) deed {
	text := append(document(1, 1), "    Unused:\n      properties:\n"...)
	for i := range 245_000 {
		text = fmt.Appendf(text, "        p%06d: {type: string, description: %s}\n", i, strings.Repeat("d", 84))
	}
	return func(ctx context.Context, caller int, _ string) error {
		_, err := s.importAPI(ctx, fmt.Sprint("api", caller), text)
		return err
	}
}
