package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestABridgeThatItsClientStarts(t *testing.T) {
	const running, ended = policyv1.AttemptState_ATTEMPT_STATE_RUNNING, policyv1.AttemptState_ATTEMPT_STATE_ENDED
	long := harness.MCPTool{Name: strings.Repeat("long", 11)}
	f := setUp(t, nil, long)
	f.GrantStanding(t, "alpha", "notes/main/"+long.Name, 10)
	// run uses a bridge and closes it, and returns its log and its attempt.
	run := func(use func(*mcp.ClientSession), args ...string) (string, *policyv1.Attempt) {
		var log strings.Builder
		cmd := f.Worker("alpha").Command(t, append([]string{"mcp", "--stdio"}, args...)...)
		cmd.Stderr = &log
		session := connect(t, &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Minute}, withSessions, nil)
		use(session)
		must(t, session.Close())
		return log.String(), f.attempts(t)[0]
	}
	list := func(s *mcp.ClientSession) { names(t, s) }

	log, attempt := run(list)
	if attempt.GetState() != ended || strings.Contains(log, "--resume") || !strings.Contains(log, "use --short-names") {
		t.Errorf("after a listing alone, the attempt is %v, and the log:\n%s", attempt.GetState(), log)
	}

	log, attempt = run(func(s *mcp.ClientSession) {
		name := names(t, s)[2]
		if ask(t.Context(), t, s, name, "{}")("succeeded"); len(name) > 48 {
			t.Errorf("a tool is named %s", name)
		}
	}, "--short-names")
	if attempt.GetState() != running || strings.Contains(log, "--short-names") || !strings.Contains(log, "--resume "+attempt.GetId()) {
		t.Errorf("after a call, the attempt is %v, and the log:\n%s", attempt.GetState(), log)
	}

	if _, resumed := run(list, "--resume", attempt.GetId()); resumed.GetState() != running {
		t.Errorf("a resumed attempt is %v", resumed.GetState())
	}

	run(func(s *mcp.ClientSession) {
		wantText(t, fmt.Sprint(names(t, s)), "[find_tools describe_tool call_tool]")
		wantText(t, ask(t.Context(), t, s, "find_tools", `{"query":"echo"}`)("succeeded"), "notes__main__echo")
		wantText(t, ask(t.Context(), t, s, "call_tool", `{"name":"notes__main__echo","arguments":`+hello+`}`)("pending"), "the call is pending")
		if op := f.pending(t)(); op.GetToolId() != echo {
			t.Errorf("the reviewer sees %v", op)
		}
	}, "--search", "--wait", "100ms")
	f.wantSent(t, 1)
}
