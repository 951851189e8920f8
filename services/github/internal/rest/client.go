// Package rest makes the few GitHub requests that the connector needs. It
// reaches one origin, follows no redirect, uses no proxy and repeats nothing.
package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// MaxLines keeps one process well under GitHub's 100 concurrent requests.
const MaxLines = 32

// DefaultAPIVersion is the one that every supported GitHub Enterprise Server has too.
const DefaultAPIVersion = "2022-11-28"

// Client is the configured GitHub.
type Client struct {
	// APIVersion is the version of the REST API that each request asks for.
	APIVersion string

	base       *url.URL
	tls        *tls.Config
	userAgent  string
	linesInUse chan struct{}
	throttle   *throttle
	requests   *prometheus.CounterVec
}

// ParseBaseURL checks the API's base URL. Its error does not quote the URL,
// which might hold a token.
func ParseBaseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
		return nil, errors.New("write https://api.github.com, or https://HOST/api/v3 for GitHub Enterprise Server, with no user, query or fragment")
	}
	return u, nil
}

// NewClient returns a client that has opened nothing. Nil roots are the system's.
func NewClient(base *url.URL, roots *x509.CertPool, userAgent string, metrics prometheus.Registerer) *Client {
	return &Client{
		APIVersion: DefaultAPIVersion,
		base:       base,
		tls:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(1)},
		userAgent:  userAgent,
		linesInUse: make(chan struct{}, MaxLines),
		throttle:   &throttle{accounts: map[string]pause{}},
		requests: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_github_requests_total", Help: "Requests to GitHub, by call and HTTP status; the status is none without an answer.",
		}, []string{"call", "status"}),
	}
}

// Line waits for a free line to work on one account's repositories. It opens no
// connection. While GitHub throttles the account, it fails at once.
func (c *Client) Line(ctx context.Context, account string) (*Line, error) {
	if err := c.throttle.check(account); err != nil {
		return nil, err
	}
	select {
	case c.linesInUse <- struct{}{}:
		return &Line{client: c, account: account}, nil
	case <-ctx.Done():
		return nil, fault.New(corev1.Reason_REASON_BUSY, "all %d of the connector's lines to GitHub are in use; repeat the call shortly", MaxLines)
	}
}

func address(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "443"))
}

func (c *Client) sameOrigin(u *url.URL) bool {
	return u.Scheme == "https" && u.User == nil && address(u) == address(c.base)
}
