package connfile_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/services/apis/internal/connfile"
)

const clean = `connections:
  - name: billing
    url: https://api.example.com/v2
    workspaces: [payments]
    auth:
      client_credentials: {token_url: "https://login.internal/token?p=1", client_id: 007, client_secret_file: s, scopes: [a, b]}
    networks: [10.20.0.0/16, 10.9.9.9]
    ca_file: ca.pem
    hide: [token]
`

func TestTheFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := []connfile.Entry{{
		Name: "billing", URL: "https://api.example.com/v2", Workspaces: []string{"payments"}, CAFile: "ca.pem", Hide: []string{"token"},
		Networks: address.Networks{netip.MustParsePrefix("10.20.0.0/16"), netip.MustParsePrefix("10.9.9.9/32")},
		Auth: connfile.Auth{
			Kind: connfile.ClientCredentials, Name: "007", TokenURL: "https://login.internal/token?p=1", Scopes: []string{"a", "b"},
			SecretFile: "s", SecretKey: "auth.client_credentials.client_secret_file",
		},
	}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean": clean, "CRLF": with("\n", "\r\n"), "BOM": "\ufeff" + clean, "UTF-16": utf16, "no last newline": strings.TrimSpace(clean),
		"document marks": "---\n# ours\n" + clean + "---\n", "trailing spaces": with("\n", "  \n"),
		"keys in another case": with("url:", "URL:", "name:", "Name:", "connections:", "Connections:"),
		"the URL another way":  with("https://api.example.com/v2", "HTTPS://API.Example.com./v2/"),
		"lone items":           with("[payments]", "payments", "[token]", "token"),
		"an alias":             with("[payments]", "[&w payments]", "ca.pem", "&c ca.pem", "[a, b]", "[&x a, b]"),
	} {
		if got, err := connfile.Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, text := range []string{"", "# none\n", "connections:\n", "connections: []"} {
		if got, err := connfile.Parse([]byte(text)); len(got) > 0 || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

const secret = "S3CRET"

func TestABrokenEntryIsNamedWithItsCauseAndNeverItsValue(t *testing.T) {
	const good = "- {name: good, url: 'https://api.example.com', workspaces: &all [a], auth: {none: }}\n"
	entry := func(key, value string) string {
		fields := map[string]string{"name": "bad", "url": "https://api.example.com", "workspaces": "*all", "auth": "none", key: value}
		text := "-"
		for key, value := range fields {
			text += fmt.Sprintf(" %s: %s\n ", key, value)
		}
		return text
	}
	for want, text := range map[string]string{
		"name is not valid":                     entry("name", secret),
		"url is missing":                        entry("url", ""),
		"must start with https":                 entry("url", "http://"+secret+".example.com"),
		"user name or password":                 entry("url", "https://u:"+secret+"@api.example.com"),
		"url has a query":                       entry("url", "https://api.example.com?key="+secret),
		`".." segment`:                          entry("url", "https://api.example.com/"+secret+"/%2e%2e"),
		"url has a private host":                entry("url", "https://billing.internal"),
		"(link-local)":                          entry("url", "https://169.254.169.254"),
		"workspaces is missing":                 entry("workspaces", "[]"),
		"no wildcard":                           entry("workspaces", "['*']"),
		"networks must hold ranges":             entry("networks", "[10.20.0.1/16]"),
		"it has an unknown key":                 entry(secret, "x"),
		"url is given twice":                    entry("URL", "https://other.example.com"),
		"auth must hold exactly one":            entry("auth", "{none: {}, bearer: {token_file: f}}"),
		"auth must be a mapping":                entry("auth", secret),
		"auth.bearer has an unknown key":        entry("auth", "{bearer: {token: "+secret+"}}"),
		"auth.bearer.token_file is missing":     entry("auth", "{bearer: }"),
		"auth.query.name must be text":          entry("auth", "{query: {name: ["+secret+"], value_file: f}}"),
		"auth.header.name must be a header":     entry("auth", "{header: {name: 'X-Key: "+secret+"', value_file: f}}"),
		"that can carry a credential":           entry("auth", "{header: {name: Host, value_file: f}}"),
		"auth.basic.username has a colon":       entry("auth", "{basic: {username: 'u:"+secret+"', password_file: f}}"),
		"client_credentials.token_url is refus": entry("auth", "{client_credentials: {token_url: 'http://x.example.com', client_id: i, client_secret_file: f}}"),
		"it must be a mapping":                  "- " + secret,
		"more than 5000 items":                  entry("hide", "["+strings.Repeat("a,", 5001)+"]"),
	} {
		got, err := connfile.Parse([]byte("connections:\n" + good + text))
		if err != nil || len(got) != 2 || got[0].Problem != "" {
			t.Errorf("%s: got %+v, %v", want, got, err)
			continue
		}
		told := strings.ToUpper(fmt.Sprint(got[1].Name, got[1].URL, got[1].Problem))
		if !strings.Contains(got[1].Problem, want) || strings.Contains(told, secret) || got[1].Name != "bad" && got[1].Name != "at line 3" {
			t.Errorf("%s: got %+v", want, got[1])
		}
	}
	twice, _ := connfile.Parse([]byte("connections:\n" + good + good))
	if twice[0].Problem == "" || twice[1].Problem == "" {
		t.Errorf("of two with one name, one is usable: %+v", twice)
	}
}

func TestAFileWithNoListOfEntriesIsRefusedWhole(t *testing.T) {
	for want, text := range map[string]string{
		"line 2 is not valid YAML": "connections:\n\t- name: " + secret,
		"not valid YAML":           "connections: *" + secret,
		"it takes connections":     secret + ": x",
		"must be a list":           "connections: {billing: " + secret + "}",
		"a second YAML document":   clean + "---\n" + clean,
		"larger than 1 MiB":        strings.Repeat("#", 1<<20+1),
		"more than 1000":           "connections:\n" + strings.Repeat("- {}\n", 1001),
	} {
		if _, err := connfile.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("connections: &a [*a, {name: " + secret + ", auth: {basic: {username: " + secret + "}}}]")
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := connfile.Parse([]byte(text))
		told := fmt.Sprint(err)
		for _, e := range entries {
			told += e.Name + " " + e.Problem
			if _, refused := address.CheckPrivateURL(e.URL); e.Problem == "" && (refused != nil || len(e.Workspaces) == 0 || e.Auth.Kind == "") {
				t.Fatalf("%+v is taken for usable", e)
			}
		}
		if strings.Contains(told, secret) {
			t.Fatalf("the file is quoted: %s", told)
		}
	})
}
