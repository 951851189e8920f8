package gateway

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestPlainHTTPIsServedOnlyOnLoopbackOrOnRequest(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                 "",
		"--mcp-listen [::1]:7411":          "",
		"--mcp-listen localhost:7411":      "",
		"--mcp-listen :7411":               "in the clear",
		"--mcp-listen 0.0.0.0:7411":        "in the clear",
		"--mcp-listen 192.0.2.1:7411":      "in the clear",
		"--mcp-listen :1 --mcp-plaintext":  "",
		"--mcp-listen :1 --mcp-cert c.pem": "",
		"--mcp-plaintext --mcp-cert c.pem": "exclude each other",
		"--wait 2h":                        "--wait",
	} {
		var c Config
		fs := pflag.NewFlagSet("gateway", pflag.ContinueOnError)
		c.Bind(fs)
		if err := fs.Parse(strings.Fields("--policy policy:7402 " + flags)); err != nil {
			t.Fatal(err)
		}
		if err := c.check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", flags, err, want)
		}
	}
}
