// Package console is the service in which people review in a browser. It decides
// nothing and stores nothing: it names whom it has signed in to the services that do.
package console

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/console/internal/provider"
)

// Config is the console's settings. None of them is a secret.
type Config struct {
	serve                         serve.Config
	policy, catalog, github, apis identity.Peer
	web                           serve.Web
	provider                      provider.Config
	url, sessionKeyFile           string
	contact, auditKey             string
	webhooksFile                  string
}

// Bind defines the flags, and so sets the defaults.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.serve.Bind(fs)
	serve.BindPeer(fs, "policy", &c.policy)
	serve.BindPeer(fs, "catalog", &c.catalog)
	serve.BindPeer(fs, "github", &c.github)
	serve.BindPeer(fs, "apis", &c.apis)
	c.web.Name = "web"
	fs.StringVar(&c.web.Listen, "web-listen", ":7480", "`host:port` for browsers")
	fs.StringVar(&c.web.Cert, "web-cert", "",
		"PEM `file` with the certificate for browsers (default: plain HTTP, behind a proxy that ends TLS)")
	fs.StringVar(&c.web.Key, "web-key", "", "PEM `file` with its key")
	fs.StringVar(&c.url, "url", "", "the `origin` at which browsers reach the console, such as https://lumen.example.com")
	fs.StringVar(&c.sessionKeyFile, "session-key-file", "", "`file` with at least 32 random characters, the same at every replica")
	fs.StringVar(&c.contact, "contact", "", "whom someone with no grant should ask, such as a team or a channel")
	fs.StringVar(&c.auditKey, "audit-key", "", "the audit log's public `key`, with which to check that a call's events are sealed")
	fs.StringVar(&c.webhooksFile, "webhooks-file", "", "YAML `file` of the webhooks to notify (default: none)")
	c.provider.Bind(fs)
}

// origin checks --url, and returns it without a final slash.
func (c Config) origin() (*url.URL, error) {
	if c.url == "" {
		return nil, errors.New("--url is not set; give the address at which browsers reach the console, " +
			"such as https://lumen.example.com")
	}
	u, err := provider.ParseURL(strings.TrimSuffix(c.url, "/"))
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	if u.Path != "" {
		return nil, fmt.Errorf("--url has the path %q; give the console a host name of its own, "+
			"since cookies are shared by a whole host", u.Path)
	}
	// Browsers write an origin so.
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"https": ":443", "http": ":80"}[u.Scheme])
	return u, nil
}
