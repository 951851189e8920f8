package notify

import (
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

const sample = `webhooks:
  - name: chat
    format: slack
    url_file: chat.url
    workspaces: [payments]
    events: [waiting]
  - name: siem
    format: standard
    url: https://siem.example.com/in
    secret_file: /keys/siem
    workspaces: ["*"]
`

func TestTheFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := []webhook{
		{Name: "chat", Format: "slack", URLFile: "/etc/lumen/chat.url", Workspaces: []string{"payments"}, kinds: []policyv1.NotificationKind{1}},
		{Name: "siem", Format: "standard", URL: "https://siem.example.com/in", SecretFile: "/keys/siem", kinds: []policyv1.NotificationKind{1, 2, 3, 4}},
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"clean": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\ufeff" + sample, "UTF-16": wide,
		"document marks": "---\n" + sample + "---\n", "capitals": strings.NewReplacer("slack", "Slack", "waiting", "WAITING").Replace(sample),
	} {
		if got, err := parseFile([]byte(text), "/etc/lumen"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAFaultyFileIsRefusedWithItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"name: siem", "name: chat", "an earlier one has this name"},
		{"name: siem", "name: a b", "its name must be"},
		{"format: slack", "format: teams", "write standard or slack"},
		{"url_file: chat.url", "", "give either url"},
		{"secret_file: /keys/siem", "", "needs a secret_file"},
		{"secret_file: /keys/siem", "secret: hunter2", "field secret not found"},
		{"[payments]", "[]", "list its workspaces"},
		{"[payments]", `[payments, "*"]`, `or "*" alone`},
		{"[waiting]", "[unspecified]", "is not an event"},
		{"https://siem.example.com/in", "http://siem.example.com/hunter2", "must be https"},
		{"https://siem.example.com/in", "https:hunter2", "malformed"},
		{sample, "", "one list"},
		{sample, sample + "---\n" + sample, "one list"},
		{sample, "webhooks: [" + strings.Repeat("{},", maxWebhooks+1) + "]", "keep at most"},
		{sample, sample + strings.Repeat(" ", maxFileBytes), "over 1 MiB"},
	} {
		_, err := parseFile([]byte(strings.Replace(sample, c[0], c[1], 1)), ".")
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzAnAcceptedWebhookHasAReceiverAndEvents(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, text []byte) {
		hooks, _ := parseFile(text, "/")
		for _, w := range hooks {
			if len(w.kinds) == 0 || w.URLFile == "" && checkURL(w.URL) != nil {
				t.Errorf("accepted %+v", w)
			}
		}
	})
}

func TestNoNameBecomesAMentionOrALinkInChat(t *testing.T) {
	const console = "https://console.example"
	ownLink := regexp.MustCompile(`<` + console + `/[\w/?=&;%+.~:@$-]*\|Open( the console)?>`)
	active := regexp.MustCompile(`[<>@&*~\[\]#]|://|\w\.\w`)
	piece := rapid.SampledFrom([]string{"<!channel>", "@here", "<https://evil.example|go>", "www.evil.example", "`", "\n", "|", "&lt;", "*", "\u202e", "a"})
	name := rapid.Map(rapid.SliceOfN(piece, 1, 5), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		var events []*policyv1.Notification
		for i := range rapid.IntRange(1, 30).Draw(t, "events") {
			events = append(events, &policyv1.Notification{
				EventId: int64(i), Kind: policyv1.NotificationKind(rapid.IntRange(1, 4).Draw(t, "kind")), Workspace: name.Draw(t, "workspace"),
				ToolId: name.Draw(t, "tool"), OperationId: name.Draw(t, "operation"), SwitchTarget: name.Draw(t, "target"),
			})
		}
		text := links(console).summary(events)
		if found := active.FindString(ownLink.ReplaceAllString(text, "")); found != "" || strings.Count(text, "\n") > maxChatLines {
			t.Fatalf("%q is active in:\n%s", found, text)
		}
	})
}

func TestAFailedPostFollowsNoRedirectAndQuotesNoURL(t *testing.T) {
	var followed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		followed.Store(r.URL.Path == "/elsewhere")
		w.Header().Set("Retry-After", "600")
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	r, err := webhook{URL: server.URL + "/hunter2"}.open()
	if err != nil {
		t.Fatal(err)
	}
	if err = r.post(t.Context(), message{}); followed.Load() || pauseAfter(err, 1) != 10*time.Minute {
		t.Errorf("followed: %t; then %v", followed.Load(), err)
	}
	server.Close()
	if err = r.post(t.Context(), message{}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("at a closed port: %v", err)
	}
	if pause := pauseAfter(errors.New("down"), 1000); pause > maxBackoff || pause < maxBackoff/2 {
		t.Errorf("after many failures the pause is %s", pause)
	}
}

func TestABadSecretFileIsNamedButNotQuoted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(file, []byte("hunter22\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, w := range map[string]webhook{"24 random bytes": {SecretFile: file}, "malformed": {URLFile: file}, "no PEM": {CAFile: file}} {
		if _, err := w.open(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
