//go:build release

package release

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

const (
	echo    = "notes/main/echo"
	act     = "things/openapi:act"
	retired = "things/openapi:retired"
	comment = "github.create_issue_comment"

	document = `{"openapi":"3.1.0","info":{"title":"Things","version":"1"},"servers":[{"url":"https://api.example.com"}],"paths":{
		"/retired":{"get":{"operationId":"retired"}},
		"/act/{how}":{"post":{"operationId":"act","parameters":[{"name":"how","in":"path","required":true,"schema":{"type":"string"}}]}}}}`
)

// things is the API of the document. It answers as the path says.
func things(w http.ResponseWriter, r *http.Request) {
	switch path.Base(r.URL.Path) {
	case "drop":
		panic(http.ErrAbortHandler)
	case "hang":
		<-r.Context().Done()
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"done":true}`)
	}
}

func how(word string) string { return fmt.Sprintf(`{"path":{"how":%q}}`, word) }

func requests(api *harness.Upstream, word string) int {
	return len(slices.DeleteFunc(api.Requests(), func(r harness.Request) bool { return path.Base(r.URI) != word }))
}

// history is what the last release has stored.
type history struct {
	imports  [][]string
	versions []string
	attempt  *harness.Attempt
	// terminalAttempt was started by the CLI, which saved its capability.
	terminalAttempt string
	calls           map[corev1.OperationState]*corev1.Operation
	end             time.Time
}

// fill stores both kinds of extension, a skill, and a call in every state.
func (d *deployment) fill(t *testing.T, plugin harness.Plugin, api *harness.Upstream) *history {
	h := &history{calls: map[corev1.OperationState]*corev1.Operation{}, imports: [][]string{plugin.ImportArgs(t), {
		"import-openapi", "--source-name", "things", "--document", d.write(t, "things.json", document),
		"--document-sha256", digest.Bytes([]byte(document)).String(),
	}}}
	for _, args := range h.imports {
		h.versions = append(h.versions, d.importVersion(t, d.released, args))
	}
	for _, version := range append(h.versions, "github") {
		d.InstallAndEnable(t, "alpha", version)
	}
	d.GrantStanding(t, "alpha", echo, 100)
	d.cli(t, d.released, "operator", "suspend", "host", "gone.example.com", "--reason", "it has a new owner")
	d.cli(t, d.released, "beta", "plan", "--out", "fleet.plan.json", d.write(t, "fleet.yaml", fmt.Sprintf(`{schema_version: 1, installs: [{extension: notes,
  version: %q, workspaces: [beta], tools: [{id: %s, host: mcp.example.com, approve_external_side_effects: true}]}]}`, h.versions[0], echo)))
	var started struct {
		ID string `json:"attempt_id"`
	}
	check(t, json.Unmarshal([]byte(d.cli(t, d.released, "worker", "attempt", "start", "--json")), &started))
	h.terminalAttempt = started.ID

	a := d.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", OnBehalfOf: "ada@example.org", Task: "tidy up"})
	h.attempt = a
	a.Call(t, echo, `{"text":"kept"}`, "succeeded")
	a.CallApproved(t, comment, `{"repository":"`+harness.Repository+`","issue":1,"body":"Kept."}`)
	a.Call(t, act, how("waiting"), "waiting")
	a.Approved(t, act, how("approved"))
	a.CallApproved(t, act, how("drop"))
	d.Deny(t, a.Call(t, act, how("denied"), "denied"))
	lost := a.CallApproved(t, act, `{"path":{"how":"drop"},"query":{}}`)
	d.cli(t, d.released, "reviewer", "operation", "resolve", lost.GetId(), "--as", "failed", "--reason", "the API has no trace of it")
	a.Approved(t, retired, `{}`)
	d.Disable(t, "alpha", retired)

	cancelled := d.StartAttempt(t, "alpha")
	cancelled.Call(t, act, how("cancelled"), "cancelled")
	cancelled.Cancel(t)
	brief := d.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Timeout: durationpb.New(3 * time.Second)})
	d.AwaitState(t, brief.Call(t, act, how("expired"), "expired").GetId(), corev1.OperationState_OPERATION_STATE_EXPIRED)

	// A call stays dispatched, until its lease ends, when its adapter is killed.
	key := a.Approved(t, act, how("hang")).GetIdempotencyKey()
	go a.TryCall(t.Context(), act, how("hang"), key) //nolint:errcheck // It ends with its adapter.
	harness.Eventually(t, "the call to arrive", func() bool { return requests(api, "hang") == 1 })
	d.kill(t, harness.Egress)
	d.start(t, d.released, harness.Egress)

	for _, op := range harness.Ask(t, d.Auditor().Audit.ListOperations, &policyv1.ListOperationsRequest{}).GetOperations() {
		h.calls[op.GetState()] = op
	}
	for state := corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL; state <= corev1.OperationState_OPERATION_STATE_REFUSED; state++ {
		if h.calls[state] == nil {
			t.Fatalf("no call is %s", state)
		}
	}
	h.end = time.Now()
	return h
}

func (d *deployment) importVersion(t *testing.T, from programs, args []string) string {
	var reply struct {
		Receipt struct {
			Digest string `json:"version_digest"`
		} `json:"receipt"`
	}
	check(t, json.Unmarshal([]byte(d.cli(t, from, "operator", append(slices.Clone(args), "--json")...)), &reply))
	return reply.Receipt.Digest
}

// read returns what one commit's CLI prints of the history, by command.
func (d *deployment) read(t *testing.T, from programs, h *history) map[string]any {
	commands := []string{
		"catalog list", "installation list", "tool list -w alpha", "standing list", "switches", "approvals list", "attempt list", "operation list",
		"audit --until " + h.end.UTC().Format(time.RFC3339Nano), "tool show -w alpha " + echo, "tool show -w alpha " + act,
	}
	for _, version := range h.versions {
		commands = append(commands, "catalog show "+version, "preview -w beta "+version)
	}
	for _, extension := range []string{"notes", "things", "github"} {
		commands = append(commands, "installation show -w alpha "+extension, "installation history -w alpha "+extension)
	}
	for _, op := range h.calls {
		commands = append(commands, "operation explain "+op.GetId())
	}
	printed := map[string]any{}
	for _, command := range commands {
		var values []any
		for lines := json.NewDecoder(strings.NewReader(d.cli(t, from, "auditor", append(strings.Fields(command), "--json")...))); lines.More(); {
			var value any
			check(t, lines.Decode(&value))
			values = append(values, value)
		}
		printed[command] = values
	}
	return printed
}

// wantKept reports each part of a JSON value that is gone or has changed. An object may have gained members.
func wantKept(t *testing.T, place string, before, after any) {
	t.Helper()
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for name, value := range before {
			if _, ok := after[name]; !ok {
				t.Errorf("%s has lost %s", place, name)
				continue
			}
			wantKept(t, place+"."+name, value, after[name])
		}
	case []any:
		after, _ := after.([]any)
		if len(after) != len(before) {
			t.Errorf("%s had %d items, and now has %d", place, len(before), len(after))
			return
		}
		for i := range before {
			wantKept(t, fmt.Sprintf("%s[%d]", place, i), before[i], after[i])
		}
	default:
		// The release listed waiting calls without their arguments.
		filledIn := before == "" && strings.HasPrefix(place, ".approvals list") && strings.HasSuffix(place, ".arguments_json")
		if before != after && !filledIn {
			t.Errorf("%s was %v, and is now %v", place, before, after)
		}
	}
}
