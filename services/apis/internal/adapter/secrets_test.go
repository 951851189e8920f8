package adapter_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
)

func TestEachKindPutsItsSecretInItsPlace(t *testing.T) {
	f := start(t, true, []string{public})
	f.write("secret", "a&b=c")
	for auth, want := range map[string]string{
		"bearer: {token_file: secret}":                      "[Bearer a&b=c] [] ",
		"header: {name: X-Key, value_file: secret}":         "[] [a&b=c] ",
		"query: {name: key, value_file: secret}":            "[] [] key=a%26b%3Dc",
		"basic: {username: user, password_file: secret}":    "[Basic dXNlcjphJmI9Yw==] [] ",
		"header: {name: authorization, value_file: secret}": "[a&b=c] [] ",
		"none: {}": "[] [] ",
	} {
		f.connect("auth: {" + auth + "}")
		f.want("c0", "")
		if r := f.last(); fmt.Sprint(r.Header["Authorization"], r.Header["X-Key"], " ", r.URL.RawQuery) != want {
			t.Errorf("%s: got %v %s", auth, r.Header, r.URL)
		}
	}
}

func TestASecretReadsTheSameHoweverItsFileIsWritten(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect(bearer)
	for _, text := range []string{"tok", "tok\n", "tok\r\n", "\ntok\n\n", "\ufefftok", "\xff\xfet\x00o\x00k\x00\r\x00\n\x00"} {
		f.write("secret", text)
		f.refresh()
		if f.want("c0", ""); f.last().Header.Get("Authorization") != "Bearer tok" {
			t.Errorf("%q: sent %q", text, f.last().Header.Get("Authorization"))
		}
	}
	for text, cause := range map[string]string{
		"\n": "is empty", "tok\nX-Other: 1": "several lines", "Bearer tok": `without "Bearer"`, "t\xe9k": "not text",
		strings.Repeat("t", 16<<10+1): "larger than 16 KiB",
	} {
		f.write("secret", text)
		f.refresh()
		if problems := fmt.Sprint(f.set.Problems()); !strings.Contains(problems, "c0: the file of auth.bearer.token_file") || !strings.Contains(problems, cause) {
			t.Errorf("%.20q: got %s", text, problems)
		}
		f.want("c0", "CONNECTION_REFUSED")
	}
}

// Kubernetes writes a new folder, and swaps the link ..data, through which each file is a link.
func TestARotationByKubernetesDropsTheOldSecretsToken(t *testing.T) {
	f := start(t, true, []string{public})
	at := func(name string) string { return filepath.Join(f.folder, name) }
	f.check(os.Remove(at("secret")))
	f.check(os.Symlink("..data/secret", at("secret")))
	for _, version := range []string{"first", "second"} {
		f.check(os.Mkdir(at(".."+version), 0o700))
		f.write(".."+version+"/secret", version)
		f.check(os.Symlink(".."+version, at("..next")))
		f.check(os.Rename(at("..next"), at("..data")))
		f.connect(oauth)
		f.want("c0", "")
		f.connect(oauth, bearer) // another entry changes, and this one keeps its token
		f.want("c0", "")
	}
	var secrets []string
	for _, r := range f.received("/token") {
		_, secret, _ := r.BasicAuth()
		secrets = append(secrets, secret+" for "+r.Form.Get("scope"))
	}
	if got := strings.Join(secrets, ", "); got != "first for a b, second for a b" {
		t.Errorf("tokens were asked with %s", got)
	}
}

func TestRemovingAFileRevokesAndAFileThatIsNotYAMLChangesNothing(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect(bearer, "auth: none")
	f.write("connections.yaml", "connections: [")
	f.check(os.Remove(filepath.Join(f.folder, "secret")))
	if _, err := f.set.Refresh(); err == nil {
		t.Error("the file was taken")
	}
	f.want("c0", "CONNECTION_REFUSED")
	f.want("c1", "")
	f.check(os.Remove(filepath.Join(f.folder, "connections.yaml")))
	f.refresh()
	f.want("c1", "CONNECTION_REFUSED")
}

func TestAConnectionThatChangesBeforeBeginIsNotUsed(t *testing.T) {
	f := start(t, true, []string{public})
	for reason, secret := range map[string]string{"BUSY": "another", "CONNECTION_REFUSED": ""} {
		f.write("secret", "the-secret")
		f.connect(bearer)
		request, err := f.adapter.Prepare(callOf("c0"))
		f.check(err)
		f.write("secret", secret)
		f.refresh()
		if err := request.Connect(t.Context()); fault.Name(fault.ReasonOf(err)) != reason {
			t.Errorf("got %v, want %s", err, reason)
		}
		request.Close()
	}
}

func TestNoArgumentSetsWhatAConnectionHides(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect("auth: {header: {name: X-Key, value_file: secret}}, hide: [token]", bearer)
	for _, c := range []struct{ connection, arguments, reason string }{
		{"c0", `{"headers":{"x_key":"mine"}}`, "INVALID_ARGUMENTS"},
		{"c0", `{"query":{"any":{"Token[]":"mine"}}}`, "INVALID_ARGUMENTS"},
		{"c0", `{"body":{"token":"mine"}}`, "INVALID_ARGUMENTS"},
		{"c0", `{"body":{"inner":{"token":"a cursor"}},"query":{"any":{"page_token":"x"}}}`, ""},
		{"c1", `{"query":{"any":{"access_token":"mine"}}}`, "INVALID_ARGUMENTS"},
		{"c1", `{"body":{"access_token":"a user's, as data"}}`, ""},
	} {
		call := callOf(c.connection)
		call.Arguments = tool.Arguments(c.arguments)
		call.Definition.Binding = []byte(`{"method":"POST","path":"/items","content_type":"application/json","parameters":[
			{"bucket":"headers","name":"x_key","style":"simple"},{"bucket":"query","name":"any","style":"form","explode":true}]}`)
		if err := f.send(call); fault.Name(fault.ReasonOf(err)) != c.reason {
			t.Errorf("%s: got %v, want %q", c.arguments, err, c.reason)
		}
	}
}

func TestTheSecretsInsideAHeadersValueAreBlankedOnTheirOwn(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect("auth: {header: {name: Authorization, value_file: secret}}")
	for _, value := range []string{
		"Bot key-0123456789", "session=key-0123456789; theme=dark", "ApiKey ada:key-0123456789",
		"Basic " + base64.StdEncoding.EncodeToString([]byte("key-0123456789:")),
	} {
		f.write("secret", value)
		f.refresh()
		if got := string(f.set.All()[0].Ready().Clean([]byte("ada, dark, key-0123456789"))); got != "ada, dark, [redacted]" {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func TestAPathThatAProxyCouldTakeForAHostIsRefused(t *testing.T) {
	f := start(t, true, []string{public})
	f.write("connections.yaml", "connections: [{name: c0, url: 'https://api.example.com', workspaces: [alpha], "+bearer+"}]")
	f.refresh()
	for path, reason := range map[string]string{"//other.example.com/a": "CONNECTION_REFUSED", "/a//b": ""} {
		call := callOf("c0")
		call.Definition.Endpoint = "https://api.example.com"
		call.Definition.Binding = fmt.Appendf(nil, `{"method":"GET","path":%q}`, path)
		if err := f.send(call); fault.Name(fault.ReasonOf(err)) != reason {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
