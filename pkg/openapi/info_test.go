package openapi_test

import (
	"net/http"
	"testing"

	"github.com/lumen/lumen/pkg/allowlist"
	"github.com/lumen/lumen/pkg/openapi"
)

const servedPaths = "\nservers: [{url: 'https://api.example.com'}]\npaths: {/p: {get: {operationId: op}}}"

func TestAnEmptyTitleOrVersionIsNotAMissingOne(t *testing.T) {
	for info, accepted := range map[string]bool{
		"{title: x, version: ''}": true, "{title: x, version: ' '}": true, "{title: x, version: }": true,
		"{title: '', version: '1'}": true, "{title: x}": false, "{title: x, version: {major: 1}}": false,
	} {
		if _, err := openapi.Ingest([]byte("openapi: 3.0.0\ninfo: "+info+servedPaths), openapi.Options{}); (err == nil) != accepted {
			t.Errorf("%s: got %v", info, err)
		}
	}
}

type acceptRecorder struct{ got []string }

func (r *acceptRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.got = req.Header.Values("Accept")
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestACallPrefersJSONUnlessItsArgumentsAskForAnotherType(t *testing.T) {
	m := must(openapi.Ingest([]byte("swagger: '2.0'\nhost: api.example.com\n"+info+
		"paths: {/p: {get: {operationId: op, parameters: [{name: accept, in: header, type: string}]}}}"), openapi.Options{}))
	for arguments, want := range map[string]string{`{}`: "application/json, */*;q=0.8", `{"headers":{"accept":"text/csv"}}`: "text/csv"} {
		var server acceptRecorder
		must(openapi.Invoke(t.Context(), m, "op", []byte(arguments), &server, must(allowlist.Parse("api.example.com"))))
		if len(server.got) != 1 || server.got[0] != want {
			t.Errorf("%s: sent %q, want %q", arguments, server.got, want)
		}
	}
}
