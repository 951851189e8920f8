package github

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/pki"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadSettingStopsTheStartAndIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	ca, err := pki.NewCA("dev.lumen.invalid", pki.ValidFor(time.Hour))
	check(t, err)
	const id = "spiffe://dev.lumen.invalid/lumen/github"
	pair, err := ca.Issue(id, pki.ValidFor(time.Hour))
	check(t, err)
	check(t, pair.Write("cert", "key"))
	for name, text := range map[string]string{"bundle": string(ca.CertPEM()), "access": "identities: [{id: " + id + ", role: github}]", "wrong": "ghs_CANARY_0123"} {
		check(t, os.WriteFile(name, []byte(text), 0o600))
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for setting, want := range map[string]string{
		"--base-url=https://x:ghs_CANARY@127.0.0.1": "--base-url: write https://",
		"--base-url=http://127.0.0.1":               "--base-url: write https://",
		"--ca-file=wrong":                           "--ca-file: wrong holds no PEM certificate",
		"--credential-file=wrong":                   "--credential-file: wrong: line 1",
		"--allowlist-file=bundle":                   "--allowlist-file: bundle: ",
		"--call-timeout=0":                          "--call-timeout is 0s",
		"--write-interval=-1s":                      "cannot be negative",
	} {
		var config Config
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		config.Bind(flags)
		config.Serve.LogOutput = io.Discard
		check(t, flags.Parse(strings.Fields("--listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --cert cert --key key --bundle bundle --access-file access --base-url https://127.0.0.1 "+setting)))
		if err := Run(stopped, config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}
