package authority

import (
	"fmt"
	"net/url"

	"github.com/spf13/pflag"
)

// Config is an operator's settings for attempts and sessions.
type Config struct {
	// MaxOpenAttempts is how many attempts a workspace may have that are not over.
	MaxOpenAttempts int64
	// GatewayURL is where sandboxes reach the gateway. Without it there are no sessions.
	GatewayURL string
}

const defaultMaxOpenAttempts = 10_000

// Bind defines the flags, and sets their defaults.
func (c *Config) Bind(fs *pflag.FlagSet) {
	fs.Int64Var(&c.MaxOpenAttempts, "max-open-attempts", defaultMaxOpenAttempts,
		"how many attempts and sessions one workspace may have open at once")
	fs.StringVar(&c.GatewayURL, "gateway-url", "", "the `URL` at which sandboxes reach the gateway; sessions need it")
}

// Check says what is wrong with the settings, or returns nil.
func (c *Config) Check() error {
	if c.MaxOpenAttempts < 1 {
		return fmt.Errorf("--max-open-attempts is %d; use 1 or more", c.MaxOpenAttempts)
	}
	u, err := url.Parse(c.GatewayURL)
	if c.GatewayURL != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil) {
		return fmt.Errorf("--gateway-url is not an HTTP URL without a user; give one such as %s", "https://lumen.example.com/mcp")
	}
	return nil
}
