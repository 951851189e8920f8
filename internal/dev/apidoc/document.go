package main

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

type document struct {
	OpenAPI    string                `yaml:"openapi"`
	Info       info                  `yaml:"info"`
	Security   []map[string][]string `yaml:"security"`
	Tags       []tag                 `yaml:"tags"`
	Paths      map[string]path       `yaml:"paths"`
	Components components            `yaml:"components"`
}

type info struct {
	Title       string `yaml:"title"`
	Version     string `yaml:"version"`
	Description string `yaml:"description"`
}

type tag struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
}

type path struct {
	Servers []server  `yaml:"servers"`
	Post    operation `yaml:"post"`
}

type server struct {
	URL       string              `yaml:"url"`
	Variables map[string]variable `yaml:"variables"`
}

type variable struct {
	Default string `yaml:"default"`
}

type operation struct {
	ID          string          `yaml:"operationId"`
	Tags        []string        `yaml:"tags,flow"`
	Description string          `yaml:"description"`
	RequestBody body            `yaml:"requestBody"`
	Responses   map[string]body `yaml:"responses"`
}

type body struct {
	Ref         string           `yaml:"$ref,omitempty"`
	Description string           `yaml:"description,omitempty"`
	Required    bool             `yaml:"required,omitempty"`
	Content     map[string]media `yaml:"content,omitempty"`
}

type media struct {
	Schema *schema `yaml:"schema"`
}

type components struct {
	SecuritySchemes map[string]map[string]string `yaml:"securitySchemes"`
	Responses       map[string]body              `yaml:"responses"`
	Schemas         schemas                      `yaml:"schemas"`
}

const overview = `Lumen's public routes, as the Connect protocol serves them in JSON. gRPC is served on the same ports.

Each route is a POST to the process that its server names. A field at its default value is left out of a reply.
A route whose media type is application/connect+json is a stream: each message follows one byte of flags and a
four-byte big-endian length, and a last frame with flag 2 holds the error, if there is one.`

// process returns the process that serves a public service, and its default
// port. A private service has none. Each new service must be placed here, so
// that none is published by accident.
func process(service protoreflect.FullName) (name string, port int, err error) {
	switch service {
	case "lumen.github.v1.GitHubService", "lumen.policy.v1.DispatchService", "lumen.policy.v1.NotificationService":
		return "", 0, nil
	case "lumen.catalog.v1.CatalogService":
		return "catalog", 7401, nil
	case "lumen.core.v1.IdentityService", "lumen.policy.v1.ApprovalService", "lumen.policy.v1.AttemptService", "lumen.policy.v1.AuditService",
		"lumen.policy.v1.InstallationService", "lumen.policy.v1.SwitchService", "lumen.policy.v1.WorkspaceService",
		"lumen.policy.v1.CallService", "lumen.policy.v1.InboxService", "lumen.policy.v1.SealService",
		"lumen.policy.v1.SessionService", "lumen.policy.v1.SignInService":
		return "policy", 7402, nil
	case "lumen.egress.v1.EgressService":
		return "egress", 7403, nil
	case "lumen.apis.v1.APIService":
		return "apis", 7405, nil
	case "lumen.console.v1.ConsoleService", "lumen.console.v1.WebhookService":
		return "console", 7407, nil
	}
	return "", 0, fmt.Errorf("%s is neither public nor private: add it to internal/dev/apidoc/document.go", service)
}

func describe(files *protoregistry.Files) (*document, error) {
	doc := &document{
		OpenAPI:  "3.1.0",
		Info:     info{Title: "Lumen", Version: "v1", Description: overview},
		Security: []map[string][]string{{"identity": {}}},
		Paths:    map[string]path{},
		Components: components{
			SecuritySchemes: map[string]map[string]string{"identity": {"type": "mutualTLS", "description": "A certificate whose SPIFFE URI is in the access file."}},
			Responses:       map[string]body{"Error": {Description: "The request failed.", Content: map[string]media{"application/json": {errorSchema()}}}},
			Schemas:         schemas{},
		},
	}
	for _, service := range servicesOf(files) {
		name, port, err := process(service.FullName())
		if err != nil {
			return nil, err
		}
		if name != "" {
			doc.addService(service, server{URL: "https://{" + name + "}", Variables: map[string]variable{name: {fmt.Sprintf("localhost:%d", port)}}})
		}
	}
	return doc, nil
}

func servicesOf(files *protoregistry.Files) []protoreflect.ServiceDescriptor {
	var services []protoreflect.ServiceDescriptor
	for file := range files.RangeFiles {
		for i := range file.Services().Len() {
			services = append(services, file.Services().Get(i))
		}
	}
	slices.SortFunc(services, func(a, b protoreflect.ServiceDescriptor) int {
		return strings.Compare(string(a.FullName()), string(b.FullName()))
	})
	return services
}

func (d *document) addService(service protoreflect.ServiceDescriptor, at server) {
	name := string(service.Name())
	d.Tags = append(d.Tags, tag{name, comment(service)})
	for i := range service.Methods().Len() {
		method := service.Methods().Get(i)
		mediaType := "application/json"
		if method.IsStreamingClient() || method.IsStreamingServer() {
			mediaType = "application/connect+json"
		}
		content := func(m protoreflect.MessageDescriptor) map[string]media {
			return map[string]media{mediaType: {d.Components.Schemas.message(m)}}
		}
		d.Paths[fmt.Sprintf("/%s/%s", service.FullName(), method.Name())] = path{Servers: []server{at}, Post: operation{
			ID: name + "_" + string(method.Name()), Tags: []string{name}, Description: comment(method),
			RequestBody: body{Required: true, Content: content(method.Input())},
			Responses: map[string]body{
				"200":     {Description: "The reply.", Content: content(method.Output())},
				"default": {Ref: "#/components/responses/Error"},
			},
		}}
	}
}

func comment(d protoreflect.Descriptor) string {
	return strings.Join(strings.Fields(d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments), " ")
}
