package skillscmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Making a transport opens nothing, so no host here is reached.
func TestATokenTravelsInTheClearOnlyOnLoopbackOrOnRequest(t *testing.T) {
	for _, c := range []struct {
		url, token string
		allowHTTP  bool
		refusal    string
	}{
		{url: "https://lumen.invalid/mcp", token: "t"},
		{url: "http://[::1]:1/mcp", token: "t"},
		{url: "http://lumen.invalid/mcp", token: "t", allowHTTP: true},
		{url: "http://lumen.invalid/mcp", token: "t", refusal: "in the clear"},
		{url: "http://localhost.invalid/mcp", token: "t", refusal: "in the clear"},
		{url: "https://user@lumen.invalid/mcp", token: "t", refusal: "--url"},
		{url: "lumen.invalid/mcp", token: "t", refusal: "--url"},
		{url: "https://lumen.invalid/mcp", token: `{"token":"t"}`, refusal: "nothing else"},
		{url: "https://lumen.invalid/mcp", token: "t\nHost: other", refusal: "nothing else"},
		{url: "https://lumen.invalid/mcp", token: "\n", refusal: "--token-file"},
	} {
		g := gateway{url: c.url, allowHTTP: c.allowHTTP, tokenFile: filepath.Join(t.TempDir(), "token")}
		if err := os.WriteFile(g.tokenFile, []byte(c.token), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := g.transport(); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
