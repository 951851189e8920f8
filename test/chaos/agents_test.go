package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

// heard is one answer of the SDK or the gateway. The zero value is no answer.
type heard struct{ outcome, reason, operationID, text string }

// insist asks until it hears an outcome, and notes each thing that it is told.
// It reports whether the attempt is worth going on with.
func (r *run) insist(ctx context.Context, through string, c call, ask func(context.Context) heard) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for recorded := false; ; {
		asked := time.Now()
		h := ask(ctx)
		if h.operationID != "" && !recorded {
			recorded = true
			r.operations.Add(1)
		}
		r.count(strings.TrimSpace(through + ": " + h.outcome))
		if h.reason == "INTERNAL" || h.reason == "INVALID_REQUEST" {
			r.t.Errorf("through the %s, a caller was told: %s", through, h.text)
		}
		r.note(func(history *History) {
			history.Claims = append(history.Claims, Claim{
				Key: c.key, Asked: asked, Succeeded: h.outcome == "succeeded", Text: h.text,
				Unsent: slices.Contains([]string{"refused", "denied", "expired"}, h.outcome) || h.reason == "NOT_SENT",
			})
		})
		if !slices.Contains([]string{"", "pending", "unavailable"}, h.outcome) {
			return h.outcome != "stopped" && h.reason != "BUDGET_EXHAUSTED" && h.reason != "TOOL_REVOKED"
		}
		if !pause(ctx, 100*time.Millisecond) {
			return false
		}
	}
}

func (r *run) workWithSDK(ctx context.Context, n int) {
	rng := random(fmt.Sprint("worker", n))
	workspace := r.stack.Workspaces[n%len(r.stack.Workspaces)]
	files := r.stack.Worker(workspace).Files
	at := func(service harness.Service) worker.Service {
		return worker.Service{Address: r.stack.Peer(service).Address}
	}
	client, err := worker.New(worker.Config{
		Cert: files.Cert, Key: files.Key, Bundle: files.Bundle, Workspace: workspace,
		Policy: at(harness.Policy), Egress: at(harness.Egress), GitHub: at(harness.GitHub), APIs: at(harness.APIs),
	})
	if err != nil {
		r.t.Error(err)
		return
	}
	defer client.Close()
	for pause(ctx, 20*time.Millisecond) {
		budget := pickBudget(rng)
		attempt, err := client.Start(ctx, worker.Options{Budget: int64(budget)})
		if err != nil {
			continue
		}
		r.note(func(h *History) { h.Budgets[attempt.ID()], r.running[n] = int64(budget), attempt.ID() })
		r.spend(ctx, rng, &harness.Attempt{ID: attempt.ID(), Workspace: workspace}, budget, func(ctx context.Context, c call) bool {
			ask := func(ctx context.Context) heard {
				result, err := attempt.Call(ctx, worker.Call{Tool: c.toolID, Arguments: c.arguments, Key: c.key})
				if e, ok := errors.AsType[*worker.Error](err); ok {
					return heard{string(e.Outcome), fault.Name(e.Reason), e.OperationID, e.Message}
				}
				return heard{"succeeded", "", result.Operation.GetId(), result.JSON}
			}
			more := r.insist(ctx, "SDK", c, ask)
			if c.twice {
				// By now the tool may be disabled or the budget spent, which must not change the story.
				r.insist(ctx, "SDK", c, func(ctx context.Context) heard {
					h := ask(ctx)
					h.operationID = ""
					return h
				})
			}
			return more
		})
	}
}

// workThroughGateway is an agent that holds a URL and a token. Each request goes to
// any replica, and one that gets no answer is repeated with the same arguments.
func (r *run) workThroughGateway(ctx context.Context, n int) {
	rng := random(fmt.Sprint("worker", n))
	workspace := r.stack.Workspaces[n%len(r.stack.Workspaces)]
	sessions := policyv1.NewSessionServiceClient(r.stack.Worker(workspace).Conn(harness.Policy))
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	for pause(ctx, 20*time.Millisecond) {
		budget := pickBudget(rng)
		session, ok := ask(ctx, r, sessions.OpenSession, &policyv1.OpenSessionRequest{Workspace: workspace, Budget: int64(budget)})
		if !ok {
			continue
		}
		id := session.GetAttempt().GetId()
		r.note(func(h *History) { h.Budgets[id], r.running[n] = int64(budget), id })
		var replicas sync.Mutex
		replica := rand.New(rand.NewPCG(rng.Uint64(), 0))
		r.spend(ctx, rng, &harness.Attempt{ID: id, Workspace: workspace}, budget, func(ctx context.Context, c call) bool {
			return r.insist(ctx, "gateway", c, func(ctx context.Context) heard {
				replicas.Lock()
				url := pick(replica, r.stack.Processes(harness.Gateway)).WebURL
				replicas.Unlock()
				return callGateway(ctx, client, url, session.GetToken(), c)
			})
		})
	}
}

func callGateway(ctx context.Context, client *http.Client, url, token string, c call) heard {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, listedNames[c.toolID], c.arguments)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return heard{reason: "INVALID_REQUEST", text: err.Error()}
	}
	req.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-06-18"},
	}
	res, err := client.Do(req)
	if err != nil {
		return heard{}
	}
	defer res.Body.Close()
	text, _ := io.ReadAll(res.Body) // an answer that is whole counts, however its stream ended
	var reply struct {
		Error  *struct{ Code int }
		Result struct {
			Meta map[string]any `json:"_meta"`
		}
	}
	_ = json.NewDecoder(strings.NewReader(string(text[max(0, slices.Index(text, '{')):]))).Decode(&reply)
	meta := func(key string) string {
		value, _ := reply.Result.Meta["lumen/"+key].(string)
		return value
	}
	switch {
	case res.StatusCode == http.StatusUnauthorized:
		return heard{outcome: "stopped"}
	case res.StatusCode == http.StatusOK && reply.Error != nil:
		return heard{outcome: "no such tool", text: string(text)}
	}
	return heard{meta("outcome"), meta("reason"), meta("operation_id"), string(text)}
}

var listedNames = map[string]string{
	readTool: "notes__main__read", writeTool: "notes__main__write", getTool: "items__getItem", keyedTool: "keyed__getItem",
	commentTool: "github__create_issue_comment",
}
