package github_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/lumen/lumen/internal/platform/identity"
	_ "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	_ "github.com/lumen/lumen/pkg/gen/lumen/console/v1"
	"github.com/lumen/lumen/test/harness"
)

func publicDocument(t *testing.T) (*openapi3.T, string) {
	text := must(os.ReadFile(filepath.Join(harness.Root(), "docs", "openapi.yaml")))
	doc := must(openapi3.NewLoader().LoadFromData(text))
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return doc, string(text)
}

func TestPublicDocumentHoldsEveryRouteButThePrivateOnes(t *testing.T) {
	doc, text := publicDocument(t)
	public, private := 0, 0
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := 0; i < file.Services().Len() && strings.HasPrefix(string(file.Package()), "lumen."); i++ {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				if !slices.Contains([]string{"GitHubService", "DispatchService", "NotificationService"}, string(service.Name())) {
					if public++; doc.Paths.Value(fmt.Sprintf("/%s/%s", service.FullName(), method.Name())) == nil {
						t.Errorf("%s is missing; run make generate", method.FullName())
					}
					continue
				}
				private++
				for _, name := range []string{string(service.Name()), string(method.Input().FullName()), string(method.Output().FullName())} {
					if strings.Contains(text, name) {
						t.Errorf("the document mentions %s", name)
					}
				}
			}
		}
	}
	if private == 0 || doc.Paths.Len() != public {
		t.Errorf("the document has %d routes; the API has %d public and %d private", doc.Paths.Len(), public, private)
	}
}

// documentClient knows Lumen only by the document, and holds both ends to its schemas.
type documentClient struct {
	doc     *openapi3.T
	http    *http.Client
	catalog string
}

func conform(t *testing.T, schema *openapi3.Schema, value map[string]any) {
	t.Helper()
	if err := schema.VisitJSON(value); err != nil {
		t.Fatal(err)
	}
	for name := range value {
		if schema.Properties[name] == nil {
			t.Fatalf("the document has no property %s", name)
		}
	}
}

func (c documentClient) call(t *testing.T, operationID string, request map[string]any) (reply map[string]any) {
	t.Helper()
	for path, item := range c.doc.Paths.Map() {
		if item.Post.OperationID != operationID {
			continue
		}
		for mediaType, content := range item.Post.RequestBody.Value.Content {
			conform(t, content.Schema.Value, request)
			url := strings.Replace(item.Servers[0].URL, "{catalog}", c.catalog, 1) + path
			response, err := c.http.Post(url, mediaType, bytes.NewReader(must(json.Marshal(request))))
			if err != nil {
				t.Fatal(err)
			}
			body := must(io.ReadAll(response.Body))
			response.Body.Close()
			if err := json.Unmarshal(body, &reply); err != nil {
				t.Fatalf("%s: %v", body, err)
			}
			described := item.Post.Responses.Status(response.StatusCode)
			if described == nil {
				described = item.Post.Responses.Default()
			}
			conform(t, described.Value.Content.Get(response.Header.Get("Content-Type")).Schema.Value, reply)
			return reply
		}
	}
	t.Fatalf("the document has no %s", operationID)
	return nil
}

func TestClientDrivenByTheDocumentListsTheCatalog(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog}})
	var want []string
	for _, name := range []string{"older", "newer"} {
		want = append([]string{s.Import(t, harness.Plugin{Name: name, Skills: map[string]string{"notes": "Take notes."}}).GetVersionDigest()}, want...)
	}
	doc, _ := publicDocument(t)
	transport := &http.Transport{TLSClientConfig: must(must(identity.Load(s.Reviewer("alpha").Files)).ClientTLS("catalog", "")), ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	client := documentClient{doc, &http.Client{Transport: transport}, s.Process(harness.Catalog, 0).Address}

	request := map[string]any{"workspace": "alpha", "pageSize": 1.0}
	for _, digest := range want {
		page := client.call(t, "CatalogService_ListVersions", request)
		if !strings.Contains(fmt.Sprint(page["versions"]), digest) {
			t.Fatalf("got %v, want %s", page, digest)
		}
		request["pageToken"] = page["nextPageToken"]
		client.call(t, "CatalogService_GetVersion", map[string]any{"versionDigest": digest})
	}
	if refusal := client.call(t, "CatalogService_ListVersions", map[string]any{"workspace": "beta"}); refusal["code"] != "permission_denied" {
		t.Errorf("another workspace gave %v", refusal)
	}
}
