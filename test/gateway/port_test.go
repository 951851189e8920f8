package gateway_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

func TestAGatewaysSettings(t *testing.T) {
	t.Parallel()
	f := setUp(t, harness.Options{Replicas: map[harness.Service]int{harness.Gateway: 1}})
	gateway := f.replica(0)

	t.Run("an ordinary certificate", func(t *testing.T) {
		dir := t.TempDir()
		cert, key, authority := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), filepath.Join(dir, "ca.pem")
		pair, err := harness.WebCA().IssueWeb(pki.ValidFor(time.Hour), "127.0.0.1")
		must(t, err)
		must(t, pair.Write(cert, key), os.WriteFile(authority, harness.WebCA().CertPEM(), 0o600))
		gateway.Restart(t, "--mcp-cert", cert, "--mcp-key", key)
		s := f.open(t).At(strings.Replace(gateway.WebURL, "http:", "https:", 1))
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: harness.WebCA().Pool()}, ForceAttemptHTTP2: true}
		defer transport.CloseIdleConnections()
		s.Transport = transport
		post(t, s, call("1", echo, own(t))).want(t, "succeeded")
		if out := f.pull(t, s, dir, "--ca-file", authority); out.Code != 0 {
			t.Errorf("the pull gave %+v", out)
		}
		if r, _ := try(t.Context(), s.At(gateway.WebURL), call("2", echo, own(t))); r.status == http.StatusOK {
			t.Error("plain HTTP is served too")
		}
		f.wantSent(t, own(t), 1)
	})

	t.Run("one session's requests leave another's alone", func(t *testing.T) {
		gateway.Restart(t, "--requests-per-second", "2")
		eager, other := f.open(t), f.open(t)
		var refused reply
		harness.Eventually(t, "the session is past its quota", func() bool {
			refused = post(t, eager, listTools)
			return refused.status != http.StatusOK
		})
		if refused.status != http.StatusTooManyRequests || refused.header.Get("Retry-After") == "" {
			t.Errorf("got %v", refused)
		}
		post(t, other, call("1", echo, own(t))).want(t, "succeeded")
	})

	t.Run("one session's bytes leave another's alone", func(t *testing.T) {
		gateway.Restart(t, "--memory-budget-mib", "48")
		greedy, other := f.open(t), f.open(t)
		large := func(i int) string { return fmt.Sprintf(`{"text":"%d%s"}`, i, strings.Repeat("x", 800<<10)) }
		// A session holds a sixth of the budget, and a call four times its size.
		var held []func() reply
		for i := range 2 {
			held = append(held, start(t, greedy, call(fmt.Sprint(i), slow, large(i))))
			f.awaitArrival(t, large(i))
		}
		if r := post(t, greedy.At(gateway.WebURL), call("2", echo, large(2))); r.status != http.StatusTooManyRequests {
			t.Errorf("a third got %d %.200s", r.status, r.body)
		}
		f.wantSent(t, large(2), 0)
		post(t, other, call("1", echo, large(3))).want(t, "succeeded")
		for i, answer := range held {
			f.release(large(i))
			answer().want(t, "succeeded")
		}
	})

	t.Run("a gateway serves only its own workspaces", func(t *testing.T) {
		inside, outside := f.open(t), gatewaytest.Open(t, f.Worker("beta"))
		wantText(t, post(t, outside, listTools).body, `"tools":[]`)
		f.EditAccess(t, func(all []harness.Grant) []harness.Grant {
			all[slices.IndexFunc(all, func(g harness.Grant) bool { return g.ID == harness.Gateway.ID() })].Workspaces = []string{"alpha"}
			return all
		})
		harness.Eventually(t, "the other's token is refused", func() bool { return post(t, outside, listTools).status == http.StatusUnauthorized })
		collect(t, inside, call("1", echo, own(t))).want(t, "succeeded")
	})
}
