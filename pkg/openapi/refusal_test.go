package openapi_test

import (
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/openapi"
)

func TestAServerThatCannotBeCalledIsNamedWithItsFault(t *testing.T) {
	at := func(url string) string { return "openapi: 3.0.0\nservers: [{url: '" + url + "'}]\n" }
	for head, want := range map[string]string{
		at("https://a.example.com/%zz"):                          "not a valid URL",
		at("//a.example.com"):                                    "needs a scheme and a host",
		at("https://a.example.com:0"):                            "port is not from 1",
		at("https://bücher.example.com"):                         "ASCII",
		at("https://a.example.com/" + strings.Repeat("a", 2048)): "longer than 2048 bytes",
		"swagger: '2.0'\nhost: https://a.example.com\n":          "without a scheme",
	} {
		if _, err := openapi.Ingest([]byte(posting(head+info, "/p", "")), openapi.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", head, err, want)
		}
	}
}

func TestWhatAProgramPassesWronglyIsNamed(t *testing.T) {
	text := posting(v31, "/p", "")
	serverless := ingest(t, posting("openapi: 3.0.0\n"+info, "/p", ""), extended)
	for want, err := range map[string]error{
		"no profile":          failure(openapi.Ingest([]byte(text), openapi.Options{Profile: "wide"})),
		`duplicate key "200"`: failure(openapi.IngestValue(map[any]any{200: 1, "200": 2}, extended)),
		"send at most":        failure(ingest(t, text, extended).Request("op", []byte("{}"+strings.Repeat(" ", openapi.MaxArgumentBytes)))),
		"has no server":       failure(serverless.Request("op", nil)),
		"not in the format":   failure(openapi.Decode([]byte("{}"))),
		"must be mappings":    failure(openapi.NetworkScope([]byte("protocol_adapters: [a.example.com]"))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func failure[T any](_ T, err error) error { return err }
