package apis

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/setting"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/pkg/allowlist"
)

// Config is the service's settings. Bind gives it its defaults. None of them is a secret.
type Config struct {
	Serve  serve.Config
	Policy identity.Peer

	connectionsFile string
	allowedHosts    []string
	callTimeout     time.Duration
	network         upstream.Limits
	development     guard.Development
	ranges          setting.Ranges
}

// Bind defines the flags.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.Serve.Bind(fs)
	serve.BindPeer(fs, "policy", &c.Policy)
	fs.StringVar(&c.connectionsFile, "connections-file", "", "YAML `file` of connections (default: there are none)")
	fs.StringSliceVar(&c.allowedHosts, "allowed-hosts", nil,
		"the only `hosts` that a connection may reach (default: those that the file names)")
	c.callTimeout = time.Minute
	c.ranges.Duration(fs, "call-timeout", &c.callTimeout, time.Millisecond, time.Hour,
		"the most that a call may take once it is sent")
	c.network.Bind(fs, &c.ranges)
	c.development.Bind(fs)
}

func (c *Config) check() error {
	if c.Policy.Address == "" {
		return errors.New("--policy is not set; give it the policy service's host:port")
	}
	return c.ranges.Check()
}

func (c *Config) allowed() (func(guard.Origin) bool, error) {
	list, err := allowlist.Parse(c.allowedHosts...)
	if err != nil {
		return nil, fmt.Errorf("--allowed-hosts: %w", err)
	}
	return func(o guard.Origin) bool { return c.allowedHosts == nil || list.Allows(o.Host(), int(o.Port())) }, nil
}
