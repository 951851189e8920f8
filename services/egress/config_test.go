package egress

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/spiffe/go-spiffe/v2/spiffeid"
)

func configure(t *testing.T, flags ...string) *Config {
	var c Config
	fs := pflag.NewFlagSet("egress", pflag.ContinueOnError)
	c.Bind(fs)
	if err := fs.Parse(flags); err != nil {
		t.Fatal(err)
	}
	return &c
}

func describe(h hosts, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case h.all == nil:
		return fmt.Sprint("any ", h.openAPI.Entries())
	}
	return fmt.Sprint(h.all.Entries(), " ", h.openAPI.Entries())
}

var configFiles = map[string]string{
	"":                               "any []",
	"# nothing yet\n":                "any []",
	"allowed_hosts:\n":               "[] []",
	"allowed_hosts: []\n":            "[] []",
	"allowed_hosts: [A.example.com]": "[a.example.com] []",
	"\ufeff---\r\nprotocol_adapters:\r\n  allowed_hosts:\r\n    - b.example.com:8443\r\n": "any [b.example.com:8443]",
	"allowed_host: [a.example.com]":                              "allowed_host not found",
	"protocol_adapters: {allowed: []}":                           "allowed not found",
	"allowed_hosts: a.example.com":                               "allowed_hosts: ",
	"allowed_hosts: ['*.example.com']":                           "*.example.com",
	"allowed_hosts: []\nallowed_hosts: [a.example.com]":          "already defined",
	"protocol_adapters: {}\n---\nallowed_hosts: [a.example.com]": "several YAML documents",
}

func TestTheFileNarrowsHostsAndAMistakeInItWidensNothing(t *testing.T) {
	for text, want := range configFiles {
		if got := describe(parseHosts([]byte(text))); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzParseHosts(f *testing.F) {
	for text := range configFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if h, err := parseHosts([]byte(text)); err == nil && strings.HasPrefix(text, "allowed_hosts:\n") && h.all == nil {
			t.Fatal("a file with allowed_hosts allows every host")
		}
	})
}

func TestAFlagReplacesTheFilesList(t *testing.T) {
	file := filepath.Join(t.TempDir(), "egress.yaml")
	if err := os.WriteFile(file, []byte("allowed_hosts: [a.example.com]\nprotocol_adapters: {allowed_hosts: [b.example.com]}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{
		"--allowed-hosts=c.example.com":         "[c.example.com] [b.example.com]",
		"--allowed-hosts=":                      "[] [b.example.com]",
		"--openapi-allowed-hosts=c.example.com": "[a.example.com] [c.example.com]",
	} {
		if got := describe(configure(t, "--config-file", file, flag).hosts()); got != want {
			t.Errorf("%s: got %q, want %q", flag, got, want)
		}
	}
}

func TestASettingOutOfRangeIsNamed(t *testing.T) {
	if err := configure(t, "--policy=policy:7402").check(); err != nil {
		t.Errorf("the defaults: %v", err)
	}
	for _, flag := range []string{"--policy=", "--call-timeout=0", "--drift-ttl=-1s", "--max-calls-per-host=0", "--max-message-bytes=20000000"} {
		name, _, _ := strings.Cut(flag, "=")
		if err := configure(t, "--policy=policy:7402", flag).check(); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestRoutesNeedTheDevelopmentDomainAndALoopbackListener(t *testing.T) {
	const route = "--dev-route=mcp.example.com=127.0.0.1:8443"
	for _, c := range []struct{ flags, domain, listen, want string }{
		{route, "dev.lumen.invalid", "127.0.0.1", "<nil>"},
		{route, "example.com", "127.0.0.1", "development trust domain"},
		{route, "dev.lumen.invalid", "::", "loopback"},
		{route + " --dev-route-ca=" + os.DevNull, "dev.lumen.invalid", "::1", "no PEM certificate"},
		{"--dev-route-ca=ca.pem", "example.com", "::", "only for routed hosts"},
		{"", "example.com", "::", "<nil>"},
	} {
		self := spiffeid.RequireFromString("spiffe://" + c.domain + "/lumen/egress")
		config := configure(t, strings.Fields(c.flags)...)
		if _, err := config.development.Guard(config.System, self, &net.TCPAddr{IP: net.ParseIP(c.listen)}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
