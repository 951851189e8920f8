package credential

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/githubsim"
)

const canary = "ghs_1_CANARY.0123456789"

func appFile(t *testing.T) string {
	sim, err := githubsim.Start(githubsim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer sim.Close()
	return string(sim.AppCredential())
}

func savedForms(text string) []string {
	return []string{text, strings.ReplaceAll(text, "\n", "\r\n"), "\ufeff" + text, "---\n# A note.\n" + text + "\n\n", strings.TrimSpace(text)}
}

func TestTokenFileIsReadHoweverItWasSaved(t *testing.T) {
	for _, text := range append(savedForms("token: "+canary+"\n"), `{"token": "`+canary+`\n"}`) {
		if c, err := Parse([]byte(text)); err != nil || c.App != nil || c.Token.Reveal() != canary {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAppFileIsReadHoweverItWasSaved(t *testing.T) {
	now, signed := time.Now(), map[string]bool{}
	for i, text := range savedForms(appFile(t)) {
		c, err := Parse([]byte(text))
		if err != nil {
			t.Fatalf("form %d: %v", i, err)
		}
		jwt, err := c.App.JWT(now)
		if err != nil {
			t.Fatal(err)
		}
		signed[jwt.Reveal()] = true
	}
	if len(signed) != 1 {
		t.Errorf("the forms signed %d different tokens", len(signed))
	}
}

func TestEmptyFileIsNoCredential(t *testing.T) {
	for _, text := range []string{"", "\n", "# later\n", "token:\n"} {
		if c, err := Parse([]byte(text)); err != nil || !c.IsZero() {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestMistakesAreNamedWithoutQuotingTheFile(t *testing.T) {
	app := appFile(t)
	for text, want := range map[string]string{
		canary:                                   "token: TOKEN",
		canary + ": x":                           "token: TOKEN",
		"token: [" + canary + "]":                "token: TOKEN",
		"token: *CANARY":                         "token: TOKEN",
		"token: " + canary + "\n" + app:          "either",
		"token: " + canary + "\n---\n" + app:     "one YAML document",
		"app_id: 1\nprivate-key: " + canary:      "line 2 is not",
		"app_id: 1\n\tx: " + canary:              "line 2 is not",
		"app_id: 1":                              "private_key",
		"token: Bearer " + canary:                "one word",
		"token: ghp_CANARY0123456789":            "acts as a person",
		"token: github_pat_CANARY0123456789":     "acts as a person",
		"app_id: 1\nprivate_key: " + canary:      "RSA key",
		"app_id: my CANARY\nprivate_key: absent": "app_id must be",
	} {
		c, err := Parse([]byte(text))
		if err == nil || !c.IsZero() || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestSecretCannotBePrinted(t *testing.T) {
	c, err := Parse([]byte("token: " + canary))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %v", c, c, c, &c.Token)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("loaded", "credential", c, "token", c.Token)
	if strings.Contains(out.String(), "CANARY") {
		t.Errorf("printed %s", &out)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("token: " + canary)
	f.Add("app_id: 1\nprivate_key: " + canary)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse([]byte(text))
		if err != nil && (!c.IsZero() || strings.Contains(err.Error(), "CANARY")) {
			t.Fatalf("got %v", err)
		}
		if !c.Token.IsZero() && strings.ContainsAny(c.Token.Reveal(), "\r\n \"\\") {
			t.Fatalf("the token %q is not safe in a header", c.Token.Reveal())
		}
	})
}
