// Package openapi_test takes OpenAPI tools from import to call, through the real services.
package openapi_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/openapi/conformance"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	succeeded = corev1.OperationState_OPERATION_STATE_SUCCEEDED
	failed    = corev1.OperationState_OPERATION_STATE_FAILED
	ambiguous = corev1.OperationState_OPERATION_STATE_AMBIGUOUS
)

// install imports a document, installs it in alpha and enables the named operations.
func install(t *testing.T, s *harness.Stack, name string, document []byte, serverURL string, enable ...string) *policyv1.Installation {
	t.Helper()
	receipt, err := s.Operator().ImportOpenAPI(t.Context(), &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: name}, ServerUrl: serverURL}, document)
	if err != nil {
		t.Fatal(err)
	}
	installation := s.Install(t, "alpha", receipt.GetVersionDigest())
	for _, id := range enable {
		installation = s.Enable(t, "alpha", tool.OpenAPIID(name, id))
	}
	return installation
}

func refused(t *testing.T, a *harness.Attempt, toolID, arguments string, reason corev1.Reason) {
	t.Helper()
	_, err := a.TryCall(t.Context(), toolID, arguments, rand.Text())
	harness.WantReason(t, err, reason)
}

// checkOneApprovedCall shows that of four calls of an operation, only the valid
// and approved one reaches a server.
func checkOneApprovedCall(t *testing.T, document []byte, host, operation, parameter, uri string) {
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"name": "pikachu", "id": 9007199254740993}`)
	})
	api, unlisted := harness.NewUpstream(t, host, answer), harness.NewUpstream(t, "unlisted.example.com", answer)
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{api, unlisted}, AllowedHosts: []string{host}})
	install(t, s, "api", document, "", operation)
	install(t, s, "unlisted", document, "https://"+unlisted.Host, operation)
	locked := install(t, s, "locked", fmt.Appendf(nil, `{"openapi":"3.1.0","info":{"title":"Locked","version":"1"},"security":[{"key":[]}],
		"paths":{"/secret":{"get":{"operationId":%q}}}}`, operation), "https://"+host)
	enable, err := harness.EnableRequest(locked, tool.OpenAPIID("locked", operation))
	if err == nil {
		_, err = s.Reviewer("alpha").Installations.EnableTool(t.Context(), enable)
	}
	harness.WantReason(t, err, corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED)

	a, id := s.StartAttempt(t, "alpha"), tool.OpenAPIID("api", operation)
	valid, climbing := fmt.Sprintf(`{"path":{%q:"pikachu"}}`, parameter), fmt.Sprintf(`{"path":{%q:".."}}`, parameter)
	refused(t, a, id, `{"query":{"debug":true}}`, corev1.Reason_REASON_INVALID_ARGUMENTS)
	refused(t, a, id, climbing, corev1.Reason_REASON_INVALID_ARGUMENTS)
	refused(t, a, tool.OpenAPIID("unlisted", operation), climbing, corev1.Reason_REASON_INVALID_ARGUMENTS)
	refused(t, a, tool.OpenAPIID("unlisted", operation), valid, corev1.Reason_REASON_EGRESS_DENIED)
	refused(t, a, tool.OpenAPIID("locked", operation), `{}`, corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
	key := a.Approved(t, id, valid).GetIdempotencyKey()
	if got := append(api.Requests(), unlisted.Requests()...); len(got) > 0 {
		t.Fatalf("before any call was due, the servers received %v", got)
	}

	for range 2 {
		op := a.Call(t, id, valid, key)
		harness.WantState(t, op, succeeded)
		const want = `{"status":200,"content_type":"application/json","body_encoding":"json","body":{"name":"pikachu","id":9007199254740993}}`
		if r := op.GetResult(); r.GetJson() != want || !r.GetUntrusted() || r.GetIsError() {
			t.Errorf("result %v", r)
		}
	}
	if got := api.Requests(); len(got) != 1 || got[0].Method != http.MethodGet || got[0].Host != host || got[0].URI != uri || len(unlisted.Requests()) > 0 {
		t.Errorf("the server received %v", got)
	}
}

func TestOnlyAnApprovedValidCallReachesPokeAPI(t *testing.T) {
	checkOneApprovedCall(t, corpus(t, "pokeapi.yaml"), "pokeapi.co", "pokemon_retrieve", "id", "/api/v2/pokemon/pikachu/")
}

func TestOnlyAnApprovedValidCallReachesTheAPI(t *testing.T) {
	checkOneApprovedCall(t, conformance.Document(), conformance.Host, "getPet", "petId", "/v1/pets/pikachu")
}

func TestNoHostIsAllowedByDefault(t *testing.T) {
	api := harness.NewUpstream(t, conformance.Host, http.NotFoundHandler())
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{api}})
	install(t, s, "pets", conformance.Document(), "", "listPets")
	refused(t, s.StartAttempt(t, "alpha"), "pets/openapi:listPets", `{}`, corev1.Reason_REASON_EGRESS_DENIED)
	if got := api.Requests(); len(got) > 0 {
		t.Errorf("the server received %v", got)
	}
}

// misbehave answers as the pet's ID or name tells it to.
func misbehave(w http.ResponseWriter, r *http.Request) {
	pet := struct{ Name string }{strings.TrimPrefix(r.URL.Path, "/v1/pets/")}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &pet)
	w.Header().Set("Set-Cookie", "visit=1")
	w.Header().Set("Location", "https://other.example.com/")
	w.Header().Set("Content-Type", "application/json")
	switch pet.Name {
	case "echo":
		_, _ = w.Write(body)
	case "binary":
		fmt.Fprint(w, "\x89PNG\x00")
	case "huge":
		_, _ = w.Write(make([]byte, 13<<20)) // within the limit on responses, but not as base64
	case "dropped":
		panic(http.ErrAbortHandler)
	default:
		status, _ := strconv.Atoi(pet.Name)
		w.WriteHeader(status)
		fmt.Fprint(w, "{not json")
	}
}

func TestEachAnswerEndsInItsStateAfterOneRequest(t *testing.T) {
	api := harness.NewUpstream(t, conformance.Host, http.HandlerFunc(misbehave))
	other := harness.NewUpstream(t, "other.example.com", http.NotFoundHandler())
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{api, other}, AllowedHosts: []string{api.Host, other.Host}})
	install(t, s, "pets", conformance.Document(), "", "getPet", "admitPet")
	a := s.StartAttempt(t, "alpha")
	for i, c := range []struct {
		method, pet string
		state       corev1.OperationState
		reason      corev1.Reason
		result      string
	}{
		{"POST", "echo", succeeded, 0, `"json","body":{"chip":9007199254740993,"kind":"cat","name":"echo"}}`},
		{"GET", "binary", succeeded, 0, `"base64","body":"iVBORwA="}`},
		{"GET", "204", succeeded, 0, `"text","body":""}`},
		// The connection is a kept one, where Go's own transport would send a GET again.
		{"GET", "dropped", ambiguous, corev1.Reason_REASON_RESPONSE_LOST, ""},
		{"GET", "404", succeeded, 0, `"text","body":"{not json"}`},
		{"GET", "502", succeeded, 0, `"text","body":"{not json"}`},
		{"POST", "502", ambiguous, corev1.Reason_REASON_UPSTREAM_ERROR, ""},
		{"GET", "302", failed, corev1.Reason_REASON_UPSTREAM_REDIRECT, ""},
		{"POST", "307", failed, corev1.Reason_REASON_UPSTREAM_REDIRECT, ""},
		{"POST", "303", ambiguous, corev1.Reason_REASON_UPSTREAM_REDIRECT, ""},
		{"GET", "401", failed, corev1.Reason_REASON_UPSTREAM_NEEDS_LOGIN, ""},
		{"GET", "429", failed, corev1.Reason_REASON_RATE_LIMITED, ""},
		{"GET", "huge", ambiguous, corev1.Reason_REASON_UPSTREAM_TOO_LARGE, ""},
	} {
		t.Run(c.method+" "+c.pet, func(t *testing.T) {
			id, arguments := "pets/openapi:getPet", fmt.Sprintf(`{"path":{"petId":%q}}`, c.pet)
			if c.method == http.MethodPost {
				id, arguments = "pets/openapi:admitPet", fmt.Sprintf(`{"body":{"name":%q,"kind":"cat","chip":9007199254740993}}`, c.pet)
			}
			op := a.Call(t, id, arguments, a.CallApproved(t, id, arguments).GetIdempotencyKey())
			harness.WantState(t, op, c.state, c.reason)
			status, _ := strconv.Atoi(c.pet)
			if r := op.GetResult(); !strings.HasSuffix(r.GetJson(), c.result) || r.GetIsError() != (c.state == succeeded && status >= 400) {
				t.Errorf("result %v", r)
			}
			got := api.Requests()
			if len(got) != i+1 || got[i].Method != c.method || len(other.Requests()) > 0 {
				t.Fatalf("the server has received %d requests for %d calls, and the other origin %d", len(got), i+1, len(other.Requests()))
			}
			for name := range maps.Keys(got[i].Header) {
				if !slices.Contains([]string{"User-Agent", "Accept", "Accept-Encoding", "Content-Type", "Content-Length"}, name) {
					t.Errorf("the request has the header %s", name)
				}
			}
		})
	}
}

func TestAnUpgradeChangesOnlyTheToolsThatReachTheChangeAndDisablesAll(t *testing.T) {
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	digests := func(i *policyv1.Installation) map[string]string {
		all := map[string]string{}
		version := harness.Ask(t, s.Operator().Catalog.GetVersion, &catalogv1.GetVersionRequest{VersionDigest: i.GetVersionDigest()}).GetVersion()
		for _, summary := range version.GetTools() {
			all[strings.TrimPrefix(summary.GetId(), "pets/openapi:")] = summary.GetDefinitionDigest()
		}
		return all
	}
	before := digests(install(t, s, "pets", conformance.Document(), "", "getPet"))
	after := digests(install(t, s, "pets", []byte(strings.Replace(string(conformance.Document()), "rabbit", "wolf", 1)), ""))
	if before["getPet"] != after["getPet"] || before["listPets"] == after["listPets"] || before["admitPet"] == after["admitPet"] {
		t.Errorf("before %v\nafter %v", before, after)
	}
	if frozen := s.StartAttempt(t, "alpha").Manifest.GetTools(); len(frozen) > 0 {
		t.Errorf("after the upgrade an attempt has %v", frozen)
	}
}
