package apis_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/test/harness"
)

const corpusSecret = "corpus-secret-0123"

// scheme is a connection's auth, and the header that the API must then receive.
type scheme struct{ auth, secret, header, value string }

func inHeader(name, prefix string) scheme {
	return scheme{"{header: {name: " + name + ", value_file: FILE}}", prefix + corpusSecret, name, prefix + corpusSecret}
}

var (
	bearer = scheme{"{bearer: {token_file: FILE}}", corpusSecret, "Authorization", "Bearer " + corpusSecret}
	basic  = scheme{"{basic: {username: user, password_file: FILE}}", corpusSecret, "Authorization", "Basic dXNlcjpjb3JwdXMtc2VjcmV0LTAxMjM="}
)

// published lists every document of the corpus. One that needs a credential has a
// scheme that it names, and a call. An override stands for a server that is missing or plain HTTP.
var published = []struct {
	file, url            string
	override             bool
	scheme               scheme
	hide                 string
	operation, arguments string
}{
	{file: "adyen-binlookup.json", url: "https://pal-test.adyen.com/pal/servlet/BinLookup/v54", scheme: inHeader("X-API-Key", ""),
		operation: "post-get3dsAvailability", arguments: `{"body":{"merchantAccount":"Shop"}}`},
	{file: "adyen-binlookup.yaml", url: "https://pal-test.adyen.com/pal/servlet/BinLookup/v54", scheme: basic,
		operation: "post-get3dsAvailability", arguments: `{"body":{"merchantAccount":"Shop"}}`},
	{file: "discord.json.gz", url: "https://discord.com/api/v10", scheme: inHeader("Authorization", "Bot "), operation: "get_my_user"},
	{file: "openai.yaml.gz", url: "https://api.openai.com/v1", scheme: bearer, operation: "listModels"},
	{file: "slack.json.gz", url: "https://slack.com/api", scheme: bearer, hide: "token", operation: "auth_test"},
	{file: "twilio-verify.yaml.gz", url: "https://verify.twilio.com", scheme: basic,
		operation: "CreateService", arguments: `{"body":{"FriendlyName":"Shop"}}`},
	{file: "swagger-petstore.yaml", url: "https://petstore3.swagger.io/api/v3", scheme: inHeader("api_key", ""),
		operation: "deletePet", arguments: `{"path":{"petId":7}}`},
	{file: "petstore-2.0.json", url: "https://petstore.swagger.io/v2", override: true, scheme: bearer,
		operation: "findPetsByStatus", arguments: `{"query":{"status":["sold"]}}`},
	{file: "petstore-3.1.json", url: "https://petstore.swagger.io/v2", override: true, scheme: inHeader("api_key", ""), operation: "getInventory"},
	{file: "petstore-3.0.yaml", url: "https://petstore.swagger.io/v1", override: true},
	{file: "alertmanager.yaml", url: "https://alerts.example.com/api/v2", override: true},
	{file: "petstore-expanded.yaml"}, {file: "parameters-style.json"}, {file: "pokeapi.yaml"}, {file: "uspto.yaml"},
}

func corpusText(t *testing.T, file string) []byte {
	text := must(os.ReadFile(harness.Corpus(t, "openapi/"+file)))
	if strings.HasSuffix(file, ".gz") {
		text = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(text)))))
	}
	return text
}

func TestPublishedAPIsCanBeEnabledAndCalledWithTheCredentialThatTheyName(t *testing.T) {
	t.Parallel()
	harness.Corpus(t, "openapi")
	files, servers := map[string]string{"connections.yaml": "connections:\n"}, map[string]*harness.Upstream{}
	var options harness.Options
	for i, d := range published {
		if d.operation == "" {
			continue
		}
		name, host := fmt.Sprint("api", i), strings.Split(d.url, "/")[2]
		files[name] = d.scheme.secret
		files["connections.yaml"] += fmt.Sprintf("- {name: %s, url: %q, workspaces: [alpha], auth: %s, hide: [%s]}\n",
			name, d.url, strings.Replace(d.scheme.auth, "FILE", name, 1), d.hide)
		if servers[host] == nil {
			servers[host] = harness.NewUpstream(t, host, http.NotFoundHandler())
			options.Upstreams = append(options.Upstreams, servers[host])
		}
	}
	s := start(t, files, options)

	var operations, read, bound int
	for i, d := range published {
		name, text := fmt.Sprint("api", i), corpusText(t, d.file)
		header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: name}, Profile: "extended"}
		if d.override {
			header.ServerUrl = d.url
		}
		m := must(openapi.Ingest(text, openapi.Options{Profile: openapi.Extended, ServerURL: header.GetServerUrl()}))
		read, operations = read+len(m.Operations()), operations+len(m.Operations())+len(m.Skipped())
		installation := s.Install(t, "alpha", must(s.Operator().ImportOpenAPI(t.Context(), header, text)).GetVersionDigest())
		reviewer := s.Reviewer("alpha").Workspaces
		revision := harness.Ask(t, reviewer.GetWorkspace, &policyv1.GetWorkspaceRequest{Workspace: "alpha"}).GetRevision()
		plan := &policyv1.ApplyCommandsRequest{Workspace: "alpha", Revision: revision}
		for _, installed := range installation.GetTools() {
			request := must(harness.EnableRequest(installation, installed.GetTool().GetId()))
			if installed.GetTool().GetNeedsCredential() {
				request.Connection = name
				bound++
			}
			if d.operation == "" && request.GetConnection() != "" {
				t.Errorf("%s needs a credential, and has no call here", d.file)
			}
			plan.Commands = append(plan.Commands, &policyv1.Command{Command: &policyv1.Command_EnableTool{EnableTool: request}})
			installation.InstallationVersion++
		}
		harness.Ask(t, reviewer.ApplyCommands, plan)
	}
	attempt := s.StartAttempt(t, "alpha")
	enabled := len(attempt.Manifest.GetTools())
	t.Logf("of %d operations, %d are read and %d are enabled, %d of them with a connection", operations, read, enabled, bound)
	if enabled*100 < read*98 {
		t.Error("that is under 98% of those that are read")
	}

	for i, d := range published {
		if d.operation == "" {
			continue
		}
		t.Run(d.file, func(t *testing.T) {
			servers[strings.Split(d.url, "/")[2]].Wrap(func(http.Handler) http.Handler {
				return guardedBy(func(r *http.Request) bool {
					return strings.Join(r.Header.Values(d.scheme.header), ",") == d.scheme.value && r.Header.Get("Token") == ""
				})
			})
			op := attempt.CallApproved(t, tool.OpenAPIID(fmt.Sprint("api", i), d.operation), d.arguments)
			if harness.WantState(t, op, succeeded); op.GetResult().GetIsError() {
				t.Errorf("got %s", op.GetResult().GetJson())
			}
		})
	}
}
