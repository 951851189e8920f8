package skillscmd

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/reload"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	// maxAnswerBytes holds the largest file of a skill, with every byte escaped.
	maxAnswerBytes = 64 << 20
	// requestTime bounds one request, with its tries.
	requestTime = 2 * time.Minute
)

// gateway is the flags that say how to reach a session.
type gateway struct {
	url, tokenFile, caFile string
	allowHTTP              bool
	retryFor               time.Duration
}

func (g *gateway) bind(cmd *cobra.Command) {
	fs := cmd.Flags()
	fs.StringVar(&g.url, "url", "", "the session's `URL`")
	fs.StringVar(&g.tokenFile, "token-file", "", "the `file` that holds the session's token")
	fs.StringVar(&g.caFile, "ca-file", "", "a PEM `file` with the authority of the gateway's certificate (default: the system's)")
	fs.BoolVar(&g.allowHTTP, "allow-http", false, "send the token over plain HTTP to a host other than loopback")
	fs.DurationVar(&g.retryFor, "retry-for", 15*time.Second, "how long to go on trying while the gateway is busy or away")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("url"), cmd.MarkFlagRequired("token-file")))
}

// transport adds the token to each request, and repeats one that the gateway could not take. All are reads.
type transport struct {
	gateway
	base  *http.Transport
	token string
	// failure is kept, since the MCP client does not always pass it on.
	failure atomic.Pointer[fault.Error]
}

func (g gateway) transport() (*transport, error) {
	u, err := url.Parse(g.url)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" {
		return nil, app.Usagef("--url must be the URL that `lumen session open` printed, such as https://lumen.example.com/mcp")
	}
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && !g.allowHTTP && !address.IsLoopback() && u.Hostname() != "localhost" {
		return nil, app.Usagef("the token would travel in the clear; use an https URL, or --allow-http on a network that you trust")
	}
	t := &transport{gateway: g, base: http.DefaultTransport.(*http.Transport).Clone()}
	if t.token, err = reload.Text(g.tokenFile); err != nil {
		return nil, app.Usagef("--token-file: %v", err)
	}
	if strings.ContainsFunc(t.token, func(r rune) bool { return r <= ' ' || r > '~' || r == '{' }) {
		return nil, app.Usagef("--token-file must hold the session's token and nothing else")
	}
	if g.caFile != "" {
		pem, err := reload.Text(g.caFile)
		if err != nil {
			return nil, app.Usagef("--ca-file: %v", err)
		}
		t.base.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !t.base.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, app.Usagef("--ca-file %s holds no PEM certificate", g.caFile)
		}
	}
	return t, nil
}

func (t *transport) mcp() mcp.Transport {
	return &mcp.StreamableClientTransport{
		Endpoint: t.url, HTTPClient: &http.Client{Transport: t, Timeout: requestTime + t.retryFor},
		MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: maxAnswerBytes,
	}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	pause, giveUp := backoff.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second}, time.Now().Add(t.retryFor)
	for {
		if failure := t.failure.Load(); failure != nil {
			return nil, failure
		}
		resp, err := t.send(req)
		failure, passing := classify(resp, err)
		if failure == nil {
			resp.Body = http.MaxBytesReader(nil, resp.Body, maxAnswerBytes)
			return resp, nil
		}
		wait := pause.Next()
		if resp != nil {
			seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
			wait = max(wait, time.Duration(seconds)*time.Second)
			resp.Body.Close()
		}
		if !passing || time.Until(giveUp) < wait || !backoff.Sleep(req.Context(), wait) {
			t.failure.Store(failure)
		}
	}
}

func (t *transport) send(original *http.Request) (_ *http.Response, err error) {
	req := original.Clone(original.Context())
	req.Header.Set("Authorization", "Bearer "+t.token)
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.base.RoundTrip(req)
}

// classify returns nil for a response that the MCP client is to read. passing says that another try may succeed.
func classify(resp *http.Response, err error) (failure *fault.Error, passing bool) {
	const unavailable = corev1.Reason_REASON_UNAVAILABLE
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.Invalid("the gateway's certificate is not trusted (%v); give its authority with --ca-file", err), false
	}
	switch {
	case err != nil:
		return fault.New(unavailable, "the gateway cannot be reached (%v); check --url, and try again", err), true
	case resp.StatusCode == http.StatusUnauthorized:
		return fault.New(corev1.Reason_REASON_CAPABILITY_INVALID, "the token is wrong, or its session has ended; ask the worker for another"), false
	case resp.StatusCode/100 == 3:
		return fault.Invalid("--url redirects, and the token is not sent on; give the final URL"), false
	case resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError:
		return fault.New(unavailable, "the gateway is busy or away (HTTP %d); try again later", resp.StatusCode), true
	}
	return nil, false
}

func (t *transport) explain(err error) error {
	if failure := t.failure.Load(); failure != nil {
		return failure
	}
	return fmt.Errorf("pulling the skills: %w", err)
}
