package tool

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const fullDigest = "sha256:663f6d884c236c721f3ad889b3a598e094af09f63da7806c2ca1dbb55146cc55"

func full() *Definition {
	return &Definition{
		Kind: OpenAPI, Endpoint: "https://api.example.com/v1", Name: "getPet", Title: "Get a pet", Description: "Finds <one> pet.",
		InputSchema: jsontext.Value(`{"type": "object", "maxProperties": 9007199254740993}`),
		Binding:     jsontext.Value(`{"path": "/pets/{id}", "method": "GET"}`), NeedsCredential: true,
	}
}

func TestDefinitionDigestsArePinnedAndSurviveTheAPI(t *testing.T) {
	for want, d := range map[string]*Definition{
		fullDigest: full(),
		"sha256:6a0146d199ec99a44045d594c6179a497b1e93573fa8c5beaeb991701e53129e": {
			Kind: MCP, Endpoint: "https://mcp.example.com/mcp", Name: "echo", InputSchema: jsontext.Value(`{"type":"object"}`),
		},
	} {
		if got, err := d.Digest(); err != nil || got.String() != want {
			t.Errorf("%s has the digest %s, %v", d.Name, got, err)
		}
		if _, err := Verified(d.Proto(), want); err != nil {
			t.Error(err)
		}
	}
}

func TestTheDigestCoversEveryFieldThatTheAPICarries(t *testing.T) {
	fields := full().Proto().ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		altered, field := full().Proto(), fields.Get(i)
		if field.Kind() == protoreflect.StringKind {
			altered.ProtoReflect().Set(field, protoreflect.ValueOfString("{}"))
		} else {
			altered.ProtoReflect().Clear(field)
		}
		if _, err := Verified(altered, fullDigest); err == nil {
			t.Errorf("a definition with another %s was verified", field.Name())
		}
	}
	if _, err := Verified(nil, ""); err == nil {
		t.Error("no definition was verified against no digest")
	}
}

func TestAHostHasOneSpelling(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://MCP.Example.com.:8443/mcp":   "mcp.example.com",
		"https://[2001:DB8:0:0::0001]:8443/a": "2001:db8::1",
		"https://192.0.2.1/":                  "192.0.2.1",
		"https://%zz":                         "",
	} {
		if got := (&Definition{Endpoint: endpoint}).Host(); got != want {
			t.Errorf("%s has the host %q, want %q", endpoint, got, want)
		}
	}
}
