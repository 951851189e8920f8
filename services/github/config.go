// Package github is the connector: the only process that holds the GitHub
// credential. It reads issues, posts approved comments and reconciles lost ones.
package github

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/github/internal/rest"
)

const maxCallTimeout = 2 * time.Minute

// Config is the connector's settings. None of them is a secret.
type Config struct {
	Serve             serve.Config
	Policy            identity.Peer
	BaseURL           string
	APIVersion        string
	CAFile            string
	CredentialFile    string
	AllowlistFile     string
	CallTimeout       time.Duration
	WriteInterval     time.Duration
	ReconcileInterval time.Duration
}

// Bind defines the flags, and so sets the defaults.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.Serve.Bind(fs)
	serve.BindPeer(fs, "policy", &c.Policy)
	fs.StringVar(&c.BaseURL, "base-url", "https://api.github.com", "the API's `URL`; https://HOST/api/v3 for GitHub Enterprise Server")
	fs.StringVar(&c.APIVersion, "api-version", rest.DefaultAPIVersion, "the `date` that names the version of GitHub's REST API")
	fs.StringVar(&c.CAFile, "ca-file", "", "PEM `file` with the authorities to trust for that URL (default: the system's)")
	fs.StringVar(&c.CredentialFile, "credential-file", "", "YAML `file` with app_id and private_key, or with token")
	fs.StringVar(&c.AllowlistFile, "allowlist-file", "", "YAML `file` of repositories and the workspaces that they serve (default: nothing is allowed)")
	fs.DurationVar(&c.CallTimeout, "call-timeout", 20*time.Second, "how long a call may take to prepare, and again to be answered by GitHub")
	fs.DurationVar(&c.WriteInterval, "write-interval", time.Second, "least time between this replica's comments; 0 for none")
	fs.DurationVar(&c.ReconcileInterval, "reconcile-interval", 15*time.Second, "how often to look for ambiguous comments in the background; 0 for never")
}

func (c Config) check() error {
	_, notDate := time.Parse(time.DateOnly, c.APIVersion)
	switch {
	case notDate != nil:
		return fmt.Errorf("--api-version is %.40q; give a version's date, such as %s", c.APIVersion, rest.DefaultAPIVersion)
	case c.CallTimeout <= 0 || c.CallTimeout > maxCallTimeout:
		return fmt.Errorf("--call-timeout is %s; make it positive and at most %s", c.CallTimeout, maxCallTimeout)
	case c.WriteInterval < 0 || c.ReconcileInterval < 0:
		return errors.New("--write-interval and --reconcile-interval cannot be negative; use 0 to turn one off")
	}
	return nil
}

// roots returns nil for the system's authorities.
func (c Config) roots() (*x509.CertPool, error) {
	if c.CAFile == "" {
		return nil, nil
	}
	text, err := os.ReadFile(c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate", c.CAFile)
	}
	return pool, nil
}
