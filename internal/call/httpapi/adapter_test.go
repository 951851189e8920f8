package httpapi_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/httpapi"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/upstreamtest"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/allowlist"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	endpoint = "https://" + upstreamtest.Host + "/v1"
	valid    = `{"path":{"id":"a/b"},"headers":{"X-Note":"n"},"body":{"n":9007199254740993}}`
)

func call(method, arguments string) *dispatch.Call {
	return &dispatch.Call{Workspace: "alpha", ToolID: "api/openapi:op", Arguments: tool.Arguments(arguments), Definition: &tool.Definition{
		Kind: tool.OpenAPI, Endpoint: endpoint,
		Binding: fmt.Appendf(nil, `{"method":%q,"path":"/items/{id}","content_type":"application/json","parameters":[
			{"bucket":"path","name":"id","style":"simple"},{"bucket":"headers","name":"X-Note","style":"simple"}]}`, method),
	}}
}

func allowing(t *testing.T, hosts ...string) allowlist.List {
	list, err := allowlist.Parse(hosts...)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func send(t *testing.T, method string, handler http.HandlerFunc) *policyv1.Finish {
	t.Helper()
	network, _ := upstreamtest.Serve(t, handler)
	request, err := httpapi.New(network, allowing(t, upstreamtest.Host)).Prepare(call(method, valid))
	if err != nil {
		t.Fatal(err)
	}
	defer request.Close()
	return request.Send(t.Context(), dispatch.Grant{}).Record()
}

func TestARefusedCallOpensNoConnection(t *testing.T) {
	network, _ := upstreamtest.Serve(t, http.NotFoundHandler())
	locked, otherPort, private := call("GET", valid), call("GET", valid), call("GET", valid)
	locked.Definition.NeedsCredential = true
	otherPort.Definition.Endpoint = "https://" + upstreamtest.Host + ":8443"
	private.Definition.Endpoint = "https://api.internal"
	for _, c := range []struct {
		call    *dispatch.Call
		allowed []string
		reason  string
	}{
		{locked, []string{upstreamtest.Host}, "CREDENTIALS_UNSUPPORTED"},
		{call("GET", valid), nil, "EGRESS_DENIED"},
		{call("GET", valid), []string{"example.com"}, "EGRESS_DENIED"},
		{otherPort, []string{upstreamtest.Host + ":443"}, "EGRESS_DENIED"},
		{call("GET", `{"path":{"id":".."}}`), nil, "INVALID_ARGUMENTS"},
		{call("GET", `{"path":{"id":1},"headers":{"X-Note":"a\r\nHost: b"}}`), []string{upstreamtest.Host}, "INVALID_ARGUMENTS"},
		{private, []string{"api.internal"}, "ADDRESS_REFUSED"},
	} {
		_, err := httpapi.New(network, allowing(t, c.allowed...)).Prepare(c.call)
		if got := fault.Name(fault.ReasonOf(err)); got != c.reason || network.Dialled() > 0 {
			t.Errorf("%s, allowing %q: got %v after %d connections, want %s", c.call.Definition.Endpoint, c.allowed, err, network.Dialled(), c.reason)
		}
	}
}

func TestTheServerReceivesTheArgumentsAsApproved(t *testing.T) {
	received := make(chan string, 1)
	send(t, "PUT", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- strings.Join([]string{r.Method, r.Host, r.RequestURI, r.Header.Get("X-Note"), r.Header.Get("Content-Type"), string(body)}, " ")
	})
	if got, want := <-received, "PUT "+upstreamtest.Host+` /v1/items/a%2Fb n application/json {"n":9007199254740993}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestABodyIsHeldAsJSONOnlyIfItIsOneShallowValue(t *testing.T) {
	deep := strings.Repeat("[", 129) + strings.Repeat("]", 129)
	for _, c := range [][3]string{
		{"application/json; charset=utf-8", ` {"n": 1e400} `, `"json","body":{"n":1e400}}`},
		{"Application/Problem+JSON", `null`, `"json","body":null}`},
		{"text/plain", `{}`, `"text","body":"{}"}`},
		{"application/json", `1,"status":500`, `"text","body":"1,\"status\":500"}`},
		{"application/json", `{"a":1,"a":2}`, `"text","body":"{\"a\":1,\"a\":2}"}`},
		{"application/json", deep, `"text","body":"` + deep + `"}`},
		{"application/json", "\"\xff\"", `"base64","body":"Iv8i"}`},
		{"text/\xff", "a\x00", `"base64","body":"YQA="}`},
	} {
		f := send(t, "GET", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c[0])
			fmt.Fprint(w, c[1])
		})
		want := `{"status":200,"content_type":"` + strings.ToValidUTF8(c[0], "\uFFFD") + `","body_encoding":` + c[2]
		if r := f.GetResult(); r.GetJson() != want || !r.GetUntrusted() {
			t.Errorf("%q: got %v, want %s", c[1], f, want)
		}
	}
}

func TestAStatusThatHidesAWritesFateIsAmbiguous(t *testing.T) {
	for status, want := range map[int][2]string{
		http.StatusNotModified:         {"SUCCEEDED", "SUCCEEDED"},
		http.StatusForbidden:           {"SUCCEEDED", "SUCCEEDED"},
		http.StatusInternalServerError: {"SUCCEEDED", "SUCCEEDED"},
		http.StatusMovedPermanently:    {"FAILED", "FAILED"},
		http.StatusTooManyRequests:     {"FAILED", "FAILED"},
		http.StatusSeeOther:            {"FAILED", "AMBIGUOUS"},
		http.StatusGatewayTimeout:      {"SUCCEEDED", "AMBIGUOUS"},
		524:                            {"SUCCEEDED", "AMBIGUOUS"},
	} {
		for i, method := range []string{"GET", "DELETE"} {
			f := send(t, method, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "7")
				w.WriteHeader(status)
			})
			if f.GetState().String() != "OPERATION_STATE_"+want[i] || f.GetResult().GetIsError() != (want[i] == "SUCCEEDED" && status >= 400) ||
				(f.GetRetryAfter().AsDuration() == 7*time.Second) != (status == http.StatusTooManyRequests) {
				t.Errorf("%s, %d: got %v, want %s", method, status, f, want[i])
			}
		}
	}
}
