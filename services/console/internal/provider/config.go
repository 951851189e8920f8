package provider

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"time"

	"github.com/spf13/pflag"
)

const (
	requestTimeout   = 10 * time.Second
	maxResponseBytes = 1 << 20
)

// Config names an identity provider. The zero Config is none.
type Config struct {
	Issuer, ClientID, SecretFile, CAFile string
	Scopes                               []string
	GroupsClaim                          string
}

// Bind defines the flags, and so sets the defaults.
func (c *Config) Bind(fs *pflag.FlagSet) {
	fs.StringVar(&c.Issuer, "oidc-issuer", "",
		"the OpenID Connect provider's issuer `URL` (default: sign in only by lumen console open)")
	fs.StringVar(&c.ClientID, "oidc-client-id", "", "the console's client `ID` there")
	fs.StringVar(&c.SecretFile, "oidc-client-secret-file", "", "`file` with its client secret (default: a public client)")
	fs.StringVar(&c.CAFile, "oidc-ca-file", "", "PEM `file` with the authorities to trust for the provider (default: the system's)")
	fs.StringSliceVar(&c.Scopes, "oidc-scopes", []string{"email", "profile"},
		"the `scopes` to ask for beside openid; some providers need groups")
	fs.StringVar(&c.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that lists a person's groups")
}

// ParseURL reads a URL to which a sign-in may travel: by HTTPS, or on this machine.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
		return nil, fmt.Errorf("%q is not a URL such as https://HOST, without a user, a query or a fragment", text)
	}
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme != "https" && (u.Scheme != "http" || !address.IsLoopback() && u.Hostname() != "localhost") {
		return nil, fmt.Errorf("%q would let others read a sign-in; use https, or http on loopback", text)
	}
	return u, nil
}

func (c Config) client() (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	if c.CAFile != "" {
		text, err := os.ReadFile(c.CAFile)
		roots := x509.NewCertPool()
		if err == nil && !roots.AppendCertsFromPEM(text) {
			err = errors.New("it holds no PEM certificate")
		}
		if err != nil {
			return nil, fmt.Errorf("--oidc-ca-file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{
		Transport: bounded{transport}, Timeout: requestTimeout,
		// A redirect could take the client's secret elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// bounded limits each response, which the OIDC library reads whole.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	}
	return response, err
}
